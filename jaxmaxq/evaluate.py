"""`python -m jaxmaxq.evaluate`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from jaxmaxq.commands import application, prepare, reporting_errors


def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", show_default=False)
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print it as summary.json has it.")
    ] = False,
) -> None:
    """Score a trained run's champions on held-out trials. DIR is not changed.

    \b
    For example:
      task.arena=e3
      evaluation.repeats=64 evaluation.greedy=true
    """
    with reporting_errors():
        given = prepare(settings)

        from jaxmaxq.runs.evaluation import evaluate_run

        result = evaluate_run(folder, *given)
        typer.echo(json.dumps(result.to_dict(), indent=1) if as_json else str(result))


if __name__ == "__main__":
    application(evaluate)()
