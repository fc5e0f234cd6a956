"""A champion that is written as a `jax.export` file."""

import hallway
import jax
import numpy as np
import pytest
from typer.testing import CliRunner

import jaxmaxq
from jaxmaxq import Composite, Controller, Task, UserError
from jaxmaxq.commands.application import application
from jaxmaxq.commands.export import export

pytestmark = pytest.mark.xdist_group("hallway")

BRIEFLY = {"method": "paper", "progress": False, "evaluation": {"repeats": 1}}


def load(file):
    champion = jax.export.deserialize(bytearray(file.read_bytes()))
    return champion, np.zeros(champion.in_avals[0].shape, np.int32)


def run_command(*words):
    return CliRunner().invoke(application(export), [str(word) for word in words])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Run 0 learns nothing, and run 1 learns well."""
    settings = {"hierarchy": "learned", "learning": {"alpha": [0.0, 0.5]}}
    out = tmp_path_factory.mktemp("run")
    return jaxmaxq.evolve("hallway:make_task", out=out, **settings, **BRIEFLY).folder


def test_the_command_writes_the_best_champion_for_every_platform_unless_told_otherwise(folder):
    def action(file):
        champion, state = load(file)
        assert set(champion.platforms) == {"cpu", "cuda", "rocm", "tpu"}
        return champion.call(state, {"cell": 2, "key": True}, 0)[1]

    done = run_command(folder)
    assert "{'cell': 'int32[]', 'key': 'bool[]'}" in done.stdout
    assert action(folder / "champion.jax") == 1
    assert b".py" not in (folder / "champion.jax").read_bytes()  # no path of this machine
    run_command(folder, "--run", 0, "--out", folder / "new" / "untaught.jax")
    assert action(folder / "new" / "untaught.jax") == -1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--run", "2"], "no run 2"),
        (["--seed", "-1"], "at least 0"),
        (["--out", "."], "is a folder"),
        (["evolution.population=3"], "fixed in a trained run"),
    ],
)
def test_bad_arguments_get_a_message(folder, words, message):
    done = run_command(folder, *words)
    assert done.exit_code == 1
    assert message in done.stderr


def test_it_runs_inside_a_scan_and_its_state_is_zero_where_it_cannot_act(tmp_path):
    stuck = {"root": ["fetch"], "fetch": ["left"]}
    policy = jaxmaxq.evolve(hallway.make_task(), hierarchy=stuck, **BRIEFLY).policy()
    policy.export(tmp_path / "stuck.jax")
    champion, state = load(tmp_path / "stuck.jax")

    def step(state, observation):
        state, *_ = champion.call(state, observation, 0)
        return state, state.any()

    observations = {"cell": np.array([2, 0, 99]), "key": np.array([False, True, False])}
    assert jax.lax.scan(step, state, observations)[1].tolist() == [True, True, False]


@pytest.mark.filterwarnings("ignore:Falling back")
def test_a_callback_into_python_is_refused_and_the_old_file_stays(tmp_path):
    def rule(o):
        return jax.pure_callback(np.negative, jax.ShapeDtypeStruct((), np.int32), o["cell"])

    subtasks = [Composite("root"), Controller("rule", rule, parents=["root"])]
    task = Task(hallway.make_task().environment, subtasks, checked=True)
    policy = jaxmaxq.evolve(
        task, hierarchy="flat", evolution={"generations": 0, "trials": 1}, **BRIEFLY
    ).policy()
    (tmp_path / "old.jax").write_text("old")
    with pytest.raises(UserError, match="cannot be exported"):
        policy.export(tmp_path / "old.jax")
    assert (tmp_path / "old.jax").read_text() == "old"
