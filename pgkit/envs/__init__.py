"""Small environments that the book needs and gymnasium does not have."""

from functools import partial

from pgkit.support.lazy import submodule

__getattr__ = partial(submodule, __name__)
