"""What the adaptive search promises, whatever its constants."""

import itertools
from typing import get_args

import depot
import numpy as np
import pytest
from depot import BY_HAND, MOVES, SKILLED, STEP_LIMIT, designed, play

from jaxmaxq import Composite, Evolution
from jaxmaxq.config.settings import Part
from jaxmaxq.engine.engine import Status
from jaxmaxq.model.model import Model
from jaxmaxq.search.adaptive import candidates
from jaxmaxq.search.adaptive.behaviour import Situations, remember

pytestmark = pytest.mark.xdist_group("depot")

GRAPH = designed().graph
FLAT, WAITING = {"root": ["left", "right"]}, {"root": ["wait"]}
OPTIMUM = -(1.5 + 3.5) / 0.8  # to a shelf and on to the door, where one move in five slips


def test_it_finds_an_optimal_hierarchy_and_hands_it_over_lean():
    settings = {"evolution.max_env_steps": 80_000, "evaluation.repeats": 32}
    for run in depot.evolve(runs=3, **settings).runs:
        assert run.heldout_return == pytest.approx(OPTIMUM, rel=0.1)
        assert run.stopped == "step budget" and len(run.hierarchy.edges) < len(GRAPH.edges) / 2


def test_no_run_passes_its_budget_by_more_than_a_tenth():
    budgets = [10 * STEP_LIMIT, 333, 1000, 1500, 2700, 9000]
    result = depot.evolve(runs=3, evolution={"max_env_steps": budgets})
    for run in result.runs:
        assert 1 <= run.env_steps / run.sweep["evolution.max_env_steps"] <= 1.1


def test_a_budget_below_one_trial_buys_one_trial():
    (run,) = depot.evolve(evolution={"max_env_steps": 1}).runs
    assert run.generations == 1 and run.env_steps <= STEP_LIMIT and not run.heldout_failures


def alone(hierarchy):
    evolution = Evolution(designed(), evolution={"population": 1, "initial": [hierarchy]})

    def tell(draw):
        """Tells it of trials whose fitness is `draw(count)`, and returns them."""
        trials = draw(evolution.evaluate(evolution.ask()).trials.item())
        evolution.tell([[trials.mean()]], [[trials.var()]])
        return trials

    def evidence():
        latest = evolution.latest
        return latest.trials.item(), latest.estimate.item(), latest.variance.item()

    return tell, evidence


def test_evidence_is_that_of_all_trials_pooled():
    (tell, evidence), rng, pooled = alone(BY_HAND), np.random.default_rng(0), []
    for mean in [0, 50, -7, 3]:  # it has nothing to learn, so even a leap is chance
        pooled.extend(tell(lambda count, mean=mean: rng.normal(mean, 2, count)))
        assert evidence() == pytest.approx((len(pooled), np.mean(pooled), np.var(pooled)))


def test_a_learner_is_judged_by_its_trials_since_it_last_changed():
    tell, evidence = alone(FLAT)
    tell(lambda count: np.resize([-101.0, -99.0], count))
    pooled = [x for _ in range(2) for x in tell(lambda count: np.resize([-11.0, -9.0], count))]
    assert evidence() == pytest.approx((len(pooled), np.mean(pooled), np.var(pooled)))


@pytest.mark.parametrize("lasts", [True, False], ids=["better", "lucky"])
def test_a_newcomer_is_crowned_only_once_fresh_trials_confirm_it(lasts):
    evolution = Evolution(designed(), evolution={"population": 4, "initial": [BY_HAND] * 4})
    newcomer, champion_masks = GRAPH.mask(WAITING), []
    for generation, own in enumerate([0, 10, *[10 if lasts else -100] * 3]):
        proposal = evolution.ask()
        if generation == 1:
            evolution.put(proposal, 0, 3, WAITING)
        evolution.evaluate(proposal)
        is_it, is_old = ((proposal.masks == x).all(-1) for x in (newcomer, GRAPH.mask(BY_HAND)))
        evolution.tell(np.select([is_it, is_old], [own, 0.0], -50), np.ones((1, 4)))
        champion_masks.append(is_it[0, np.nanargmax(evolution.latest.merit)])
    assert champion_masks == [False, False, lasts, lasts, lasts]


def test_a_close_contender_gets_more_steps_than_a_hopeless_one():
    rivals = [BY_HAND, depot.BY_HAND | {"bring": ["wait"]}, WAITING]
    masks = np.array(list(map(GRAPH.mask, rivals)))
    evolution, steps = (
        Evolution(
            designed(), search={"without": "anchor"}, evolution={"population": 8, "initial": rivals}
        ),
        0,
    )
    for _ in range(6):
        proposal = evolution.ask()
        which = (proposal.masks[0] == masks[:, None]).all(-1)
        steps += which @ evolution.evaluate(proposal).env_steps[0]
        evolution.tell(np.select(which[:, None], [0, -0.01, -50], -60), np.ones((1, 8)))
    assert min(steps[:2]) > 3 * steps[2]


@pytest.mark.parametrize("make", [designed, depot.discovered])
def test_the_hierarchy_with_every_designed_edge_races_on_however_badly_it_does(make):
    evolution, graph = Evolution(make(), evolution={"generations": 6}), make().graph
    designed_names = {name for name in graph.names if not name.startswith("blank")}
    edges = [edge for edge in graph.edges if graph.names[edge.child] in designed_names]
    whole = {
        (graph.names[e.parent], e.name) for e in edges if graph.names[e.parent] in designed_names
    }
    while not evolution.done:
        proposal = evolution.ask()
        is_it = np.array([[graph.hierarchy(mask).edges == whole for mask in proposal.masks[0]]])
        assert proposal.allowance[is_it].max() >= 100
        evolution.tell(evolution.evaluate(proposal).fitness - 1000 * is_it)


@pytest.mark.parametrize("population", [1, 8], ids=["full", "patient"])
def test_no_candidates_are_drawn_while_nobody_can_be_born(population, monkeypatch):
    evolution = Evolution(designed(), evolution={"population": population, "generations": 5})
    while not evolution.done:
        generation = evolution.standing.generation
        with monkeypatch.context() as patch:
            if generation != 1 or population == 1:  # a gain takes two generations to show
                patch.delattr(candidates, "immigrants")
            evolution.evaluate(evolution.ask())
        fitness = np.where(np.arange(population) == 0, 1000.0 * generation, -1000.0)
        evolution.tell(fitness[None], np.ones((1, population)))


def test_empty_places_do_not_make_a_population_converge():
    evolution = Evolution(designed(), evolution={"population": 4, "stop_when_converged": True})
    proposal = evolution.ask()
    proposal.masks[:], proposal.trials[:, 1:] = GRAPH.mask(BY_HAND), 0
    evolution.evaluate(proposal)
    evolution.tell()
    assert not evolution.done


def test_learning_slows_down_while_its_trials_show_no_change():
    evolution = Evolution(designed(), evolution={"population": 1, "generations": 5})
    paces = []
    while not evolution.done:
        proposal = evolution.ask()
        paces.append(proposal.pace[0, 0])
        evolution.evaluate(proposal)
        evolution.tell(np.zeros((1, 1)), np.ones((1, 1)))
    assert paces[0] == 1
    assert (np.diff(paces) < 0).all()


@pytest.mark.parametrize("make", [designed, depot.discovered])
def test_every_child_functions_and_behaves_like_none_before_it(make):
    task = make()
    evolution = Evolution(task, evolution={"generations": 12})
    nodes, born = Model(task).nodes, np.zeros((0, task.graph.width), bool)
    words = np.zeros((1, 64, sum(nodes.situation)), np.uint32)
    while not evolution.done:
        proposal = evolution.ask()
        children = proposal.masks[
            (proposal.trials > 0) & ~proposal.survivors(evolution.latest.masks)
        ]
        if len(born):
            known = Situations(task.graph, nodes, words).behaviour(
                np.vstack([born, children])[None]
            )
            old, new = np.split(known.signature[0], [len(born)])
            assert len(set(new) - set(old)) == len(new) and known.functional[0, len(born) :].all()
        born = np.vstack([born, children])
        met = evolution.evaluate(proposal).situations[:, :, :-1]
        words = remember(words, met.reshape(1, -1, words.shape[-1]))
        evolution.tell()
    assert len(born) > 16 + 20


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_darwinian_children_start_afresh_and_survivors_do_not(method):
    settings = {"generations": 8, "inheritance": ["lamarckian", "darwinian"]}
    generations = play(Evolution(designed(), method=method, evolution=settings))
    last, heirs = next(generations), np.zeros(2, int)
    for records in generations:
        inherits = (records.plan >= 0).any(-1) & (records.status > 0)
        parents = np.take_along_axis(last.masks, records.parent[..., None], axis=1)
        heirs += (inherits & (records.masks != parents).any(-1)).sum(1)
        assert inherits[:, 0].all()
        last = records
    assert heirs[0] > 0 == heirs[1]


def test_a_fresh_start_keeps_the_skills_that_were_pretrained_in_another_run(tmp_path):
    task = designed(lessons=1)
    depot.evolve(task, hierarchy=SKILLED, evolution={"generations": 1}, out=tmp_path)
    evolution = Evolution(task, reuse={"weights": tmp_path}, evolution={"initial": [SKILLED]})
    proposal = evolution.ask()
    evolution.put(proposal, 0, 1, SKILLED)
    proposal.keys[0, 1] = proposal.keys[0, 0]
    inherited, fresh = evolution.evaluate(proposal).mean_steps[0, :2]
    assert inherited == fresh < 10


def test_populations_of_any_size_share_a_sweep_and_each_equals_its_own_run():
    sizes, settings = [1, 2, 3, 200], {"evolution.generations": 5}
    evolution = Evolution(designed(), **settings, **{"evolution.population": sizes})
    for records in play(evolution):
        assert (records.status[:, 0] > 0).all()
        assert not records.status[np.arange(200) >= np.array(sizes)[:, None]].any()
    for size, swept in zip(sizes, evolution.result().runs, strict=True):
        (plain,) = depot.evolve(**settings, **{"evolution.population": size}).runs
        assert vars(swept) | {"sweep": {}} == vars(plain)


def test_with_no_generations_the_first_hierarchy_is_scored_as_it_was_given():
    bloated = BY_HAND | {"bring": ["go(end)"], "go": ["right"]}
    (run,) = depot.evolve(evolution={"generations": 0, "initial": [bloated]}).runs
    assert (run.hierarchy, run.env_steps, run.generations) == (bloated, 0, 0)


def test_once_every_behaviour_of_a_lone_root_is_tried_the_rest_goes_to_the_race():
    task = depot.task_of([Composite("root", inputs=[depot.CELL, depot.HOLDING]), *MOVES])
    evolution = Evolution(task, evolution={"max_env_steps": 20_000})
    *_, last = play(evolution)
    assert 1 <= np.count_nonzero(last.status) <= 8 and (last.parent[last.status > 0] >= 0).all()
    assert evolution.result().best.hierarchy == FLAT


def test_one_whose_values_diverge_has_no_heirs_and_the_search_goes_on():
    evolution = Evolution(designed(toll=np.inf), evolution={"generations": 8}, runs=2)
    history = list(play(evolution))
    for last, records in itertools.pairwise(history):
        heirs = (records.status > 0) & (records.parent >= 0)
        assert (np.take_along_axis(last.status, records.parent, axis=1)[heirs] == Status.OK).all()
    for run in evolution.result().runs:
        assert run.diverged and run.generations == 8 and run.heldout_return >= -STEP_LIMIT


def test_each_part_that_is_left_out_changes_the_search():
    def history(without):
        settings = {"evolution.generations": 10, "search.without": without}
        generations = play(Evolution(designed(), runs=2, **settings))
        return np.array([(x.env_steps, x.merit) for x in generations]).tobytes()

    assert len(set(map(history, [[], *get_args(Part)]))) == 1 + len(get_args(Part))
