// Learning curves, with bands over runs.

const MOST_CURVES = 7;
const DASHES = [null, "7 4", "1 5", "9 4 1 4"];

/** Of many series, those with the best held-out scores. */
function seriesToDraw(data) {
  const sign = data.lowerIsBetter ? 1 : -1;
  const cost = (series) => sign * (series.heldout?.mean[0] ?? sign * Infinity);
  const scored = data.series.filter((series) => series.curves.generation);
  const best = [...scored].sort((a, b) => cost(a) - cost(b)).slice(0, MOST_CURVES);
  return scored.filter((series) => best.includes(series));
}

function showCurves(data) {
  const chosen = (name) => document.querySelector(`input[name=${name}]:checked`)?.value;
  const [who, along] = [chosen("who") ?? "best", chosen("along")];
  const lines = seriesToDraw(data).map((series, k) => ({
    name: data.series.length > 1 ? series.name : `${who} individual`,
    color: seriesColor(data.series.length > MOST_CURVES ? k : data.series.indexOf(series)),
    dashes: DASHES[k % DASHES.length],
    x: series.curves[along].x,
    ...series.curves[along][who],
  }));
  $("learning").hidden = !lines.length;
  if (!lines.length) return;

  const kinds = [...new Set(lines.map((line) => line.kind).filter(Boolean))];
  $("curves-note").textContent = [
    `Each generation's ${who} individual, in ${data.unit}, as the search estimated it.`,
    kinds.length ? `Lines are means over runs, and bands their ${kinds.join(" or ")}. A run that has stopped keeps its last value.` : "",
    data.series.length > MOST_CURVES ? `These are the best ${lines.length} of ${data.series.length}.` : "",
  ].join(" ");

  const width = $("curves").clientWidth;
  const height = Math.min(300, 90 + width / 2);
  const [left, right, top, bottom] = [48, width - 12, 6, height - 40];
  const across = scaleOf(lines.flatMap((line) => line.x), { ticks: width / 110 + 1, pad: 0, whole: true });
  const up = scaleOf(lines.flatMap((line) => [line.mean, line.low ?? [], line.high ?? []].flat()));
  const x = (value) => left + across(value) * (right - left);
  const y = (value) => bottom - up(value) * (bottom - top);
  const points = (line, values) => values.flatMap((value, k) => (value == null ? [] : `${x(line.x[k])},${y(value)}`));
  const place = (value) => (along === "steps" ? COMPACT.format(value) : number(value));

  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom, visibility: "hidden" });
  const caption = svg("text", { class: "axis", x: (left + right) / 2, y: height - 3, "text-anchor": "middle" });
  const chart = svg("svg", { width, height, role: "img", "aria-label": "Learning curves" },
    svg("g", { class: "axis" },
      up.ticks.map((tick) => [
        svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
        svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, Math.abs(tick) < 1e4 ? number(tick) : COMPACT.format(tick)),
      ]),
      across.ticks.map((tick) => svg("text", { x: x(tick), y: bottom + 18, "text-anchor": "middle" }, place(tick)))),
    lines.filter((line) => line.low).map((line) => svg("polygon", {
      class: "band",
      "--color": line.color,
      points: [...points(line, line.low), ...points(line, line.high).reverse()].join(" "),
    })),
    lines.map((line) => line.x.length > 1
      ? svg("polyline", { class: "curve", "--color": line.color, "stroke-dasharray": line.dashes, points: points(line, line.mean).join(" ") })
      : svg("circle", { class: "curve", "--color": line.color, cx: x(line.x[0]), cy: y(line.mean[0]), r: 3 })),
    cursor,
    caption);

  /** The legend gives the values at a position, or else the last ones. */
  function read(position) {
    const axis = along === "steps" ? "environment steps of a run" : "generation";
    caption.textContent = position == null ? axis : `${axis}: ${place(position)}`;
    filled(cursor, position == null ? { visibility: "hidden" } : { visibility: "visible", x1: x(position), x2: x(position) }, []);
    fill($("curves-legend"), lines.map((line) => {
      const k = line.x.findLastIndex((own) => own <= (position ?? Infinity));
      return html("li", { "--color": line.color }, line.name, html("b", {}, number(line.mean[k])));
    }));
  }
  chart.onpointermove = (event) => {
    const share = (event.clientX - chart.getBoundingClientRect().left - left) / (right - left);
    read(Math.round(across.invert(Math.min(Math.max(share, 0), 1))));
  };
  chart.onpointerleave = () => read(null);
  fill($("curves"), chart);
  read(null);
}
