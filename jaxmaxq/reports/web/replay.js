// The champion, and a trial of it with its call stack and values.

const TRIAL_SECONDS = 12;
let playing = null;

function pause() {
  clearInterval(playing);
  playing = null;
  $("play").textContent = "Play";
}

function play(showStep) {
  const slider = $("step");
  const last = Number(slider.max);
  const stepsPerSecond = Math.max(last / TRIAL_SECONDS, 2.5);
  const [first, began] = [slider.valueAsNumber % last, performance.now()];
  $("play").textContent = "Pause";
  playing = setInterval(() => {
    slider.value = first + Math.floor(((performance.now() - began) / 1000) * stepsPerSecond);
    showStep();
    if (slider.valueAsNumber === last) pause();
  }, 33);
}

function showChampion(data, folder, run) {
  const { replay } = run;
  const edges = folder.edgesOf(run.champion);
  const trials = replay?.trials ?? [];
  const use = trials.length ? new Map(replay.use.map(([parent, call, share]) => [edgeKey(parent, call), share])) : undefined;
  const score = run.heldout == null ? "" : ` Held out: ${number(run.heldout)} ${data.unit}.`;
  $("champion-note").textContent = `Seed ${run.seed}, generation ${run.best.length} (${run.stopped}).${score} ` + (
    use ? `An edge is as wide as its share of the steps in ${counted(replay.watched, "trial")}, and dotted if it was never used.`
      : replay ? "It took no step, as its root had no child that could run."
      : folder.noReplay ? `There is no replay. ${folder.noReplay}`
      : `For its replay, write the report again with --run ${run.run}.`);
  $("player").hidden = $("values").hidden = !use;
  $("trial").hidden = trials.length < 2;

  const leaves = [...new Set(edges.map(([, call]) => subtaskOf(call)))].filter((name) => edges.every(([parent]) => parent !== name));
  const color = (name) => (use && leaves.includes(name) ? seriesColor(leaves.indexOf(name)) : null);
  const lightUp = drawGraph($("champion-graph"), edges, { use, color });
  fill($("leaves"), leaves.map((name) => html("li", { "--color": color(name) }, name)));

  const chosen = Math.max($("trial").selectedIndex, 0);
  offer($("trial"), trials.map(({ name, steps }) => `The ${name} trial: ${counted(steps, "step")}`));
  $("trial").selectedIndex = chosen < trials.length ? chosen : 0;
  $("trial").onchange = () => {
    $("step").value = 0;
    showTrial(trials[$("trial").value], replay.no_scene, color, lightUp);
  };
  pause();
  if (use) showTrial(trials[$("trial").value], replay.no_scene, color, lightUp);
}

function showTrial(trial, noScene, color, lightUp) {
  const stackAt = (step) => trial.stacks[trial.stack[step]];
  const colorAt = (step) => color(subtaskOf(stackAt(step).at(-1)?.call ?? ""));
  const last = trial.stack.length - 1;
  const showScene = trial.scenes ? drawScenes($("scene"), trial.scenes, colorAt) : drawReadings($("scene"), trial.readings, noScene);
  const { terms } = trial;
  const largest = terms.flat().reduce((most, term) => Math.max(most, Math.abs(term)), 1e-9);
  const deepest = Math.max(...trial.stacks.map((stack) => stack.length));

  fill($("timeline"), svg("svg", { viewBox: `0 0 ${last} 1`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" },
    trial.stack.slice(0, last).map((_, step) => svg("rect", { x: step, width: 1, height: 1, style: `fill: ${colorAt(step)}` }))));

  function showStep() {
    const step = $("step").valueAsNumber;
    const stack = stackAt(step);
    const rows = stack.map(({ call, argument }, level) => {
      const [term, isLeaf] = [terms[step][level], level === stack.length - 1];
      return html("tr", { class: "frame", "--color": isLeaf ? colorAt(step) : null },
        html("th", { style: `padding-left: ${14 * level}px` }, call, argument == null ? null : ` = ${argument}`),
        html("td", { class: "bar" }, html("div", { style: `width: ${percent(Math.abs(term) / largest)}` })),
        html("td", { class: "term" }, isLeaf ? "V" : "C"),
        html("td", {}, fixed(term)));
    });
    const summary = stack.length
      ? [html("th", {}, "Value of the stack"), html("td", { class: "bar" }), html("td"), html("td", {}, fixed(terms[step].includes(null) ? null : sum(terms[step])))]
      : html("th", {}, trial.ending);
    const spacers = Array.from({ length: deepest - stack.length }, () => html("tr")); // so that nothing below jumps
    fill($("stack"), rows, html("tr", { class: "sum" }, summary), spacers);
    $("step-text").textContent = `Step ${step} of ${trial.steps}` + (step === last && stack.length ? `. ${trial.ending}` : "");
    $("total").textContent = `return so far ${number(trial.totals[step])}`;
    showScene(step);
    lightUp(stack.map(({ call }) => call));
  }

  pause();
  $("step").max = last;
  $("step").oninput = () => {
    pause();
    showStep();
  };
  $("play").onclick = () => (playing ? pause() : play(showStep));
  showStep();
}
