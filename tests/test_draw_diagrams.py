"""An MDP can be read back from its state diagram, even on a phone."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import same_color
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from pgkit.draw.diagrams import state_diagram
from pgkit.draw.style import BLUE, ORANGE
from pgkit.exact import TabularMDP, one_state, short_corridor, two_rooms

EXAMPLES = [make()[0] for make in (two_rooms, one_state, short_corridor)]


@pytest.fixture(autouse=True)
def close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def random_mdp(seed):
    rng = np.random.default_rng(seed)
    states, actions = rng.integers(3, 7), rng.integers(1, 5)
    transitions = np.zeros((states, actions, states))
    for row in transitions.reshape(-1, states):
        row[rng.choice(states, 2, replace=False)] = rng.choice([[0.25, 0.75], [1, 0]])
    start, *ends = rng.permutation(states)[: rng.integers(1, 4)]
    rewards = rng.integers(-3, 4, (states, actions))
    terminal = np.isin(range(states), ends)
    return TabularMDP(np.eye(states)[start], transitions, rewards, terminal, 3)


def read_back(ax, shape):
    """The rewards, and where each action can lead, from the picture alone."""
    captions = [text for text in ax.texts if not text.get_bbox_patch()]
    boxes = [p.get_bbox() for p in ax.patches if isinstance(p, FancyBboxPatch)]

    def touching(point):
        (box,) = (box for box in boxes if box.padded(1e-6).contains(*point))
        (caption,) = (c for c in captions if box.contains(*c.get_position()))
        return caption

    def number(caption):
        return int(caption.get_text().split()[0])

    def arrows(colour):
        for patch in ax.patches:
            is_arrow = isinstance(patch, FancyArrowPatch)
            if is_arrow and same_color(patch.get_edgecolor(), colour):
                points = patch._path_original.vertices
                yield touching(points[0]), touching(points[-1]), points

    rewards, transitions, owners = np.zeros(shape[:2]), np.zeros(shape), {}
    for state, action, _ in arrows(BLUE):
        owners[action] = number(state), number(action)
        rewards[owners[action]] = action.get_text().split()[-1].replace("−", "-")
    labels = iter(text for text in ax.texts if text.get_bbox_patch())
    moves = list(arrows(ORANGE))
    for action, after, points in moves:
        chance = 1
        if sum(source is action for source, *_ in moves) > 1:
            label = next(labels)
            assert (points == label.get_position()).all(axis=1).any()
            chance = float(label.get_text())
        transitions[*owners[action], number(after)] = chance
    return rewards, transitions


@pytest.mark.parametrize("mdp", [*EXAMPLES, *map(random_mdp, range(8))])
def test_the_picture_holds_the_tables(mdp):
    rewards, transitions = read_back(state_diagram(mdp), mdp.transitions.shape)
    assert rewards == pytest.approx(mdp.rewards)
    assert transitions == pytest.approx(mdp.transitions)


@pytest.mark.parametrize("mdp", EXAMPLES)
def test_text_is_whole_apart_and_large_enough_for_a_phone(mdp):
    ax = state_diagram(mdp)
    extents = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(extents, 2))
    assert all(ax.figure.bbox.contains(*c) for e in extents for c in e.corners())
    pixels_a_point = 358 / (72 * ax.figure.get_figwidth())  # 390 px, less the margins
    assert min(text.get_size() for text in ax.texts) * pixels_a_point > 10.5


def test_states_show_their_names_and_where_episodes_start_and_end():
    ax = state_diagram(two_rooms()[0], states=["hall", "the $back$ room", "exit"])
    assert [text.get_text() for text in ax.texts[:3]] == [
        "hall\nstart 0.7",
        "the\n$back$\nroom\nstart 0.3",
        "exit\nthe end",
    ]


def test_a_diagram_too_large_to_read_is_refused():
    moves = np.full((8, 2, 8), 1 / 8)
    dense = TabularMDP(np.eye(8)[0], moves, np.zeros((8, 2)), np.zeros(8), 1)
    with pytest.raises(ValueError, match="128 possible transitions, too many to draw"):
        state_diagram(dense)


def test_every_state_needs_a_name():
    with pytest.raises(ValueError, match="states must hold 3 names"):
        state_diagram(two_rooms()[0], states=["hall"])
