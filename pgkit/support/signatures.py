"""Read what an advantage function asks for from its signature."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pgkit.advantages import ADVANTAGES
from pgkit.support.errors import check_choice

Function = Callable[..., Any]

# Read once: a run asks at every update, and reading one is slow.
_BUILT_IN = {id(f): inspect.signature(f) for f in ADVANTAGES.values()}


def name_if_built_in(advantage: str | Function) -> str | Function:
    """One of pgkit's own functions goes by its name, so that it can be saved."""
    if not callable(advantage):
        check_choice("advantage", advantage, ADVANTAGES)
    return next((n for n, f in ADVANTAGES.items() if f is advantage), advantage)


def parameters(function: Function, on_offer: Sequence[str]) -> list[str]:
    """The names after the rewards. Any that has no default must be on offer."""
    signature = _BUILT_IN.get(id(function)) or inspect.signature(function)
    found = list(signature.parameters.values())
    if not found:
        raise ValueError("An advantage function must take rewards as an argument.")
    named = [p for p in found[1:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    for parameter in named:
        if parameter.default is parameter.empty:
            what = "parameter of the advantage function"
            check_choice(what, parameter.name, on_offer)
    return [parameter.name for parameter in named]


def chosen_default(function: Function, name: str, otherwise: float) -> Any:
    """The default that the user gave a parameter. pgkit's own are no such choice."""
    function = inspect.unwrap(function, stop=lambda f: isinstance(f, partial))
    if isinstance(function, partial):
        chosen = function.keywords.get(name)
        inner = chosen_default(function.func, name, otherwise)
        return inner if chosen is None else chosen
    own = inspect.signature(function).parameters.get(name)
    if own is None or own.default is own.empty or own.default is None:
        return otherwise
    return otherwise if id(function) in _BUILT_IN else own.default
