"""`python -m jaxmaxq.train`"""

import secrets
import time
from pathlib import Path
from typing import Annotated

import typer

from jaxmaxq.commands import application, prepare, reporting_errors


def train(
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[CONFIG.yaml] [KEY=VALUE]...", show_default=False)
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder; by default a new one in runs/."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in DIR.")] = False,
    tensorboard: Annotated[
        Path | None, typer.Option(metavar="LOGS", help="Log each generation for TensorBoard.")
    ] = None,
) -> None:
    """Evolve task hierarchies, and print the champion.

    Settings come from a YAML file and from KEY=VALUE pairs, which win. For example:

    \b
      task.arena=e3 runs=4 evolution.generations=20
      task.name=taxi task.rainy=true
      task.name=my_task.py:make_task
      hierarchy=reference
    """
    with reporting_errors():
        given = prepare(settings)

        from jaxmaxq.runs import cluster, training
        from jaxmaxq.runs.folder import Folder
        from jaxmaxq.runs.tensorboard import TensorBoard

        cluster.join()
        folder = out if out or resume else _new_folder()
        log = TensorBoard(tensorboard) if tensorboard and cluster.is_leader() else None
        result = training.train(given, None, folder, resume, on_generation=log)
        result.check_functioning()
        if folder and result.folder and cluster.is_leader():
            report = Folder(result.folder).report
            see = f"See {folder / report.name}\n" * report.exists()
            typer.echo(f"{result}\n{see}Saved in {folder}")


def _new_folder() -> Path:
    """The random part keeps apart commands that start in the same second."""
    return Path("runs", f"{time.strftime('%Y-%m-%d-%H%M%S')}-{secrets.token_hex(3)}")


if __name__ == "__main__":
    application(train)()
