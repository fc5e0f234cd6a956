"""`python -m jaxmaxq.export`"""

from pathlib import Path
from typing import Annotated

import typer

from jaxmaxq.commands import application, prepare, reporting_errors
from jaxmaxq.files import expanded


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", show_default=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, DIR/champion.jax.")
    ] = None,
    run: Annotated[
        int | None, typer.Option(metavar="K", help="Which run's champion; by default the best.")
    ] = None,
    greedy: Annotated[
        bool | None,
        typer.Option("--greedy/--explore", help="By default greedy, if the task allows it."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For exploration.")] = 0,
) -> None:
    """Write a run's champion as a jax.export file, which runs without jaxmaxq.

    \b
    Settings change how it acts, or name the task. For example:
      evaluation.polling=true learning.epsilon=0.1
      task.name=my_task.py:make_task
    """
    with reporting_errors():
        given = prepare(settings)

        from jaxmaxq.runs.loading import load_policy

        out = out or folder / "champion.jax"
        file = expanded(out)
        policy = load_policy(folder, run, *given, greedy=greedy, seed=seed)
        policy.export(file)
        typer.echo(f"{policy.hierarchy}\nIt observes {policy.observation}\nSaved in {out}")


if __name__ == "__main__":
    application(export)()
