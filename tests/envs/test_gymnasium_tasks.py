"""Gymnasium's environments as tasks. Champions are judged in Gymnasium itself."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from driving import evaluate, fails_with, records, refusal, saved, train, trained
from gymnasium import spaces
from jaxmaxq_envs.from_gymnasium import Gymnasium
from jaxmaxq_envs.spaces import actions_of, inputs_of
from plain_envs import Ledge, Quiz

import jaxmaxq
from jaxmaxq.reports import page

LEDGE = "task.name=gymnasium", "task.id=plain_envs:Ledge-v0", "task.step_limit=40"
SMALL = "search.steps=200", "evaluation.repeats=2", "checkpoint.every_seconds=0"


def play(env, policy, seed=0):
    observation, total = env.reset(seed=seed)[0], 0
    policy.reset()
    for _ in range(100):
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        total += reward
        if terminated or truncated:
            break
    return total


def test_an_id_alone_finds_the_shortest_way_past_the_cliff():
    trained(
        "task=gymnasium",
        "task.id=CliffWalking-v1",
        "evolution.max_env_steps=60000",
        "compute.threads=1",
        "evaluation.repeats=2",
        "--out",
        "run",
    )
    assert play(gymnasium.make("CliffWalking-v1"), jaxmaxq.load_policy("run")) == -13
    assert jaxmaxq.Result.load("run").best.heldout_return == -13


def test_every_kind_of_space_is_seen():
    settings = {"evolution.max_env_steps": 8000, "search.steps": 250, "compute.threads": 1}
    result = jaxmaxq.evolve(Gymnasium(Quiz).task(), progress=False, **settings)
    assert result.best.generations < 30  # though its trials are far shorter than its limit
    policy = result.policy()
    assert [play(Quiz(), policy, seed) for seed in range(100)] == [3] * 100


def test_events_go_on_top_of_an_environment_from_a_function_and_the_report_renders_it():
    ledge = Gymnasium(lambda: Ledge(length=6))
    assert ledge.environment.step_limit == 1000
    task = ledge.task(events={"has_key": lambda o: o["key"] == 1})
    settings = {"evolution.max_env_steps": 20_000, "search.steps": 200, "compute.threads": 1}
    settings |= {"evaluation.repeats": 2, "evaluation.greedy": True}
    result = jaxmaxq.evolve(task, progress=False, **settings)
    assert result.best.heldout_return == pytest.approx(-7 / 0.9, abs=0.6)
    result.report().save("report.html")
    assert "data:image/webp" in str(page.data_in(Path("report.html")))


def test_a_run_outlives_a_fault_of_its_environment_and_ends_as_an_unbroken_one():
    def break_it(standing):
        if standing.generation == 2:
            Path("fault").write_text("raise")

    trained(*LEDGE, *SMALL, "evolution.generations=4", "compute.threads=2", "--out", "whole")
    options = {"config": "whole/config.yaml", "compute.threads": 1, "progress": False}
    with pytest.raises(jaxmaxq.UserError, match=r"motor is stuck\s+\S+plain_envs.py"):
        jaxmaxq.evolve(out="run", on_generation=break_it, **options)
    assert saved(Path("run"))[-1] == 2
    Path("fault").unlink()
    trained("--resume", "--out", "run")
    assert records(Path("run")) == records(Path("whole"))


@pytest.mark.parametrize(
    ("fault", "message"), [("hang", r"hangs.*\s+\S+plain_envs.py"), ("crash", "status 3")]
)
def test_an_environment_that_hangs_or_crashes_is_explained(fault, message):
    Path("fault").write_text(fault)
    with pytest.raises(jaxmaxq.UserError, match=message):
        jaxmaxq.check_task(Gymnasium(Ledge, timeout=1).task())


@pytest.mark.parametrize("name", ["gymnasium", "minigrid"])
def test_a_strangers_id_imports_nothing(name, run):
    Path("theirs.py").write_text("open('it ran', 'w').close()")
    Path("other").mkdir()
    header = (run / "config.yaml").read_text().partition("\n")[0]
    Path("other/config.yaml").write_text(f"{header}\ntask: {{name: {name}, id: 'theirs:Ledge-v0'}}")
    for words in [], [f"task.name={name}"]:
        assert "task.id=theirs:Ledge-v0" in refusal(train("--resume", "--out", "other", *words))
    assert evaluate("other").exit_code == 1 and not Path("it ran").exists()
    refusal(train("--resume", "--out", "other", f"task.name={name}", "task.id=theirs:Ledge-v0"))
    assert Path("it ran").exists()
    del sys.modules["theirs"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["task.id=Cartpole-v1"], "CartPole"),
        (["task.id=Pendulum-v1"], "continuous actions"),
        (["task.id=CartPole-v1", "task.kwargs={gravity: 2}"], "gravity"),
        (["task.id=CartPole-v1", "compute.lanes=4"], "compute.lanes"),
        ([], "task.id"),
    ],
)
def test_an_environment_that_cannot_serve_is_explained(words, message):
    assert message in refusal(train("task.name=gymnasium", *words, "--out", "run"))
    assert not Path("run").exists()


@pytest.mark.parametrize("name", ["gymnasium", "minigrid", "craftax"])
def test_a_missing_package_is_named_with_its_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, None)
    with fails_with(f'pip install ".[{name}]"'):
        jaxmaxq.evolve({"name": name} | ({} if name == "craftax" else {"id": "Any-v0"}))


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-5),
        spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-2, 9]]),
        spaces.MultiBinary(3),
        spaces.Box(1, 3, (2,), np.int64),
        spaces.Dict({"a b": spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary([1, 2])])}),
    ],
    ids=str,
)
def test_discrete_inputs_tell_apart_just_what_differs(space):
    space.seed(0)
    inputs, samples = inputs_of(space), [space.sample() for _ in range(60)]
    as_arrays = [gymnasium.spaces.unflatten(space, spaces.flatten(space, x)) for x in samples]
    levels = [tuple(int(x.level(o, 0)) for x in inputs) for o in as_arrays]
    flat = [spaces.flatten(space, x).tobytes() for x in samples]
    assert len(set(levels)) == len(set(flat)) == len(set(zip(levels, flat, strict=True)))
    assert np.min(levels, 0).tolist() == [0] * len(inputs)
    assert np.max(levels, 0).tolist() == [x.levels - 1 for x in inputs]


def test_every_action_of_a_space_gets_a_leaf():
    assert actions_of(spaces.Discrete(3, start=-1)) == [-1, 0, 1]
    both = actions_of(spaces.MultiDiscrete([2, 2], start=[0, 5]))
    assert np.array(both).tolist() == [[0, 5], [0, 6], [1, 5], [1, 6]]
    with fails_with("1,000 actions"):
        actions_of(spaces.MultiDiscrete([10] * 3))
