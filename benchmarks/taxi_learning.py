"""How many steps each hierarchy needs to learn Taxi: `python benchmarks/taxi_learning.py`.

A learner has learned once its greedy play from all 300 starts returns a mean of 7.5. It is
examined every 128 ticks, which is too often for the public API, so this uses the learner itself.
Every hierarchy is tuned on the same grid and seeds, and then measured on 16 other seeds.
"""

import argparse
import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxmaxq_envs import taxi
from jaxmaxq_envs.taxi import world

import jaxmaxq
from jaxmaxq.compute.xla import compile_fastest, scalar_device
from jaxmaxq.config.defaults import RULE_DEFAULTS
from jaxmaxq.config.settings import LearningSettings
from jaxmaxq.engine.jobs import draw_keys, example_job, make_rates
from jaxmaxq.lifetime import trials as lifetime
from jaxmaxq.maxq.agent import init_agent, learn_and_act
from jaxmaxq.maxq.availability import adjacency_of
from jaxmaxq.model.model import Model

GOOD_ENOUGH, PATIENCE = 7.5, 100_000
TUNING_SEEDS, SEEDS = range(100, 105), range(16)
GRID = {
    "alpha": [0.5, 1.0],
    "gamma": [0.9, 1.0],
    "beta_start": [1.0, 100.0],
    "epsilon": [0.001, 0.1],
    "initial": [0.0, -10.0, -5.0],
}


def examine(model, job, learner, first):
    """The mean greedy return, and the start from which it got lost for good, if it did."""
    rates = job.rates._replace(alpha=0 * job.rates.alpha, greedy=jnp.bool_(True))
    adjacency, starts = adjacency_of(model, job.mask), jnp.array(world.STARTS)

    def step(carry):
        stack, state, total, steps, _ = carry
        transition = lifetime.first_transition(model, state.observation)
        agent = init_agent(model, learner)._replace(stack=stack)
        agent, decision = learn_and_act(
            model, adjacency, rates, agent, transition, jnp.zeros(len(stack.node))
        )
        result = world.step(job.params, jnp.zeros(2), state, decision.action)
        return agent.stack, result.state, total + result.reward, steps + 1, result.terminated

    def trial(carry):
        count, total, _ = carry
        state = world.State(starts[(first + count) % len(starts)], jnp.bool_(False))
        stack = init_agent(model, learner).stack
        _, _, total, _, delivered = lax.while_loop(
            lambda c: ~c[4] & (c[3] < world.STEP_LIMIT), step, (stack, state, total, 0, False)
        )
        return count + delivered, total, ~delivered

    # One trial that runs out of time is enough to miss the mark, so the rest are skipped.
    count, total, lost = lax.while_loop(
        lambda c: (c[0] < len(starts)) & ~c[2], trial, (0, 0.0, False)
    )
    return jnp.where(lost, -jnp.inf, total / len(starts)), first + count


def steps_to_learn(model, job, newborn, patience):
    def going(carry):
        life, score, _ = carry
        return (score < GOOD_ENOUGH) & (life.tally.steps < patience) & life.tally.functional

    def learn(carry):
        life = lifetime.advance(model, job, carry[0])
        return life, *examine(model, job, life.agent.learner, carry[2])

    life, score, _ = lax.while_loop(
        going, learn, (lifetime.begin(model, job, newborn), -jnp.inf, 0)
    )
    return jnp.where(score >= GOOD_ENOUGH, life.tally.steps, jnp.inf)


class Learner:
    def __init__(self, abstraction):
        self.abstraction = abstraction
        self.task = taxi.make_task(abstraction=abstraction)
        self.model = Model(self.task)
        self.job = example_job(self.model)._replace(trials=np.int32(PATIENCE))
        arguments = self.job, self.model.layout.shapes, np.int32(0)
        self.run = compile_fastest(
            partial(steps_to_learn, self.model), arguments, scalar_device()
        ).run

    def median(self, hierarchy, settings, seeds, patience=PATIENCE):
        learning = {name: value for name, value in settings.items() if name != "initial"}
        rates = make_rates(
            self.model, LearningSettings(**RULE_DEFAULTS["paper"] | learning | {"leaf_alpha": 1})
        )
        task = taxi.make_task(abstraction=self.abstraction, initial=settings["initial"])
        newborn = self.model.stacked(Model(task).newborn(jax.random.key(0), settings["beta_start"]))
        job = self.job._replace(mask=self.task.graph.mask(hierarchy), rates=rates)
        keys = [draw_keys(np.random.default_rng(seed), 1)[0] for seed in seeds]
        jobs = [job._replace(environment_key=a, policy_key=b) for a, b in keys]
        return float(np.median([self.run(job, newborn, np.int32(patience)) for job in jobs]))

    def tuned(self, hierarchy):
        """The median steps at its best settings, and those."""
        points = [dict(zip(GRID, row, strict=True)) for row in itertools.product(*GRID.values())]
        least, best = PATIENCE, points[-1]
        for settings in reversed(points):  # runs that are already beaten are cut short
            if (steps := self.median(hierarchy, settings, TUNING_SEEDS, least)) < least:
                least, best = steps, settings
        return self.median(hierarchy, best, SEEDS), best


def main():
    jaxmaxq.cache_compilations()
    plain, abstract = Learner(abstraction=False), Learner(abstraction=True)
    flat, dietterich = plain.task.graph.flat(), plain.task.hierarchies["dietterich"]
    rows = [
        ("Flat Q-learning", plain, flat),
        ("The root alone, with abstraction", abstract, flat),
        ("Dietterich's, without abstraction", plain, dietterich),
        ("Dietterich's", abstract, dietterich),
    ]
    for run in jaxmaxq.evolve("taxi", method="paper", runs=10, progress=False).runs:
        rows.append((f"Evolved, seed {run.seed}", abstract, run.hierarchy))
    print("| Hierarchy | Median steps |", " | ".join(GRID), "|\n" + "|---" * (2 + len(GRID)) + "|")
    for name, learner, hierarchy in rows:
        steps, settings = learner.tuned(hierarchy)
        print(
            f"| {name} | {steps:,.0f} |", " | ".join(map(str, settings.values())), "|", flush=True
        )


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    main()
