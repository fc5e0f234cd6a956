"""MAXQ-Q as a recursion in double precision, from the paper's equations. It uses none of jaxmaxq.

It follows a recorded lifetime. At each tick it asserts that the recorded choices are ones that it
would make for the same draws, and that the recorded values are the ones that it has just learned.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

ROUNDING = 1e-4
ROOT = ("root", 0)


@dataclass
class Subtask:
    """Its functions take a state and the subtask's argument. A call is (name, argument)."""

    features: Callable
    actions: int = 0  # above 0 for a primitive
    goal: Callable | None = None
    failure: Callable = lambda s, t: False
    pseudo_reward: Callable | None = None
    child_features: dict = field(default_factory=dict)
    reward: Callable | None = None  # of (s, s′)
    discount: float = 0.0


class Tick(NamedTuple):
    state: tuple
    reward: float
    terminated: bool
    path: list  # afterwards, from the root down: (call, the child or action that it runs)
    draws: dict  # one for each subtask
    learned: dict  # afterwards, (C̃, C) of each subtask on the last path, where it had chosen
    beta: dict


def one_hot(index, shape):
    features = np.zeros(shape)
    features[tuple(map(int, index))] = 1
    return features.ravel()


def gaussians(counts, low=-1.0, high=1.0):
    """Eq. 20, with σ half the spacing. Inputs are clipped; None is wholly at the first centre."""
    centers = np.array(list(product(*(np.linspace(low, high, count) for count in counts))))
    sigma = (high - low) / (np.array(counts) - 1) / 2

    def features(inputs):
        s = np.clip(np.array(inputs, float), low, high)
        known = ~np.isnan(s)
        exponent = -((s - centers) ** 2 / (2 * sigma**2))[:, known].sum(1)
        exponent[(centers[:, ~known] != low).any(1)] = -np.inf
        numerators = np.exp(exponent - exponent.max())
        return numerators / numerators.sum()

    return features


def selection(q, beta, epsilon, draw):
    """Eq. 5, or ε-greedy: the choices that this draw can give, up to rounding."""
    chances = np.exp(beta * (q - q.max()))
    chances /= chances.sum()

    def drawn(chances):
        ends = np.cumsum(chances)
        return (ends - chances - ROUNDING <= draw) & (draw <= ends + ROUNDING)

    possible = np.zeros(len(q), bool)
    if chances.max() < 1 - epsilon + ROUNDING:
        possible |= drawn(chances)
    if chances.max() > 1 - epsilon - ROUNDING:
        possible |= drawn(np.full(len(q), epsilon / len(q)))
        possible |= (draw >= epsilon) & (q >= q.max() - ROUNDING)
    return np.flatnonzero(possible)


class RecordingEnds(Exception):
    pass


class RecursiveMaxQ:
    """`bindings` maps a child such as `go(home)` to a function of state and caller's argument."""

    def __init__(self, subtasks, bindings, hierarchy, step_limit, pseudo_rewards=True, history=0):
        self.subtasks, self.bindings, self.hierarchy = subtasks, bindings, hierarchy
        self.step_limit, self.pseudo_rewards, self.history = step_limit, pseudo_rewards, history
        self.weights, self.events = {}, Counter()
        self.beta = dict.fromkeys(hierarchy, 1.0)

    # What holds at the present state

    def callee(self, call, child, s):
        argument = self.bindings[child](s, call[1]) if child in self.bindings else 0
        return child.partition("(")[0], int(argument)

    def choices(self, call):
        if actions := self.subtasks[call[0]].actions:
            return list(range(actions))
        return [a for a in self.hierarchy[call[0]] if self.can_run(self.callee(call, a, self.s))]

    def at_goal(self, call):
        goal = self.subtasks[call[0]].goal
        return goal(self.s, call[1]) if goal else self.now.terminated

    def can_run(self, call):
        subtask = self.subtasks[call[0]]
        terminal = subtask.failure(self.s, call[1]) or (subtask.goal and self.at_goal(call))
        return not terminal and bool(self.choices(call))

    def has_ended(self, call):
        return self.now.terminated or not self.can_run(call)

    def is_interrupted(self, ancestors):
        return any(map(self.has_ended, ancestors))

    # Values

    def features(self, call, choice, s):
        subtask = self.subtasks[call[0]]
        return subtask.child_features.get(choice, subtask.features)(s, call[1])

    def stored(self, weights, kind, call, choice, s):
        """Eq. 18. The kind is "inner" for C̃ and a primitive's Q, and "outer" for C."""
        theta = weights.get((kind, call[0], choice))
        return 0.0 if theta is None else theta @ self.features(call, choice, s)

    def q(self, kind, call, choice):
        """Eq. 9, on the weights as they were before this tick's updates."""
        if (key := (kind, call, choice)) not in self.known:
            self.known[key] = self.stored(self.weights_on_arrival, kind, call, choice, self.s)
            if call[0] in self.hierarchy:
                self.known[key] += self.v(self.callee(call, choice, self.s))
        return self.known[key]

    def preference(self, call, choice):
        return self.q("inner", call, choice)

    def best(self, call):
        return max(self.choices(call), key=lambda choice: self.preference(call, choice))

    def v(self, call):
        """Eq. 15."""
        return self.q("outer" if call[0] in self.hierarchy else "inner", call, self.best(call))

    # Learning

    def update(self, kind, call, choice, s, target):
        """Eq. 19."""
        key, error = (
            (kind, call[0], choice),
            target - self.stored(self.weights, kind, call, choice, s),
        )
        change = self.alpha[call[0]] * error * self.features(call, choice, s)
        self.weights[key] = self.weights.get(key, 0) + change

    def completions(self, call):
        """The brackets of Eqs. 21 and 22."""
        if not self.has_ended(call):
            return [self.q(kind, call, self.best(call)) for kind in ("inner", "outer")]
        shaped = self.subtasks[call[0]].pseudo_reward
        pseudo_reward = shaped(self.s, call[1]) if shaped else 0 if self.at_goal(call) else -1
        return pseudo_reward * self.pseudo_rewards, 0

    def discounts(self, steps):
        """For each state that a child passed through, newest first."""
        return self.rates.gamma ** np.arange(1, steps + 1)

    def learn(self, call, child, states):
        inner, outer = self.completions(call)
        *later, first = zip(reversed(states), self.discounts(len(states)), strict=True)
        self.events["history is too short"] += len(later) > self.history > 0
        for s, discount in [*later[: self.history], first]:
            if self.callee(call, child, s) == self.callee(call, child, first[0]):
                self.update("inner", call, child, s, discount * inner)
                self.update("outer", call, child, s, discount * outer)
            else:
                self.events["a state had another binding"] += 1

    # Execution

    def execute(self, call, ancestors):
        """Returns the states at which it acted, and whether it came to its own end."""
        if call[0] not in self.hierarchy:
            return self.act(call, len(ancestors)), True
        visited, name = [], call[0]
        while True:
            child = self.choose(call, len(ancestors), self.beta[name])
            callee = self.callee(call, child, self.s)
            states, finished = self.run_child(call, child, callee, ancestors)
            visited += states
            self.check_learned(call, child, states[0])
            self.note(call, child, callee, finished)
            if self.has_ended(call):
                self.beta[name] = min(self.beta[name] * self.growth[name], self.rates.beta_max)
                return visited, True
            if (
                self.timed_out
                or self.is_interrupted(ancestors)
                or (self.rates.polling and ancestors)
            ):
                return visited, False

    def run_child(self, call, child, callee, ancestors):
        states, finished = self.execute(callee, [*ancestors, call])
        if finished:
            self.learn(call, child, states)
        return states, finished

    def act(self, call, level):
        """Eq. 16, scaled into the range of the reward. Without a discount it is Eq. 23."""
        leaf, s = self.subtasks[call[0]], self.s
        action = self.choose(call, level, self.rates.leaf_beta)
        assert len(self.now.path) == level + 1
        self.events[f"depth {level}"] += 1
        self.advance()
        self.trials[-1].append(self.now.reward)
        reward = leaf.reward(s, self.s) if leaf.reward else self.now.reward
        onward = 0 if self.now.terminated and not leaf.reward else self.v(call)
        self.update("inner", call, action, s, (1 - leaf.discount) * reward + leaf.discount * onward)
        self.check_learned(call, action, s)
        return [s]

    def candidates(self, call):
        return self.choices(call)

    def choose(self, call, level, beta):
        assert level < len(self.now.path), f"tick {self.tick} should go deeper"
        choices, (chooser, chosen) = self.candidates(call), self.now.path[level]
        q = np.array([self.preference(call, choice) for choice in choices])
        if self.rates.greedy:
            possible = np.flatnonzero(q >= q.max() - ROUNDING)
        else:
            possible = selection(q, beta, self.rates.epsilon, self.now.draws[call[0]])
        assert chooser == call and chosen in [choices[k] for k in possible], f"tick {self.tick}"
        capped = np.exp(beta * (q - q.max())).sum() * (1 - self.rates.epsilon) < 1
        explores = q[choices.index(chosen)] < q.max() - ROUNDING
        self.events["ε-greedy explores" if capped else "Boltzmann explores"] += int(explores)
        return chosen

    def live(self, ticks, rates, alpha, growth):
        """Returns the rewards of each trial, the last unfinished, and whether it functioned."""
        self.ticks, self.rates, self.alpha, self.trials = ticks, rates, alpha, []
        self.tick, self.now, self.growth = -1, None, growth
        try:
            while True:
                self.trials.append([])
                self.advance()
                if self.can_run(ROOT):
                    self.execute(ROOT, [])
                assert not self.now.path, f"tick {self.tick} should not act"
                if not (self.now.terminated or self.timed_out):
                    self.events["non-functional"] += 1
                    return self.trials, False
                self.events["terminated" if self.now.terminated else "timed out"] += 1
        except RecordingEnds:
            return self.trials, True

    @property
    def timed_out(self):
        return len(self.trials[-1]) == self.step_limit

    def advance(self):
        for name, beta in self.beta.items() if self.now else ():
            assert abs(self.now.beta[name] / beta - 1) < ROUNDING, f"β of {name}, tick {self.tick}"
        self.tick += 1
        if self.tick == len(self.ticks):
            raise RecordingEnds
        self.now = self.ticks[self.tick]
        self.s, self.weights_on_arrival, self.known = self.now.state, dict(self.weights), {}

    def check_learned(self, call, choice, s):
        for kind, recorded in zip(("inner", "outer"), self.now.learned[call[0]], strict=True):
            own = self.stored(self.weights, kind, call, choice, s)
            assert recorded is None or abs(own - recorded) < ROUNDING, (
                f"{kind} value of {call} → {choice}, tick {self.tick}"
            )

    def note(self, call, child, callee, finished):
        """Counts the rare cases, so that tests can show that they arose."""
        ended, failure = self.has_ended(call), self.subtasks[call[0]].failure(self.s, call[1])
        stuck = ended and not (self.now.terminated or self.at_goal(call) or failure)
        cases = {
            "goal": ended and self.at_goal(call),
            "non-goal end": ended and failure and not self.at_goal(call),
            "goal and failure at once": ended and failure and self.at_goal(call),
            "no child can run": stuck and call != ROOT,
            "ancestor ends under a running child": ended and not finished,
            "time limit cuts a child short": self.timed_out and not finished,
            "binding changes under a running frame": self.callee(call, child, self.s) != callee,
            "argument passed on": call[1] > 0 and callee[1] == call[1],
            f"{call[0]} calls {callee[0]}": True,
        }
        self.events.update(name for name, arose in cases.items() if arose)
