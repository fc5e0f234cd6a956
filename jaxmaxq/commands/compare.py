"""`python -m jaxmaxq.compare`"""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from jaxmaxq.commands.application import Settings, new_folder, prepare


def compare(
    settings: Settings = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Its folder; by default a new one in runs/.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the comparison in DIR.")] = False,
) -> None:
    """Compare evolution with flat learners and named hierarchies, at equal steps.

    It takes the settings of `train`, with 8 runs by default. For example:

    \b
      task.name=taxi
      task.name=my_task.py:make_task evolution.max_env_steps=300000
      task.name=minigrid task.id=MiniGrid-DoorKey-8x8-v0 evaluation.target=0.9
    """
    given = prepare(settings)

    from jaxmaxq.api.comparing import compare_methods

    folder = out if out or resume else new_folder()
    comparison = compare_methods(None, *given, out=folder, resume=resume)
    assert folder is not None
    echo(f"{comparison}\nSee {folder / 'curves.png'}\nSaved in {folder}")
