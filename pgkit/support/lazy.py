"""Let ``pgkit.draw.cartpole.animate`` work after a plain ``import pgkit``."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def submodule(package: str, name: str) -> Any:
    """Import a package's module on first use, as the package's ``__getattr__``."""
    if name.isidentifier() and name[0] != "_" and find_spec(f"{package}.{name}"):
        return import_module(f"{package}.{name}")
    raise AttributeError(f"module {package!r} has no attribute {name!r}")
