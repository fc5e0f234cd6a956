"""The one exception that means "the input is wrong", and help with wording it."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A fault in settings, files or a task. Commands print its message without a traceback."""


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid spelling, or else all of them."""
    names = list(valid)
    nearest = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
