"""Finds the faults in a task's description, and explains them, before anything trains."""

import math
from functools import partial
from numbers import Integral

import jax
import jax.numpy as jnp
import numpy as np

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.task.checks.tracing import NUMBER, TRUTH, WHOLE, expect, expect_same, explained, trace
from jaxmaxq.task.discovery import events_of
from jaxmaxq.task.environment import TimeStep
from jaxmaxq.task.graph import ROOT
from jaxmaxq.task.inputs import Continuous, Discrete, read
from jaxmaxq.task.subtasks import Composite, Controller, Leaf, Subtask
from jaxmaxq.task.task import SIGNS, Task


def check_description(task: Task) -> None:
    """The graph, the named hierarchies, and the shapes and purity of every function."""
    graph, environment = task.graph, task.environment
    root = graph.composites[ROOT]
    if root.goal or root.failure or root.arguments > 1:
        raise UserError(
            f"The root '{root.name}' cannot have a goal, a failure or arguments: "
            "it ends when the environment terminates."
        )
    if task.fitness not in SIGNS:
        raise UserError(f"A task's fitness is 'return' or 'steps', not {task.fitness!r}.")
    if not _is_count(environment.step_limit):
        raise UserError("The environment's step_limit must be a whole number, 1 or more.")
    lessons = {f"lesson {k}": lesson.hierarchy for k, lesson in enumerate(task.pretraining, 1)}
    for name, hierarchy in {**task.hierarchies, **lessons}.items():
        with explained(f"The hierarchy of '{name}'"):
            graph.mask(hierarchy)
    for subtask in graph.subtasks:
        _check_declarations(subtask)
    _check_functions(task)


def step_arguments(task: Task) -> tuple[Tree, ...]:
    """Stand-ins with which to trace the environment's `step`."""
    environment, zero = task.world, np.int32(0)
    state, observation = environment.shapes()
    leaves = task.graph.leaves.values()
    actions = [jax.eval_shape(leaf.act, observation, zero, zero) for leaf in leaves]
    action = jax.ShapeDtypeStruct(actions[0].shape, jnp.result_type(*actions))
    uniforms = np.zeros(environment.uniforms, np.float32)
    return environment.params, uniforms if len(uniforms) else jax.random.key(0), state, action


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


def _check_declarations(subtask: Subtask) -> None:
    name, approximator = subtask.name, subtask.approximator
    per_edge = subtask.edge_inputs.values() if isinstance(subtask, Composite) else ()
    for inputs in (subtask.inputs, *per_edge):
        if not isinstance(inputs, list | tuple) or not all(
            isinstance(x, Discrete | Continuous) for x in inputs
        ):
            raise UserError(f"The inputs of '{name}' must be a list of Discrete and Continuous.")
    for x in subtask.all_inputs():
        if isinstance(x, Discrete) and not _is_count(x.levels):
            raise UserError(f"The input '{x.name}' of '{name}' needs `levels` of 1, 2, 3 or more.")
        if isinstance(x, Continuous) and not x.low < x.high:
            raise UserError(f"The input '{x.name}' of '{name}' needs a `low` below `high`.")
        if isinstance(x, Continuous) and x.shape and math.prod(x.shape) != x.size:
            raise UserError(f"The input '{x.name}' of '{name}' has a `shape` of another `size`.")
    if approximator and (isinstance(approximator, type) or not hasattr(approximator, "build")):
        raise UserError(f"The approximator of '{name}' must be one such as RBF() or Table().")
    if isinstance(subtask, Leaf) and subtask.choices < 1:
        raise UserError(f"The skill '{name}' has no actions.")


def _check_functions(task: Task) -> None:
    environment, key = task.environment, jax.random.key(0)
    start = trace("reset", environment.reset, environment.params, key)
    if not isinstance(start, tuple) or len(start) != 2:
        raise UserError("reset must return (state, observation).")
    if not jax.tree.leaves(start[1]):
        raise UserError("reset's observation holds no array.")
    if task.features is not None:
        first = trace("`features`", task.features, start[1], None)
        later = trace("`features`", task.features, start[1], first)
        expect_same("The result of `features` after a step", later, "its first", first)
        environment = task.world
        start = environment.shapes()
    state, observation = start
    for subtask in task.graph.subtasks:
        _check_readers(subtask, observation)
    _check_actions(task, observation)
    result = trace("step", environment.step, *step_arguments(task))
    if not isinstance(result, tuple) or len(result) not in (4, 5):
        raise UserError("step must return (state, observation, reward, terminated[, truncated]).")
    expect_same("step's state", result[0], "reset's", state)
    expect_same("step's observation", result[1], "reset's", observation)
    for name, value in zip(TimeStep._fields[2:], result[2:], strict=False):
        expect(f"step's {name}", value, NUMBER if name == "reward" else TRUTH)
    if environment.restart is not None:
        again = trace("restart", environment.restart, environment.params, key, state)
        expect_same("restart's result", again, "reset's", start)
    others = {f"The params of lesson {k}": x.params for k, x in enumerate(task.pretraining, 1)}
    for what, params in (others | {"heldout_params": environment.heldout_params}).items():
        if params is not None:
            own, usual = jax.eval_shape(lambda x: x, (params, environment.params))
            expect_same(what, own, "the environment's", usual)


def _check_readers(subtask: Subtask, observation: Tree) -> None:
    readers: list[tuple[str, object, str | int]] = []
    if isinstance(subtask, Composite):
        readers += [(name, getattr(subtask, name), TRUTH) for name in ("goal", "failure")]
        if callable(subtask.pseudo_reward):
            readers.append(("pseudo_reward", subtask.pseudo_reward, NUMBER))
        readers += [(f"event '{k}'", reader, TRUTH) for k, reader in events_of(subtask).items()]
    elif isinstance(subtask, Leaf):
        readers.append(("`active`", subtask.active, TRUTH))
        if subtask.reward is not None:
            what = f"The reward of '{subtask.name}'"
            expect(what, trace(what, subtask.reward, observation, observation), NUMBER)
    readers += [(f"binding '{k}'", reader, WHOLE) for k, reader in subtask.bindings.items()]
    for x in subtask.all_inputs():
        size = WHOLE if isinstance(x, Discrete) else x.size
        readers.append((f"input '{x.name}'", x.reader, size))
        if not isinstance(x, Discrete):
            readers.append((f"`known` of '{x.name}'", x.known, TRUTH))
    for name, reader, kind in readers:
        what = f"The {name} of '{subtask.name}'"
        if callable(reader):
            expect(what, trace(what, partial(read, reader), observation, np.int32(0)), kind)
        elif reader is not None:
            raise UserError(f"{what} must be a function of the observation, not {reader!r}.")


def _check_actions(task: Task, observation: Tree) -> None:
    zero, shapes = np.int32(0), []
    for leaf in task.graph.leaves.values():
        what = f"The {'policy' if isinstance(leaf, Controller) else 'action'} of '{leaf.name}'"
        shapes.append(trace(what, leaf.act, observation, zero, zero))
        if shapes[-1].shape != shapes[0].shape:
            own, usual = shapes[-1].shape, shapes[0].shape
            raise UserError(f"{what} has shape {own}; other leaves' is {usual}.")
