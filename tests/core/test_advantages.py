import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pgkit import advantages
from pgkit.estimator import Estimator

episodes = st.lists(st.integers(-9, 9), min_size=1, max_size=6)
quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def test_integer_rewards_are_discounted_as_floats():
    assert_allclose(advantages.reward_to_go([1, 1, 1], gamma=0.9), [2.71, 1.9, 1])


def test_a_reward_does_not_restart_the_sum():
    got = advantages.reward_to_go([0, 0, 1, 0, 0, 1, 0], gamma=0.9)
    assert_allclose(got, [1.40049, 1.5561, 1.729, 0.81, 0.9, 1, 0])


def test_gae_takes_the_last_value_as_the_bootstrap():
    got = advantages.gae([0, 0, 1, 0, -0.5], [1, 4, -3, -2, -1, -1], 0.99, lam=0.7)
    assert_allclose(got, [-0.676979, -5.248167, 2.4846, 0.6704, -0.49], atol=5e-5)


def test_gae_refuses_values_without_a_bootstrap():
    with pytest.raises(ValueError, match="one longer"):
        advantages.gae([1, 1], [0, 0])


@pytest.mark.parametrize("equal", [[5], [0, 0], [0.1] * 3, [1e9 + 0.1] * 7])
def test_standardising_equal_samples_gives_zeros(equal):
    assert advantages.standardise(equal).tolist() == [0] * len(equal)


def test_standardising_does_not_depend_on_the_units():
    assert_allclose(advantages.standardise([1e-15, 3e-15]), [-1, 1])


def test_a_long_episode_does_not_underflow():
    assert_allclose(advantages.reward_to_go(np.ones(5000), gamma=0.5)[:4000], 2)


@quick
@given(st.lists(episodes, min_size=2, max_size=4), st.sampled_from([1, 0.9, 0]))
def test_padding_changes_no_weight(batch, gamma):
    def weights(name, width):
        rewards = np.array([r + [0] * (width - len(r)) for r in batch], dtype=float)
        lengths = np.array([[len(r)] for r in batch])
        mask = np.arange(width) < lengths
        values = (np.arange(width + 1) <= lengths) * 2.0
        estimator = Estimator(name, gamma=gamma)
        return estimator.weights(rewards, mask, values=values, q_values=rewards)[mask]

    for name in advantages.ADVANTAGES:
        assert_allclose(weights(name, 6), weights(name, 9), atol=1e-9)


@quick
@given(episodes, st.floats(0, 1))
def test_gae_runs_from_the_residual_to_the_bootstrapped_return(rewards, gamma):
    values = np.cos(np.arange(len(rewards) + 1))
    residuals = np.array(rewards) + gamma * values[1:] - values[:-1]
    assert_allclose(advantages.gae(rewards, values, gamma, 0), residuals, atol=1e-9)
    to_go = advantages.reward_to_go([*rewards, values[-1]], gamma)
    got = advantages.gae(rewards, values, gamma, 1)
    assert_allclose(got, (to_go - values)[:-1], atol=1e-9)


def test_a_users_own_default_discount_is_kept():
    def mine(rewards, gamma=0.5):
        return advantages.reward_to_go(rewards, gamma)

    rewards, mask = np.ones((1, 2)), np.ones((1, 2), dtype=bool)
    assert Estimator(mine).weights(rewards, mask).tolist() == [[1.5, 1]]
    assert Estimator(mine, gamma=1).weights(rewards, mask).tolist() == [[2, 1]]


def test_standardising_leaves_out_the_padding():
    rewards, mask = np.array([[1.0, 0], [3, 2]]), np.array([[True, False], [True] * 2])
    weights = Estimator(lambda r: r, standardise=True).weights(rewards, mask)
    assert_allclose(weights, 1.5**0.5 * np.array([[-1, 0], [1, 0]]))


def test_an_advantage_that_works_in_place_spoils_nothing():
    def careless(rewards, mask):
        rewards -= 1
        mask[:] = False
        return rewards

    rewards, mask = np.full((1, 2), 3.0), np.ones((1, 2), dtype=bool)
    assert Estimator(careless).weights(rewards, mask).tolist() == [[2, 2]]
    assert (rewards == 3).all() and mask.all()
