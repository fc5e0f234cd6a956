"""`python -m jaxmaxq.preview`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded

PICTURE = Path("preview.png")


def preview(
    words: Annotated[list[str] | None, Argument(metavar="[ARENA] [KEY=VALUE]...")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="A .png or an .svg.")] = PICTURE,
) -> None:
    """Check an arena or a task, and draw the start of a trial.

    \b
    For example:
      my-arena.yaml
      task.name=my_task.py:make_task seed=3
    """
    from jaxmaxq.config import layers

    if out.suffix.lower() not in (".png", ".svg"):
        raise UserError(f"--out: expected a .png or an .svg, not {out}.")
    arenas = [word for word in words or [] if "=" not in word]
    if len(arenas) > 1:
        raise UserError(f"Expected one arena, not {' and '.join(arenas)}.")
    given = layers.from_words([word for word in words or [] if "=" in word])
    given += [layers.from_mapping({"task.arena": arena}) for arena in arenas]
    layers.to_config(given)

    from jaxmaxq import reports

    file = expanded(out)
    reports.preview(None, *given).save(file)
    echo(f"Saved {out}")
