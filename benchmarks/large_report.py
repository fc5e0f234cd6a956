"""How long the report of 160 runs of 100 generations takes to write, and how large it is.

The runs are evolved into the folder first, unless it holds them already. That takes some minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import header, row

RUNS = "method=paper runs=160 evolution.generations=100 evolution.stop_when_converged=false"


def main(folder, settings):
    command = [sys.executable, "-m", "jaxmaxq"]
    if not Path(folder, "summary.json").exists():
        words = [*RUNS.split(), *settings, "--resume", "--out", folder]
        subprocess.run([*command, "train", *words], check=True, stdout=subprocess.DEVNULL)
    header("Replays", "Seconds", "CPU seconds", "MB")
    with tempfile.TemporaryDirectory() as scratch:
        page, environment = Path(scratch, "page.html"), os.environ | {"XDG_CACHE_HOME": scratch}
        for case in "with empty caches", "with the cache that training leaves":
            began, before = time.perf_counter(), os.times()
            words = [*command, "report", folder, "--out", page]
            subprocess.run(words, check=True, env=environment, stdout=subprocess.DEVNULL)
            seconds, busy = time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])
            row(case, f"{seconds:.1f}", f"{busy:.1f}", f"{page.stat().st_size / 1e6:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    main(**vars(parser.parse_args()))
