// What the environment drew. Its y points up, and SVG's down.

const SCENE_SIZE = 1000; // browsers draw text badly at the tiny sizes of a world's own units

/** Draw a trial's scenes into a container. Returns a function that shows one step. */
function drawScenes(container, { shapes, backdrop, frames, bounds }, colorAt) {
  const [left, bottom, right, top] = bounds;
  const unit = SCENE_SIZE / Math.max(right - left, top - bottom);
  const at = (x, y) => [(x - left) * unit, (top - y) * unit];

  function paint(number) {
    const shape = shapes[number];
    const color = shape.color ?? "currentColor";
    if (shape.kind === "Line") {
      const points = shape.points.map((point) => at(...point)).join(" ");
      return svg("polyline", { points, fill: "none", stroke: color, "stroke-width": (shape.width * SCENE_SIZE) / 100 });
    }
    const [x, y] = at(shape.x, shape.y);
    if (shape.kind === "Circle") return svg("circle", { cx: x, cy: y, r: Math.abs(shape.radius) * unit, fill: color });
    if (shape.kind === "Label") {
      const label = svg("text", { x, y, "font-size": shape.size * unit }, shape.text);
      label.style.fill = color;
      return label;
    }
    const [width, height] = [Math.abs(shape.width) * unit, Math.abs(shape.height) * unit];
    if (shape.kind === "Image") return svg("image", { x: x - width / 2, y: y - height / 2, width, height, href: shape.url, style: "image-rendering: pixelated" });
    return svg("rect", { x: x - width / 2, y: y - height / 2, width, height, fill: color });
  }

  const places = frames.map((frame) => frame.map((k) => shapes[k]).filter((shape) => shape.trail).map(({ x, y }) => at(x, y)));
  const moves = places.slice(1).map((ends, step) => svg("path", {
    d: ends.slice(0, places[step].length).map((end, k) => `M${places[step][k]}L${end}`).join(""),
    style: `stroke: ${colorAt(step)}`,
  }));
  const moving = svg("g", { class: "moving" });
  fill(container, svg("svg", { viewBox: `0 0 ${at(right, bottom).join(" ")}`, role: "img", "aria-label": "The environment" },
    backdrop.map(paint),
    svg("g", { "stroke-width": 8 }, moves),
    moving));

  return (step) => {
    moves.forEach((move, k) => move.setAttribute("opacity", k < step ? 1 : 0.1));
    fill(moving, frames[step].map(paint));
  };
}

/** In place of a scene: why there is none, and what the agent observes. */
function drawReadings(container, readings, reason) {
  return (step) => fill(container,
    html("table", {}, Object.entries(readings).map(([name, values]) => html("tr", {}, html("th", {}, name), html("td", {}, number(values[step]))))),
    html("p", { class: "small" }, reason));
}
