"""`python -m jaxmaxq.reproduce`"""

from pathlib import Path
from typing import Annotated

import typer

from jaxmaxq.commands import application, reporting_errors

SEEDS, QUICK_SEEDS = 16, 2


def reproduce(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="By default runs/reproduction, or runs/reproduction-quick."
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=2, help=f"Evolutions in each setting; by default {SEEDS}."),
    ] = None,
    readings: Annotated[
        bool,
        typer.Option(help="Test claims that do not hold under other readings of the paper too."),
    ] = True,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Tiny runs that check the code, and settle no claim."),
    ] = False,
) -> None:
    """Repeat the paper's experiments over many seeds, and say which of its claims hold.

    It writes claims.json, and the figures with their data. After an interruption, the same command
    goes on from where it stopped.
    """
    with reporting_errors():
        from jaxmaxq.compute.xla import cache_compilations
        from jaxmaxq.experiments.study import find_study, run_study
        from jaxmaxq.runs.settings import TaskSettings

        cache_compilations()
        out = out or Path("runs", "reproduction" + "-quick" * quick)
        study, seeds = find_study(TaskSettings().name), seeds or (QUICK_SEEDS if quick else SEEDS)
        try:
            claims = run_study(study, out, seeds, quick=quick, readings=readings and not quick)
        except KeyboardInterrupt as stop:
            stop.args = ("Stopped. The same command goes on from here.",)
            raise
        for claim in claims:
            low, high = claim["interval"]
            effect = f"{claim['ours']:+.1f} {claim['unit']} ({low:+.1f} to {high:+.1f})"
            typer.echo(f"{claim['verdict']:<15} {claim['claim']}\n{'':<15} {effect}")
        typer.echo(f"Saved in {out}")


if __name__ == "__main__":
    application(reproduce)()
