"""Around the algorithm: starting runs, and what users do with the results."""

from functools import partial

from pgkit.support.lazy import submodule

__getattr__ = partial(submodule, __name__)
