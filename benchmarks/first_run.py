"""What a new user sees: install into a fresh environment, and train with no arguments.

It installs from a built wheel, and from this clone's git URL, which gives its last commit. Training
runs outside the clone, with empty caches, beside a package of the user's own named `envs`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from measure import header, row

REPOSITORY = Path(__file__).resolve().parents[1]


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, encoding="utf-8", **options)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def wheel(folder):
    run("git", "clone", REPOSITORY, folder / "clone")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, folder / "clone")
    return next(folder.glob("*.whl"))


def git(folder):
    return f"git+{REPOSITORY.as_uri()}"


def first_run(source, folder):
    """The seconds that it takes, and the champion's held-out steps."""
    variables = {
        name: x for name, x in os.environ.items() if not name.startswith(("PYTHON", "JAX"))
    }
    venv.create(folder / "venv", with_pip=True)
    python = folder / "venv" / "bin" / "python"
    run(python, "-m", "pip", "install", source, env=variables)

    project = folder / "project"
    (project / "envs").mkdir(parents=True)
    (project / "envs" / "__init__.py").write_text("raise RuntimeError('This is the user\\'s.')\n")
    (folder / "home").mkdir()
    empty_caches = {"HOME": str(folder / "home"), "XDG_CACHE_HOME": str(folder / "home" / "cache")}
    start = time.perf_counter()
    printed = run(python, "-m", "jaxmaxq.train", cwd=project, env=variables | empty_caches)
    seconds = time.perf_counter() - start

    (out,) = project.glob("runs/*")
    (champion,) = json.loads((out / "summary.json").read_bytes())["runs"]
    assert "Champion" in printed and champion["hierarchy"]["root"], printed
    assert "</html>" in (out / "report.html").read_text(encoding="utf-8")
    return f"{seconds:.1f}", f"{champion['heldout_steps']:.0f}"


if __name__ == "__main__":
    sources = {"wheel": wheel, "git": git}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", nargs="+", choices=sources, default=sources)
    chosen = parser.parse_args().sources
    header("Installed from", "Seconds until the champion and its report", "Held-out steps")
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            row(name, *first_run(sources[name](Path(scratch)), Path(scratch)))
