"""`Evolution`: the generation loop in the user's hands."""

import depot
import numpy as np
import pytest
from depot import BY_HAND, designed, play
from driving import fails_with

from jaxmaxq import Evolution
from jaxmaxq.base.arrays import pick

pytestmark = pytest.mark.xdist_group("depot")

WAITING = {"root": ["wait"]}
FLAT = {"root": ["left", "right"]}


def start(task=None, generations=3, population=4, initial=(), **settings):
    evolution = {"generations": generations, "population": population, "initial": initial}
    return Evolution(task or designed(), evolution=evolution, **settings)


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_left_unchanged_it_gives_the_result_of_evolve(method):
    settings = {"method": method, "runs": 2, "evolution": {"generations": 5}}
    evolution = Evolution(designed(), **settings)
    while not evolution.done:
        evolution.evaluate(evolution.ask())  # one that is never told leaves no trace
        evolution.tell(evolution.evaluate(evolution.ask()).fitness.tolist())
    assert evolution.result().runs == depot.evolve(**settings).runs
    with fails_with("Every run has stopped"):
        evolution.ask()


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_a_fitness_of_ones_own_decides_who_wins(method):
    def champion(sign):
        evolution = start(initial=[BY_HAND, WAITING], population=2, generations=1, method=method)
        evolution.tell(sign * evolution.evaluate(evolution.ask()).fitness)
        return evolution.result().best.hierarchy

    assert champion(1) == BY_HAND and champion(-1) == WAITING


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_a_hierarchy_of_ones_own_competes_with_the_rest(method):
    evolution = start(initial=[WAITING] * 2, population=2, method=method, runs=2, generations=1)
    proposal = evolution.ask()
    evolution.put(proposal, 1, 1, BY_HAND)
    evolution.evaluate(proposal)
    evolution.tell()
    assert [run.hierarchy for run in evolution.result().runs] == [WAITING, BY_HAND]


def test_a_child_that_is_put_in_an_empty_place_has_its_parents_learning():
    evolution = start(initial=[FLAT], search={"steps": 2000}, runs=4)
    next(play(evolution))
    proposal = evolution.ask()
    proposal.trials[:, 1:], proposal.allowance[:, 1:] = 0, 0
    for run in range(4):
        evolution.put(proposal, run, 1, FLAT, parent=0)
        evolution.put(proposal, run, 2, FLAT)
    proposal.trials[:, 1:3] = 4
    lifetimes = evolution.evaluate(proposal)
    assert lifetimes.trials[:, 1:].tolist() == [[4, 4, 0]] * 4
    assert lifetimes.mean_steps[:, 1].mean() < 0.7 * lifetimes.mean_steps[:, 2].mean()


def test_lifetimes_tell_the_mean_and_variance_of_their_counted_trials():
    """By the paper's rule, a warm-up is played like any other trial."""
    evolution = start(initial=[FLAT], population=1, learning={"rule": "paper"})
    proposal = evolution.ask()
    proposal.trials[:], proposal.warm_up[:], proposal.allowance[:] = 12, 3, 10**6
    lifetimes = evolution.evaluate(proposal)

    def total(trials):
        proposal.trials[:], proposal.warm_up[:] = trials, 0
        return evolution.evaluate(proposal).fitness.item() * trials

    returns = np.diff([total(trials) for trials in range(3, 13)])
    found = lifetimes.trials.item(), lifetimes.fitness.item(), lifetimes.variance.item()
    assert found == pytest.approx((9, returns.mean(), returns.var())) and returns.var() > 1


def test_rounding_gives_no_variance_to_trials_that_all_agree():
    task = designed(toll=1000.1)
    evolution = start(task, initial=[WAITING], population=1, search={"steps": 50_000})
    assert evolution.evaluate(evolution.ask()).variance.item() == 0


def spoiled(name, value, place=np.s_[0, 1]):
    def spoil(evolution, proposal):
        getattr(proposal, name)[place] = value
        evolution.evaluate(proposal)

    return spoil


def told(**arguments):
    def tell(evolution, proposal):
        evolution.evaluate(proposal)
        evolution.tell(**arguments)

    return tell


MISUSES = [
    (lambda e, p: e.tell(), "Call `evaluate` first"),
    (lambda e, p: e.evaluate(None), "Expected a proposal from `ask`"),
    (lambda e, p: e.evaluate(pick(p, 0)), "masks: expected truth values in the shape (1, 4, "),
    (lambda e, p: e.evaluate(p._replace(allowance=p.allowance / 2)), "allowance: expected whole"),
    (lambda e, p: e.evaluate(p._replace(trials=5)), "trials: expected whole numbers in the shape"),
    (lambda e, p: e.put(p, 1, 0, BY_HAND), "run: expected a whole number from 0 to 0, not 1"),
    (lambda e, p: e.put(p, 0, 4, BY_HAND), "place: expected a whole number from 0 to 3, not 4"),
    (lambda e, p: e.put(p, 0, 0, BY_HAND, parent=-2), "parent: expected a whole number"),
    (lambda e, p: e.put(p, 0, 0, {"root": ["lft"]}), "Did you mean 'left'?"),
    (spoiled("masks", False), "run 0, place 1 has a composite without children"),
    (spoiled("plan", 4), "plan: expected -1, or a place below 4"),
    (spoiled("parent", -3), "parent: expected -1"),
    (spoiled("trials", 0, np.s_[:]), "trials in at least one place"),
    (spoiled("allowance", 0), "needs an allowance"),
    (spoiled("allowance", 2**31), "allowance: expected numbers from 0 to"),
    (told(fitness=np.zeros(4)), "fitness: expected numbers in the shape (1, 4), not float64"),
    (told(fitness=[["good"] * 4]), "fitness: expected numbers"),
    (told(variance=-np.ones((1, 4))), "variance: expected a finite number from 0"),
    (told(variance=np.full((1, 4), np.nan)), "variance: expected a finite number from 0"),
]


def test_misuse_is_explained_and_changes_nothing():
    evolution = start()
    for misuse, message in MISUSES:
        with fails_with(message):
            misuse(evolution, evolution.ask())
    assert len(list(play(evolution))) == 3
    assert (
        evolution.result().runs == depot.evolve(evolution={"generations": 3, "population": 4}).runs
    )
    with fails_with("Call `evaluate` first"):
        evolution.tell()


def test_a_run_that_has_stopped_takes_nobody():
    evolution = start(sweep={"evolution.generations": [1, 2]})
    first = evolution.ask()
    next(play(evolution))
    with fails_with("Run 0 has stopped"):
        evolution.put(evolution.ask(), 0, 0, BY_HAND)
    with fails_with("none in a stopped run"):
        evolution.evaluate(first)
