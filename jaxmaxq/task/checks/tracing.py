"""Tracing a user's function, and saying what is wrong with it or with its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import jax
import jax.numpy as jnp

from jaxmaxq.base.arrays import Tree, type_and_shape
from jaxmaxq.base.errors import UserError, blaming

TRUTH, WHOLE, NUMBER = "a truth value", "a whole number", "a number"
_DTYPE_KINDS = {TRUTH: "b", WHOLE: "biu", NUMBER: "biuf"}


def trace(what: str, function: Callable[..., Tree], *arguments: Tree) -> Tree:
    """The shapes of a function's result. Tracing a pure function twice gives the same program."""

    def watched(*traced: Tree) -> Tree:
        before = jax.tree.leaves(traced)
        result = function(*traced)
        if list(map(id, before)) != list(map(id, jax.tree.leaves(traced))):
            raise UserError("it is not pure: it changes an argument in place. Return a copy.")
        return result

    with explained(what):  # JAX would not trace the same function object again
        first, shapes = jax.make_jaxpr(partial(watched), return_shape=True)(*arguments)
        second = jax.make_jaxpr(partial(watched))(*arguments)
    if str(first) != str(second) or not all(map(_equal, first.consts, second.consts)):
        raise UserError(
            f"{what} is not pure: two calls with the same arguments differ. "
            "Draw random numbers from the key, and keep counters in the state."
        )
    return shapes


def _equal(first: Tree, second: Tree) -> bool:
    return first is second or bool(jnp.all((first == second) | (first != first)))


@contextmanager
def explained(what: str) -> Iterator[None]:
    with blaming(what):
        try:
            yield
        except UserError as error:
            raise UserError(f"{what}: {error}") from None
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            raise UserError(
                f"{what} needs an array's value in Python ({type(error).__name__}). Use jnp.where "
                "for `if`, & | ~ for `and`, `or` and `not`, and jax.numpy arrays for lists and "
                "NumPy's."
            ) from error


def expect(what: str, value: Tree, kind: str | int) -> None:
    """`kind` is a kind of scalar, or how many numbers."""
    if not hasattr(value, "dtype"):
        fits = False
    elif isinstance(kind, str):
        fits = value.shape == () and value.dtype.kind in _DTYPE_KINDS[kind]
    else:
        fits, kind = value.size == kind, f"{kind} number(s), as its `size` says"
    if not fits:
        raise UserError(f"{what} is {type_and_shape(value)}, and must be {kind}.")


def expect_same(what: str, tree: Tree, whose: str, expected: Tree) -> None:
    structures: list[object] = [jax.tree.structure(tree), jax.tree.structure(expected)]
    if structures[0] != structures[1]:
        raise UserError(f"{what} is laid out as {structures[0]}, but {whose} as {structures[1]}.")
    for (path, a), b in zip(
        jax.tree.leaves_with_path(tree), jax.tree.leaves(expected), strict=True
    ):
        if type_and_shape(a) != type_and_shape(b):
            name = what + jax.tree_util.keystr(path)
            raise UserError(f"{name} is {type_and_shape(a)}, but {whose} is {type_and_shape(b)}.")
