"""Random small MDPs, written as a new user would, with their answers by value iteration."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxmaxq import Action, Composite, Discrete, Environment, Task

REWARDS = "costs", "sparse", "mixed", "spread"
SMALLEST, LARGEST = 0.01, 1000.0


class MDP(NamedTuple):
    """S states, A actions, and K ways that chance can fall."""

    kind: str
    successors: np.ndarray  # [S, A, K]
    chances: np.ndarray  # [S, A, K]
    rewards: np.ndarray  # [S, A, K]
    terminal: np.ndarray  # [S] exits and pits
    truncating: np.ndarray  # [S]
    active: np.ndarray  # [S, A]
    starts: np.ndarray
    limit: int
    regions: np.ndarray | None  # [S] for a composite: 1 at its goal, and -1 where it fails

    def action_values(self, values, gamma=1.0):
        onward = (values * ~(self.terminal | self.truncating))[self.successors]
        return (self.chances * (self.rewards + gamma * onward)).sum(-1)

    def value(self, policy=None):
        """The undiscounted return of a policy's chances [S, A], or else the best possible."""
        values = np.zeros(len(self.active))
        for _ in range(self.limit):
            q = self.action_values(values)
            best = np.where(self.active, q, -np.inf).max(1)
            values = best if policy is None else (policy * q).sum(1)
        return values[self.starts].mean()

    def regret(self, value):
        """0 at the optimum, and 1 at random play."""
        best, random = self.value(), self.value(self.active / self.active.sum(1, keepdims=True))
        return (best - value) / (best - random) if best - random > 1e-6 else np.inf

    def discounted_policy(self, gamma):
        values = np.zeros(len(self.active))
        for _ in range(1000):
            q = np.where(self.active, self.action_values(values, gamma), -np.inf)
            values = q.max(1)
        return np.eye(q.shape[1])[q.argmax(1)]


def draw(seed):
    """The optimum may depend on the time left, which no policy here sees. So an MDP is drawn
    again until some policy of the state alone comes within 0.5% of it."""
    rng = np.random.default_rng(seed)
    kind = REWARDS[seed % len(REWARDS)]
    while True:
        mdp = _draw(rng, kind)
        policies = map(mdp.discounted_policy, (0.999, 0.99, 0.97, 0.9))
        if any(mdp.regret(mdp.value(policy)) <= 0.005 for policy in policies):
            return mdp


def _draw(rng, kind):
    states, actions = round(10 * 20 ** rng.random()), rng.integers(2, 6)
    shape = states, actions, rng.integers(1, 4)
    reach = states if rng.random() < 0.5 else max(2, states // 16)  # or a ring, with long ways
    offsets = rng.integers(-reach, reach + 1, shape)
    successors = (np.arange(states)[:, None, None] + offsets) % states
    chances = rng.dirichlet([6, 1, 1][: shape[2]], shape[:2])
    few = [rng.integers(low, 2 + states // 30) for low in (1, 0, 0)]
    exits, pits, edges, others = np.split(rng.permutation(states), np.cumsum(few))

    def sizes(low, high, *shape):
        return low * (high / low) ** rng.random(shape)

    unit, prizes = sizes(SMALLEST * 10, LARGEST / 50), np.zeros(states)
    if kind == "sparse":
        unit, steps = sizes(SMALLEST, LARGEST / 50), np.zeros(shape)
    elif kind == "costs":
        steps = -sizes(unit / 10, unit, *shape)
    elif kind == "mixed":
        steps = sizes(unit / 10, unit, *shape) * rng.choice([-1, 1], shape, p=[0.6, 0.4])
    else:
        steps = sizes(SMALLEST, LARGEST, *shape) * rng.choice([-1, 1], shape, p=[0.7, 0.3])
    prizes[exits], prizes[pits] = sizes(unit, 50 * unit, few[0]), -sizes(unit, 50 * unit, few[1])
    active = rng.random(shape[:2]) < rng.choice([0.7, 1])
    active[np.arange(states), rng.integers(actions, size=states)] = True
    return MDP(
        kind,
        successors,
        chances,
        np.where(prizes[successors] != 0, prizes[successors], steps),
        np.isin(np.arange(states), [*exits, *pits]),
        np.isin(np.arange(states), edges),
        active,
        others[: rng.choice([1, 4, states])],
        int(rng.integers(30, 201)),
        rng.choice([1, -1, 0], states, p=[0.15, 0.1, 0.75]) if rng.random() < 0.3 else None,
    )


def as_task(mdp):
    """With no settings, no bounds, no pseudo-reward, and no inputs for the leaves."""
    successors, chances, rewards, terminal, truncating, active, starts = map(jnp.asarray, mdp[1:8])

    def reset(params, key):
        state = jax.random.choice(key, starts)
        return state, state

    def step(params, key, state, action):
        way = jax.random.choice(key, chances.shape[2], p=chances[state, action])
        after = successors[state, action, way]
        return after, after, rewards[state, action, way], terminal[after], truncating[after]

    seen = [Discrete("state", lambda o: o, len(active))]
    subtasks = [Composite("root", inputs=seen)]
    if mdp.regions is not None:
        regions = jnp.asarray(mdp.regions)
        ends = {"goal": lambda o: regions[o] == 1, "failure": lambda o: regions[o] == -1}
        subtasks.append(Composite("errand", parents=["root"], inputs=seen, **ends))
    parents = [subtask.name for subtask in subtasks]
    for k in range(active.shape[1]):
        subtasks.append(Action(f"a{k}", k, parents=parents, active=lambda o, k=k: active[o, k]))
    return Task(Environment(reset, step, mdp.limit), subtasks)


class Verdict(NamedTuple):
    regret: float  # of the loaded policy, as a share of the range from random to optimal
    printed: float
    played: float
    tolerance: float

    @property
    def passes(self):
        return self.regret <= 0.02 and abs(self.printed - self.played) <= self.tolerance


def verdict(mdp, result, trials=2000):
    """A greedy policy is valued exactly, and one that explores is played."""
    policy, run = result.policy(), result.best
    errors = [run.heldout_error]
    if run.greedy:
        played = _exact_value(mdp, policy)
    else:
        returns = [_play(mdp, policy, np.random.default_rng(k)) for k in range(trials)]
        played = np.mean(returns)
        errors.append(np.std(returns) / trials**0.5)
    tolerance = 4 * np.linalg.norm(errors) + 1e-3 * (abs(played) + abs(mdp.value()))
    return Verdict(*map(float, (mdp.regret(played), run.heldout_return, played, tolerance)))


def _exact_value(mdp, policy):
    """It remembers one thing: whether the errand is under way."""
    chances = np.zeros((2, 2, *mdp.active.shape))  # by that before the step, and after it
    hierarchy, entries = policy.hierarchy, []
    for before in range(2):
        for state, active in enumerate(mdp.active):
            policy.reset()
            if before and entries:
                policy.act(entries[0])
            action = policy.act(state)
            after = "errand" in policy.running
            entries += [state] * after * (not before)
            chances[before, int(after), state, action] = 1
            if not after and f"a{action}" not in hierarchy["root"]:  # it took any leaf
                chances[before, 0, state] = active / active.sum()
    values = np.zeros((2, len(mdp.active)))
    for _ in range(mdp.limit):
        values = (chances * [mdp.action_values(own) for own in values]).sum((1, 3))
    return values[0, mdp.starts].mean()


def _play(mdp, policy, rng):
    policy.reset()
    state, total = rng.choice(mdp.starts), 0.0
    for draw in rng.random(mdp.limit):
        action = policy.act(state)
        assert mdp.active[state, action]
        way = mdp.chances[state, action, :-1].cumsum().searchsorted(draw)
        total += mdp.rewards[state, action, way]
        state = mdp.successors[state, action, way]
        if mdp.terminal[state] or mdp.truncating[state]:
            break
    return total
