"""The speed techniques compute what the plain operations do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxmaxq.compute import arrays, bitsets, streams
from jaxmaxq.compute.packing import Packing


def test_exp_is_within_one_part_in_100000():
    x = np.linspace(-87, 80, 1_000_001, dtype=np.float32)
    np.testing.assert_allclose(jax.jit(arrays.exp)(x), np.exp(x.astype(float)), rtol=1e-5)


def test_exp_is_exact_at_zero_and_far_below():
    assert jax.jit(arrays.exp)(np.float32([0, -88.01, -1e30, -np.inf])).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("count", [1, 2, 7, 31, 32, 100])
def test_total_adds_every_term(count):
    assert jax.jit(arrays.total)(np.arange(1, count + 1) / 128) == count * (count + 1) / 256


def test_an_index_out_of_range_stands_for_the_last():
    values = jnp.array([10, 20, 30])
    assert [arrays.get(values, jnp.int32(k)) for k in (-3, 1, 5)] == [30, 20, 30]
    assert arrays.take(values, jnp.array([-3, 1, 5])).tolist() == [30, 20, 30]


def test_packing_gives_back_every_bit():
    tree = {
        "floats": np.float32([[np.nan, -0.0, 1e-45], [np.inf, -1.5, 3e38]]),
        "small": (
            np.int8([-128, 127]),
            np.uint8(255),
            np.float16(0.1),
            np.array(0.3, jnp.bfloat16),
        ),
        "wide": [np.uint32(2**32 - 1), np.int32(-(2**31))],
        "flags": np.array([True, False]),
        "empty": np.zeros(0, np.float32),
    }
    packing = Packing(tree)
    back = jax.jit(packing.unpack)(jax.jit(packing.pack)(tree))

    def exactly(tree):
        return jax.tree.map(lambda x: (x.dtype, x.shape, np.asarray(x).tobytes()), tree)

    assert exactly(back) == exactly(tree)


@jax.jit(static_argnums=0)
def _membership(capacity, members, extra, condition):
    words = bitsets.words_for(capacity)
    bits = bitsets.of(members, words) | bitsets.of_flags(
        condition & (jnp.arange(capacity) == extra)
    )
    return bitsets.contains(bits, jnp.arange(-1, capacity)), bitsets.highest(bits)


@settings(max_examples=40)
@pytest.mark.parametrize("capacity", [5, 32, 33, 100])
@given(data=st.data(), condition=st.booleans())
def test_a_bitset_holds_what_a_set_would(capacity, data, condition):
    extra, *members = data.draw(st.lists(st.integers(-1, capacity - 1), min_size=6, max_size=6))
    found, highest = _membership(capacity, np.int32(members), extra, condition)
    expected = {*members, *[extra] * condition}
    assert set(np.flatnonzero(found) - 1) == expected - {-1}
    assert highest == max(expected)


def test_streams_are_uniform_and_unrelated_across_pages_and_keys():
    draw = jax.jit(lambda key, page: streams.as_uniforms(streams.words(key, page, 11011)))
    pages = np.array([draw(np.uint32([0, k]), page).ravel() for k in (0, 1) for page in (0, 1)])
    assert np.abs(np.corrcoef(pages) - np.eye(4)).max() < 0.04
    assert np.abs(np.sort(pages) - np.linspace(0, 1, pages.shape[1])).max() < 0.02
    assert 0 <= pages.min() <= pages.max() < 1
