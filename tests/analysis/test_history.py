"""When an evolution made up its mind."""

import numpy as np

from jaxmaxq import Action, Composite
from jaxmaxq.experiments import (
    History,
    settling_generation,
)
from jaxmaxq.task.graph import Graph

WALKING = {"root": ["walk"]}
GRAPH = Graph(
    [
        Composite("root"),
        Composite("start", parents=["root"]),
        Action("walk", 1, parents=["root", "start"]),
        Action("back", -1, parents=["root", "start"]),
    ]
)


def test_history_tells_when_composites_and_leaves_were_decided():
    wide, narrow = ({"root": ["start", "walk"], "start": x} for x in (["walk", "back"], ["walk"]))
    generations = [
        [WALKING, WALKING, wide],
        [wide] * 3,
        [narrow, wide, wide],
        [narrow, narrow, wide],
    ]
    masks = np.array([[[GRAPH.mask(h) for h in best] for best in generations]])
    history = History(GRAPH, "", np.array([4]), None, masks, None)
    assert history.difference.tolist() == [[2, 0, 1, 0.5]]
    assert history.subtask_holders[0, :, GRAPH.slot("start")].tolist() == [1, 3, 3, 3]
    assert np.ravel(history.decided()).tolist() == [2, 4]


def test_a_curve_settles_once_most_of_its_change_is_over():
    curves = np.array([[10, 5, 0.5, 1.5, 0], [0, 1, 2, 3, 10], [4, 4, 4, 4, 4]])
    assert settling_generation(curves).tolist() == [3, 5, 1]
