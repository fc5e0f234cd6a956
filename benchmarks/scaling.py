"""How time and memory grow, what a sweep costs, and how soon a command starts. Prints tables.

All but `cliffs` use the paper's method, whose generations have a fixed number of trials.

python benchmarks/scaling.py [growth] [subtasks] [cliffs] [lanes] [memory] [sweep] [start]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from measure import header, row, train

LARGER = Path(__file__).with_name("larger_tasks.py")
FIXED = {"method": "paper", "evolution.stop_when_converged": False, "evaluation.repeats": 1}


def compare(cases):
    header("ten times the", "time per generation", "time per step", "peak memory")
    for name, small, large in cases:
        a, b = (
            train(FIXED | {"evolution.generations": 3} | settings) for settings in (small, large)
        )
        ratios = (
            b["train_seconds"] / a["train_seconds"],
            a["rate"] / b["rate"],
            b["megabytes"] / a["megabytes"],
        )
        row(name, *(f"{ratio:.1f}×" for ratio in ratios))


def growth():
    usual, walls = {"task.arena": "e3", "runs": 4}, {"task.name": f"{LARGER}:more_walls", "runs": 4}
    train(usual | {"evolution.generations": 0})  # so that no case pays for compiling
    compare(
        [
            ("runs", usual, usual | {"runs": 40}),
            ("population", usual, usual | {"evolution.population": 160}),
            ("walls", usual, walls),
        ]
    )


def medians(*cases, via="command", empty_cache=False):
    """Of three turns through the cases."""
    turns = [[train(case, via, empty_cache) for case in cases] for _ in range(3)]
    keys = "rate", "compile_seconds", "megabytes"
    return [{k: median(x[k] for x in own) for k in keys} for own in zip(*turns, strict=True)]


def subtasks():
    """One hierarchy with every edge, in which every subtask learns."""
    header("task", "subtasks", "seconds to compile", "ns a step", "peak MB")
    for base, copies, counts in [("foraging", 10, (12, 111)), ("taxi", 11, (10, 100))]:
        common = FIXED | {"task.name": f"{LARGER}:more_subtasks", "task.base": base}
        common |= {"hierarchy": "whole", "evolution.max_env_steps": 500_000}
        common |= {"evolution.trials": 200, "compute.threads": 1}
        cases = [common | {"task.times": times} for times in (1, copies)]
        for count, x in zip(counts, medians(*cases, via="bare", empty_cache=True), strict=True):
            figures = x["compile_seconds"], 1e9 / x["rate"], x["megabytes"]
            row(base, count, f"{figures[0]:.1f}", *map(round, figures[1:]))


def cliffs():
    """Default settings."""
    towns = [{"task.name": f"{LARGER}:more_states", "task.times": times} for times in (1, 700)]
    sorts = [{"task.name": f"{LARGER}:sorting", "task.where": x} for x in ("reset", "step")]
    header("", "via", "million steps/s", "share of the plain task's")
    for via, cases, names in [
        ("bare", towns, ["350,000 states"]),
        ("python", towns, ["350,000 states"]),
        ("bare", [{"task.name": "taxi"}, *sorts], ["a sort in reset", "a sort in step"]),
    ]:
        plain, *others = (x["rate"] for x in medians(*cases, via=via))
        for name, rate in zip(names, others, strict=True):
            row(name, via, f"{rate / 1e6:.2f}", f"{rate / plain:.2f}")


def lanes():
    header("task", "one lane, million steps/s", "16 lanes", "ratio")
    for task, runs in [("taxi", 4), ("cyber_rodent", 8)]:
        common = FIXED | {"task.name": task, "runs": runs, "evolution.generations": 2}
        one, many = (x["rate"] for x in medians(common, common | {"compute.lanes": 16}, via="bare"))
        row(task, f"{one / 1e6:.2f}", f"{many / 1e6:.2f}", f"{many / one:.2f}")


def memory():
    import jaxmaxq

    def note(standing):
        if standing.generation % 100 == 0 or standing.generation == 10:
            row(standing.generation, round(psutil.Process().memory_info().rss / 2**20))

    jaxmaxq.cache_compilations()
    header("generation", "resident MB")
    with tempfile.TemporaryDirectory() as folder:
        settings = FIXED | {"evolution.generations": 500, "checkpoint.every_seconds": 5}
        jaxmaxq.evolve(out=folder, progress=False, on_generation=note, **settings)


def sweep():
    common = FIXED | {"task.arena": "e3", "evolution.generations": 8}
    swept = {"learning.alpha": [0.05, 0.1, 0.2, 0.4], "evolution.tournament": [2, 3]}
    header("8 runs", "seconds", "steps/s")
    for name, settings in [("plain", {"runs": 8}), ("swept", swept)]:
        summary = train(common | settings)
        row(name, f"{summary['train_seconds']:.1f}", f"{summary['rate'] / 1e6:.2f}M")


def start():
    def seconds_until(text, *words):
        began, command = time.perf_counter(), [sys.executable, "-m", "jaxmaxq.train", *words]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            seconds = next(time.perf_counter() - began for line in process.stdout if text in line)
            process.communicate()
        return seconds

    def first_generation():
        with tempfile.TemporaryDirectory() as folder:
            words = "method=paper", "evolution.generations=1", "--out", folder
            return seconds_until("generation 1/", *words)

    first_generation()  # fills the caches
    header("median of 3, until", "seconds")
    row("`--help`", f"{sorted(seconds_until('Usage', '--help') for _ in range(3))[1]:.2f}")
    row("the end of the first generation", f"{sorted(first_generation() for _ in range(3))[1]:.1f}")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (growth, subtasks, cliffs, lanes, memory, sweep, start)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(parts)}")
    chosen = parser.parse_args().parts or parts
    for name in chosen:
        parts[name]()
        print()
