"""Records the product's lifetimes tick by tick, in the terms of `recursive_maxq`."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from recursive_maxq import ROUNDING, Tick

from jaxmaxq.base.arrays import pick, stack
from jaxmaxq.compute.control import LANES
from jaxmaxq.compute.xla import UNOPTIMIZED, compile_fastest
from jaxmaxq.engine.jobs import draw_keys, make_jobs
from jaxmaxq.lifetime import trials as lifetime
from jaxmaxq.maxq.availability import adjacency_of

WARM_UP = 2
MODES = "one lane", "vmap"


def _stored(model, learner, slot, observation, argument, choice):
    """(C̃, C), or None for what the slot does not keep."""
    value = model.functions[slot].value
    return [
        None if own is None else value(own, observation, argument)(choice)
        for own in learner.weights[slot][:2]
    ]


def _record(model, job, learner, noise, draws):
    adjacency = adjacency_of(model, job.mask)

    def tick(life, random):
        after, frames, learned = (
            lifetime.tick(model, job, adjacency, life, *random),
            life.agent.stack,
            [],
        )
        for slot in range(len(model.functions)):
            level = jnp.argmax(jnp.isin(frames.node, model.nodes.of(slot)))
            seen = model.packing.unpack(frames.seen[level])
            argument = frames.node[level] - model.nodes.first[slot]
            learned.append(
                _stored(model, after.agent.learner, slot, seen, argument, frames.choice[level])
            )
        transition, agent = life.transition, after.agent
        arrival = model.packing.unpack(transition.seen), transition.reward, transition.terminated
        return after, (
            arrival,
            random[1],
            agent.stack.node,
            agent.stack.choice,
            learned,
            agent.learner.beta,
        )

    life, ticks = jax.lax.scan(tick, lifetime.begin(model, job, learner), (noise, draws))
    return life.agent.learner, life.tally, ticks


def _as_tick(model, arrival, draws, nodes, choices, learned, beta):
    graph, path = model.graph, []
    for node, choice in zip(nodes[nodes >= 0], choices, strict=False):
        slot = model.nodes.slot[node]
        call = graph.names[slot], node - model.nodes.first[slot]
        path.append((call, choice if slot in graph.leaves else graph.calls[slot][choice].name))
    by_slot = draws[graph.depth], learned, beta
    return Tick(*arrival, path, *(dict(zip(graph.names, x, strict=True)) for x in by_slot))


class Recorder:
    """One compiled program: branching code as the engine builds it, or masked code over lanes."""

    def __init__(self, model, mode, ticks):
        self.model, self.mode, self.ticks, self.program = model, mode, ticks, None

    def __call__(self, masks, rates, learners, seed):
        """For each hierarchy: its last memory, its tally and its ticks."""
        model, count, rng = self.model, len(masks), np.random.default_rng(seed)
        environment, trials = model.task.environment, 10**6
        jobs = make_jobs(
            environment, masks, stack(rates), draw_keys(rng, count), trials=trials, warm_up=WARM_UP
        )
        widths = environment.uniforms, model.nodes.levels
        random = [rng.random((count, self.ticks, width), np.float32) for width in widths]
        arguments, record = (jobs, stack(learners), *random), partial(_record, model)
        if self.mode == "vmap":
            lanes = jax.vmap(record, axis_name=LANES)
            self.program = self.program or jax.jit(lanes, compiler_options=UNOPTIMIZED)
            together = jax.device_get(self.program(*arguments))
            results = [pick(together, k) for k in range(count)]
        else:
            platform = jax.default_backend()
            self.program = (
                self.program or compile_fastest(record, pick(arguments, 0), platform, True).run
            )
            results = [jax.device_get(self.program(*pick(arguments, k))) for k in range(count)]
        return [(learner, tally, self._split(ticks)) for learner, tally, ticks in results]

    def _split(self, ticks):
        leaves, structure = jax.tree.flatten(ticks)
        return [
            _as_tick(self.model, *structure.unflatten(row)) for row in zip(*leaves, strict=True)
        ]


@cache
def _reader(model):
    def read(learner, observation):
        values = []
        for slot, subtask in enumerate(model.graph.subtasks):
            count = subtask.choices if slot in model.graph.leaves else len(model.graph.calls[slot])
            each = jax.vmap(partial(_stored, model, learner, slot, observation), (None, 0))
            values.append(
                jax.vmap(each, (0, None))(jnp.arange(subtask.arguments), jnp.arange(count))
            )
        return values

    return jax.jit(jax.vmap(read, (None, 0)), compiler_options=UNOPTIMIZED)


def follow(model, reference, rates, recording, probes=40):
    """Asserts that the reference agrees at every tick, and on all values and counts at the end."""
    (learner, tally, ticks), graph = recording, model.graph
    alpha = dict(zip(graph.names, rates.alpha.tolist(), strict=True))
    growth = {name: rates.beta_growth.max() if rate else 1 for name, rate in alpha.items()}
    trials, functional = reference.live(ticks, rates, alpha, growth)

    counted = trials[WARM_UP:-1]
    assert (tally.functional, tally.trials) == (functional, len(trials) - 1)
    assert tally.steps == sum(map(len, trials)) + bool(ticks[-1].path)
    assert tally.counted_steps == sum(map(len, counted))
    np.testing.assert_allclose(tally.counted_return, sum(map(sum, counted)), rtol=ROUNDING)

    states = [ticks[k].state for k in np.linspace(0, reference.tick - 1, probes, dtype=int)]
    for slot, kinds in enumerate(jax.device_get(_reader(model)(learner, stack(states)))):
        name = graph.names[slot]
        for kind, values in zip(("inner", "outer"), kinds, strict=True):
            if values is None:
                continue
            expected = np.zeros(values.shape)
            for k, t, choice in np.ndindex(values.shape):
                child = choice if slot in graph.leaves else graph.calls[slot][choice].name
                expected[k, t, choice] = reference.stored(
                    reference.weights, kind, (name, t), child, states[k]
                )
            np.testing.assert_allclose(values, expected, atol=ROUNDING, err_msg=f"{kind} of {name}")
