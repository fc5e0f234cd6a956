"""What a run says of its champions is true, wherever it is said and however they travel."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from driving import search_path

import jaxmaxq
from jaxmaxq import Action, Composite, Environment, Result, Task, UserError
from jaxmaxq.training.heldout import Score


def reset(params, key):
    return key, jax.random.uniform(key) < params["jams"]


def step(params, key, own_key, action):
    reward = params["noise"] * jax.random.normal(jax.random.fold_in(own_key, 1))
    return own_key, jnp.bool_(False), reward - params["cost"] * action, True


def belt(**params):
    """One step, whose state is a random key. A jam needs the costliest leaf."""
    leaves = [Action(f"a{k}", k, parents=["root"], active=lambda jam: ~jam) for k in range(2)]
    leaves.append(Action("clear", 2, parents=["root"], active=lambda jam: jam))
    params = {"jams": 0.0, "noise": 0.0, "cost": 0.0} | params
    return Task(Environment(reset, step, 5, params), [Composite("root"), *leaves])


def evolve(task, **settings):
    return jaxmaxq.evolve(task, evolution={"max_env_steps": 20_000}, progress=False, **settings)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    return evolve(belt(noise=1.0, cost=1.0), runs=24, out=tmp_path_factory.mktemp("noisy"))


def test_the_best_of_many_runs_is_not_chosen_by_the_score_that_it_prints(noisy):
    """All are optimal, with a mean of 0."""
    scores = np.array([run.heldout_return for run in noisy.runs])
    errors = np.array([run.heldout_error for run in noisy.runs])
    assert 0.6 < np.sqrt(np.mean((scores / errors) ** 2)) < 1.4
    assert noisy.best.choosing_score == max(run.choosing_score for run in noisy.runs)
    assert abs(np.corrcoef(scores, [run.choosing_score for run in noisy.runs])[0, 1]) < 0.5
    assert noisy.best.random_score == pytest.approx(-0.5, abs=0.2)
    assert noisy.warning is None and str(noisy).count("Champion") == 1


def test_a_checkpoint_does_not_name_its_folder(noisy):
    files = [path for path in (noisy.folder / "checkpoints").rglob("*") if path.is_file()]
    assert files and not any(str(noisy.folder).encode() in path.read_bytes() for path in files)


def test_one_disaster_of_random_play_does_not_make_it_a_rival():
    def score(fitness, error, ceiling):
        return Score(0, 0, np.array([fitness]), error, 0, ceiling, 1)

    champion = score(-5.0, 0.1, -4.0)
    assert champion.beats(score(-1040.0, 1000.0, -35.0), 2)
    assert not champion.beats(score(-1040.0, 1000.0, 500.0), 2)


def test_a_run_that_failed_ranks_below_all_that_did_not(noisy):
    failed = replace(noisy.best, heldout_failures=1, choosing_score=1e9, heldout_return=1e9)
    assert replace(noisy, runs=[failed, *noisy.runs]).ranking()[-1] == 0


def test_a_champion_acts_in_a_situation_that_training_never_met(noisy):
    policy = noisy.policy()
    assert "clear" not in policy.hierarchy["root"]
    assert (policy.act(True), policy.running) == (2, ["root", "clear"])
    assert (policy.act(False), policy.running) == (0, ["root", "a0"])
    jammed = jaxmaxq.evaluate_run(noisy.folder, task=belt(jams=1.0, cost=100.0)).best
    assert (jammed.heldout_return, jammed.heldout_failures) == (-200, 0)


def test_a_result_keeps_its_policies_and_records_through_pickle(noisy):
    copy = pickle.loads(pickle.dumps(replace(noisy, folder=None)))
    assert copy.runs == noisy.runs and copy.records().equals(noisy.records())
    assert copy.policy().act(False) == copy.policy(task=belt()).act(False) == 0
    with pytest.raises(UserError, match="do not fit"):
        copy.policy(task=replace(belt(), subtasks=belt().subtasks[:-1]))


def test_an_unfinished_folder_of_several_runs_gives_the_same_best_policy(noisy, tmp_path):
    for name in ("config.yaml", "checkpoints"):
        (tmp_path / name).symlink_to(noisy.folder / name)
    with pytest.raises(UserError, match="the run is unfinished"):
        Result.load(tmp_path)
    policy = jaxmaxq.load_policy(tmp_path, task=belt(noise=1.0, cost=1.0))
    jax.tree.map(
        np.testing.assert_array_equal, policy._params.learner, noisy.policy()._params.learner
    )


@pytest.mark.parametrize(
    ("noise", "words"),
    [(0.0, "This run never reached a reward."), (1.0, "This run did no better than random play")],
)
@pytest.mark.usefixtures("reporting")
def test_a_run_that_learns_nothing_says_so_first(noise, words, tmp_path, capsys):
    settings = {"evolution": {"max_env_steps": 20_000}, "out": tmp_path / "run"}
    result = jaxmaxq.evolve(belt(noise=noise), **settings)
    assert str(result).startswith(words) and "Champion" not in str(result)
    assert "max_env_steps" in result.warning and result.warning in capsys.readouterr().err
    summary = json.loads((result.folder / "summary.json").read_text())
    assert next(iter(summary.items())) == ("warning", result.warning)
    page = (result.folder / "report.html").read_text()
    assert page.index(words) < page.index("Held-out scores")


@pytest.mark.usefixtures("reporting")
def test_an_observation_and_the_params_may_hold_a_random_key(tmp_path):
    def step(params, key, seen, action):
        same = jax.random.key_data(seen)[1] == jax.random.key_data(params)[1]
        return seen, seen, 1.0 * same * action, True

    leaves = [Action(f"a{k}", k, parents=["root"]) for k in range(2)]
    environment = Environment(
        lambda params, key: (jax.random.key(7),) * 2, step, 5, jax.random.key(7)
    )
    result = evolve(Task(environment, [Composite("root"), *leaves]), out=tmp_path)
    assert result.best.heldout_return == result.policy().act(jax.random.key(7)) == 1
    assert (tmp_path / "report.html").exists()


def test_64_bit_types_change_nothing_but_the_random_numbers(tmp_path):
    program = (
        "import corridor, jaxmaxq\n"
        "result = jaxmaxq.evolve(corridor.make_task(), evolution={'generations': 6}, out='run')\n"
        "print(result.policy().act([1, 0]), result.best.heldout_steps)"
    )
    variables = os.environ | {"JAX_ENABLE_X64": "1", "PYTHONPATH": search_path()}
    done = subprocess.run(
        [sys.executable, "-c", program], env=variables, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "failed" not in done.stderr, done.stderr
    action, steps = done.stdout.split()
    assert (int(action), float(steps)) == (-1, pytest.approx(4 / 0.8, abs=0.3))
