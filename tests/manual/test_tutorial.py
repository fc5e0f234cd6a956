"""The tutorial, at its full size, does what it says."""

from following import follow
from manual_pages import TUTORIAL

import jaxmaxq


def test_a_task_of_sixty_lines_evolves_resumes_is_evaluated_and_plays(tmp_path, capsys):
    follow(TUTORIAL, tmp_path)
    _name, *lines = (tmp_path / "garden.py").read_text().splitlines()
    assert len(lines) <= 60
    assert jaxmaxq.Result.load(tmp_path / "runs" / "garden").env_steps >= 2_000_000
    printed = capsys.readouterr().out
    # The gardener and the plant are each 3.5 rows and 3.5 columns from the tap, on average.
    assert 13.5 < float(printed.rpartition("Held out: ")[2].split()[0]) < 15
    assert printed.endswith("Watered.\n")
