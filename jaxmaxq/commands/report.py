"""`python -m jaxmaxq.report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from jaxmaxq.base.errors import UserError

COMPARISON, TASK = Path("comparison.html"), "task.name="


def report(
    words: Annotated[list[str], Argument(metavar="DIR... [task.name=NAME]")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help=f"By default DIR/report.html, or {COMPARISON}.")
    ] = None,
    run: Annotated[
        list[int] | None,
        Option(metavar="K", help="Replay this run, as well as the best, median and worst."),
    ] = None,
    figures: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Also write figures there: PNG, SVG, GIF and DOT."),
    ] = None,
) -> None:
    """Write a run's report as one offline page. Several folders are compared with the first.

    A replay runs the task's code. If that is not installed, and you have not named it on this
    machine, add task.name=NAME.
    """
    folders = [word for word in words if not word.startswith(TASK)]
    named = [word.removeprefix(TASK) for word in words if word.startswith(TASK)]
    for word in folders:
        if "=" in word and not Path(word).exists():
            raise UserError(f"{word}: a report takes folders, and of the settings only task.name.")

    from jaxmaxq.base.files import expanded
    from jaxmaxq.compute.xla import cache_compilations
    from jaxmaxq.reports import Report, page
    from jaxmaxq.storage.folder import Folder

    cache_compilations()
    made = Report.of(*folders, task=named[-1] if named else None, runs=run or ())
    own = Folder(folders[0]).report if len(folders) == 1 else None
    out = out or (Path(folders[0], own.name) if own else COMPARISON)
    file, figures_folder = expanded(out), figures and expanded(figures)
    if file.exists() and file != own and page.data_in(file) is None:
        raise UserError(f"{out} exists, and is no report. Choose another file with --out.")
    made.save(file)
    if figures_folder:
        for reason in made.save_figures(figures_folder):
            echo(f"Left out {reason}", err=True)
    echo(f"Saved {out}" + (f", and the figures in {figures}" if figures else ""))
