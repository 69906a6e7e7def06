"""Note which library functions a learner's code calls, under whatever alias."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from types import CodeType, FrameType
from typing import Any

PGKIT = "pgkit.*"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def as_learner(answer: Any, /, *arguments: Any, **named: Any) -> Any:
    """A call that counts as the learner's, whose answer may be a library's function."""
    return answer(*arguments, **named)


@contextlib.contextmanager
def watching(patterns: tuple[str, ...], ours: list[Any]) -> Iterator[set[str]]:
    """Gather the matching calls. `ours` holds the globals of the checker's own code."""
    calls: set[str] = set()
    watched = cache(lambda name: name if matches(name, patterns) else "")
    names: dict[CodeType, str] = {}

    def name_of(frame: FrameType) -> str:
        if (code := frame.f_code) not in names:
            names[code] = "" if is_ours(frame) else watched(_public_name(frame))
        return names[code]

    def is_ours(frame: FrameType) -> bool:
        return any(frame.f_globals is space for space in ours)

    def by_learner(frame: FrameType | None) -> bool:
        # Look through go-betweens, such as nn.Module's call, but not through imports.
        while frame and not (is_ours(frame) or name_of(frame)):
            if frame.f_code is as_learner.__code__ or not _in_library(frame):
                return True
            frame = None if frame.f_code.co_name == "<module>" else frame.f_back
        return False

    def notice(frame: FrameType, event: str, builtin: Any) -> None:
        if event == "call":
            if (name := name_of(frame)) and by_learner(frame.f_back):
                calls.add(name)
        elif event == "c_call":
            module = builtin.__module__ or type(builtin.__self__).__module__
            if (name := watched(f"{module}.{builtin.__name__}")) and by_learner(frame):
                calls.add(name)

    with contextlib.ExitStack() as stack:
        if set(patterns) - {PGKIT} and (torch := sys.modules.get("torch")):
            # Sends torch's calls through Python, so that a partial cannot hide them.
            stack.enter_context(torch.overrides.BaseTorchFunctionMode())
        stack.callback(sys.setprofile, p if callable(p := sys.getprofile()) else None)
        sys.setprofile(notice if patterns else None)
        yield calls


def _in_library(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    installed = "-packages" in str(frame.f_globals.get("__file__"))
    return installed or package == "pgkit" or package in sys.stdlib_module_names


def _public_name(frame: FrameType) -> str:
    """The shortest dotted name of a library's public function or class, else ""."""
    name = frame.f_code.co_qualname.removesuffix(".__init__")
    top, _, member = name.partition(".")
    is_property = member and not callable(getattr(frame.f_globals.get(top), member, 0))
    if "<" in name or "._" in f".{name}" or is_property or not _in_library(frame):
        return ""
    parts = str(frame.f_globals.get("__name__")).split(".")
    if parts[:2] == ["pgkit", "lab"]:  # the checker, and the bank's own answers
        return ""
    homes = [".".join(parts[: length + 1]) for length in range(len(parts))]
    homes = [h for h in homes if top in getattr(sys.modules.get(h), "__all__", ())]
    return f"{homes[0] if homes else '.'.join(parts)}.{name}"
