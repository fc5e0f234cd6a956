"""Finds the usual faults of a task, and explains them, before anything trains."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.errors import UserError
from jaxmaxq.task.environment import TimeStep, Tree
from jaxmaxq.task.graph import ROOT
from jaxmaxq.task.inputs import Discrete, Reader, read
from jaxmaxq.task.subtasks import Composite, Controller, Leaf, Subtask
from jaxmaxq.task.task import Task

PROBE_TRIALS, PROBE_STEPS = 16, 32


def check_description(task: Task) -> None:
    """The graph, the named hierarchies, and the shapes and purity of every function."""
    graph, environment = task.graph, task.environment
    root = graph.composites[ROOT]
    if root.goal or root.failure or root.arguments > 1:
        raise UserError(
            f"The root '{root.name}' cannot have a goal, a failure or arguments: "
            "it ends when the environment terminates."
        )
    if task.fitness not in ("return", "steps"):
        raise UserError(f"A task's fitness is 'return' or 'steps', not {task.fitness!r}.")
    if environment.step_limit < 1:
        raise UserError("The environment's step_limit must be at least 1.")
    lessons = {f"lesson {k}": lesson.hierarchy for k, lesson in enumerate(task.pretraining, 1)}
    for name, hierarchy in {**task.hierarchies, **lessons}.items():
        with _explained(f"The hierarchy of '{name}'"):
            graph.mask(hierarchy)

    key = jax.random.key(0)
    start = _trace("reset", environment.reset, environment.params, key)
    if not isinstance(start, tuple) or len(start) != 2:
        raise UserError("reset must return (state, observation).")
    state, observation = start
    if not jax.tree.leaves(observation):
        raise UserError("reset's observation holds no array.")
    for subtask in graph.subtasks:
        _check_subtask(subtask, observation)
    noise = (
        jax.ShapeDtypeStruct((environment.uniforms,), jnp.float32) if environment.uniforms else key
    )
    action = _action_shape(task, observation)
    result = _trace("step", environment.step, environment.params, noise, state, action)
    if not isinstance(result, tuple) or len(result) not in (4, 5):
        raise UserError("step must return (state, observation, reward, terminated[, truncated]).")
    _same("step's state", result[0], "reset's", state)
    _same("step's observation", result[1], "reset's", observation)
    for name, value in zip(TimeStep._fields[2:], result[2:], strict=False):
        _expect(f"step's {name}", value, "a number" if name == "reward" else "a truth value")
    if environment.restart is not None:
        again = _trace("restart", environment.restart, environment.params, key, state)
        _same("restart's result", again, "reset's", start)
    for k, lesson in enumerate(task.pretraining, 1):
        if lesson.params is not None:
            own, usual = jax.eval_shape(lambda x: x, (lesson.params, environment.params))
            _same(f"The params of lesson {k}", own, "the environment's", usual)


def probe(task: Task) -> dict[str, np.ndarray]:
    """Play at random, and check that every number is finite and every index is in range.

    Returns what it saw of rewards and inputs, which changes if the task does.
    """
    graph, environment = task.graph, task.environment
    indices: dict[str, tuple[Reader, int, int]] = {}
    for subtask in graph.subtasks:
        for x in subtask.all_inputs():
            if isinstance(x, Discrete):
                indices[f"The input '{x.name}' of '{subtask.name}'"] = (
                    x.reader,
                    subtask.arguments,
                    x.levels,
                )
    for edge in graph.edges:
        if edge.binding is not None:
            own, limit = (graph.subtasks[k].arguments for k in (edge.parent, edge.child))
            indices[f"The argument of '{edge.name}'"] = edge.binding, own, limit

    def step(
        params: Tree, carry: tuple[Tree, Tree], random: tuple[Array, Array]
    ) -> tuple[Tree, Tree]:
        (state, observation), (key, draws) = carry, random
        actions = [
            leaf.act(observation, jnp.int32(0), (draws[0] * leaf.choices).astype(jnp.int32))
            for leaf in graph.leaves.values()
        ]
        action = jnp.stack(actions)[(draws[1] * len(actions)).astype(jnp.int32)]
        noise = draws[2:] if environment.uniforms else key
        result = TimeStep(*environment.step(params, noise, state, action))
        numbers = [jnp.ravel(x).astype(float) for x in jax.tree.leaves(result.observation)]
        seen = {
            "The observation": jnp.concatenate(numbers),
            "The reward": jnp.array([result.reward], float),
        }
        for name, (reader, arguments, _) in indices.items():
            seen[name] = jax.vmap(partial(read, reader, observation))(jnp.arange(arguments))
        return result[:2], (seen, jnp.asarray(result.terminated) | result.truncated)

    def trial(params: Tree, key: Array) -> Tree:
        keys = jax.random.split(key, PROBE_STEPS + 2)
        draws = jax.random.uniform(keys[0], (PROBE_STEPS, 2 + environment.uniforms))
        return lax.scan(
            partial(step, params), environment.reset(params, keys[1]), (keys[2:], draws)
        )[1]

    @jax.jit
    def trials(params: Tree) -> Tree:
        return lax.map(partial(trial, params), jax.random.split(jax.random.key(0), PROBE_TRIALS))

    seen, over = jax.device_get(trials(environment.params))
    within_trial = np.cumsum(over, axis=1) - over == 0
    for name, values in seen.items():
        values = values[within_trial]
        if not np.isfinite(values).all():
            raise UserError(f"{name} was not finite within {PROBE_STEPS} random steps.")
        if name in indices and (wrong := values[(values < 0) | (values >= indices[name][2])]).size:
            raise UserError(f"{name} was {wrong[0]}, and must be from 0 to {indices[name][2] - 1}.")
    return {name: values[within_trial] for name, values in seen.items()}


def _check_subtask(subtask: Subtask, observation: Tree) -> None:
    readers: list[tuple[str, object, str | int]] = []
    if isinstance(subtask, Composite):
        readers += [(name, getattr(subtask, name), "a truth value") for name in ("goal", "failure")]
        if callable(subtask.pseudo_reward):
            readers.append(("pseudo_reward", subtask.pseudo_reward, "a number"))
    elif isinstance(subtask, Leaf):
        readers.append(("`active`", subtask.active, "a truth value"))
        if subtask.choices < 1:
            raise UserError(f"The skill '{subtask.name}' has no actions.")
        if subtask.reward is not None:
            what = f"The reward of '{subtask.name}'"
            _expect(what, _trace(what, subtask.reward, observation, observation), "a number")
    readers += [
        (f"binding '{k}'", reader, "a whole number") for k, reader in subtask.bindings.items()
    ]
    for x in subtask.all_inputs():
        readers.append(
            (f"input '{x.name}'", x.reader, "a whole number" if isinstance(x, Discrete) else x.size)
        )
        if not isinstance(x, Discrete):
            readers.append((f"`known` of '{x.name}'", x.known, "a truth value"))
            if not x.low < x.high:
                raise UserError(f"The input '{x.name}' needs `low` below `high`.")
    for name, reader, kind in readers:
        what = f"The {name} of '{subtask.name}'"
        if callable(reader):
            _expect(what, _trace(what, partial(read, reader), observation, np.int32(0)), kind)
        elif reader is not None:
            raise UserError(f"{what} must be a function of the observation, not {reader!r}.")


def _action_shape(task: Task, observation: Tree) -> Tree:
    zero, shapes = np.int32(0), []
    for leaf in task.graph.leaves.values():
        what = f"The {'policy' if isinstance(leaf, Controller) else 'action'} of '{leaf.name}'"
        shapes.append(_trace(what, leaf.act, observation, zero, zero))
        if shapes[-1].shape != shapes[0].shape:
            raise UserError(
                f"{what} has shape {shapes[-1].shape}; other leaves' is {shapes[0].shape}."
            )
    return jax.ShapeDtypeStruct(shapes[0].shape, jnp.result_type(*shapes))


def _trace(what: str, function: Callable[..., Tree], *arguments: Tree) -> Tree:
    """The shapes of a function's result. Tracing a pure function twice gives the same program."""

    def watched(*traced: Tree) -> Tree:
        before = jax.tree.leaves(traced)
        result = function(*traced)
        after = jax.tree.leaves(traced)
        if len(before) != len(after) or any(a is not b for a, b in zip(before, after, strict=True)):
            raise UserError("it is not pure: it changes an argument in place. Return a copy.")
        return result

    with _explained(what):
        first, shapes = jax.make_jaxpr(partial(watched), return_shape=True)(*arguments)
        second = jax.make_jaxpr(partial(watched))(*arguments)
    constants = zip(first.consts, second.consts, strict=False)
    if str(first) != str(second) or not all(
        a is b or np.array_equal(a, b, True) for a, b in constants
    ):
        raise UserError(
            f"{what} is not pure: two calls with the same arguments differ. "
            "Draw random numbers from the key, and keep counters in the state."
        )
    return shapes


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{what}: {error}") from None
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise UserError(
            f"{what} needs an array's value in Python ({type(error).__name__}). Use jnp.where for "
            "`if`, & | ~ for `and`, `or` and `not`, and jax.numpy for NumPy."
        ) from error
    except Exception as error:  # it comes from the user's function, and may be of any kind
        raise UserError(f"{what} raised {type(error).__name__}: {error}") from error


def _describe(value: Tree) -> str:
    return f"{value.dtype}{list(value.shape)}" if hasattr(value, "dtype") else type(value).__name__


def _expect(what: str, value: Tree, kind: str | int) -> None:
    """`kind` is a kind of scalar, or how many numbers."""
    if not hasattr(value, "dtype"):
        fits = False
    elif isinstance(kind, int):
        fits, kind = value.size == kind, f"{kind} number(s), as its `size` says"
    else:
        types = {"a truth value": "b", "a whole number": "biu", "a number": "biuf"}[kind]
        fits = value.shape == () and value.dtype.kind in types
    if not fits:
        raise UserError(f"{what} is {_describe(value)}, and must be {kind}.")


def _same(what: str, tree: Tree, whose: str, expected: Tree) -> None:
    structures: list[object] = [jax.tree.structure(tree), jax.tree.structure(expected)]
    if structures[0] != structures[1]:
        raise UserError(f"{what} is laid out as {structures[0]}, but {whose} as {structures[1]}.")
    for (path, a), b in zip(
        jax.tree.leaves_with_path(tree), jax.tree.leaves(expected), strict=True
    ):
        if _describe(a) != _describe(b):
            name = what + jax.tree_util.keystr(path)
            raise UserError(f"{name} is {_describe(a)}, but {whose} is {_describe(b)}.")
