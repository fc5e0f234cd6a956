"""Taxi as scalar Numba MAXQ-Q, to measure against: `python benchmarks/taxi_baseline.py`.

It knows Dietterich's hierarchy at compile time, has the same state abstraction as ours, and
explores ε-greedily. The rules come from Gymnasium's table.
"""

import time

import gymnasium
import numba
import numpy as np

ALPHA, EPSILON, INITIAL, WRONG_LANDMARK, STEP_LIMIT = 1.0, 0.1, -5.0, -100.0, 200
LANDMARKS, ABOARD, PICKUP = np.array([0, 4, 20, 23]), 4, 4
GET, PUT = 0, 1
NAVIGATE, ACT = 0, 1  # the children of Get and of Put


def tables():
    env = gymnasium.make("Taxi-v4").unwrapped
    rules = np.array([[env.P[state][action][0] for action in range(6)] for state in range(500)])
    return rules[..., 1].astype(int), rules[..., 2], np.flatnonzero(env.initial_state_distrib)


@numba.njit(inline="always")
def locate(state):
    """The subtask that can run, its landmark, the taxi's cell, and what acting there would do."""
    cell, passenger, destination = state // 20, state // 4 % 5, state % 4
    task, target = (PUT, destination) if passenger == ABOARD else (GET, passenger)
    outcome = 2 if cell == LANDMARKS[target] else 0
    for landmark in LANDMARKS:
        outcome = max(outcome, int(task == PUT and cell == landmark))
    return task, target, cell, outcome


@numba.njit(inline="always")
def best_move(moves, navigate, target, cell):
    best, value = 0, -np.inf
    for move in range(4):
        if moves[move] + navigate[target, cell, move] > value:
            best, value = move, moves[move] + navigate[target, cell, move]
    return best, value


@numba.njit(inline="always")
def best_child(moves, acts, navigate, completions, state):
    """Get's or Put's choice by C̃, and its value with C̃ and with C."""
    task, target, cell, outcome = locate(state)
    child, value, place = ACT, acts[task, outcome], cell
    if outcome != 2:
        way = best_move(moves, navigate, target, cell)[1]
        if way + completions[0, task, target, 25] >= value + completions[0, task, target, cell]:
            child, value, place = NAVIGATE, way, 25
    inner, outer = completions[0, task, target, place], completions[1, task, target, place]
    return child, value + inner, value + outer


@numba.njit(cache=True, nogil=True)
def live(successors, rewards, starts, trials, seed):
    """Learn for `trials`. Returns the steps taken, and the greedy mean return from all starts."""
    np.random.seed(seed)
    moves, acts = np.zeros(4), np.zeros((2, 3))
    navigate, root = np.full((4, 25, 4), INITIAL), np.full((5, 4), INITIAL)
    completions = np.full((2, 2, 4, 26), INITIAL)  # C̃ and C: for acting in each cell, and Navigate
    steps, returned = 0, 0.0
    for trial in range(trials + len(starts)):
        learns = trial < trials
        alpha, epsilon = ALPHA * learns, EPSILON * learns
        state = starts[np.random.randint(len(starts)) if learns else trial - trials]
        left, delivered, called_at = STEP_LIMIT, False, state
        while left and not delivered:
            task, target, cell, outcome = locate(state)
            child = best_child(moves, acts, navigate, completions, state)[0]
            if outcome != 2 and np.random.random() < epsilon:
                child = np.random.randint(2)
            place, ended = (25, False) if child == NAVIGATE else (cell, False)
            if child == NAVIGATE:
                while left and cell != LANDMARKS[target]:
                    move = best_move(moves, navigate, target, cell)[0]
                    move = np.random.randint(4) if np.random.random() < epsilon else move
                    reward, state, left = rewards[state, move], successors[state, move], left - 1
                    before, cell = cell, state // 20
                    arrived = cell == LANDMARKS[target]
                    rest = 0.0 if arrived else best_move(moves, navigate, target, cell)[1]
                    navigate[target, before, move] += alpha * (
                        rest - navigate[target, before, move]
                    )
                    moves[move] += alpha * (reward - moves[move])
                    returned += reward * (not learns)
                if cell != LANDMARKS[target]:
                    break  # cut short by the time limit
            else:
                reward, state = rewards[state, PICKUP + task], successors[state, PICKUP + task]
                acts[task, outcome] += alpha * (reward - acts[task, outcome])
                left, ended, delivered = left - 1, outcome > 0, reward > 0
                returned += reward * (not learns)
            _, inner, outer = best_child(moves, acts, navigate, completions, state)
            if ended:
                trip = called_at // 4 % 5, called_at % 4
                root[trip] += alpha * (
                    (0.0 if delivered else outer + root[state // 4 % 5, state % 4]) - root[trip]
                )
                inner, outer, called_at = WRONG_LANDMARK * (outcome == 1), 0.0, state
            completions[0, task, target, place] += alpha * (
                inner - completions[0, task, target, place]
            )
            completions[1, task, target, place] += alpha * (
                outer - completions[1, task, target, place]
            )
        steps += (STEP_LIMIT - left) * learns
    return steps, returned / len(starts)


def measure(trials=1_000_000):
    """Steps per second on one core, and the greedy return that it has learned."""
    rules = tables()
    live(*rules, 1, 0)
    start = time.perf_counter()
    steps, returned = live(*rules, trials, 0)
    return steps / (time.perf_counter() - start), returned


if __name__ == "__main__":
    print("{:,.0f} steps/s, and a greedy mean return of {:.2f}".format(*measure()))
