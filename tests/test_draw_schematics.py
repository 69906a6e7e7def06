"""The schematics show the numbers that they are given, and nothing overlaps."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest

from pgkit.draw.schematics import agent_loop, policy_diagram


@pytest.fixture(autouse=True)
def agg_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def example():
    return policy_diagram([0, 0.5, -0.05, -0.175], np.log([7, 3]))


def test_the_probabilities_are_the_softmax_of_the_logits():
    texts = {text.get_text() for text in example().texts}
    assert {"angle\n−0.05", "1.95", "1.10", "left\n0.70", "right\n0.30"} <= texts


@pytest.mark.parametrize("draw", [agent_loop, example])
def test_no_text_covers_another(draw):
    extents = [text.get_window_extent() for text in draw().texts if text.get_text()]
    assert not any(a.overlaps(b) for a, b in combinations(extents, 2))


def test_a_state_of_another_task_is_refused():
    with pytest.raises(ValueError, match=r"4 numbers.*\(3,\)"):
        policy_diagram([0, 0, 0], [0, 0])
