"""Rewritten programs compute what they did, and keep their writes in place."""

import re
from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jaxmaxq.compute import streams
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import Write, write_where
from jaxmaxq.compute.lanes import in_lanes
from jaxmaxq.compute.unrolling import unrolled
from jaxmaxq.compute.xla import compile_fastest, scalar_device

TABLE = np.arange(40, dtype=np.float32).reshape(8, 5) % 7

ODD_OPERATIONS = {
    "nothing": lambda x: x,
    "a short sort": jnp.sort,
    "a short search": lambda x: x + jnp.searchsorted(jnp.cumsum(x), x.mean()),
    "a long sort": lambda x: jnp.sort(jnp.tile(x, 20))[::20],
    "top_k": lambda x: lax.top_k(x, 5)[0],
    "fft": lambda x: jnp.fft.fft(x).real,
    "solve": lambda x: jnp.linalg.solve(np.eye(5) + 0.1 * jnp.diag(x), x),
    "a short scatter": lambda x: x.at[jnp.argmax(x) + jnp.array([0, -2, 0, 9])].add(x[:4]),
    "a short scatter of columns": lambda x: (
        jnp.outer(x, x).at[:, jnp.array([3, 1])].set(TABLE[:5, :2])[2]
    ),
    "a long scatter": lambda x: x.at[jnp.argmax(x) - jnp.arange(20) % 3].add(1),
    "callback": lambda x: jax.pure_callback(np.flip, x, x),
    "a sort in a custom_jvp": jax.custom_jvp(lambda x: jnp.sort(x)),
}
ODD_OPERATIONS["a sort in a custom_jvp"].defjvp(lambda x, change: (jnp.sort(*x), *change))


@pytest.mark.parametrize("name", ODD_OPERATIONS)
def test_only_what_xla_cannot_join_is_a_kernel_of_its_own(name):
    def program(start, key):
        def one(k, x):
            noise = jax.random.uniform(jax.random.fold_in(key, k), (5,))
            x = jax.nn.relu(jnp.cos(x) + noise) + jnp.asarray(TABLE)[k] / x.max()
            x = lax.cond(k % 2 == 0, ODD_OPERATIONS[name], lambda x: x * 2, x)
            return jnp.abs(x - x.mean()) + 1

        return lax.fori_loop(0, 4, one, start), start, jnp.float32(3)

    arguments = np.float32([3, 1, 4, 1, 5]), jax.random.key(0)
    compiled = compile_fastest(program, arguments, scalar_device()).run
    for found, expected in zip(compiled(*arguments), jax.jit(program)(*arguments), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4)
    calls = re.findall(r' call\(.*"false",xla_cpu_small_call="true"', compiled.as_text())
    kernels = len(calls) / 2  # each has an inner call
    assert (kernels == 1) == name.startswith(("nothing", "a short"))


@pytest.mark.filterwarnings("ignore:builtin type event_stats")
def test_a_loop_that_reads_large_tables_is_still_run_as_one_operation(tmp_path):
    """XLA gives up on it in silence, and only a trace of the run shows that."""

    def program(tables):
        def one(k, found):
            return [table[(x + k) % len(table)] for table, x in zip(tables, found, strict=True)]

        return lax.fori_loop(0, 100, one, [0] * len(tables))

    tables = [np.arange(10**5 + k, dtype=np.int32) for k in range(12)]
    compiled = compile_fastest(program, [tables], scalar_device()).run
    with jax.profiler.trace(tmp_path):
        assert jax.device_get(compiled(tables)) == [4950] * 12
    trace = jax.profiler.ProfileData.from_file(str(*tmp_path.rglob("*.xplane.pb")))
    events = [x for plane in trace.planes for line in plane.lines for x in line.events]
    assert 0 < sum("hlo_op" in dict(x.stats) for x in events) < 100


def test_unrolling_for_a_gpu_leaves_only_long_loops_and_reductions():
    def program(x):
        short = lax.scan(lambda total, row: (total + row.max(), row.sum() * total), 0.0, x)
        long = lax.fori_loop(0, 100, lambda _, y: y / 2 + y.min(0) / 4, x)
        return short, long, (x > 3).any(1), (x > 0).all(0), x.ravel().sum()

    chex.assert_trees_all_close(jax.jit(unrolled(program))(TABLE), program(TABLE))
    text = jax.jit(unrolled(program)).lower(TABLE).as_text()
    assert (text.count("stablehlo.while"), text.count("stablehlo.reduce")) == (1, 1)


def test_a_short_sort_is_stable_and_puts_nan_last():
    rng = np.random.default_rng(0)
    first = rng.choice(np.float32([np.nan, -np.inf, -0.0, 0.0, 1, np.inf]), (20, 3))
    operands = first, rng.random((20, 3)) < 0.5, np.arange(60, dtype=np.uint8).reshape(20, 3)
    sort = partial(lax.sort, dimension=0, num_keys=2)
    found = compile_fastest(sort, [operands], scalar_device()).run(operands)
    assert [x.tobytes() for x in found] == [x.tobytes() for x in sort(operands)]


def test_writing_two_rows_from_each_other_copies_no_table():
    def writes(tables, k):
        first, second = get(tables[0], 2 * k), get(tables[0], 2 * k + 1)
        return [Write(0, 2 * k, second), Write(0, 2 * k + 1, first + second)]

    def program(table, wanted):
        return lax.fori_loop(0, 3, lambda _, x: write_where([x], wanted, writes)[0], table)

    arguments = TABLE, np.array([True, False, True])
    compiled = compile_fastest(program, arguments, scalar_device()).run
    expected = TABLE.copy()
    expected[[0, 4]] = TABLE[[0, 4]] + 2 * TABLE[[1, 5]]
    expected[[1, 5]] = 2 * TABLE[[0, 4]] + 3 * TABLE[[1, 5]]
    np.testing.assert_array_equal(compiled(*arguments), expected)
    np.testing.assert_array_equal(
        in_lanes(program)(*(np.stack([x] * 2) for x in arguments))[1], expected
    )
    assert len(re.findall(r"f32\[8,5\]\S* copy\(", compiled.as_text())) <= 1  # of the argument


@pytest.mark.parametrize("columns", [1, 2, 11])
def test_lanes_draw_the_rows_that_one_lane_does(columns):
    key, page, rows = np.uint32([1, 2]), jnp.uint32(5), jnp.arange(streams.ROWS, dtype=jnp.uint32)

    def next_row(kept, row):
        return streams.next_row(key, page, row, kept)[::-1]

    expected = streams.words(key, page, streams.ROWS * columns).reshape(-1, columns)
    blank = streams.blank_page(columns)
    np.testing.assert_array_equal(lax.scan(next_row, blank, rows)[1], expected)
    np.testing.assert_array_equal(in_lanes(lambda row: next_row(blank, row)[1])(rows), expected)
