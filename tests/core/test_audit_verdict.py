import numpy as np
import pytest

from pgkit.advantages import reward_to_go
from pgkit.exact import TabularMDP, audit, two_rooms

MDP, LOGITS = two_rooms()


def paying(rewards):
    return TabularMDP(MDP.initial, MDP.transitions, rewards, MDP.terminal, 3)


def verdict(factor, offset=0, mdp=MDP, logits=LOGITS):
    return audit(mdp, logits, lambda r: factor * reward_to_go(r) - offset).verdict


@pytest.mark.parametrize("offset", [0, 1e3, 1e7, 1e9])
def test_a_large_baseline_hides_nothing(offset):
    verdicts = [verdict(factor, offset) for factor in (1, -1, 0, 0.5, 1.01)]
    assert verdicts == ["unbiased", "biased", "biased", "scaled", "scaled"]


@pytest.mark.parametrize("offset", [1e12, 1e14, 1e16, 1e30, 1e150])
def test_what_rounding_hides_is_never_called_unbiased(offset):
    assert verdict(-1, offset) in ("biased", "undecided")
    assert verdict(1, offset) == "undecided"


@pytest.mark.parametrize(
    "problem",
    [
        {"mdp": paying(MDP.rewards * 1e-20)},
        {"mdp": paying(MDP.rewards * 1e20)},
        {"logits": LOGITS * 40},
        {"logits": LOGITS * -200},
    ],
)
def test_the_size_of_the_gradient_does_not_matter(problem):
    verdicts = [verdict(factor, **problem) for factor in (1, -1, 2, 1e-9)]
    assert verdicts == ["unbiased", "biased", "scaled", "scaled"]


def test_rounding_to_float32_is_excused():
    rough = audit(MDP, LOGITS, lambda r: (reward_to_go(r) - 0.1).astype(np.float32))
    assert rough.bias > 1e-10 and rough.verdict == "unbiased"


@pytest.mark.parametrize("pay", [0, 0.3])
def test_a_gradient_of_zero(pay):
    flat = paying(np.full((3, 2), pay)).copy(horizon=1)
    assert verdict(1, 5, flat) == "unbiased"
    found = audit(flat, LOGITS, lambda r, actions: r + actions)
    assert found.verdict == "biased" and np.isnan(found.scale)


def test_a_lam_that_would_do_nothing_is_refused():
    with pytest.raises(ValueError, match="would do nothing"):
        audit(MDP, LOGITS, "td_residual", lam=0.5)
