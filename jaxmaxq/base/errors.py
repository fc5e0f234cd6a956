"""The one exception that means "the input is wrong", and help with wording it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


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
