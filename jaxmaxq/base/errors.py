"""The one exception that means "the input is wrong", and help with wording it."""

import difflib
import site
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class UserError(ValueError):
    """A fault in settings, files or a task. Commands print its message without a traceback."""


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Any exception of a user's code becomes a `UserError` that says `what` raised it."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{what} raised {type(error).__name__}: {error}") from error


def place_in_users_code(error: BaseException | None) -> str:
    """The file, line and text at which the user's own code failed, if it did."""
    place = ""
    while error is not None:
        for frame in traceback.extract_tb(error.__traceback__):
            if _is_users(Path(frame.filename)):
                place = f"\n  {frame.filename}, line {frame.lineno}:\n    {frame.line}"
        error = error.__cause__
    return place


def _is_users(file: Path) -> bool:
    libraries = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    is_ours = file.is_relative_to(Path(__file__).parents[1]) or "jaxmaxq_envs" in file.parts
    return file.is_file() and not is_ours and not any(map(file.is_relative_to, libraries))


def nearest(word: str, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The valid spelling that is closest to `word`, if any is close."""
    by_lower = {name.lower(): name for name in valid}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid spelling, or else all of them."""
    names = list(valid)
    if match := nearest(word, names):
        return f"Did you mean '{match}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
