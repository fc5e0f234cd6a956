// Reads the data, and wires the sections to the choice of folder and run.

const data = JSON.parse($("data").textContent);
for (const folder of data.folders) {
  folder.edgesOf = (hierarchy) => folder.hierarchies[hierarchy].map((edge) => folder.edges[edge]);
}

const chosenFolder = () => data.folders[$("folder").value];
const chosenRun = () => chosenFolder().runs[$("run").value];

function showTiles() {
  const total = (key) => sum(data.folders.map((folder) => folder[key]));
  const sign = data.lowerIsBetter ? 1 : -1;
  const scores = data.folders.map((folder) => folder.runs[0].heldout).filter((score) => score != null);
  const methods = [...new Set(data.folders.map((folder) => folder.method))].join(", ");
  const seconds = total("trainSeconds");
  const tiles = [
    ["Best run, held out", number(scores.sort((a, b) => sign * (a - b))[0]), data.unit],
    ["Runs", number(total("runCount")), `method: ${methods}`],
    ["Generations", number(Math.max(...data.folders.map((folder) => folder.generations))), total("runCount") > 1 ? "in the longest run" : chosenRun().stopped],
    ["Environment steps", COMPACT.format(total("envSteps")), seconds < 600 ? `in ${number(seconds)} s` : `in ${Math.round(seconds / 60)} min`],
  ];
  fill($("tiles"), tiles.map(([name, value, detail]) => html("div", {}, html("dt", {}, name), html("dd", {}, value, html("small", {}, detail)))));
}

/** Everything whose layout depends on the width. */
function redraw() {
  showCurves(data);
  showChampion(data, chosenFolder(), chosenRun());
  showHistory(data, chosenFolder(), chosenRun());
}

function chooseRun() {
  const { best, births } = chosenRun();
  $("generation").max = best.length;
  $("generation").value = best.length;
  $("birth").max = births.length - 1;
  $("birth").value = births.length - 1;
  $("step").value = $("trial").selectedIndex = 0;
  redraw();
}

function chooseFolder() {
  const { runs, runCount } = chosenFolder();
  offer($("run"), runs.map((run) => [
    `${run.place} of ${runCount}: seed ${run.seed}`,
    run.point,
    run.heldout == null ? "" : number(run.heldout),
    run.replay ? "with replay" : "",
  ].filter(Boolean).join(" · ")));
  $("run-label").hidden = runs.length < 2;
  $("picker").hidden = runs.length < 2 && data.folders.length < 2;
  chooseRun();
}

offer($("folder"), data.folders.map((folder) => folder.name));
$("folder-label").hidden = data.folders.length < 2;
$("folder").onchange = chooseFolder;
$("run").onchange = chooseRun;
$("learning").onchange = () => showCurves(data);
chooseFolder();
showTiles();
showIntervals(data);

let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) redraw(); // a phone's height changes as it scrolls
  drawnWidth = innerWidth;
});
