import csv
import json
import subprocess
import sys
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from jaxmaxq_envs.cyber_rodent.paper import READINGS, STUDY
from jaxmaxq_envs.cyber_rodent.paper.flat import make_flat_task
from sharing import common_folder, common_study
from typer.testing import CliRunner

from jaxmaxq import UserError
from jaxmaxq.__main__ import app
from jaxmaxq.config.request import Request
from jaxmaxq.config.setup import resolve
from jaxmaxq.experiments import Claim, Contrast, Expect, Study, judge, run_study

pytestmark = pytest.mark.xdist_group("foraging")


def made_up_study(log, interrupt_at=None):
    """Of two experiments, `second` shows its effect only under the reading that has a shift."""

    def contrast(name, effect, bench):
        def experiment():
            if (bench.folder.name, name) == interrupt_at:
                raise KeyboardInterrupt
            log.append((bench.folder.name, name))
            return np.linspace(-0.1, 0.1, bench.seeds) + effect + bench.changes.get("shift", 0)

        return Contrast.difference(bench.kept(name, experiment), 0)

    claims = [
        Claim("first", "", "", lambda bench: contrast("first", 1, bench), Expect.HIGHER, 0.5),
        Claim("second", "", "", lambda bench: contrast("second", 0, bench), Expect.HIGHER, 0.5),
    ]
    return Study(lambda bench: bench, claims, lambda bench: [], {"shifted": {"shift": 1}})


def test_other_readings_are_tried_only_for_claims_that_do_not_hold(tmp_path):
    first, second = run_study(made_up_study([]), tmp_path)
    assert (first["verdict"], first["readings"]) == ("reproduced", {})
    assert second["verdict"] == "not reproduced"
    assert second["readings"]["shifted"]["verdict"] == "reproduced"


def test_an_interrupted_study_repeats_no_experiment(tmp_path):
    log = []
    with pytest.raises(KeyboardInterrupt):
        run_study(made_up_study(log, interrupt_at=("main", "second")), tmp_path / "broken")
    assert run_study(made_up_study(log), tmp_path / "broken") == run_study(
        made_up_study([]), tmp_path / "whole"
    )
    assert log == [("main", "first"), ("main", "second"), ("shifted-16", "second")]


def test_a_folder_holds_one_study(tmp_path):
    run_study(made_up_study([]), tmp_path, seeds=2)
    with pytest.raises(UserError, match="another folder"):
        run_study(made_up_study([]), tmp_path, seeds=3)


def made_up_results(effect):
    """What the robot's experiments would give if each claim were true (1), or false (0)."""
    rng = np.random.default_rng(0)

    def around(mean, *shape):
        return mean * rng.normal(1, 0.02, (16, *shape))

    def scores(arena, tested_in=None):
        if (arena, tested_in) == ("e3", "e2"):
            return around(400 - 100 * effect, 80)
        return around(300 + 100 * effect * (tested_in is not None), 80)

    def history(arena):
        falling = np.maximum(1 - np.arange(40) / [[15], [15 + 10 * effect]], 0)
        return SimpleNamespace(
            difference=np.tile(2 - 2 * effect + 10 * falling[0], (16, 1)),
            scores=np.tile(300 + 100 * falling[1, :, None], (16, 1, 8)),
            masks=np.ones((16, 40, 8, 6 + 4 * effect * (arena == "e3"))),
            decided=lambda: (around(15), around(15 + 10 * effect)),
        )

    return SimpleNamespace(
        scores=scores,
        history=history,
        founder_scores=lambda arena: around(300 + 100 * effect, 80),
        reset_scores=lambda arena: around(300 + 100 * (effect == (arena == "e3")), 80),
        usage=lambda arena: around(1, 4, 5) + 100 * effect * np.eye(4, 5),
        choices=lambda arena, founders=False: around(
            1 + effect * (2 if founders else arena == "e3"), 8, 6
        ),
        long_run=lambda naive: around(400, 30) + 200 * effect * naive * (np.arange(30) >= 20),
        from_scratch=lambda: around(400, 30),
        flat=lambda shaped: around(400 + 400 * effect if shaped else 2000, 30),
    )


@pytest.mark.parametrize("claim", STUDY.claims, ids=lambda claim: claim.name)
def test_each_claim_holds_only_where_its_effect_is_present(claim):
    present, absent = (
        judge(claim.contrast(made_up_results(effect)), claim.expect, claim.margin).verdict
        for effect in (1, 0)
    )
    assert (present, absent) == ("reproduced", "not reproduced")


@pytest.mark.parametrize("changes", READINGS.values(), ids=READINGS)
def test_each_reading_differs_from_the_defaults(changes):
    main, other = (resolve(Request.of(None, method="paper", **x)).config for x in ({}, changes))
    assert main != other


def test_flat_q_is_paid_for_progress_only_when_shaped():
    environment = make_flat_task("e1").environment

    @jax.jit
    def reward(shaped, wheels):
        world = environment.params._replace(shaped=shaped)
        state, _ = environment.reset(world, jax.random.key(0))
        facing_away = state[0]._replace(x=1.25, y=1.25, heading=np.pi)
        state, _ = environment.restart(world, jax.random.key(0), (facing_away, state[1]))
        return environment.step(world, np.full(environment.uniforms, 0.5), state, wheels).reward

    ahead, spin = np.array([1.0, 1.0]), np.array([0.4, -0.4])
    rewards = [reward(shaped, wheels) for shaped in (False, True) for wheels in (ahead, spin)]
    assert rewards == pytest.approx([-1, -1, 0, -0.5], abs=1e-4)


def test_the_quick_setting_writes_every_claim_and_figure(tmp_path_factory, worker_id):
    with common_study(common_folder(tmp_path_factory, worker_id)) as out:
        result = CliRunner().invoke(app, ["reproduce", "--quick", "--out", str(out)])
    assert result.exit_code == 0, result.output
    claims = json.loads((out / "claims.json").read_bytes())
    assert [claim["claim"] for claim in claims] == [claim.text for claim in STUDY.claims]
    for claim in claims:
        assert claim["paper"] and (claim["seeds"], claim["verdict"]) == (2, "inconclusive")
        assert claim["interval"][0] - 1e-9 <= claim["ours"] <= claim["interval"][1] + 1e-9
    images = sorted((out / "figures").glob("*.png"))
    assert {f"fig{k}" for k in range(5, 12)} <= {image.stem.split("-")[0] for image in images}
    for image in images:
        assert list(csv.DictReader(image.with_suffix(".csv").read_text("utf-8").splitlines()))


def test_help_does_not_wait_for_jax():
    command = [sys.executable, "-X", "importtime", "-m", "jaxmaxq.reproduce", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--quick" in done.stdout
    assert " jax\n" not in done.stderr and "matplotlib" not in done.stderr
