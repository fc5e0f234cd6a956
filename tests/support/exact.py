"""Exact answers by value iteration, and play in a Gymnasium environment."""

import jax
import jax.numpy as jnp
import numpy as np


def optimal_values(transitions):
    """For {state: {action: [(chance, next state, reward, terminated), ...]}}, with γ = 1."""
    values = dict.fromkeys(transitions, 0.0)
    for _ in range(1000):
        change = 0.0
        for state, actions in transitions.items():
            best = max(
                sum(p * (reward + (0 if ends else values[to])) for p, to, reward, ends in outcomes)
                for outcomes in actions.values()
            )
            change, values[state] = max(change, abs(best - values[state])), best
        if change < 1e-7:
            return values
    raise AssertionError("Value iteration did not converge.")


def values_of(policy, transitions, number=lambda state: state):
    """Of a policy that chooses afresh at every step."""
    chosen = {}
    for state, actions in transitions.items():
        policy.reset()
        action = policy.act(number(state))
        chosen[state] = {action: actions[action]}
    return optimal_values(chosen)


def merged(outcomes):
    """{(next state, reward, terminated): chance}"""
    chances = {}
    for chance, *outcome in outcomes:
        chances[tuple(outcome)] = chances.get(tuple(outcome), 0) + chance
    return chances


def outcomes_of(environment, states, actions, shares, wrap=lambda state: state):
    """[state][action] What our `step` does, for uniform numbers spread evenly over [0, 1)."""

    def step(state, action, share):
        uniforms = jnp.full(environment.uniforms, share)
        return environment.step(environment.params, uniforms, wrap(state), action)[1:4]

    grid = np.meshgrid(states, range(actions), (np.arange(shares) + 0.5) / shares, indexing="ij")
    results = jax.jit(jax.vmap(step))(*(axis.ravel() for axis in grid))
    rows = zip(*(np.asarray(x).tolist() for x in results), strict=True)
    return {
        state: [merged((1 / shares, *next(rows)) for _ in range(shares)) for _ in range(actions)]
        for state in states
    }
