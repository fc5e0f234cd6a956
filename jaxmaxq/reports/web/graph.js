// Draws a hierarchy.

const LINE_HEIGHT = 16;
const LINE_LETTERS = 15;
const SMALLEST_SCALE = 0.62; // below it, a graph scrolls rather than shrinks
const textMeter = document.createElement("canvas").getContext("2d");
const edgeKey = (parent, call) => JSON.stringify([parent, call]);

function wrapped(name) {
  const lines = [""];
  const pieces = (word) => (word.trimEnd().length > LINE_LETTERS ? word.split(/(?<=_)/) : word);
  for (const word of name.split(/(?<= )/).flatMap(pieces)) {
    if (lines.at(-1) && (lines.at(-1) + word).trimEnd().length > LINE_LETTERS) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines;
}

function measure(node) {
  node.lines = wrapped(node.name);
  const text = Math.max(...node.lines.map((line) => textMeter.measureText(line).width));
  const padding = node.kind === "binding" ? 8 : 16;
  node.width = node.kind === "bend" ? 4 : text + padding;
  node.height = node.kind === "bend" ? 4 : node.lines.length * LINE_HEIGHT + padding * 0.7;
}

function linkPath(through, downward) {
  const at = (node, offset) => (downward ? [node.x, node.y + offset] : [node.x + offset, node.y]);
  const curves = through.slice(1).map((to, k) => {
    const [[x0, y0], [x1, y1]] = [at(through[k], through[k].reach), at(to, -to.reach)];
    const bends = downward ? [x0, (y0 + y1) / 2, x1, (y0 + y1) / 2] : [(x0 + x1) / 2, y0, (x0 + x1) / 2, y1];
    return { d: `${k ? "L" : "M"}${x0},${y0}C${bends},${x1},${y1}`, middle: [(x0 + x1) / 2, (y0 + y1) / 2] };
  });
  return { d: curves.map((curve) => curve.d).join(""), middle: curves[0].middle };
}

/**
 * Draw [parent, call] edges into a container, downward if they fit and else sideways.
 * `use` maps edge keys to shares of the steps, and edges that `other` lacks get the class `mark`.
 * Returns a function that lights up a call stack.
 */
function drawGraph(container, edges, { use, other, mark = "gained", nodeClass = () => "", color = () => null } = {}) {
  const { layers, links } = layered(edges);
  const nodes = layers.flat();
  textMeter.font = `13px ${getComputedStyle(container).fontFamily}`;
  nodes.forEach(measure);
  const room = container.clientWidth;
  const [sideways] = arrange(layers, false);
  const downward = arrange(layers, true)[0] <= Math.max(room / 0.75, sideways);
  const fits = (spacing) => downward && arrange(layers, true, spacing)[0] <= room;
  const [width, height] = arrange(layers, downward, [34, 26, 18].find(fits));
  const scale = Math.max(Math.min(room / width, 1), SMALLEST_SCALE);
  const common = other && new Set(other.map((edge) => edgeKey(...edge)));

  const labels = [];
  for (const link of links) {
    const key = edgeKey(link.parent, link.call);
    const share = use && (use.get(key) ?? 0);
    const { d, middle } = linkPath(link.through, downward);
    const told = share == null ? "" : `: ${number(100 * share)}% of steps`;
    const differs = Boolean(common && !common.has(key));
    link.rank = (share ?? 0) + differs;
    link.element = svg("path", {
      d,
      class: `link ${share === 0 ? "unused" : ""} ${differs ? mark : ""}`,
      "--width": share == null ? null : `${1.2 + 9 * share}px`,
    }, svg("title", {}, `${link.parent} → ${link.call}${told}`));
    const isClear = labels.every(([x, y]) => Math.abs(x - middle[0]) > 30 || Math.abs(y - middle[1]) > 12);
    if (share >= 0.05 && isClear) labels.push([...middle, `${Math.round(100 * share)}%`]);
  }
  for (const node of nodes.filter(({ kind }) => kind !== "bend")) {
    const line = (text, k) => svg("tspan", { x: node.x, y: node.y + (k - (node.lines.length - 1) / 2) * LINE_HEIGHT }, text);
    node.element = svg("g", { class: `node ${node.kind} ${nodeClass(node.name)}`, "--color": color(node.name) },
      svg("rect", { x: node.x - node.width / 2, y: node.y - node.height / 2, width: node.width, height: node.height, rx: node.kind === "leaf" ? 13 : 6 }),
      svg("text", {}, node.lines.map(line)));
  }
  links.sort((a, b) => a.rank - b.rank); // the ones that matter lie on top
  const paths = svg("g", {}, links.map((link) => link.element));
  const described = edges.map(([parent, call]) => `${parent} calls ${call}`).join("; ");
  fill(container, svg("svg", { width: width * scale, height: height * scale, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": described },
    paths,
    labels.map(([x, y, text]) => svg("text", { class: "share", x, y }, text)),
    nodes.map((node) => node.element)));

  return (calls) => {
    const running = new Set(calls.slice(1).map((call, k) => edgeKey(subtaskOf(calls[k]), call)));
    for (const link of links) link.element.classList.toggle("active", running.has(edgeKey(link.parent, link.call)));
    fill(paths, links.map((link) => link.element)).append(...paths.querySelectorAll(".active"));
    for (const node of nodes) node.element?.classList.toggle("active", calls.some((call) => subtaskOf(call) === node.name));
  };
}
