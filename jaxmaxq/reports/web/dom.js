// Building elements. Text only ever enters as text nodes, so a name cannot become markup.

const $ = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child != null) element.append(child);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  return filled(element, {}, children);
}

function offer(select, labels) {
  fill(select, labels.map((label, k) => html("option", { value: k }, label)));
}

const seriesColor = (k) => `var(--series-${k % 7})`;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const percent = (share) => `${100 * share}%`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const PLAIN = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, maximumFractionDigits: 3, roundingPriority: "lessPrecision" });
const minus = (text) => text.replace(/^-/, "−");
const number = (x) => (x == null ? "–" : minus(PLAIN.format(x + 0 || 0)));
const signed = (x) => (x > 0 ? "+" : "") + number(x);
const fixed = (x) => (x == null ? "–" : minus((Math.round(100 * x) / 100 + 0).toFixed(2)));

/** The range of the numbers, as a function to [0, 1] with round `ticks`. */
function scaleOf(numbers, { ticks = 5, pad = 0.05, whole = false } = {}) {
  const known = numbers.filter((x) => x != null);
  let low = known.reduce((a, b) => Math.min(a, b), known[0] ?? 0);
  let high = known.reduce((a, b) => Math.max(a, b), known[0] ?? 0);
  const margin = (high - low) * pad || (high === low ? 1 : 0);
  [low, high] = [low - margin, high + margin];
  const rough = Math.max((high - low) / ticks, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.9);
  const first = Math.ceil(low / step);
  const scale = (x) => (x - low) / (high - low);
  scale.invert = (share) => low + share * (high - low);
  scale.ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
  return scale;
}

/** Labels for a scale that spans its container. */
function ruler(scale) {
  const label = (x) => svg("text", { x: percent(scale(x)), y: 14, "text-anchor": "middle" }, number(x));
  return svg("svg", { class: "axis", height: 18 }, scale.ticks.map(label));
}
