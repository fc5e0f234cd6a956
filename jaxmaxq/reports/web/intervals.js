// Held-out scores: a dot for each run, and the mean with its interval.

const span = (low, high, format = number) => (low == null ? "" : `${format(low)} to ${format(high)}`);

function showIntervals(data) {
  const scored = data.series.filter((series) => series.heldout);
  $("comparison").hidden = sum(scored.map((series) => series.runs)) < 2;
  const scale = scaleOf(scored.flatMap(({ scores, heldout }) => [scores, heldout.low ?? [], heldout.high ?? []].flat()));
  const x = (value) => percent(scale(value));

  function row(series) {
    const { scores, heldout, difference } = series;
    const [mean, low, high] = [heldout.mean[0], heldout.low?.[0], heldout.high?.[0]];
    const color = seriesColor(data.series.length > MOST_CURVES ? 0 : data.series.indexOf(series));
    const spread = (k) => (scores.length > 1 ? 5 + 24 * ((k * 0.618) % 1) : 17);
    const interval = span(difference?.low, difference?.high, signed);
    return html("div", { class: "row", "--color": color },
      html("div", {}, series.name, html("small", {}, counted(series.runs, "run"))),
      svg("svg", { height: 34 },
        scores.map((score, k) => score == null ? null : svg("circle", { cx: x(score), cy: spread(k), r: scores.length > 50 ? 2.5 : 4 })),
        low == null ? null : svg("line", { class: "mean", x1: x(low), x2: x(high), y1: 17, y2: 17 }),
        svg("line", { class: "mean", x1: x(mean), x2: x(mean), y1: 7, y2: 27 })),
      html("div", { class: "numbers" },
        html("b", {}, number(mean)),
        low == null ? null : html("small", {}, `${heldout.kind} ${span(low, high)}`),
        difference && html("small", { class: "difference" }, `Δ ${signed(difference.mean)}`, interval && ` (${interval})`)));
  }

  fill($("intervals"), scored.map(row), html("div", { class: "row" }, html("div"), ruler(scale), html("div")));
  $("intervals-note").textContent = "A dot is a run, and the cross marks the mean with its interval or range." + (
    scored.some((series) => series.difference)
      ? ` Δ is the difference from ${data.series[0].name}, with a 95% t interval, paired where the seeds are the same. It is not corrected for the number of comparisons.`
      : "");
}
