"""A task's digests tell every change of what it computes."""

from dataclasses import replace

import corridor
import jax
import jax.numpy as jnp
import pytest

from jaxmaxq.config.fingerprint import digests_of_code, fingerprint


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x[1:]", "x[:1]"),
        ("if a:\n b()\n c()", "if a:\n b()\nelse:\n c()"),
        ("def f(a, b): pass", "def f(a, *, b): pass"),
        ("x = None", "x = ..."),
        ("x = b'a'", "x = b'b'"),
    ],
)
def test_code_that_differs_only_in_its_fields_is_other_code(one, other):
    assert digests_of_code(one.encode()) != digests_of_code(other.encode())
    assert digests_of_code(one.encode()) == digests_of_code(f'"""Doc."""\n{one}  # why'.encode())


@pytest.mark.parametrize("wrap", [jax.jit, lambda f: jax.jit(jax.checkpoint(jax.jit(f)))])
def test_an_array_within_a_compiled_helper_counts(wrap):
    def digests(*strides):
        task, table = corridor.make_task(), jnp.array(strides)
        helper = wrap(lambda action: table[action])

        def step(params, slip, state, action):
            return task.environment.step(params, slip, state, helper(action))

        return fingerprint(
            replace(task, environment=replace(task.environment, step=step)), "", None
        )

    first, other = digests(1, -1), digests(-1, 1)
    assert first == digests(1, -1)
    assert first.traces != other.traces and first.exact != other.exact
