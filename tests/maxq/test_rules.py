"""Each equation on literal numbers, with and without jit."""

import math

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmaxq.maxq import rules
from jaxmaxq.maxq.rules import CLOSED

LAST_DRAW = np.float32(1 - 2**-24)


class TestRules(chex.TestCase):
    def choices(self, q, beta, epsilon, draws):
        choose = self.variant(jax.vmap(rules.choose, (None, None, None, 0)))
        q, beta, epsilon, draws = (np.array(x, np.float32) for x in (q, beta, epsilon, draws))
        return choose(jnp.asarray(q), beta, epsilon, draws).tolist()

    @chex.variants(with_jit=True, without_jit=True)
    def test_boltzmann_selection_follows_eq_5(self):
        q = [0, CLOSED, math.log(5) / 2, math.log(2) / 2]  # at β = 2: 1/8, 0, 5/8 and 2/8
        draws = [0, 0.124, 0.126, 0.749, 0.751, LAST_DRAW]
        assert self.choices(q, 2, 0.02, draws) == [0, 0, 2, 2, 3, 3]

    @chex.variants(with_jit=True, without_jit=True)
    def test_an_action_gap_counts_only_among_rivals(self):
        gap = self.variant(jax.vmap(rules.action_gap, (None, None, 0)))
        q, rivals = jnp.array([-3, 5, CLOSED, -1, -7]), jnp.array([1, 0, 0, 1, 0], bool)
        assert gap(q, rivals, jnp.arange(5)).tolist() == [2, 0, 0, 0, 0]

    @chex.variants(with_jit=True, without_jit=True)
    def test_selection_turns_epsilon_greedy_once_the_best_would_pass_098(self):
        draws = [0, 0.009, 0.011, 0.019, 0.021, 0.975]
        assert self.choices([0, CLOSED, math.log(48), CLOSED], 1, 0.02, draws) == [0, 0, 0, 0, 2, 2]
        assert self.choices([0, CLOSED, math.log(50), CLOSED], 1, 0.02, draws) == [0, 0, 2, 2, 2, 2]

    @chex.variants(with_jit=True, without_jit=True)
    def test_a_closed_choice_is_never_drawn(self):
        q = [CLOSED, -1e4, -1e4 - 1, CLOSED]
        for epsilon in np.float32([0, 0.02, 1]):
            draws = [0, 2**-24, np.nextafter(epsilon, np.float32(0)), 0.3, 0.5, LAST_DRAW]
            for beta in [1e-6, 1, 1e4]:
                assert set(self.choices(q, beta, epsilon, draws)) <= {1, 2}

    @chex.variants(with_jit=True, without_jit=True)
    def test_completion_bootstraps_unless_the_subtask_ended(self):
        target = self.variant(rules.completion_target)
        discount, pseudo_reward, onward = jnp.float32([0.25, -1, -6])
        assert target(discount, jnp.bool_(False), pseudo_reward, onward) == -1.5
        assert target(discount, jnp.bool_(True), pseudo_reward, onward) == -0.25
        assert target(discount, jnp.bool_(True), 0.0, jnp.float32(CLOSED)) == 0

    @chex.variants(with_jit=True, without_jit=True)
    def test_a_primitives_target_stays_in_the_range_of_its_reward(self):
        target = self.variant(rules.primitive_target)
        assert target(jnp.float32(-0.5), 0.0, jnp.float32(-1)) == -0.5
        assert target(jnp.float32(-0.5), 0.75, jnp.float32(-1)) == -0.875
        assert target(jnp.float32(-1), 0.75, jnp.float32(-1)) == -1

    @chex.variants(with_jit=True, without_jit=True)
    def test_beta_grows_up_to_its_cap(self):
        cooled = self.variant(rules.cool)(jnp.float32([1, 4, 8]), 1.5, 10.0)
        assert cooled.tolist() == [1.5, 6, 10]


@pytest.mark.parametrize(
    ("rule", "shapes"),
    [
        (rules.choose, [(2, 4), (), (), ()]),
        (rules.sample, [(4,), (4,)]),
        (rules.completion_target, [(), (), (), (4,)]),
        (rules.primitive_target, [(4,), (), ()]),
    ],
)
def test_a_rule_refuses_a_stray_batch_axis(rule, shapes):
    with pytest.raises(AssertionError, match="rank"):
        rule(*map(np.zeros, shapes))
