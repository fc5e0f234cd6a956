"""Foraging steps/s of the paper's method beside the scalar baseline, on the same cores, in turns.

pip install ".[benchmark]"
python benchmarks/speed.py
python benchmarks/speed.py --no-baseline --arenas e3 --runs 1024 1 --device gpu
"""

import argparse
import json
import statistics
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from jaxmaxq_envs.cyber_rodent.arena import BUILT_IN
from measure import header, row, train

from jaxmaxq.engine.devices import usable_cores

HERE = Path(__file__).parent
ARENAS = BUILT_IN | {path.stem: path for path in sorted(HERE.glob("arenas/*.yaml"))}


def baseline_rate(arena, runs, generations, seed):
    options = {"runs": runs, "generations": generations, "threads": usable_cores(), "seed": seed}
    words = [f"--{name}={value}" for name, value in options.items()]
    output = subprocess.check_output([sys.executable, HERE / "baseline/run.py", arena, *words])
    summary = json.loads(output)
    return summary["env_steps"] / summary["train_seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--arenas", nargs="+", choices=ARENAS, default=["e1", "e3", "hall", "offices"]
    )
    parser.add_argument("--runs", nargs="+", type=int, default=[16, 1])
    parser.add_argument("--via", nargs="+", choices=["command", "python"], default=["command"])
    parser.add_argument("--generations", type=int, default=40)
    parser.add_argument(
        "--repeats", type=int, default=1, help="medians over this many sets of seeds"
    )
    parser.add_argument("--lanes", type=int)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-baseline", action="store_true")
    args = parser.parse_args()

    print(f"jax {version('jax')}, {usable_cores()} cores, {args.generations} generations\n")
    header("arena", "runs", "via", "steps/s", "baseline", "ratio", "peak MB")
    for arena in args.arenas:
        for runs in args.runs:
            ours, theirs = {via: [] for via in args.via}, []
            for seed in range(100, 100 + args.repeats * runs, runs):
                settings = {
                    "method": "paper",
                    "task.arena": str(ARENAS[arena]),
                    "runs": runs,
                    "seed": seed,
                }
                settings |= {"evolution.generations": args.generations, "compute.lanes": args.lanes}
                settings["compute.device"] = args.device
                for via in args.via:
                    ours[via].append(train(settings | {"evaluation.repeats": 1}, via))
                if not args.no_baseline:
                    theirs.append(baseline_rate(ARENAS[arena], runs, args.generations, seed))
            for via, summaries in ours.items():
                rate = statistics.median(summary["rate"] for summary in summaries)
                base = statistics.median(theirs) if theirs else None
                compared = (f"{base / 1e6:.2f}M", f"{rate / base:.2f}") if base else ("", "")
                memory = max(summary["megabytes"] for summary in summaries)
                row(arena, runs, via, f"{rate / 1e6:.2f}M", *compared, f"{memory:.0f}")


if __name__ == "__main__":
    main()
