"""Digests of what a task computes, whichever files, globals or closures it draws on.

None rests on computed results, which differ a little between machines and versions of JAX.
"""

import ast
import dataclasses
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.streams import without_keys
from jaxmaxq.config import registry
from jaxmaxq.task.checks.description import step_arguments
from jaxmaxq.task.inputs import read
from jaxmaxq.task.task import Task

ROUGH_BITS = 14
"""The last bits of a computed constant depend on the machine."""

CODE, ARRANGEMENT = "the task's code", "the arrangement of the task's code"


class Fingerprint(NamedTuple):
    """Digests. The first two are stored: they are rough, and by names such as `capture.goal`."""

    parts: dict[str, str]  # of numbers and source text, which any version of JAX can compare
    traces: dict[str, str]  # of what functions compute; they compare only within one version
    exact: str  # of all that is compiled in


def fingerprint(task: Task, name: str, factory: Callable[..., Task] | None) -> Fingerprint:
    """Of a checked task. An installed one is not edited, so its name stands for its code."""
    parts = {"the environment's params": digest_of_numbers(task.environment.params)}
    if factory and not registry.is_users(name):
        return Fingerprint(parts, {}, "")
    with suppress(OSError, TypeError):  # an object, or a notebook's cell, has no file
        if factory:
            parts |= digests_of_code(Path(inspect.getfile(inspect.unwrap(factory))).read_bytes())
    traces, everything = {}, []
    for part, value in _contents(task):
        if isinstance(value, ClosedJaxpr):
            text = re.sub(r" at (0x[0-9a-f]+|.*?:\d+)", "", str(value))
            arrays = list(_arrays_within(value.jaxpr))
            traces[part] = digest(text + digest_of_numbers(value.consts))
            traces[f"an array within {part}"] = digest_of_numbers(arrays)
            everything += [text, digest_of_numbers([value.consts, arrays], bits=53)]
        else:
            parts[part] = digest_of_numbers(value)
            everything.append(digest_of_numbers(value, bits=53))
    return Fingerprint(parts, traces, digest("\n".join(everything)))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def digest_of_numbers(tree: Tree, bits: int = ROUGH_BITS) -> str:
    digest = hashlib.sha256()
    for numbers in map(np.asarray, jax.tree.leaves(without_keys(tree))):
        if numbers.dtype.kind == "f":
            fraction, exponent = np.frexp(numbers.astype(np.float64))
            numbers = np.ldexp(np.round(fraction * 2.0**bits), exponent - bits)
        digest.update(numbers.astype("<f8").tobytes())
    return digest.hexdigest()[:16]


def _contents(task: Task) -> Iterator[tuple[str, Any]]:
    """The task's numbers, and its functions as traced."""
    environment, key = task.world, jax.random.key(0)
    params, noise, state, action = step_arguments(task)
    yield "the environment's reset", _trace(environment.reset, params, key)
    yield "the environment's step", _trace(environment.step, params, noise, state, action)
    if environment.restart is not None:
        yield "the environment's restart", _trace(environment.restart, params, key, state)
    observation = environment.shapes()[1]
    for subtask in task.graph.subtasks:
        for name, value in _parts(subtask.name, subtask):
            if value is None or _is_numbers(value):
                yield name, value
            elif name == f"{subtask.name}.reward":
                yield name, _trace(value, observation, observation)
            elif callable(value) and not name.startswith(f"{subtask.name}.approximator"):
                yield name, _trace(partial(read, value), observation, np.int32(0))


def _parts(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """All that a dataclass holds, at any depth, by dotted name."""
    if dataclasses.is_dataclass(value) and not callable(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, list | tuple) and any(map(dataclasses.is_dataclass, value)):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _parts(f"{name}.{key}", part)
    else:
        yield name, value


def _is_numbers(value: Any) -> bool:
    leaves = [] if callable(value) else jax.tree.leaves(value)
    return bool(leaves) and all(np.asarray(x).dtype.kind in "biuf" for x in leaves)


def _trace(function: Callable[..., Any], *arguments: Tree) -> ClosedJaxpr:
    return jax.make_jaxpr(partial(function))(*arguments)  # a new object, or JAX would reuse it


def _arrays_within(jaxpr: Any) -> Iterator[Any]:
    """Those that its text leaves out: large literals, and the constants of the functions that it
    calls, such as a helper under `jax.jit`."""
    for equation in jaxpr.eqns:
        yield from (x.val for x in equation.invars if isinstance(x, Literal) and np.ndim(x.val))
        for inner in jax.tree.leaves(equation.params):
            if isinstance(inner, ClosedJaxpr | Jaxpr):
                yield from getattr(inner, "consts", ())
                yield from _arrays_within(getattr(inner, "jaxpr", inner))


def digests_of_code(source: bytes) -> dict[str, str]:
    """Blind to comments, docstrings and layout. The second tells `x[1:]` from `x[:1]`."""
    tree = ast.parse(source)
    return {CODE: digest(_canonical(tree)), ARRANGEMENT: digest(" ".join(_fields(tree)))}


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _own_fields(node: ast.AST) -> list[tuple[str, Any]]:
    """Without the flag that Python 3.15 adds to every import."""
    return [(name, x) for name, x in ast.iter_fields(node) if name != "is_lazy" or x]


def _canonical(node: ast.AST) -> str:
    """Unlike `ast.dump`, the same in every version of Python."""
    if _is_docstring(node):
        return ""
    values = [repr(x) for _, x in _own_fields(node) if isinstance(x, str | int | float)]
    children = map(_canonical, ast.iter_child_nodes(node))
    return f"{type(node).__name__}({' '.join(filter(None, [*values, *children]))})"


def _fields(node: ast.AST) -> Iterator[str]:
    """The field that holds each part, and the values that `_canonical` passes over."""
    for name, value in _own_fields(node):
        for part in value if isinstance(value, list) else [value]:
            if not isinstance(part, ast.AST):
                yield from [f"{name}={part!r}"] * (part is not None or isinstance(value, list))
            elif not _is_docstring(part):
                yield from (name, *_fields(part))
