// Places a hierarchy in layers. A subtask with two parents is one node.

const subtaskOf = (call) => call.split("(")[0];

/** Nodes by layer, and for each [parent, call] edge the nodes that it passes through. */
function layered(edges) {
  const parents = new Set(edges.map(([parent]) => parent));
  const depth = new Map();
  for (const _ of [0, ...parents]) {
    for (const [parent, call] of edges) {
      const child = subtaskOf(call);
      const below = (depth.get(parent) ?? 0) + (call === child ? 1 : 2); // a binding takes a layer
      depth.set(child, Math.max(depth.get(child) ?? 0, below));
    }
  }
  const last = Math.max(0, ...depth.values());
  const layers = Array.from({ length: last + 1 }, () => []);
  const known = new Map();
  const place = (layer, kind, name, call = "") => {
    const key = JSON.stringify([layer, kind, name, call]);
    if (!known.has(key)) {
      known.set(key, { layer, kind, name, above: [], below: [] });
      layers[layer].push(known.get(key));
    }
    return known.get(key);
  };
  const subtask = (name) => (parents.has(name) ? place(depth.get(name) ?? 0, "composite", name) : place(last, "leaf", name));
  const links = edges.map(([parent, call]) => {
    const [from, to] = [subtask(parent), subtask(subtaskOf(call))];
    const through = [from];
    // Long edges that make the same call run together.
    for (let layer = from.layer + 1; layer < to.layer; layer++) {
      const binding = layer === to.layer - 1 ? call.slice(to.name.length) : "";
      through.push(place(layer, binding ? "binding" : "bend", binding, call));
    }
    through.push(to);
    through.slice(1).forEach((node, k) => {
      node.above.push(through[k]);
      through[k].below.push(node);
    });
    return { parent, call, through };
  });
  return { layers, links };
}

/** Put a layer's nodes in order as near their `goal` as their `breadth` allows. */
function pack(layer) {
  layer.sort((a, b) => a.goal - b.goal);
  const clumps = [];
  for (const node of layer) {
    let clump = { nodes: [node], breadth: node.breadth, start: node.goal - node.breadth / 2 };
    while (clumps.length && clumps.at(-1).start + clumps.at(-1).breadth > clump.start) {
      const before = clumps.pop();
      const nodes = [...before.nodes, ...clump.nodes];
      const start = (before.start * before.nodes.length + (clump.start - before.breadth) * clump.nodes.length) / nodes.length;
      clump = { nodes, breadth: before.breadth + clump.breadth, start };
    }
    clumps.push(clump);
  }
  for (let { nodes, start } of clumps) {
    for (const node of nodes) {
      node.across = start + node.breadth / 2;
      start += node.breadth;
    }
  }
}

/** Give each node, which has a `width` and a `height`, an `x` and a `y`. Returns the whole size. */
function arrange(layers, downward, spacing = 10) {
  const nodes = layers.flat();
  const [side, length, gap] = downward ? ["width", "height", 42] : ["height", "width", 38];
  for (const node of nodes) node.breadth = node[side] + spacing;
  for (const sweep of ["above", "below", "above", "below", "above", "below"]) {
    for (const layer of sweep === "above" ? layers : [...layers].reverse()) {
      for (const node of layer) {
        const others = node[sweep];
        node.goal = others.length ? sum(others.map((other) => other.across)) / others.length : (node.across ?? 0);
      }
      pack(layer);
    }
  }
  const least = Math.min(...nodes.map((node) => node.across - node.breadth / 2));
  const breadth = Math.max(...nodes.map((node) => node.across + node.breadth / 2)) - least;
  let start = 2;
  for (const layer of layers) {
    const thickness = Math.max(0, ...layer.map((node) => node[length]));
    for (const node of layer) {
      const place = [node.across - least, start + thickness / 2];
      [node.x, node.y] = downward ? place : place.reverse();
      node.reach = (node.kind === "bend" ? thickness : node[length]) / 2;
    }
    start += thickness + gap * (layer.some((node) => node.kind === "binding") ? 0.6 : 1);
  }
  const extent = start - gap + 2;
  return downward ? [breadth, extent] : [extent, breadth];
}
