"""Dietterich's Taxi: fetch a passenger from one landmark, and put them down at another."""

from jaxmaxq import Table, Task
from jaxmaxq_envs.taxi import subtasks, world


def make_task(rainy: bool = False, fickle: bool = False, abstraction: bool = True, initial: float = 0.0) -> Task:
    """Args:
    rainy: A move slips to each side with probability 0.1.
    fickle: With probability 0.3, the first move with the passenger changes the destination.
    abstraction: If false, every value depends on the whole state.
    initial: The completion values before any learning.
    """
    return Task(
        world.environment(rainy, fickle),
        (subtasks.abstracted if abstraction else subtasks.unabstracted)(Table(initial)),
        hierarchies={"dietterich": subtasks.DIETTERICH},
        defaults={
            "learning": {
                "gamma": 1.0,
                "alpha": 0.05 if rainy else 0.5,
                "leaf_alpha": 1.0,
            },
            "evolution": {"trials": 2000 if rainy else 400, "generations": 20},
            "evaluation": {"greedy": True, "polling": fickle},
        },
    )
