"""Steps per second for each environment and approximator: `python benchmarks/tasks.py`.

Each row is the steps of a whole training with the paper's method over its `train_seconds`, on one
core, so host work counts and compilation does not. The tutorial's task stands for a user's own.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import taxi_baseline

import jaxmaxq

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
CAR = {"name": "gymnax", "id": "MountainCar-v0"}
ROWS = [  # name, approximator, task, hierarchy, trials in each of two generations
    ("Taxi", "table", "taxi", "dietterich", 200_000),
    ("Taxi, flat Q-learning", "table", {"name": "taxi", "abstraction": False}, "flat", 200_000),
    ("Two rooms", "table", "two_rooms", "dietterich", 300_000),
    ("Four Rooms", "table", "four_rooms", "hallways", 100_000),
    ("Key and door", "table", "key_door", "nested", 100_000),
    ("MountainCar", "RBF", CAR | {"approximator": "rbf"}, "swings", 10_000),
    ("MountainCar", "network", CAR | {"approximator": "network"}, "swings", 1_000),
    ("Foraging", "RBF", "cyber_rodent", "naive", 3_000),
]
COMMON = {
    "method": "paper",
    "compute.threads": 1,
    "evolution.generations": 2,
    "evaluation.repeats": 1,
}
GARDEN = {"evolution.trials": 800}


def from_python(task, **settings):
    result = jaxmaxq.evolve(task, progress=False, **COMMON, **settings)
    return result.env_steps / result.train_seconds


def from_command(task, folder):
    words = [f"{key}={value}" for key, value in {"task.name": task, **COMMON, **GARDEN}.items()]
    command = [sys.executable, "-m", "jaxmaxq.train", *words, "--out", str(folder)]
    subprocess.run(command, check=True, capture_output=True)
    summary = json.loads((folder / "summary.json").read_bytes())
    return summary["env_steps"] / summary["train_seconds"]


def show(name, approximator, speed):
    print(f"| {name} | {approximator} | {speed:,.0f} |", flush=True)


def main():
    jaxmaxq.cache_compilations()
    print("| Task | Approximator | Steps/s |\n|---|---|--:|")
    speed, returned = taxi_baseline.measure()
    show(f"Taxi in scalar Numba (greedy return {returned:.2f})", "table", speed)
    for name, approximator, task, hierarchy, trials in ROWS:
        show(
            name, approximator, from_python(task, hierarchy=hierarchy, evolution={"trials": trials})
        )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "garden.py")
        code = re.search(r"```python\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)
        file.write_text(code[1], encoding="utf-8")
        task = f"{file}:make_task"
        show("The tutorial's, evolved from Python", "table", from_python(task, **GARDEN))
        show("The tutorial's, by the command", "table", from_command(task, Path(folder, "run")))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    main()
