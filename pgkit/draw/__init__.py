"""Figures. Drawing uses the algorithm, and the algorithm never draws."""

from functools import partial

from pgkit.draw.curves import band
from pgkit.draw.sliders import Slider, sliders
from pgkit.draw.style import use_style
from pgkit.support.lazy import submodule

__all__ = ["Slider", "band", "sliders", "use_style"]
__getattr__ = partial(submodule, __name__)
