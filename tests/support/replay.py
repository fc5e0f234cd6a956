"""Records the product's lifetimes tick by tick, in the terms of `recursive_maxq`."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from recursive_maxq import ROUNDING, Tick

from jaxmaxq.approximators.groups import FIRST, SECOND
from jaxmaxq.base.arrays import pick, stack
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.lanes import in_lanes
from jaxmaxq.compute.xla import UNOPTIMIZED, compile_fastest, scalar_device
from jaxmaxq.engine.jobs import draw_keys, make_jobs
from jaxmaxq.lifetime import trials as lifetime
from jaxmaxq.maxq.stack import running_choices

WARM_UP = 2
MODES = "one lane", "vmap"


def _stored(model, learner, encoded, first, count):
    """[2, count] C̃ and C of so many choices. Where a slot keeps no C, the second means nothing."""
    nodes, choices = model.nodes, range(len(model.nodes.chooser))
    everyone = bitsets.constant(range(nodes.count), nodes.words)
    values = model.functions.at(learner.weights, encoded, everyone, jnp.ones(len(choices), bool))
    heads = FIRST, SECOND if model.has_unshaped.any() else FIRST
    return jnp.stack([values(head, choices, first, jnp.ones(count, bool)) for head in heads])


def _record(model, ticks, job, learner):
    def tick(life, _):
        after = lifetime.tick(model, job, lifetime.current_rates(model, job, life), life)
        frames, transition, agent = life.agent.stack, life.transition, after.agent
        own = frames.encoded, running_choices(model, frames)
        learned = jax.lax.map(lambda x: _stored(model, agent.learner, *x, 1)[:, 0], own)
        arrival = model.packing.unpack(transition.seen), transition.reward, transition.terminated
        return lifetime.turn_over(model, job, after), (
            arrival,
            lifetime.random_numbers(model, job, life)[2],
            agent.stack.node,
            agent.stack.choice,
            (frames.node, learned),
            agent.learner.beta,
        )

    life, ticks = jax.lax.scan(tick, lifetime.begin(model, job, learner), length=ticks)
    tally = life.tally._replace(steps=life.tally.steps + life.trial.steps * life.playing)
    return life.agent.learner, tally, ticks


def _as_tick(model, arrival, draws, nodes, choices, learned, beta):
    graph, path = model.graph, []
    for node, choice in zip(nodes[nodes >= 0], choices, strict=False):
        slot = model.nodes.slot[node]
        call = graph.names[slot], node - model.nodes.first[slot]
        path.append((call, choice if slot in graph.leaves else graph.calls[slot][choice].name))
    stored = {
        graph.names[slot]: [shaped, unshaped if model.has_unshaped[slot] else None]
        for slot, (shaped, unshaped) in zip(
            model.nodes.slot[learned[0][learned[0] >= 0]], learned[1], strict=False
        )
    }
    draws, beta = (dict(zip(graph.names, x, strict=True)) for x in (draws[graph.depth], beta))
    return Tick(*arrival, path, draws, stored, beta)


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
        arguments = jobs, model.layout.stacked(stack(learners))
        record = partial(_record, model, self.ticks)
        if self.mode == "vmap":
            lanes = in_lanes(record)
            self.program = self.program or jax.jit(lanes, compiler_options=UNOPTIMIZED)
            together = jax.device_get(self.program(*arguments))
            results = [pick(together, k) for k in range(count)]
        else:
            self.program = (
                self.program or compile_fastest(record, pick(arguments, 0), scalar_device()).run
            )
            results = [jax.device_get(self.program(*pick(arguments, k))) for k in range(count)]
        by_subtask = model.layout.by_subtask(stack([learner for learner, _, _ in results]))
        return [
            (pick(by_subtask, k), tally, self._split(ticks))
            for k, (_, tally, ticks) in enumerate(results)
        ]

    def _split(self, ticks):
        leaves, structure = jax.tree.flatten(ticks)
        return [
            _as_tick(self.model, *structure.unflatten(row)) for row in zip(*leaves, strict=True)
        ]


@cache
def _reader(model):
    def read(learner, observation):
        seen, mask = model.packing.pack(observation), jnp.zeros(model.graph.width, bool)
        return _stored(
            model, learner, model.read(seen, model.sight(mask)).encoded, 0, len(model.nodes.chooser)
        )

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
    stored = np.asarray(_reader(model)(model.stacked(learner), stack(states)))
    for slot, name in enumerate(graph.names):
        count = graph.leaves[slot].choices if slot in graph.leaves else len(graph.calls[slot])
        choices = model.nodes.first_choice[model.nodes.of(slot), None] + np.arange(count)
        for head, kind in enumerate(["inner", "outer"][: 1 + model.has_unshaped[slot]]):
            values = stored[:, head, choices]
            expected = np.zeros(values.shape)
            for k, t, choice in np.ndindex(values.shape):
                child = choice if slot in graph.leaves else graph.calls[slot][choice].name
                expected[k, t, choice] = reference.stored(
                    reference.weights, kind, (name, t), child, states[k]
                )
            np.testing.assert_allclose(values, expected, atol=ROUNDING, err_msg=f"{kind} of {name}")
