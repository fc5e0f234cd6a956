"""Dietterich's Taxi: fetch a passenger from one landmark, and put them down at another."""

from dataclasses import replace

from jaxmaxq import Table, Task
from jaxmaxq_envs.taxi import subtasks, world
from jaxmaxq_envs.taxi.drawing import draw


def make_task(
    rainy: bool = False,
    fickle: bool = False,
    abstraction: bool = True,
    initial: float = 0.0,
    discover: bool = False,
) -> Task:
    """Gymnasium's Taxi-v4, with Dietterich's subtasks.

    Args:
        rainy: A move slips to each side with probability 0.1.
        fickle: With probability 0.3, the first move with the passenger changes the destination.
        abstraction: If false, every value depends on the whole state.
        initial: The completion values before any learning. At 0, Navigate tries every move in every
            cell, and so ends up optimal. At -5 it is good sooner, but may miss a shortcut.
        discover: Leave out his subtasks, and let evolution build its own from events.
    """
    table = Table(initial)
    designed = subtasks.abstracted if abstraction else subtasks.unabstracted
    alpha, trials = (0.03, 2000) if rainy else (0.25, 800) if fickle else (1.0, 400)
    return Task(
        replace(world.environment(rainy, fickle), draw=draw),
        subtasks.from_events(table) if discover else designed(table),
        hierarchies={} if discover else {"dietterich": subtasks.DIETTERICH},
        defaults={
            "learning": {
                "rule": "paper",
                "gamma": 1.0,
                "alpha": alpha,
                "leaf_alpha": 1.0,
                "beta_start": 100.0,
                "epsilon": 0.2 if rainy else 0.1,
            },
            "evolution": {
                "trials": trials,
                "counted_trials": "all",  # so that a fast learner is a fit one
            },
            # Crossover cannot bring back an action that is lost.
            "paper": {"evolution": {"generations": 8, "density": [0.75, 0.95]}},
            "evaluation": {"greedy": True, "polling": fickle, "target": 3.5 if rainy else 7.5},
        },
    )
