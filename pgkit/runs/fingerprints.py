"""Tell whether a user's functions are the same as before, without storing their code.

A fingerprint is a checksum for a function's code and for each value that it can
reach, under a name such as ``advantage.scale``. Comments and line numbers do not
count, and a library's functions count by name alone.
"""

import site
import sys
import sysconfig
import zlib
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
import torch

Fingerprint = dict[str, int]

LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages())
MAX_DEPTH, MAX_NAMED_ITEMS = 30, 100
PLAIN = (Number, str, bytes, range, PurePath, np.generic, type(None))
WITH_SETTINGS = (SimpleNamespace, Namespace, gym.Env, gym.Space, torch.nn.Module)


def fingerprint(things: dict[str, Any]) -> Fingerprint:
    """Checksums for these named things, and for all that they use."""
    seen: dict[int, Any] = {}
    return {
        path: zlib.crc32(data)
        for name, thing in things.items()
        for path, data in _walk(name, thing, seen, 0)
    }


def _walk(
    path: str, thing: Any, seen: dict[int, Any], depth: int
) -> Iterator[tuple[str, bytes]]:
    if isinstance(thing, torch.Tensor):
        thing = thing.detach().cpu().to_dense().double().numpy()
    if isinstance(thing, np.ndarray):
        if thing.dtype != object:
            yield path, repr(thing.shape).encode() + thing.tobytes()
            return
        thing = thing.tolist()
    if isinstance(thing, PLAIN):
        yield path, ascii(thing).encode()
        return
    if depth > MAX_DEPTH:
        return
    if not isinstance(thing, tuple):  # Python may or may not share equal tuples
        # It is kept alive, so that its id is not used again.
        first, _ = seen.setdefault(id(thing), (path, thing))
        if first != path:
            yield path, ascii(first).encode()
            return
    label, parts = _parts(thing)
    found = (
        entry
        for name, part in parts.items()
        for entry in _walk(f"{path}.{name}", part, seen, depth + 1)
    )
    if isinstance(thing, list | tuple | set | frozenset | dict) and (
        len(parts) > MAX_NAMED_ITEMS
    ):
        yield path, b"".join(zlib.crc32(data).to_bytes(4) for _, data in found)
    else:
        yield path, ascii(label).encode()
        yield from found


def _parts(thing: Any) -> tuple[Any, dict[Any, Any]]:
    """What identifies a thing itself, and what it is made from."""
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, list | tuple):
        return len(thing), dict(enumerate(thing))
    if isinstance(thing, set | frozenset):
        return _members(thing), {}
    if isinstance(thing, dict):
        named = {k: v for k, v in thing.items() if isinstance(k, (*PLAIN, tuple))}
        return list(named), named
    if isinstance(thing, partial):
        parts = {"func": thing.func, "args": thing.args, **thing.keywords}
        return list(parts), parts
    if isinstance(thing, MethodType):
        return thing.__name__, {"self": thing.__self__, "method": thing.__func__}
    if isinstance(thing, staticmethod | classmethod | property):
        inner = thing.fget if isinstance(thing, property) else thing.__func__
        return "method", {"method": inner}
    if isinstance(thing, ModuleType):
        return thing.__name__, {}
    if isinstance(thing, type):
        if _is_library(thing.__module__):
            return thing.__qualname__, {}
        own = {
            name: value
            for name, value in vars(thing).items()
            if isinstance(value, FunctionType) or not name.startswith("__")
        }
        return list(own), {**own, "bases": thing.__bases__}
    return _instance_parts(thing)


def _instance_parts(thing: Any) -> tuple[Any, dict[Any, Any]]:
    parts = {"type": type(thing)}
    if "__wrapped__" in getattr(thing, "__dict__", ()):  # by a cache, say
        parts["wrapped"] = thing.__wrapped__
    if isinstance(thing, WITH_SETTINGS) or not _is_library(type(thing).__module__):
        parts |= getattr(thing, "__dict__", {})
    return isinstance(thing, np.ufunc | type(len)) and thing.__name__, parts


def _function_parts(function: FunctionType) -> tuple[Any, dict[Any, Any]]:
    code = function.__code__
    parts = {"defaults": function.__defaults__, **(function.__kwdefaults__ or {})}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            parts[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    if _is_library(function.__globals__.get("__name__", "")):
        return function.__qualname__, parts
    names = _names(code)
    parts |= {n: function.__globals__[n] for n in names if n in function.__globals__}
    for name, module in list(parts.items()):
        if isinstance(module, ModuleType) and not _is_library(module.__name__):
            parts |= {
                f"{name}.{n}": vars(module)[n] for n in names if n in vars(module)
            }
    return _code(code), parts


def _code(item: Any) -> Any:
    if isinstance(item, CodeType):
        arguments = item.co_varnames[: item.co_argcount]
        return item.co_code, item.co_names, arguments, list(map(_code, item.co_consts))
    return _members(item) if isinstance(item, frozenset) else item


def _members(items: Any) -> list[str]:
    """A set's order changes from one process to the next."""
    return sorted(ascii(item) for item in items if isinstance(item, (*PLAIN, tuple)))


def _names(code: CodeType) -> list[str]:
    inner = [c for c in code.co_consts if isinstance(c, CodeType)]
    return [*code.co_names, *(name for c in inner for name in _names(c))]


def _is_library(module: str) -> bool:
    if str(module).partition(".")[0] in ("pgkit", *sys.stdlib_module_names):
        return True
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module != "__main__" and file.startswith(LIBRARIES)
