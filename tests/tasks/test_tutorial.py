"""The tutorial's own code and commands, run in a folder outside the checkout."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_a_task_of_sixty_lines_evolves_resumes_is_evaluated_and_plays(tmp_path):
    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        assert "slower code" not in done.stderr
        return done.stdout

    def generations():
        return json.loads((tmp_path / "runs/garden/summary.json").read_bytes())["runs"][0][
            "generations"
        ]

    task, play = blocks("python")
    train, resume, evaluate = (shlex.split(command) for command in blocks("console"))
    assert len(task.splitlines()) <= 60
    (tmp_path / "garden.py").write_text(task)

    assert "root" in python("-m", *train)
    assert generations() == 2
    python("-m", *resume)
    assert generations() == 4
    scores = json.loads(python("-m", *evaluate, "--json"))["runs"][0]
    # The gardener and the plant are each 3.5 rows and 3.5 columns from the tap, on average.
    assert 13.5 < scores["heldout_steps"] < 15
    assert python("-c", play).endswith("Watered.\n")
