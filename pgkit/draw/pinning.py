"""Tie a notebook's function to the values that its global names have now."""

from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any


def pinned(function: Callable[..., Any]) -> Any:
    """A copy of the function that later cells cannot disturb.

    A figure is redrawn long after its cell ran, by when an exercise may have reused
    one of its names. The helpers that it calls are copied in the same way.
    """
    live = getattr(function, "__globals__", {})
    kept = {name: live.get(name) for name in ("__name__", "__builtins__")}

    def pin(value: Any) -> Any:
        if type(value) is dict:
            return {key: pin(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(pin, value))
        if type(value) is partial:
            return partial(pin(value.func), *pin(value.args), **pin(value.keywords))
        if not isinstance(value, FunctionType) or value.__globals__ is not live:
            return value
        for name in _names_in(value.__code__):
            if name in live and name not in kept:
                kept[name] = None  # or a function that calls itself never ends
                kept[name] = pin(live[name])
        defaults, closure = value.__defaults__, value.__closure__
        copy = FunctionType(value.__code__, kept, value.__name__, defaults, closure)
        copy.__kwdefaults__ = value.__kwdefaults__
        return copy

    return pin(function)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
