"""Progress on standard error: a bar on a terminal or in a notebook, and plain lines elsewhere."""

import datetime
import time
from typing import NamedTuple, Self

from rich import progress
from rich.console import Console

SECONDS_BETWEEN_LINES = 1.0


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
    def __init__(self, shown: bool) -> None:
        self._console, self._shown = Console(stderr=True, highlight=False, markup=False), shown
        self._live = shown and (self._console.is_terminal or self._console.is_jupyter)
        columns = (
            progress.BarColumn(bar_width=12),
            progress.TextColumn("{task.description}", markup=False),
        )
        self._bar = progress.Progress(*columns, console=self._console, refresh_per_second=4)
        self._task = self._bar.add_task("", total=None)
        self._last_line = -SECONDS_BETWEEN_LINES

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()

    def tell(self, message: str) -> None:
        """Something that the user must hear, even with progress turned off."""
        self._console.print(message, soft_wrap=True)

    def stage(self, name: str) -> None:
        if self._live:
            self._bar.update(self._task, description=name)
        elif self._shown:
            self.tell(name)

    def update(self, standing: Standing, measure: str) -> None:
        total = standing.generation + standing.generations_left
        left = datetime.timedelta(seconds=round(standing.seconds_left))
        rate = standing.env_steps / max(standing.train_seconds, 1e-9)
        line = (
            f"generation {standing.generation}/{total}  "
            f"best {measure} {standing.best_fitness:.1f}"
            f"  {rate / 1e6:.2f}M steps/s  {left} left"
        )
        due = time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES
        if self._live:
            self._bar.update(
                self._task, description=line, completed=standing.generation, total=total
            )
        elif self._shown and (due or not standing.runs_left):
            self._last_line = time.monotonic()
            self.tell(line)
