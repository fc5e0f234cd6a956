"""`python -m jaxmaxq.evaluate`"""

import json
from typing import Annotated

from typer import Option, echo

from jaxmaxq.commands.application import Changes, RunFolder, prepare


def evaluate(
    folder: RunFolder,
    settings: Changes = None,
    as_json: Annotated[bool, Option("--json", help="Print it as summary.json has it.")] = False,
) -> None:
    """Score a trained run's champions on held-out trials. DIR is not changed.

    \b
    For example:
      task.arena=e3
      evaluation.repeats=64 evaluation.greedy=true
    """
    given = prepare(settings)

    from jaxmaxq.api.results import evaluate_run

    result = evaluate_run(folder, *given)
    echo(json.dumps(result.to_dict(), indent=1) if as_json else str(result))
