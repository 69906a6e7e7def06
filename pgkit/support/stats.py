"""How sure a mean over seeds is."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pgkit.support.errors import real_number


class Interval(NamedTuple):
    """A mean, and the two ends of its confidence interval."""

    mean: Any
    low: Any
    high: Any

    def __str__(self) -> str:
        if np.ndim(self.mean):
            return repr(self)
        if np.isnan(self.low):
            return f"{self.mean:.4g}"
        # Enough decimals for three digits of the largest number, and at least one.
        largest = max(abs(self.low), abs(self.high), 1e-9)
        digits = max(1, 2 - int(np.floor(np.log10(largest))))
        digits = digits if self.low or self.high else 1
        return "{:.{d}f} [{:.{d}f}, {:.{d}f}]".format(*self, d=digits)


def interval(samples: ArrayLike, level: float = 0.95) -> Interval:
    """The mean over the first axis, with Student's t interval. NaN ends for one sample.

    Give it one number, or one curve, for each seed.
    """
    level = real_number("level", level, 0, 1)
    samples = np.atleast_1d(np.asarray(samples, dtype=float))
    count, mean = len(samples), samples.mean(axis=0)
    if count < 2:
        return Interval(mean, mean * np.nan, mean * np.nan)
    standard_error = samples.std(axis=0, ddof=1) / np.sqrt(count)
    half_width = _t_multiplier(count - 1, level) * standard_error
    return Interval(mean, mean - half_width, mean + half_width)


@cache
def _t_multiplier(degrees: int, level: float) -> float:
    # With t = √ν tan θ, Student's density becomes cos θ to the power ν − 1.
    edges = np.linspace(0, min(np.pi / 2, 10 / np.sqrt(degrees)), 10_001)
    mass = np.append(0, np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees - 1)).cumsum()
    return float(np.sqrt(degrees) * np.tan(np.interp(level, mass / mass[-1], edges)))
