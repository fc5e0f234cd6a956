"""What the commands share: arguments, and short messages in place of tracebacks."""

import gc
import secrets
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from jaxmaxq.base.errors import UserError, place_in_users_code
from jaxmaxq.commands.setting_flags import HintingCommand
from jaxmaxq.training.interrupts import Stopped, handling

if TYPE_CHECKING:
    from jaxmaxq.config.layers import Layer

RunFolder = Annotated[Path, typer.Argument(metavar="DIR")]
Changes = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")]
Settings = Annotated[list[str] | None, typer.Argument(metavar="[CONFIG.yaml] [KEY=VALUE]...")]


def application(*commands: Callable[..., None]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=len(commands) > 1,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in commands:
        app.command(cls=HintingCommand)(_reporting_errors()(command))
    return app


def prepare(words: list[str] | None) -> list["Layer"]:
    """Read and check a command's settings, and only then start JAX: most mistakes show at once."""
    from jaxmaxq.config import layers

    given = layers.from_words(words or [])
    layers.to_config(given)

    from jaxmaxq.compute.xla import cache_compilations

    cache_compilations()
    return given


def new_folder() -> Path:
    """The random part keeps apart commands that start in the same second."""
    return Path("runs", f"{time.strftime('%Y-%m-%d-%H%M%S')}-{secrets.token_hex(3)}")


@contextmanager
def _reporting_errors() -> Iterator[None]:
    """Bad input and interrupts end the process with a message, and without a traceback.

    Ctrl-C ends it at once, even inside the compiler. The generation loop, which alone has
    something to save, catches signals for itself.
    """
    gc.set_threshold(200_000)  # tracing makes millions of objects, and little garbage
    warnings.formatwarning = lambda message, *where, **more: f"Warning: {message}\n"
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")  # a tree's lines are not in every encoding
    try:
        with handling([signal.SIGINT], signal.SIG_DFL):
            yield
    except Stopped as stop:
        _fail(str(stop), 128 + stop.number)
    except MemoryError:
        _fail("Error: Out of memory. Lower `runs` or evolution.population.")
    except (UserError, OSError) as error:
        _fail(f"Error: {error}{place_in_users_code(error)}")
    except Exception as error:
        if not (place := place_in_users_code(error)):
            raise  # a bug of ours, for which the traceback is the report
        _fail(f"Error: {type(error).__name__}: {error}{place}")


def _fail(message: str, status: int = 1) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(status) from None
