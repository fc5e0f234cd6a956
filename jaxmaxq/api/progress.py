"""Progress as a bar on a terminal or in a notebook, as plain lines, or for TensorBoard."""

import datetime
import sys
import time
from contextlib import AbstractContextManager
from html import escape
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded
from jaxmaxq.training.loop import Standing

REDRAW_SECONDS = 0.25
LINE_GAP_SECONDS = 1.0, 60.0
"""Within this range, plain lines are a tenth of the time so far apart."""


class _TerminalBar:
    def __init__(self, console: Console) -> None:
        self._bar = Progress(
            BarColumn(bar_width=14),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=1 / REDRAW_SECONDS,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._task = self._bar.add_task("", total=None)

    def show(self, line: str, done: int | None = None, total: int | None = None) -> None:
        self._bar.update(self._task, description=line, completed=done, total=total)
        if not self._bar.live.is_started:
            self._bar.start()
            self._bar.console.show_cursor()  # or a kill would leave the terminal without one

    def close(self) -> None:
        self._bar.stop()


class _NotebookBar:
    """One output of the cell, rewritten in place. It needs no widgets."""

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({"text/plain": ""}, raw=True, display_id=True)
        self._next_redraw = 0.0

    def show(self, line: str, done: int | None = None, total: int | None = None) -> None:
        if done is None or time.monotonic() >= self._next_redraw:
            self._next_redraw = time.monotonic() + REDRAW_SECONDS * (done is not None)
            extent = "" if done is None else f' value="{done}" max="{total}"'
            html = f"<progress{extent}></progress> <code>{escape(line)}</code>"
            self._output.update({"text/html": html, "text/plain": line}, raw=True)

    def close(self) -> None:
        self._output.update({"text/plain": ""}, raw=True)


class Display(AbstractContextManager["Display"]):
    """Inside `with`, it shows the stage that training is in, and its standing."""

    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._shown, self._next_line = shown, 0.0
        self._bar: _TerminalBar | _NotebookBar | None = None
        if shown and self._console.is_jupyter:
            self._bar = _NotebookBar()
        elif shown and self._console.is_interactive:
            self._bar = _TerminalBar(self._console)

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._bar.close()
        self._bar, self._shown = None, False

    def tell(self, message: str) -> None:
        """Something that the user must hear, even with progress turned off."""
        self._console.print(message, soft_wrap=True)

    def note(self, message: str) -> None:
        """A line that stays, if progress is shown."""
        if self._shown:
            self.tell(message)

    def stage(self, name: str) -> None:
        if self._bar:
            self._bar.show(name)
        else:
            self.note(name)

    def update(self, standing: Standing, measure: str) -> None:
        done, total = standing.generation, standing.generation + standing.generations_left
        line = (
            f"generation {done}/{total}  best {measure} {standing.best_fitness:.1f}  "
            f"{_rate(standing)} steps/s  {datetime.timedelta(0, round(standing.seconds_left))} left"
        )
        if self._bar:
            self._bar.show(line, done, total)
        is_due = not self._bar and time.monotonic() >= self._next_line
        if self._shown and (is_due or not standing.runs_left):
            shortest, longest = LINE_GAP_SECONDS
            gap = min(max(standing.train_seconds / 10, shortest), longest)
            self._next_line = time.monotonic() + gap
            self.tell(line)


class TensorBoard:
    """Pass it as `on_generation`. It writes each field of `Standing` as a scalar, into `folder`."""

    def __init__(self, folder: str | Path) -> None:
        try:
            from tensorboard.summary import Writer
        except ModuleNotFoundError:
            raise UserError("TensorBoard is missing. Install the extra `tensorboard`.") from None
        self._writer = Writer(str(expanded(folder)))

    def __call__(self, standing: Standing) -> None:
        scalars = standing._asdict()
        step = scalars.pop("generation")
        for name, value in scalars.items():
            self._writer.add_scalar(name, value, step)
        self._writer.flush()


def _rate(standing: Standing) -> str:
    rate = standing.env_steps / max(standing.train_seconds, 1e-9)
    return f"{rate / 1e6:.1f}M" if rate >= 1e6 else f"{rate / 1e3:.1f}k"
