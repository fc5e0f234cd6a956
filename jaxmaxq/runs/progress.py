"""Progress on standard error: a bar on a terminal or in a notebook, and plain lines elsewhere."""

import datetime
import sys
import time
from importlib.util import find_spec
from typing import NamedTuple, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

LINE_GAP_SECONDS = 1.0, 60.0
"""Within this range, plain lines are a tenth of the time so far apart."""


class Standing(NamedTuple):
    """Where training stands after a generation."""

    generation: int
    generations_left: int  # at most
    runs_left: int
    best_fitness: float  # mean steps or return of the best individual in any run's last generation
    env_steps: int
    train_seconds: float
    seconds_left: float  # at most, at the last generation's pace


class Display:
    """Inside `with`, it shows the stage that training is in, and its standing."""

    def __init__(self, shown: bool) -> None:
        console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        redraws = find_spec("ipywidgets") if console.is_jupyter else console.is_interactive
        self._shown, self._live = shown, shown and bool(redraws)
        self._bar = Progress(
            BarColumn(bar_width=14),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=4,
            transient=True,
            redirect_stdout=console.is_terminal and sys.stdout.isatty(),
        )
        self._task = self._bar.add_task("", total=None)
        self._next_line = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()

    def tell(self, message: str) -> None:
        """Something that the user must hear, even with progress turned off."""
        self._bar.console.print(message, soft_wrap=True)

    def stage(self, name: str) -> None:
        if self._live:
            self._bar.update(self._task, description=name)
            self._bar.start()
            self._bar.console.show_cursor()  # or a kill would leave the terminal without one
        elif self._shown:
            self.tell(name)

    def update(self, standing: Standing, measure: str) -> None:
        done, total = standing.generation, standing.generation + standing.generations_left
        line = (
            f"generation {done}/{total}  best {measure} {standing.best_fitness:.1f}  "
            f"{_rate(standing)} steps/s  {datetime.timedelta(0, round(standing.seconds_left))} left"
        )
        if self._live:
            self._bar.update(self._task, description=line, completed=done, total=total)
        is_due = not self._live and time.monotonic() >= self._next_line
        if self._shown and (is_due or not standing.runs_left):
            shortest, longest = LINE_GAP_SECONDS
            gap = min(max(standing.train_seconds / 10, shortest), longest)
            self._next_line = time.monotonic() + gap
            self.tell(line)


def _rate(standing: Standing) -> str:
    rate = standing.env_steps / max(standing.train_seconds, 1e-9)
    return f"{rate / 1e6:.1f}M" if rate >= 1e6 else f"{rate / 1e3:.1f}k"
