"""`python -m jaxmaxq.reproduce`"""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

SEEDS, READING_SEEDS, QUICK_SEEDS = 16, 10, 2


def reproduce(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="By default runs/reproduction, or runs/reproduction-quick."),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(metavar="N", min=2, help=f"Evolutions in each setting; by default {SEEDS}."),
    ] = None,
    reading_seeds: Annotated[
        int | None,
        Option(
            metavar="N",
            min=0,
            help="Seeds for each other reading of the paper, under which claims that do not hold "
            f"are tested again; by default {READING_SEEDS}, or 0 with --quick.",
        ),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Tiny runs that check the code, and settle no claim.")
    ] = False,
) -> None:
    """Repeat the paper's experiments over many seeds, and say which of its claims hold.

    It writes claims.json, and the figures with their data. After an interruption, the same command
    goes on from where it stopped.
    """
    from jaxmaxq.compute.xla import cache_compilations
    from jaxmaxq.config.settings import TaskSettings
    from jaxmaxq.experiments.study import find_study, run_study

    cache_compilations()
    out = out or Path("runs", "reproduction" + "-quick" * quick)
    study, seeds = find_study(TaskSettings().name), seeds or (QUICK_SEEDS if quick else SEEDS)
    if reading_seeds is None:
        reading_seeds = 0 if quick else READING_SEEDS
    try:
        claims = run_study(study, out, seeds, quick=quick, reading_seeds=reading_seeds)
    except KeyboardInterrupt as stop:
        stop.args = ("Stopped. The same command goes on from here.",)
        raise
    for claim in claims:
        low, high = claim["interval"]
        effect = f"{claim['ours']:+.1f} {claim['unit']} ({low:+.1f} to {high:+.1f})"
        echo(f"{claim['verdict']:<15} {claim['claim']}\n{'':<15} {effect}")
    echo(f"Saved in {out}")
