"""`python -m jaxmaxq.train`"""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from jaxmaxq.commands.application import Settings, new_folder, prepare


def train(
    settings: Settings = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder; by default a new one in runs/.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in DIR.")] = False,
    tensorboard: Annotated[
        Path | None, Option(metavar="LOGS", help="Log each generation for TensorBoard.")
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
    given = prepare(settings)

    from jaxmaxq.api.evolving import evolve
    from jaxmaxq.api.progress import TensorBoard
    from jaxmaxq.engine import cluster
    from jaxmaxq.storage.folder import Folder

    cluster.join()
    folder = out if out or resume else new_folder()
    log = TensorBoard(tensorboard) if tensorboard and cluster.is_leader() else None
    result = evolve(None, *given, out=folder, resume=resume, on_generation=log)
    result.check_functioning()
    if folder and result.folder and cluster.is_leader():
        report = Folder(result.folder).report
        see = f"See {folder / report.name}\n" * report.exists()
        echo(f"{result}\n{see}Saved in {folder}")
