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

BARE_CALL = """
import json, pathlib, sys, jaxmaxq
jaxmaxq.cache_compilations()
result = jaxmaxq.evolve(progress=False, **json.loads(sys.argv[2]))
summary = {key: getattr(result, key) for key in ("env_steps", "train_seconds", "compile_seconds")}
pathlib.Path(sys.argv[1], "summary.json").write_text(json.dumps(summary))
"""


def train(settings, via="command", empty_cache=False):
    """The run's summary, with `rate` in steps/s and the process's peak `megabytes` added.

    `via` is "command", "python", or "bare" for a call from Python that saves no folder.
    """
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        if via == "command":
            words = [
                f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in settings.items()
            ]
            arguments = ["-m", "jaxmaxq.train", *words, "--out", folder]
        else:
            arguments = [
                "-c",
                BARE_CALL if via == "bare" else PYTHON_CALL,
                folder,
                json.dumps(settings),
            ]
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | ({"XDG_CACHE_HOME": cache} if empty_cache else {}),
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
