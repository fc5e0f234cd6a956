"""Digests of what a task computes, whichever files, globals or closures it draws on."""

import dataclasses
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from jaxmaxq.compute.keys import without_keys
from jaxmaxq.task.check import step_arguments
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.inputs import read
from jaxmaxq.task.task import Task

ROUGH_BITS = 14
"""The last bits of a computed constant depend on the machine."""


class Digests(NamedTuple):
    """The first two are rough, and by names such as `capture.goal`."""

    numbers: dict[str, str]
    traces: dict[str, str]  # they compare only within one version of JAX
    exact: str  # of all that is compiled in


def digests_of(task: Task) -> Digests:
    """Of a task that has passed `check_description`."""
    numbers, traces, everything = {}, {}, []
    for name, value in _contents(task):
        if isinstance(value, ClosedJaxpr):
            text = re.sub(r" at (0x[0-9a-f]+|.*?:\d+)", "", str(value))
            arrays = list(_arrays_within(value.jaxpr))
            traces[name] = digest(text + digest_of_numbers(value.consts))
            traces[f"an array within {name}"] = digest_of_numbers(arrays)
            everything += [text, digest_of_numbers([value.consts, arrays], bits=53)]
        else:
            numbers[name] = digest_of_numbers(value)
            everything.append(digest_of_numbers(value, bits=53))
    return Digests(numbers, traces, digest("\n".join(everything)))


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
    environment, key = task.environment, jax.random.key(0)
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
