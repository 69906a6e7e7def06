"""Boxes and arrows for the first pages: the agent's loop, and a policy at work."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from pgkit.draw.style import BLACK, BLUE, GREY, ORANGE
from pgkit.exact import softmax

OBSERVATIONS = ("position", "velocity", "angle", "spin")
ACTIONS = ("left", "right")


def agent_loop() -> Axes:
    """Draw the agent and the environment, taking turns."""
    ax = _canvas(height=1.9)
    _box(ax, 0.14, 0.5, "agent", BLUE)
    _box(ax, 0.82, 0.5, "environment", ORANGE)
    _arrow(ax, (0.2, 0.64), (0.72, 0.64), BLUE, bend=-0.18)
    _arrow(ax, (0.72, 0.36), (0.2, 0.36), ORANGE, bend=-0.18)
    _text(ax, 0.46, 0.87, "action $a_t$")
    _text(ax, 0.46, 0.11, "reward $r_t$ and next state $s_{t+1}$")
    return ax


def policy_diagram(state: ArrayLike, logits: ArrayLike) -> Axes:
    """Draw a CartPole state passing through a network and a softmax.

    Args:
        state: The four observations.
        logits: What the network makes of them: left's logit, and right's.
    """
    state, logits = np.asarray(state, dtype=float), np.asarray(logits, dtype=float)
    if (state.shape, logits.shape) != ((4,), (2,)):
        raise ValueError(
            "state must hold 4 numbers and logits 2, but their shapes are "
            f"{state.shape} and {logits.shape}."
        )
    ax = _canvas(height=4)
    inputs = np.linspace(0.3, 0.9, 4)
    for x, name, value in zip(inputs, OBSERVATIONS, state, strict=True):
        _box(ax, x, 0.91, f"{name}\n{value:g}", ORANGE)
        _arrow(ax, (x, 0.83), (0.3 + x / 2, 0.755))
    _box(ax, 0.6, 0.7, r"network, with parameters $\theta$", BLUE, fill="#E8F3FA")
    _box(ax, 0.6, 0.3, "softmax".center(34), BLUE, fill="#E8F3FA")
    outputs = zip((0.48, 0.72), ACTIONS, logits, softmax(logits), strict=True)
    for x, name, logit, probability in outputs:
        _box(ax, x, 0.5, f"{logit:.2f}", GREY)
        _box(ax, x, 0.09, f"{name}\n{probability:.2f}", BLUE)
        for top in (0.645, 0.445, 0.245):
            _arrow(ax, (x, top), (x, top - 0.08))
    _text(ax, 0.1, 0.91, "state $s$")
    _text(ax, 0.1, 0.5, "logits $z$")
    _text(ax, 0.13, 0.09, "probabilities\n" + r"$\pi_\theta(a \mid s)$")
    return ax


def _canvas(height: float) -> Axes:
    """Bare axes from 0 to 1, narrow enough for their text to be read on a phone."""
    ax = plt.figure(figsize=(4.8, height), layout="none").add_axes((0, 0, 1, 1))
    ax.set_axis_off()
    return ax


def _text(
    ax: Axes, x: float, y: float, text: str, box: dict[str, object] | None = None
) -> None:
    text = text.replace("-", "−")
    ax.text(x, y, text, ha="center", va="center", size=11, bbox=box)


def _box(
    ax: Axes, x: float, y: float, text: str, edge: str, fill: str = "white"
) -> None:
    _text(
        ax, x, y, text, {"boxstyle": "round,pad=0.5", "fc": fill, "ec": edge, "lw": 2}
    )


def _arrow(
    ax: Axes,
    start: tuple[float, float],
    end: tuple[float, float],
    colour: str = BLACK,
    bend: float = 0,
) -> None:
    style = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}", "lw": 1.6}
    ends = {"shrinkA": 0, "shrinkB": 0, "color": colour}
    ax.annotate("", end, start, arrowprops=style | ends)
