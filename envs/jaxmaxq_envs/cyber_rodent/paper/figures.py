"""The paper's figures. Where one shows a single run, it is the seed with the median score."""

from collections.abc import Iterator
from itertools import permutations, product

from jaxmaxq import reports
from jaxmaxq.experiments import trace
from jaxmaxq_envs.cyber_rodent.arena import load_arena
from jaxmaxq_envs.cyber_rodent.paper.drawing import trajectories_chart
from jaxmaxq_envs.cyber_rodent.paper.experiments import ARENAS, Experiments, primitives

STEPS = "steps per trial"


def charts(x: Experiments) -> Iterator[tuple[str, reports.Chart]]:
    seeds = {arena: x.typical_seed(arena) for arena in ARENAS}
    yield "fig5-evolution", reports.evolution_chart({a: x.history(a) for a in ARENAS})
    champions = {f"{a}, seed {seed}": x.best_half(a).hierarchy(seed) for a, seed in seeds.items()}
    yield "fig6-hierarchies", reports.hierarchies_chart(champions)
    yield "fig6-trajectories", _typical_trials(x, [(arena, arena) for arena in ARENAS])
    yield "fig7-holdings", reports.holdings_chart(x.history("e1"), seeds["e1"])

    crossed = {(f"evolved in {a}", b): x.scores(a, b) for a, b in product(ARENAS, ARENAS)}
    yield "fig8-cross-test", reports.comparison_chart(crossed, "tested in", STEPS, log=True)
    yield "fig9-trajectories", _typical_trials(x, list(permutations(ARENAS, 2)))

    along = f"trial (means of {x.size.block})"
    trials = range(x.size.block, x.size.curve_trials + 1, x.size.block)
    long_runs = {"evolved in e3": x.long_run(False), "Fig. 1 hierarchy": x.long_run(True)}
    yield "fig10-long-run", reports.curves_chart(long_runs, trials, along, STEPS)
    scratch = {
        "e3's champion": x.from_scratch(),
        "flat Q, −1 a step": x.flat(False),
        "flat Q, the primitives' rewards": x.flat(True),
    }
    yield "fig11-flat", reports.curves_chart(scratch, trials, along, STEPS)

    lamarck = {("inherited", a): x.scores(a) for a in ARENAS}
    lamarck |= {("reset", a): x.reset_scores(a) for a in ARENAS}
    yield "lamarck", reports.comparison_chart(lamarck, "arena", STEPS, log=True)
    shares = {("inherited", a): x.approach_share(a, reset=False) for a in ARENAS}
    shares |= {("reset", a): x.approach_share(a, reset=True) for a in ARENAS}
    unit = "steps that approach a visible target (%)"
    yield "approach", reports.comparison_chart(shares, "arena", unit)

    choices = {("first best half", a): x.choices(a, founders=True) for a in ARENAS}
    choices |= {("last best half", a): x.choices(a) for a in ARENAS}
    choices["last, without selection", "e1"] = x.drifted_choices()
    unit = "primitives that can run, per situation"
    yield "minimal-strategy", reports.comparison_chart(choices, "arena", unit)


def _typical_trials(x: Experiments, pairs: list[tuple[str, str]]) -> reports.Chart:
    """For each (home, arena), the trial of median length of the home's champion in that arena."""
    panels = {}
    for home, arena in pairs:
        lifetime = trace(x.best_half(home, arena), x.typical_seed(home))
        trials = sorted(lifetime, key=lambda t: len(t.leaves))
        if trials:  # a hierarchy can meet a situation abroad for which it has no primitive
            median = trials[(len(trials) - 1) // 2]
            panels[f"{home}'s champion in {arena}"] = load_arena(arena), median
    return trajectories_chart(panels, primitives())
