"""Learning curves, with intervals across seeds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from pgkit.draw.style import COLOURS, STYLE
from pgkit.support.stats import interval

Curve = tuple[NDArray[Any], NDArray[Any]]

MAX_POINTS = 200
LINE_STYLES = ("-", "--", "-.", ":")
LABELS = {
    "return": "return of training episodes",
    "greedy_return": "return of greedy episodes",
    "length": "episode length",
    "entropy": "entropy (nats)",
    "kl": "KL of one update (nats)",
    "episodes": "training episodes",
    "steps": "environment steps",
}


def band(ax: Axes, xs: ArrayLike, curves: ArrayLike, **line: Any) -> None:
    """Draw the mean of ``curves``, one row for each seed, and its 95% interval."""
    mean, low, high = interval(curves)
    (drawn,) = ax.plot(xs, mean, **line)
    ax.fill_between(xs, low, high, color=drawn.get_color(), alpha=0.18, linewidth=0)


def learning_curves(
    variants: Mapping[str, Sequence[Curve]], x: str, y: str, ax: Axes | None = None
) -> Axes:
    """One band for each variant. A run that stopped early holds its last value."""
    if ax is None:
        with plt.rc_context(STYLE):
            ax = plt.subplots()[1]
    lines, names = [], []
    for index, (name, curves) in enumerate(variants.items()):
        if curves := [(xs, ys) for xs, ys in curves if np.isfinite(ys).any()]:
            grid, rows = _on_one_grid(curves)
            colour, dashes = COLOURS[index % len(COLOURS)], LINE_STYLES[index % 4]
            marker = "o" if len(grid) == 1 else None
            band(ax, grid, rows, color=colour, linestyle=dashes, marker=marker)
            lines.append(ax.lines[-1])
            names.append(name)
    if not lines:
        ax.text(0.5, 0.5, "nothing recorded", ha="center", transform=ax.transAxes)
    if any(names):
        for text in ax.legend(lines, names, frameon=False).get_texts():
            text.set_parse_math(False)  # a variant's name is text, even with a $
    ax.set_xlabel(LABELS.get(x, x))
    ax.set_ylabel(LABELS.get(y, y.replace("_", " ")))
    return ax


def panels(names: Sequence[str], draw: Callable[[str, Axes], Any]) -> list[Axes]:
    """One small plot for each name, with a single legend."""
    rows, columns = (2, 2) if len(names) == 4 else (1, len(names))
    with plt.rc_context(STYLE):
        grid = plt.subplots(rows, columns, figsize=(7.4, 2.6 * rows), squeeze=False)[1]
    axes: list[Axes] = list(grid.ravel())
    for name, ax in zip(names, axes, strict=True):
        draw(name, ax)
        if name == "explained_variance":  # early values can be hugely negative
            ax.set_ylim(max(-1, ax.get_ylim()[0]), 1.05)
        if ax is not axes[0] and (legend := ax.get_legend()):
            legend.remove()
    return axes


def _on_one_grid(curves: Sequence[Curve]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Line the curves up on the longest, and average neighbours if it is very long."""
    grid = max((xs for xs, _ in curves), key=lambda xs: xs[-1])
    rows = np.array([np.interp(grid, xs, ys) for xs, ys in curves])
    for row, (xs, ys) in zip(rows, curves, strict=True):
        # With one episode an update, the very last value alone would be mostly noise.
        row[grid > xs[-1]] = ys[-1 - len(ys) // 50 :].mean()
    starts = np.arange(0, len(grid), -(-len(grid) // MAX_POINTS))
    sizes = np.diff([*starts, len(grid)])
    return np.add.reduceat(grid, starts) / sizes, np.add.reduceat(
        rows, starts, 1
    ) / sizes
