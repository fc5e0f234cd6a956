"""Runs the trainer in a process of its own, and measures it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PYTHON_CALL = """
import json, sys, jaxmaxq
jaxmaxq.cache_compilations()
jaxmaxq.evolve(out=sys.argv[1], progress=False, **json.loads(sys.argv[2]))
"""


def train(settings, via="command"):
    """The run's summary, with `rate` in steps/s and the process's peak `megabytes` added."""
    with tempfile.TemporaryDirectory() as folder:
        if via == "command":
            words = [
                f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in settings.items()
            ]
            arguments = ["-m", "jaxmaxq.train", *words, "--out", folder]
        else:
            arguments = ["-c", PYTHON_CALL, folder, json.dumps(settings)]
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        log = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(log)
        summary = json.loads(Path(folder, "summary.json").read_bytes())
    rate = summary["env_steps"] / max(summary["train_seconds"], 1e-9)
    return summary | {"rate": rate, "megabytes": usage.ru_maxrss / 1024}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))
