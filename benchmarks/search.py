"""The figures of docs/search.md and docs/discovery.md. It goes on where it was stopped."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from courses import (
    CHECKS,
    column,
    finish,
    follow,
    generations,
    task_of,
    thousands,
    thresholds,
)
from halving import halving
from measure import header, row, train

import jaxmaxq
from jaxmaxq.config.settings import Part
from jaxmaxq.experiments import lifetime_score

BUDGET = 4_000_000
ARENAS = ["e1", "e2", "e3"]
NEW_ARENAS = {
    k: Path(__file__).parent / "arenas" / f"{k}.yaml" for k in ("ring", "comb", "screens")
}
GRIDS = ["taxi", "key_door"]
CLOSELY = {"repeats": 64}


class Bench:
    def __init__(self, out, seed, runs):
        self.out, self.seeds = out, {"seed": seed, "runs": runs}

    def train(self, name, task, budget=BUDGET, **settings):
        """The result of a folder, which is trained unless it is finished."""
        if (self.out / name / "summary.json").exists():
            return jaxmaxq.evaluate_run(self.out / name)
        settings = {"evolution": {"max_env_steps": budget, "generations": 10_000}} | settings
        place = {"out": self.out / name, "resume": True, "progress": False}
        return jaxmaxq.evolve(task, evaluation=CLOSELY, **place, **self.seeds, **settings)

    def forage(self, arena, name, **settings):
        """All on each seed's same skills."""
        if (arena, name) != ("e1", "reference"):
            self.reference("e1")
            settings["reuse"] = {"skills": self.out / "e1-reference"}
        task = {"arena": NEW_ARENAS.get(arena, arena)} | settings.pop("task", {})
        return self.train(f"{arena}-{name}", task, **settings)

    def reference(self, arena):
        fixed = {"hierarchy": "reference", "evolution": {"generations": 0}}
        return lifetime_score(self.forage(arena, "reference", **fixed))

    def settings(self, budget, **more):
        return self.seeds | {"evolution": {"max_env_steps": budget, "generations": 10_000}} | more

    def on_same_skills(self, budget):
        self.reference("e1")
        reuse = {"skills": self.out / "e1-reference"}
        return self.settings(budget, reuse=reuse, evaluation=CLOSELY)


def ratio(own, reference):
    """Of the means, with its standard error over seeds."""
    error = np.std(own - reference, ddof=1) / len(own) ** 0.5
    return f"{own.mean() / reference.mean():.3f} ± {error / reference.mean():.3f}"


def foraging(bench):
    header(
        "Arena", "Reference", "Adaptive", "÷ reference", "Worst seed", "Paper", "Gain", "Most steps"
    )
    for arena in [*ARENAS, *NEW_ARENAS]:
        reference, result = bench.reference(arena), bench.forage(arena, "adaptive")
        own, paper = (
            lifetime_score(result),
            lifetime_score(bench.forage(arena, "paper", method="paper")),
        )
        row(
            arena,
            *(f"{x.mean():.0f}" for x in (reference, own)),
            ratio(own, reference),
            f"{(own / reference).max():.2f}",
            f"{paper.mean():.0f}",
            f"{1 - own.mean() / paper.mean():.0%}",
            f"{column(result, 'env_steps').max():,}",
        )


def budgets(bench):
    header("Arena", "Adaptive, a quarter", "Paper, all", "After 150 more trials", "Generalist")
    several = {"task": {"arena": ARENAS}}
    bench.forage("all", "adaptive", **several)
    for arena in ARENAS:
        quarter = lifetime_score(bench.forage(arena, "quarter", budget=BUDGET // 4))
        paper = lifetime_score(bench.forage(arena, "paper", method="paper"))
        own = lifetime_score(bench.forage(arena, "adaptive"))
        # As many trials count as in 64 usual lifetimes, and they start 150 trials later.
        later = {"evolution": {"trials": 190, "counted_trials": 32}, "evaluation": {"repeats": 16}}
        aged = jaxmaxq.evaluate_run(bench.out / f"{arena}-adaptive", **later)
        generalist = jaxmaxq.evaluate_run(bench.out / "all-adaptive", task={"arena": arena})
        medians = (f"{np.median(x):.0f}" for x in (quarter, paper))
        row(
            arena,
            *medians,
            ratio(lifetime_score(aged), own),
            ratio(lifetime_score(generalist), own),
        )


def learning(bench):
    header("Thousands of steps to the target", *GRIDS)
    searches = {
        "Adaptive": lambda task, **own: generations(task, **own),
        "Paper": lambda task, **own: generations(task, method="paper", **own),
    } | {
        f"Halving, {n} from {first} steps": lambda task, n=n, first=first, **own: halving(
            task, n, first, **own
        )
        for n, first in [(8, 4000), (16, 1000), (16, 2000), (16, 4000)]
    }
    for name, search in searches.items():
        budget, cells = BUDGET if name == "Paper" else BUDGET // 4, []
        for grid in GRIDS:
            run = search(task_of(grid), **bench.settings(budget, evaluation=CHECKS))
            cells.append(thousands(follow(run, thresholds(grid, **bench.seeds)).steps, budget))
        row(name, *cells)


def random_search(bench):
    header("Steps ÷ reference", *ARENAS)
    for count in (64, 256):
        cells = []
        for arena in ARENAS:
            task = task_of("cyber_rodent", arena=arena)
            result = finish(halving(task, count, 1000, **bench.on_same_skills(BUDGET)))
            cells.append(ratio(lifetime_score(result), bench.reference(arena)))
        row(f"Halving, {count} from 1000 steps", *cells)


def with_evolved_inputs(task):
    def opened(subtask):
        is_composite = isinstance(subtask, jaxmaxq.Composite)
        return replace(subtask, evolves_inputs=True) if is_composite else subtask

    return replace(task, subtasks=list(map(opened, task.subtasks)))


def ablation(bench):
    header("", "Foraging", "Taxi", "Taxi, lapses", "Taxi, edges", "Key and door", "Four Rooms")
    variants = {"The whole search": {}}
    variants |= {f"Without `{x}`": {"search": {"without": [x]}} for x in Part.__args__}
    variants["Darwinian"] = {"evolution.inheritance": "darwinian"}
    variants["With evolved α"] = {"evolving_alpha": True}
    variants["With evolved inputs"] = {}
    budget, arenas = BUDGET // 4, ARENAS[1:]
    reference = np.mean([bench.reference(arena) for arena in arenas], axis=0)
    for name, own in variants.items():

        def run(task, settings, name=name, own=own):
            task = with_evolved_inputs(task) if "inputs" in name else task
            return generations(task, **settings, **own)

        worlds = (task_of("cyber_rodent", arena=arena) for arena in arenas)
        scores = [
            lifetime_score(finish(run(task, bench.on_same_skills(budget)))) for task in worlds
        ]
        checked = bench.settings(2 * budget, evaluation=CHECKS)
        taxi, door = (
            follow(run(task_of(x), checked), thresholds(x, **bench.seeds), x == "taxi")
            for x in GRIDS
        )
        rooms = finish(run(task_of("four_rooms"), checked))
        row(
            name,
            ratio(np.mean(scores, axis=0), reference),
            thousands(taxi.steps, 2 * budget),
            f"{taxi.lapses:.1%}",
            f"{np.mean([len(run.hierarchy.edges) for run in taxi.result.runs]):.0f}",
            thousands(door.steps, 2 * budget),
            f"{lifetime_score(rooms).mean():.1f}",
        )


def discovery(bench):
    header("Task", "Budget", "Discovered", "Worst seed", "Root alone")
    events, reference = {"task": {"discover": True}, "budget": 3 * BUDGET}, bench.reference("e3")
    own = lifetime_score(bench.forage("e3", "discovered", **events))
    flat = lifetime_score(bench.forage("e3", "flat", hierarchy="flat", **events))
    worst = f"{(own / reference).max():.2f}"
    row("e3 ÷ reference", f"{3 * BUDGET:,}", ratio(own, reference), worst, ratio(flat, reference))
    for grid in GRIDS:
        task = {"name": grid, "discover": True}
        own = lifetime_score(bench.train(f"{grid}-discovered", task))
        flat = lifetime_score(bench.train(f"{grid}-flat", task, hierarchy="flat"))
        row(grid, f"{BUDGET:,}", *(f"{x:.2f}" for x in (own.mean(), own.min(), flat.mean())))

    print()
    header("Thousands of steps to the target", *GRIDS)
    for name, own in {
        "Discovery": {},
        "Discovery, population 4": {"evolution.population": 4},
        "Root alone": {"hierarchy": "flat"},
    }.items():
        settings = bench.settings(BUDGET // 8, evaluation=CHECKS, **own)
        runs = {x: generations(task_of(x, discover=True), **settings) for x in GRIDS}
        found = (follow(run, thresholds(x, **bench.seeds)).steps for x, run in runs.items())
        row(name, *(thousands(x, BUDGET // 8) for x in found))


def speed(bench):
    header("Million steps/s", "Runs", "Paper", "Adaptive", "Ratio")
    for task, runs in [("cyber_rodent", 8), ("cyber_rodent", 1), ("taxi", 8), ("taxi", 1)]:
        settings = {"task.name": task, "runs": runs, "evolution.max_env_steps": BUDGET}
        settings |= {"evolution.generations": 10_000, "evolution.stop_when_converged": False}
        paper, own = (train(settings | {"method": x})["rate"] for x in ("paper", "adaptive"))
        row(task, runs, f"{paper / 1e6:.2f}", f"{own / 1e6:.2f}", f"{own / paper:.2f}")


PARTS = {
    part.__name__: part
    for part in (foraging, budgets, learning, random_search, ablation, discovery, speed)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--out", type=Path, default=Path("runs/search"))
    parser.add_argument("--seed", type=int, default=5000, help="tuning used those from 1000")
    parser.add_argument("--runs", type=int, default=16)
    arguments = parser.parse_args()
    jaxmaxq.cache_compilations()
    PARTS[arguments.part](Bench(arguments.out, arguments.seed, arguments.runs))
