"""Errors that name their cause, and the checks on arguments that raise them."""

import difflib
import math
import sys
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


class TrainingError(RuntimeError):
    """Something went wrong while episodes were played or learned from.

    Nothing is lost: ``error.result``, like ``pgkit.recover()``, is the run or study
    with every finished update.
    """

    result: Any = None


def check_choice(what: str, value: Any, choices: Iterable[str]) -> None:
    """Refuse a name that is not among the choices, and suggest the nearest."""
    choices = list(choices)
    if isinstance(value, str) and value in choices:
        return
    near = difflib.get_close_matches(str(value), choices, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise ValueError(f"Unknown {what} {value!r}.{hint} Choices: {', '.join(choices)}.")


def whole_number(what: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return ``value`` as a Python int, if it is a whole number in range."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and low <= int(value) <= high):
        span = f"{low} or more" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{what} must be a whole number, {span}; got {value!r}.")
    return int(value)


def real_number(
    what: str, value: Any, low: float = -math.inf, high: float = math.inf
) -> float:
    """Return ``value`` as a Python float, if it is a finite number in range."""
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    number = value.item() if isinstance(value, np.generic) else value
    if not (is_real and abs(number) <= sys.float_info.max and low <= number <= high):
        span = f" from {low:g} to {high:g}" if high < math.inf else f", {low:g} or more"
        span = span if low > -math.inf else ""
        raise ValueError(f"{what} must be a finite number{span}; got {value!r}.")
    return float(value)


def positive_number(what: str, value: Any) -> float:
    """Return ``value`` as a Python float, if it is a finite number above zero."""
    if real_number(what, value) <= 0:
        raise ValueError(f"{what} must be above 0; got {value!r}.")
    return float(value)


def true_or_false(what: str, value: Any) -> bool:
    """Refuse a value such as the text "False", which Python counts as true."""
    if value not in (True, False):
        raise ValueError(f"{what} must be True or False; got {value!r}.")
    return bool(value)
