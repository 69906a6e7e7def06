"""Pictures of CartPole: episodes that play, and a map of what a policy does."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import HTML
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike, NDArray

from pgkit.buffer import Batch
from pgkit.draw import style
from pgkit.network import Policy

TRACK_LIMIT = 2.4  # metres
ANGLE_LIMIT = 12  # degrees
SPIN_LIMIT = 120  # degrees a second: how much of the policy the map shows
SECONDS_PER_STEP = 0.02
SECONDS_AT_END = 1.2  # the last frame is held this long before the episode repeats
PIXELS_PER_METRE = 60
MAX_EPISODES = 64

LEFT_TO_RIGHT = LinearSegmentedColormap.from_list(
    "left_to_right", [style.SKY, "white", style.ORANGE]
)


def animate(
    *episodes: Batch | ArrayLike, captions: Sequence[str] | None = None
) -> HTML:
    """Play CartPole episodes side by side, in real time, with a pause control.

    End a cell with the result to show it. Drag the bar under a cart, or use the
    arrows beside it, to go through the episode step by step. It needs no pygame, and
    starts paused for a reader who has asked their system for less motion.

    Args:
        *episodes: Each is a batch from ``pgkit.play``, or one episode's
            observations, first to last, in an array of shape [steps + 1, 4].
        captions: One plain text for each episode.

    Example::

        animate(before, after, captions=["Before training", "After training"])
    """
    paths = [path for source in episodes for path in _paths(source)]
    if not 1 <= len(paths) <= MAX_EPISODES:
        raise ValueError(
            f"animate shows from 1 to {MAX_EPISODES} episodes, but got {len(paths)}."
        )
    if captions is None:
        captions = [""] * len(paths)
    elif isinstance(captions, str):
        captions = [captions]
    if len(captions) != len(paths):
        raise ValueError(
            f"Give one caption for each episode: there are {len(paths)} episodes "
            f"and {len(captions)} captions."
        )
    longest = max(len(path) for path in paths) - 1
    scenes = [_scene(*pair, longest) for pair in zip(paths, captions, strict=True)]
    source = files("pgkit.draw").joinpath("cartpole.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True)
    edge = TRACK_LIMIT * PIXELS_PER_METRE
    page = template.render(
        scenes=scenes,
        style=style,
        edge=edge,
        limit=ANGLE_LIMIT,
        step_ms=1000 * SECONDS_PER_STEP,
    )
    return HTML(" ".join(page.split()))


def policy_map(policy: Policy, ax: Axes | None = None, colourbar: bool = True) -> Axes:
    """Draw the chance of pushing right, for each angle and spin of the pole.

    The cart is at rest in the middle of the track, so this is one slice through the
    four observations. Both axes are in degrees, where observations are in radians.
    """
    if not isinstance(policy, Policy):
        got = type(policy).__name__
        raise ValueError(f"Pass a policy, such as run.policy; got a {got}.")
    if (policy.observation_space.shape, policy.head.outputs) != ((4,), 2):
        raise ValueError(
            "policy_map needs a CartPole policy, with 4 observations and 2 actions."
        )
    angles, spins = np.meshgrid(
        np.linspace(-ANGLE_LIMIT, ANGLE_LIMIT, 81),
        np.linspace(-SPIN_LIMIT, SPIN_LIMIT, 81),
    )
    observations = np.zeros((angles.size, 4), dtype=np.float32)
    observations[:, 2:] = np.radians([angles.ravel(), spins.ravel()]).T
    right = policy.probabilities(observations)[:, 1].reshape(angles.shape)

    if ax is None:
        with plt.rc_context(style.STYLE):
            ax = plt.subplots(figsize=(5.4, 3.6))[1]
    image = ax.imshow(
        right,
        cmap=LEFT_TO_RIGHT,
        vmin=0,
        vmax=1,
        origin="lower",
        extent=(-ANGLE_LIMIT, ANGLE_LIMIT, -SPIN_LIMIT, SPIN_LIMIT),
        aspect="auto",
        interpolation="bilinear",
    )
    ax.set_xticks(np.linspace(-ANGLE_LIMIT, ANGLE_LIMIT, 5))
    ax.set_yticks(np.linspace(-SPIN_LIMIT, SPIN_LIMIT, 5))
    ax.set(xlabel="pole angle (degrees)", ylabel="angular velocity (degrees/s)")
    if colourbar:
        ax.figure.colorbar(
            image, ax=ax, ticks=[0, 0.5, 1], label="probability of pushing right"
        )
    return ax


def _paths(source: Batch | ArrayLike) -> list[NDArray[Any]]:
    """Each episode's observations, without padding."""
    rule = "An episode is a batch from pgkit.play or an array of shape [steps + 1, 4]"
    if isinstance(source, Batch):
        pairs = zip(source.observations, source.lengths, strict=True)
        paths = [observations[: length + 1] for observations, length in pairs]
    else:
        try:
            paths = [np.asarray(source, dtype=float)]
        except (TypeError, ValueError):
            raise ValueError(
                f"{rule}, but got a {type(source).__name__}. Give several as "
                "animate(first, second)."
            ) from None
    for path in paths:
        if path.ndim != 2 or path.shape[1] != 4 or len(path) < 2:
            raise ValueError(f"{rule}, from CartPole, but got shape {path.shape}.")
        if not np.isfinite(path).all():
            raise ValueError("An observation holds NaN or infinity.")
    return paths


def _scene(path: NDArray[Any], caption: str, longest: int) -> dict[str, Any]:
    """What the template needs to draw one episode."""
    steps, positions, angles = len(path) - 1, path[:, 0], np.degrees(path[:, 2])
    outcome = f"{steps} step{'s' * (steps != 1)}"
    if abs(angles[-1]) > ANGLE_LIMIT:
        outcome = f"fell after {outcome}"
    elif abs(positions[-1]) > TRACK_LIMIT:
        outcome = f"left the track after {outcome}"
    else:
        outcome = f"still up after {outcome}"
    moving = steps * SECONDS_PER_STEP
    seconds = moving + SECONDS_AT_END

    def timing(values: ArrayLike) -> str:
        # CSS's linear() lists an animation's progress at evenly spaced times. The
        # keyframes run from 0 to 1 pixel or degree, so progress is the value itself.
        stops = [f"{value:g}" for value in np.round(np.asarray(values, float), 1)]
        return f"linear({','.join(stops)} {moving / seconds:.3%},{stops[-1]})"

    return {
        "caption": caption,
        "outcome": outcome,
        "steps": steps,
        "moving": round(moving, 2),
        "seconds": round(seconds, 2),
        "slide": timing(positions * PIXELS_PER_METRE),
        "tilt": timing(angles),
        "progress": timing([0, 100 * steps / longest]),
    }
