"""`python -m jaxmaxq.export`"""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from jaxmaxq.base.files import expanded
from jaxmaxq.commands.application import Changes, RunFolder, prepare


def export(
    folder: RunFolder,
    settings: Changes = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default, DIR/champion.jax.")
    ] = None,
    run: Annotated[
        int | None, Option(metavar="K", help="Which run's champion; by default the best.")
    ] = None,
    greedy: Annotated[
        bool | None, Option("--greedy/--explore", help="By default greedy, if the task allows it.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="For exploration.")] = 0,
) -> None:
    """Write a run's champion as a jax.export file, which runs without jaxmaxq.

    \b
    Settings change how it acts, or name the task. For example:
      evaluation.polling=true learning.epsilon=0.1
      task.name=my_task.py:make_task
    """
    given = prepare(settings)

    from jaxmaxq.api.results import load_policy

    out = out or folder / "champion.jax"
    file = expanded(out)
    policy = load_policy(folder, run, *given, greedy=greedy, seed=seed)
    policy.export(file)
    echo(f"{policy.hierarchy}\nIt observes {policy.observation}\nSaved in {out}")
