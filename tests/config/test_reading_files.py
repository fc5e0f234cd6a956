"""Configs, arenas and hierarchies read as people save them, or say what is wrong."""

from contextlib import suppress
from pathlib import Path

import corridor
import pytest
from driving import HERE, fails_with
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jaxmaxq_envs.cyber_rodent.arena import load_arena

from jaxmaxq import UserError
from jaxmaxq.base.yaml_files import write_yaml
from jaxmaxq.config import layers, registry
from jaxmaxq.config.hierarchies import as_hierarchy
from jaxmaxq.config.request import Request
from jaxmaxq.config.settings import FIELDS
from jaxmaxq.config.setup import resolve
from jaxmaxq.storage.resuming import forbidden_changes

REPOSITORY = HERE.parents[1]
CONFIG = "# Réglages\nruns: 4\nlearning:\n  alpha: 0.001\nevolution:\n  may_shrink: false\n"
ARENA = """size: [2.5, 2]
nest: {center: [0.5, 0.5], radius: 0.25}
batteries:
  - [2, 1.5]
walls:
  - [1, 0, 1, 1]
"""
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: text.replace("\n", "  \n\n").encode(),
    "pasted": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "no last newline": lambda text: text.strip().encode(),
    "document marks": lambda text: f"---\n{text}...\n".encode(),
    "exponents": lambda text: text.replace("0.001", "1e-3").replace("0.25", "25E-2").encode(),
    "no for false": lambda text: text.replace("false", "no").encode(),
}
examples = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


def written(content, name="mon fichier é #1.yaml"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def config(*words):
    return layers.to_config(layers.from_words(words))


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_read_the_same_however_they_were_saved(save):
    read = config(written(save(CONFIG)))
    assert (read.runs, read.learning.alpha, read.evolution.may_shrink) == (4, 0.001, False)
    assert load_arena(written(save(ARENA))).model_dump() == {
        "size": [2.5, 2],
        "nest": {"center": [0.5, 0.5], "radius": 0.25},
        "batteries": [[2, 1.5]],
        "walls": [[1, 0, 1, 1]],
    }


def test_pairs_win_over_files_and_keys_may_be_dotted():
    file = written("runs: 4\nlearning.alpha: [0.1, 0.2]\ntask: taxi\nseed: 010")
    read = config("runs=2", file, "evolution.max_env_steps=1e8", "method=Paper")
    assert (read.runs, read.seed, read.task.name, read.method) == (2, 10, "taxi", "paper")
    assert (read.evolution.max_env_steps, read.sweep) == (10**8, {"learning.alpha": [0.1, 0.2]})
    assert config(file, "learning.alpha=0.3").sweep == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("runs: 2\nruns: 3", 'c.yaml, line 2: found duplicate key "runs".'),
        ("learning: {alpha: 1}\nlearning.alpha: 0", "c.yaml: learning.alpha is given twice"),
        ("learning:\n  alpha: 0,1", "decimal comma, write 0.1"),
        ("learning: {alpha: 0,1}", "decimal comma, write 0.1"),
        ("learning:\n  alpha: NaN", "c.yaml: learning.alpha: expected a finite number"),
        ("learning:\n\talpha: 1", "line 2: YAML takes spaces here, not tabs"),
        ("evolutoin:\n  trials: 4", "c.yaml: evolutoin: unknown key. Did you mean 'evolution'?"),
        ("runs=4", "expected keys with values"),
        ("runs:", "c.yaml: runs: a value is left empty"),
        ("evolution:\n  max_env_steps:  # later", "evolution.max_env_steps: a value is left empty"),
        ("evolution: {max_env_steps}", "For none, write null."),
        ("evolution.max_env_steps:\n  - 10\n  -", "a value is left empty"),
        ("task:\n  rainy:", "task.rainy: a value is left empty"),
        ("evolutoin:", "Did you mean 'evolution'?"),
        ("runs: 1.000", "c.yaml: runs: 1.000 is ambiguous"),
        ("runs: '10.000'", "Write 10000 or 10."),
        ("search.steps: 1.500", "Write 1500."),
        ("evolution.max_env_steps: 4.000.000", "Write 4000000."),
        ("evolution.counted_trials: 2.000", "2.000 is ambiguous"),
        ("sweep:\n  evolution.trials: [10, 1.000]", "1.000 is ambiguous"),
        ("runs: 1\n---\nruns: 2", "expected a single document"),
        ("# é".encode("latin-1"), "not UTF-8 text"),
    ],
)
def test_a_wrong_config_names_the_cause(content, message):
    with fails_with(message):
        config(written(content, "c.yaml"))


@pytest.mark.parametrize("key", sorted(FIELDS.keys() - {"sweep"}))
def test_no_setting_takes_an_empty_value_for_null(key):
    for word in (written(f"{key}:"), f"{key}=", f"{key}= "):
        with pytest.raises(UserError, match=r"left empty|incomplete|a group of settings"):
            config(word)


def test_what_can_mean_one_thing_only_is_read():
    lines = "evolution.max_env_steps: null", "search:", "runs: 2.0", "learning.beta_growth: 1.030"
    read = config(written("\n".join([*lines, "hierarchy:\n  root:\n    left:"])))
    assert (read.evolution.max_env_steps, read.runs, read.learning.beta_growth) == (None, 2, 1.03)
    assert read.hierarchy == {"root": {"left": None}}


def test_a_tasks_counts_are_doubted_too_and_its_other_numbers_are_plain():
    got = []

    def make_task(cells: int = 4, laps=1, cost=1.0, more=None):
        got.extend([cost, *more["sizes"]])
        return corridor.make_task()

    def options(*words):
        return registry.make(make_task, config(*words).task.model_extra, lambda key: "")[1]

    for word in ("task.cells=1.000", "task.laps=1.000", "task.more={steps: 1.000}"):
        with fails_with("1.000 is ambiguous"):
            options(word)
    write_yaml(Path("again.yaml"), options("task.cost=2.000", "task.more={sizes: [1.125]}"))
    assert [(type(x), x) for x in got] == [(float, 2), (float, 1.125)]


@pytest.mark.parametrize(("given", "counted"), [("null", 4), ("all", 7), ("2", 2), ("1e0", 1)])
def test_counted_trials_follow_the_trials(given, counted):
    evolution = config("evolution.trials=7", f"evolution.counted_trials={given}").evolution
    assert evolution.counted == counted


def test_an_empty_config_is_pointed_out():
    with pytest.warns(UserWarning, match="holds no settings"):
        assert config(written("")) == config()


def test_files_past_the_limits_are_refused():
    bomb = "".join(f"k{k}: &k{k} [{f'*k{k - 1}, ' * 9}]\n" for k in range(1, 12))
    for content, message in [
        ("k0: &k0 x\n" + bomb, "with aliases expanded"),
        ("a: &a [*a]", "with aliases expanded"),
        ("[" * 21 + "]" * 21, "nests deeper"),
        ("#" * (2**20 + 1), "larger than the limit"),
    ]:
        with fails_with(message):
            config(written(content))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.5, 0.5]", "[1, 0.5]", "nest.center: [1.0, 0.5] is inside a wall"),
        ("[2, 1.5]", "[1, 0.9]", "batteries[0]: [1.0, 0.9] is inside a wall"),
        ("[2, 1.5]", "[3, 1.5]", "outside the field"),
        ("[2, 1.5]", "[2000, 1500]", "metres, not millimetres"),
        ("[2.5, 2]", "[2500, 2000]", "metres, not millimetres"),
        ("0.25", "250", "metres, not millimetres"),
        ("[2.5, 2]", "[2,5, 2]", "decimal comma, write 2.5"),
        ("0.25", "0,25", "decimal comma, write 0.25"),
        ("0.25", ".nan", "nest.radius: expected a finite number"),
        ("[1, 0, 1, 1]", "[1, 1, 1, 1]", "walls[0]: [1.0, 1.0, 1.0, 1.0] has no length"),
        ("[1, 0, 1, 1]", "[1, 0, 1, 2]", "cannot be reached"),
        ("[1, 0, 1, 1]", "[1, 0, 1, 1.9]", "gaps of 0.16 m"),
        ("[1, 0, 1, 1]", "[1, 0, 1]", "walls[0]: expected"),
        ("center", "centre", "a.yaml: nest.centre: unknown key. Did you mean 'center'?"),
        ("  - [1, 0, 1, 1]\n", "  - [1, 0, 1, 1]\n" * 1001, "at most 1000"),
    ],
    ids=lambda text: text[:20],
)
def test_an_arena_that_makes_no_sense_names_the_cause(old, new, message):
    with fails_with(message):
        load_arena(written(ARENA.replace(old, new), "a.yaml"))


def test_a_gap_that_the_robot_fits_through_is_a_way():
    assert load_arena(written(ARENA.replace("[1, 0, 1, 1]", "[1, 0, 1, 1.83]"))).walls


def test_a_run_keeps_its_arena_and_notices_a_changed_one():
    def resolved(*words):
        return resolve(Request(layers.from_words(words))).config.to_dict()

    assert resolved("task.arena=E3") == resolved("task.arena=e3")
    Path("study").mkdir()
    file = Path(written(ARENA, "study/mon arène #1.yaml"))
    first = resolved(written(f"task.arena: '{file.name}'", "study/config.yaml"))
    written(ARENA.replace("[2, 1.5]", "[2, 1.6]"), file)
    old, new = (layers.from_mapping(x).values for x in (first, resolved(f"task.arena={file}")))
    assert forbidden_changes(old, new) == ["task.arena.batteries[0][1] was 1.5, and is 1.6"]
    file.unlink()
    write_yaml(Path("config.yaml"), first)
    assert (
        resolve(Request([]), stored=layers.from_file(Path("config.yaml"))).config.to_dict() == first
    )


@pytest.mark.parametrize(
    "content",
    [
        "root: [get_key, right]\nget_key: [left]",
        "get_key: left\nroot: right, get_key",
        "Root: [Get Key, RIGHT]\nGetKey:\n  - Left\nleft:",
        "root:\n  - get_key:\n      - left\n  - right",
        "root:\n  get_key:\n    left:\n  right:",
        '{"root": ["get_key", "right"], "get_key": ["left"]}',
    ],
)
def test_a_hierarchy_reads_as_people_type_it(content):
    read = as_hierarchy(corridor.make_task(), written(content), "hierarchy")
    assert read.to_dict() == {"root": ["get_key", "right"], "get_key": ["left"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("root: [lft]", "h.yaml: 'root' cannot call 'lft'. Did you mean 'left'?"),
        ("rot: [left]", "Did you mean 'root'?"),
        ("root: [get_key]", "gives 'get_key' no children"),
        ("root: [left]\nget_key: [left]", "Nothing in the hierarchy leads to 'get_key'"),
        ("root: [{get_key: [left]}]\nget_key: [right]", "given twice"),
        ("root: [3]", "expected a subtask's name"),
        ("", "expected each composite with its children"),
    ],
)
def test_a_wrong_hierarchy_names_the_cause(content, message):
    with fails_with(message):
        as_hierarchy(corridor.make_task(), written(content, "h.yaml"), "hierarchy")


@st.composite
def mistyped(draw, text):
    """The text with a few characters replaced by others that mean something in YAML."""
    pieces = [*"[]{}:,-#&*!|>'\"%@?\t\n .e0159é\0", "", "!!int ", "null", "true", "<<: ", "1e999"]
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = (
            text[:start] + draw(st.sampled_from(pieces)) + text[start + draw(st.integers(0, 3)) :]
        )
    return text


@pytest.mark.filterwarnings("ignore")
@examples
@given(mistyped(CONFIG), mistyped(ARENA))
def test_any_slip_of_the_fingers_is_read_or_explained(config_text, arena_text):
    with suppress(UserError):
        assert config(written(config_text)).runs >= 1
    with suppress(UserError):
        assert load_arena(written(arena_text)).batteries


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@examples
@given(st.sampled_from(sorted(FIELDS)), VALUES)
def test_any_value_is_refused_by_name_or_survives_being_written(key, value):
    try:
        first = layers.to_config([layers.from_mapping({key: value})])
    except UserError as error:
        assert key in str(error)
    else:
        write_yaml(Path("again.yaml"), first.to_dict())
        assert config("again.yaml").to_dict() == first.to_dict()


@examples
@given(st.lists(st.floats(0.3, 1.7), min_size=4, max_size=4), st.sampled_from([*SAVED_AS.values()]))
def test_any_open_arena_reads_as_written(numbers, save):
    arena = {"size": [2, 2], "nest": {"center": numbers[:2], "radius": 0.2}, "walls": []}
    arena["batteries"] = [numbers[2:]]
    text = "".join(f"{key}: {value}\n" for key, value in arena.items())
    assert load_arena(written(save(text))).model_dump() == arena


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("configs/*.yaml")), ids=lambda p: p.name)
def test_the_example_configs_are_valid(path):
    assert resolve(Request([layers.from_file(path)])).runs
