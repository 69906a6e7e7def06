"""Imported by a chapter's kernel, so it stays out of pgbook and away from Sphinx."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from IPython.utils.capture import capture_output


@contextmanager
def unseen(namespace: dict[str, Any]) -> Iterator[None]:
    """Run what a notebook leaves out, using up no random numbers and showing nothing.

    The rest of the chapter then shows just what a learner's notebook does.
    """
    torch = sys.modules.get("torch")
    with ExitStack() as afterwards, capture_output(stderr=False):
        for value in [*namespace.values(), torch and torch.default_generator]:
            if isinstance(value, np.random.Generator):
                bits = value.bit_generator
                afterwards.callback(setattr, bits, "state", bits.state)
            elif torch and isinstance(value, torch.Generator):
                afterwards.callback(value.set_state, value.get_state())
        yield
