"""Tasks with more walls, subtasks or states, for `scaling.py` and `kernels.py`."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jaxmaxq_envs import cyber_rodent, taxi
from jaxmaxq_envs.cyber_rodent.arena import load_arena

from jaxmaxq import Action, Composite, Discrete, TimeStep


def more_walls(times: int = 10):
    """e3 with each wall cut into pieces, so that only the work differs."""
    arena = load_arena("e3").model_dump()
    points = (np.linspace(wall[:2], wall[2:], times + 1) for wall in arena["walls"])
    walls = [wall for cut in points for wall in np.hstack([cut[:-1], cut[1:]]).tolist()]
    return cyber_rodent.make_task(arena | {"walls": walls})


def more_subtasks(times: int = 10, base: str = "foraging"):
    """Copies of every subtask under the one root. The hierarchy `whole` holds every edge.

    Foraging has 12 subtasks, or 111 with ten copies, and each individual learns its own skills.
    Taxi has 10, or 100 with eleven.
    """
    task = taxi.make_task() if base == "taxi" else cyber_rodent.make_task("e3", pretrain=False)
    root, *others = task.subtasks

    def renamed(name, k):
        own, bracket, argument = name.partition("(")
        return name if own == "root" else f"{own}_{k}{bracket}{argument}"

    def edge_inputs(composite, copies):
        return {renamed(x, k): own for x, own in composite.edge_inputs.items() for k in copies}

    def copy(subtask, k):
        own = {"edge_inputs": edge_inputs(subtask, [k])} if isinstance(subtask, Composite) else {}
        parents = [renamed(parent, k) for parent in subtask.parents]
        return replace(subtask, name=renamed(subtask.name, k), parents=parents, **own)

    root = replace(root, edge_inputs=edge_inputs(root, range(times)))
    subtasks = [root, *(copy(subtask, k) for k in range(times) for subtask in others)]
    task = replace(task, subtasks=subtasks, hierarchies={}, defaults={})
    whole = task.graph.hierarchy(np.ones(task.graph.width, bool))
    return replace(task, hierarchies={"whole": whole})


def more_states(times: int = 700):
    """Flat Taxi in one of so many towns, which are all alike: 500 states for each."""
    task = taxi.make_task()
    world = task.environment

    def reset(params, key):
        state, observation = world.reset(params, key)
        town = jax.random.randint(jax.random.fold_in(key, 1), (), 0, times)
        return (state, town), observation + 500 * town

    def step(params, noise, state, action):
        result = TimeStep(*world.step(params, noise, state[0], action))
        seen = result.observation + 500 * state[1]
        return result._replace(state=(result.state, state[1]), observation=seen)

    root = Composite("root", inputs=[Discrete("state", lambda o: o, 500 * times)])
    leaves = [Action(f"action_{k}", k, parents=["root"]) for k in range(6)]
    environment = replace(world, reset=reset, step=step, draw=None)
    return replace(
        task, environment=environment, subtasks=[root, *leaves], hierarchies={}, defaults={}
    )


def sorting(where: str = "reset"):
    """Taxi, which also sorts eight numbers in its `reset` or in its `step`."""
    task = taxi.make_task()
    world = task.environment

    def zero(seed):
        return (jnp.sort(jnp.sin(jnp.arange(8.0) + seed))[0] > 2).astype(jnp.int32)

    def reset(params, key):
        state, observation = world.reset(params, key)
        return state, observation + zero(observation)

    def step(params, noise, state, action):
        return world.step(params, noise, state, action + zero(noise[0]))

    return replace(
        task, environment=replace(world, **{where: {"reset": reset, "step": step}[where]})
    )
