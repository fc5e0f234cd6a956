"""The paper's claims, each with the test that was fixed for it before any result was seen."""

from functools import partial

import numpy as np

from jaxmaxq.experiments import Claim, Contrast, Expect, settling_generation
from jaxmaxq_envs.cyber_rodent.paper.experiments import ARENAS, Experiments

STEPS_MARGIN = 10.0
"""Percent. The differences in steps that the paper quotes are 14% and more."""
LAMARCK_MARGIN = 5.0
"""Percent. It quotes none here, but p = 0.0265 from 80 evaluations means a small one."""


def _improvement(arena: str, x: Experiments) -> Contrast:
    return Contrast.ratio(x.scores(arena), x.founder_scores(arena))


def _difference_at_20(x: Experiments) -> Contrast:
    return Contrast.difference(x.history("e1").difference[:, :20][:, -1], 1)


def _learning_lags(x: Experiments) -> Contrast:
    history = x.history("e3")
    curves = history.scores.mean(-1), history.difference
    return Contrast.difference(*map(settling_generation, curves))


def _primitives_lag(x: Experiments) -> Contrast:
    composites, primitives = x.history("e1").decided()
    return Contrast.difference(primitives, composites)


def _one_primitive(x: Experiments) -> Contrast:
    steps = x.usage("e1")
    return Contrast.difference(100 * (1 - steps.max(2).sum(1) / steps.sum((1, 2))), 10)


def _fewer_choices(x: Experiments) -> Contrast:
    last, first = (
        np.stack([x.choices(a, founders) for a in ARENAS], 1) for founders in (False, True)
    )
    return Contrast.difference(last, first)


def _more_choices(x: Experiments) -> Contrast:
    return Contrast.difference(x.choices("e3"), x.choices("e1"))


def _more_edges(x: Experiments) -> Contrast:
    return Contrast.difference(*(x.history(a).masks[:, -1].sum(-1) for a in ("e3", "e1")))


def _at_home(arena: str, visitors: tuple[str, ...], x: Experiments) -> Contrast:
    away = np.stack([x.scores(visitor, arena) for visitor in visitors], 1)
    return Contrast.ratio(x.scores(arena)[:, None], away)


def _general(x: Experiments) -> Contrast:
    return Contrast.ratio(x.scores("e3", "e2"), x.scores("e2"))


def _lamarck(arena: str, x: Experiments) -> Contrast:
    return Contrast.ratio(x.scores(arena), x.reset_scores(arena))


def _late(curves: np.ndarray) -> np.ndarray:
    """Trials 101 to 150."""
    return curves[:, curves.shape[1] * 2 // 3 :]


def _long_run(x: Experiments) -> Contrast:
    return Contrast.ratio(_late(x.long_run(naive=False)), _late(x.long_run(naive=True)))


def _naive_worsens(x: Experiments) -> Contrast:
    curves = x.long_run(naive=True)
    early = curves[:, curves.shape[1] // 15 :][:, :2]  # trials 11 to 20
    return Contrast.ratio(_late(curves), early)


def _against_flat(x: Experiments) -> Contrast:
    return Contrast.ratio(x.from_scratch(), min(x.flat(False), x.flat(True), key=np.mean))


CLAIMS: list[Claim[Experiments]] = [
    *(
        Claim(
            f"improves-{arena}",
            f"Fig. 5: in {arena}, the last best half takes fewer steps than the first.",
            paper,
            partial(_improvement, arena),
            Expect.LOWER,
            STEPS_MARGIN,
        )
        for arena, paper in zip(
            ARENAS, ["falls to 230 steps", "350 to 300 steps", "falls"], strict=True
        )
    ),
    Claim(
        "converges-e1",
        "Fig. 5: in e1, the structural difference is below 1 by generation 20.",
        "below 1 after about 20 generations",
        _difference_at_20,
        Expect.LOWER,
        0.25,
        "weighted edges above 1",
    ),
    Claim(
        "learning-lags-e3",
        "Fig. 5: in e3, learning time settles later than structure.",
        "about 10 generations later",
        _learning_lags,
        Expect.HIGHER,
        3,
        "generations",
    ),
    Claim(
        "one-primitive-e1",
        "Fig. 6: in e1, under 10% of steps use other than their subgoal's main primitive.",
        "one primitive for each subgoal",
        _one_primitive,
        Expect.LOWER,
        2.5,
        "points above 10%",
    ),
    Claim(
        "composites-first-e1",
        "Fig. 7: in e1, primitives are decided later than composites.",
        "composites in 15 to 20 generations, primitives later",
        _primitives_lag,
        Expect.HIGHER,
        3,
        "generations",
    ),
    Claim(
        "minimal-strategy",
        "Minimal strategy: evolution lowers the number of primitives that can run in a situation.",
        "its main conclusion; no number",
        _fewer_choices,
        Expect.LOWER,
        0.25,
        "primitives",
    ),
    Claim(
        "harder-more-choices",
        "Harder arena: more primitives can run in a situation in e3 than in e1.",
        "two for most subgoals, against one",
        _more_choices,
        Expect.HIGHER,
        0.25,
        "primitives",
    ),
    Claim(
        "harder-more-edges",
        "Harder arena: e3's hierarchies have more edges than e1's.",
        "e3's is the most complex",
        _more_edges,
        Expect.HIGHER,
        1,
        "edges",
    ),
    *(
        Claim(
            f"at-home-{arena}",
            f"Fig. 8: in {arena}, its own hierarchies take fewer steps than {owners}.",
            paper,
            partial(_at_home, arena, visitors),
            Expect.LOWER,
            STEPS_MARGIN,
            t_level=0.001,
        )
        for arena, visitors, owners, paper in [
            ("e1", ("e2", "e3"), "e2's and e3's", "p < 0.001"),
            ("e2", ("e1",), "e1's", "p < 0.001"),
            ("e3", ("e1", "e2"), "e1's and e2's", "75 to 100 steps fewer, p < 0.001"),
        ]
    ),
    Claim(
        "e3-generalizes",
        "Fig. 8: in e2, e3's hierarchies take no more steps than e2's own.",
        "slightly fewer",
        _general,
        Expect.NO_HIGHER,
        STEPS_MARGIN,
        t_level=0.001,
    ),
    *(
        Claim(
            f"lamarck-{arena}",
            f"Lamarckian test: in {arena}, inherited weights take {text} reset ones.",
            paper,
            partial(_lamarck, arena),
            expect,
            LAMARCK_MARGIN,
            t_level=0.05,
        )
        for arena, text, paper, expect in [
            ("e1", "as many steps as", "no significant difference", Expect.SAME),
            ("e2", "as many steps as", "no significant difference", Expect.SAME),
            ("e3", "fewer steps than", "p = 0.0265", Expect.LOWER),
        ]
    ),
    Claim(
        "long-run",
        "Fig. 10: in trials 101 to 150, e3's hierarchies take fewer steps than Fig. 1's.",
        "350 against 650 steps",
        _long_run,
        Expect.LOWER,
        STEPS_MARGIN,
    ),
    Claim(
        "naive-worsens",
        "Fig. 10: Fig. 1's hierarchy takes more steps in trials 101 to 150 than in 11 to 20.",
        "650 against 455 steps",
        _naive_worsens,
        Expect.HIGHER,
        STEPS_MARGIN,
    ),
    Claim(
        "beats-flat",
        "Fig. 11: from scratch, e3's champion takes fewer steps than flat Q over 150 trials.",
        "clearly fewer",
        _against_flat,
        Expect.LOWER,
        STEPS_MARGIN,
    ),
]
