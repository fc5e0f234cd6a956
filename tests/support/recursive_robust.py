"""The robust rule as changes to recursive MAXQ-Q. It takes the recording's choices as given."""

from collections import defaultdict

import numpy as np
from recursive_maxq import RecursiveMaxQ


class RecursiveRobust(RecursiveMaxQ):
    def __init__(self, *arguments, trust, plain):
        super().__init__(*arguments)
        self.trust, self.plain, self.visits = trust, plain, defaultdict(float)
        self.rewards, self.explored, self.returns = [], [], [0.0]

    def q(self, kind, call, choice):
        own = self.stored(self.weights_on_arrival, kind, call, choice, self.s)
        if call[0] not in self.hierarchy:
            return own
        if (key := (kind, call, choice)) not in self.known:
            self.known[key] = own + self.trust * self.v(self.callee(call, choice, self.s))
        return self.known[key]

    def update(self, kind, call, choice, s, target):
        key, features = (kind, call[0], choice), self.features(call, choice, s)
        rate = min(self.alpha[call[0]], 60 / (60 + np.sum(self.visits[key] * features)))
        self.events["visits lower the rate"] += rate < self.alpha[call[0]]
        error = target - self.stored(self.weights, kind, call, choice, s)
        self.weights[key] = self.weights.get(key, 0) + rate * error * features
        self.visits[key] += features

    def choose(self, call, level, beta):
        chooser, chosen = self.now.path[level]
        assert chooser == call and chosen in self.choices(call), f"tick {self.tick}"
        best = self.preference(call, self.best(call))
        self.explored.append(self.preference(call, chosen) < best - 1e-9)
        return chosen

    def act(self, call, level):
        leaf, (s,) = self.subtasks[call[0]], super().act(call, level)
        self.rewards.append(leaf.reward(s, self.s) if leaf.reward else self.now.reward)
        self.returns.append(sum(self.trials[-1]))
        return [s]

    def run_child(self, call, child, callee, ancestors):
        owed, choices = self.trust * self.v(callee), len(self.explored)
        rivals = [a for a in self.choices(call) if {a, child} <= self.plain] or [child]
        gap = max(self.preference(call, a) for a in rivals) - self.preference(call, child)
        states, finished = self.execute(callee, [*ancestors, call])
        if any(self.explored[choices:]):
            self.events["a child explored"] += 1
        elif finished or self.has_ended(call) or self.timed_out:
            self.events["learns from a child that was cut off"] += not finished
            steps, gamma = len(states), self.rates.gamma
            surplus = gamma ** np.arange(steps) @ self.rewards[-steps:] - owed
            inner, outer = gamma**steps * np.array(self.completions(call))
            self.events["falls short of another plain leaf"] += gap > 0
            inner += self.shaped(call, surplus, steps) - self.rates.advantage * gap
            self.update("inner", call, child, states[0], inner)
            self.update("outer", call, child, states[0], outer + surplus)
        return states, finished

    @property
    def stakes(self):
        return np.abs(self.returns).max()

    def has_default(self, call):
        return call[0] != "root" and not self.subtasks[call[0]].pseudo_reward

    def shaped(self, call, surplus, steps):
        if not (self.has_default(call) and self.subtasks[call[0]].goal):
            return surplus
        hurry = max(*self.returns, 0.01 * self.stakes) / self.step_limit
        return self.trust * surplus - hurry * steps

    def completions(self, call):
        inner, outer = super().completions(call)
        if self.has_ended(call) and not self.subtasks[call[0]].pseudo_reward:
            inner *= 4 * self.stakes * self.has_default(call)
        return inner, outer
