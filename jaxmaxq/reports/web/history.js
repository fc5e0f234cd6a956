// A run's generations, and its champion's ancestors.

function showGeneration(data, folder, run) {
  const k = $("generation").valueAsNumber - 1;
  $("generation-text").textContent = `Generation ${k + 1} of ${run.best.length}`;
  $("generation-score").textContent = run.scores[k] == null ? "no score" : `${number(run.scores[k])} ${data.unit}`;
  drawGraph($("generation-graph"), folder.edgesOf(run.best[k]), { other: folder.edgesOf(run.best[Math.max(k - 1, 0)]) });
}

function showBirth(folder, run) {
  const k = $("birth").valueAsNumber;
  const birth = run.births[k];
  const how = birth.parent == null ? (birth.generation > 1 ? "a newcomer, without parents" : "the founder") : birth.donor == null ? "a mutation" : "a crossover";
  const copies = (run.births[k + 1]?.generation ?? run.best.length + 1) - birth.generation - 1;
  $("birth-text").textContent = `Generation ${birth.generation}: ${how}` + (copies ? `, then unchanged for ${counted(copies, "generation")}` : "");

  $("origins").hidden = !birth.origins;
  $("donated").hidden = birth.donor == null;
  const donated = (name) => (birth.origins?.donated.includes(name) ? "donated" : "");
  const origin = (name) => donated(name) || (birth.origins?.fresh.includes(name) ? "fresh" : "");
  const members = [
    ["Parent", birth.parent, { other: folder.edgesOf(birth.child), mark: "lost" }],
    ["Donor", birth.donor, { nodeClass: donated }],
    birth.parent == null
      ? ["Founder", birth.child, { nodeClass: () => "fresh" }]
      : ["Child", birth.child, { nodeClass: origin, other: folder.edgesOf(birth.parent) }],
  ].filter(([, hierarchy]) => hierarchy != null);
  const graphs = members.map(() => html("div", { class: "graph" }));
  fill($("family"), members.map(([role], j) => html("figure", {}, html("figcaption", {}, role), graphs[j])));
  members.forEach(([, hierarchy, options], j) => drawGraph(graphs[j], folder.edgesOf(hierarchy), options));
}

function showLifelines(run) {
  const last = run.best.length;
  const scale = scaleOf([0.5, last + 0.5], { pad: 0, whole: true });
  const row = (...cells) => html("div", { class: "lifeline" }, cells);
  $("ages").hidden = !run.lifelines.length;
  $("crossings").hidden = run.lifelines.every(({ crossings }) => !crossings.length);
  fill($("lifelines"),
    run.lifelines.map(({ name, since, crossings }) => row(
      html("span", {}, name),
      svg("svg", { height: 22 },
        svg("title", {}, `Learning since generation ${since}`),
        svg("rect", { class: "track", y: 7, width: "100%", height: 8, rx: 4 }),
        svg("rect", { class: "age", x: percent(scale(since - 0.5)), y: 7, width: percent(1 - scale(since - 0.5)), height: 8, rx: 4 }),
        crossings.map((generation) => svg("circle", { cx: percent(scale(generation)), cy: 11, r: 4.5 }))))),
    row(html("span", { class: "small" }, "generation"), ruler(scale)));
}

function showHistory(data, folder, run) {
  $("generations").hidden = $("ancestry").hidden = !run.best.length;
  if (!run.best.length) return;
  $("generation").oninput = () => showGeneration(data, folder, run);
  $("birth").oninput = () => showBirth(folder, run);
  $("birth").hidden = run.births.length < 2;
  showGeneration(data, folder, run);
  showBirth(folder, run);
  showLifelines(run);
}
