"""What the commands share. It imports nothing heavy, so that `--help` is instant."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from jaxmaxq.errors import UserError


def application(*commands: Callable[..., None]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    for command in commands:
        app.command()(command)
    return app


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Bad input and interrupts end the process with a message, and without a traceback."""
    warnings.formatwarning = lambda message, *where, **more: f"Warning: {message}\n"
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")  # a tree's lines are not in every encoding
    try:
        yield
    except (UserError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
    except KeyboardInterrupt as stop:
        typer.echo(str(stop) or "Stopped.", err=True)
        raise typer.Exit(128 + getattr(stop, "number", 2)) from None
