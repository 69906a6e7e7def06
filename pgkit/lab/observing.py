"""Run an answer on some inputs and reduce what it does to plain data.

Nothing here knows a right answer. That is why it can run inside the sandbox.
"""

import contextlib
import copy
import inspect
import io
import itertools
import math
import random
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from pgkit.lab.source import Code
from pgkit.lab.watching import as_learner, watching

# One of {"value": plain data}, {"error": text} and {"unanswered": True},
# perhaps with "calls", the watched functions that it called, and "printed".
Outcome = dict[str, Any]
MOST_ITEMS = 1_000_000
NOTEBOOK_FILE = re.compile(r"ipython-input-|ipykernel_\d")


def observe(
    answer: object, probe: Code, arguments: tuple[Any, ...], watch: tuple[str, ...] = ()
) -> Outcome:
    """What ``probe(answer, *arguments)`` gives, and which of `watch` it calls."""
    if answer is ... or answer is None:
        return {"unanswered": True}
    arguments, outcome = copy.deepcopy(arguments), Outcome()
    ours, output = [globals(), probe.__globals__], io.StringIO()
    with _repeatable(output), watching(watch, ours) as calls:
        try:
            outcome["value"] = plain(probe(answer, *arguments))
        except NotImplementedError as error:
            outcome = _failure(error) if error.args else {"unanswered": True}
        except (Exception, SystemExit) as error:
            outcome = _failure(error)
    more = {"calls": sorted(calls), "printed": plain(output.getvalue()[:500].rstrip())}
    return outcome | {key: found for key, found in more.items() if found}


def describe(error: BaseException) -> str:
    return str(plain("".join(traceback.format_exception_only(error)).strip()[-500:]))


def plain(value: Any, depth: int = 0) -> Any:
    """Numbers, text, lists and dicts, from lists, numpy and torch alike."""
    if depth > 20:
        raise ValueError("the result is nested too deeply, or holds itself")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):  # half of a surrogate pair cannot be shown or saved
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, int) and abs(value) > 1e300:  # too large for a float
        return math.inf if value > 0 else -math.inf
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "__float__"):
        return float(value)
    if hasattr(value, "__iter__"):
        if len(items := list(itertools.islice(value, MOST_ITEMS + 1))) > MOST_ITEMS:
            raise ValueError(f"the result has more than {MOST_ITEMS:,} items")
        return [plain(item, depth + 1) for item in items]
    return f"<{type(value).__name__}>"


def call(answer: Code, *arguments: Any, **named: Any) -> Any:
    """Call a function, offering its arrays as numpy, lists or torch until it runs."""
    errors = []
    for convert in _array_forms():
        try:
            return as_learner(
                answer,
                *(_converted(value, convert) for value in arguments),
                **{name: _converted(value, convert) for name, value in named.items()},
            )
        except Exception as error:
            errors.append(error)
    # The form that got furthest is the one that the answer was written for.
    raise max(errors, key=_progress)


def call_on_batches(answer: Code, batches: list[dict[str, Any]]) -> Any:
    """Call an advantage function as the trainer does: it names the inputs it wants."""
    parameters = inspect.signature(answer).parameters
    wanted = list(parameters)[1:]
    for name in wanted:
        given = parameters[name]
        optional = given.default is not given.empty or str(given).startswith("*")
        if name not in batches[0] and not optional:
            raise TypeError(
                f"inputs are passed by name, and none is called {name}. "
                f"Keep the starter's names, which are among {', '.join(batches[0])}"
            )
    weights = []
    for batch in batches:
        named = {name: batch[name] for name in wanted if name in batch}
        found = np.array(plain(call(answer, batch["rewards"], **named)), dtype=float)
        if found.shape != batch["rewards"].shape:
            raise ValueError(
                f"rewards of shape {batch['rewards'].shape} need weights of the same "
                f"shape, and yours have shape {found.shape}"
            )
        weights.append(np.where(batch["mask"], found, 0.0).ravel())
    return np.concatenate(weights)  # end to end, since batches differ in length


def read_number(answer: Any) -> Any:
    try:
        return np.array(plain(answer), dtype=float)
    except (TypeError, ValueError):
        raise TypeError("give a number, such as 0.25 or 1 / 3") from None


def _progress(error: Exception) -> int:
    """How far into the answer, which is two calls below `call`, the error came."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return frames[2].f_lasti if len(frames) > 2 else 0


def _failure(error: BaseException) -> Outcome:
    """An error, with the last line of a notebook that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f.line for f in frames if f.line and NOTEBOOK_FILE.search(f.filename)]
    return {"error": describe(error)} | ({"line": lines[-1]} if lines else {})


def _array_forms() -> Iterator[Callable[[Any], Any]]:
    yield lambda array: array
    yield lambda array: np.array(plain(array))
    yield plain
    # An answer written in torch has imported it by now.
    if torch := sys.modules.get("torch"):
        yield lambda array: torch.tensor(np.array(plain(array)))
        yield lambda array: torch.tensor(plain(array))


def _converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    value = copy.deepcopy(value)  # a failed attempt may have changed it in place
    is_array = isinstance(value, list) or getattr(value, "ndim", 0) > 0
    if is_array and not getattr(value, "requires_grad", False):
        with contextlib.suppress(ValueError, TypeError):  # ragged, or not numbers
            return convert(value)
    return value


@contextlib.contextmanager
def _repeatable(output: io.StringIO) -> Iterator[None]:
    """Seed the global generators and catch output, then put everything back."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(0)
        np.random.seed(0)
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(0)
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.errstate(all="ignore"))
        # Not by replacing the streams: a logger keeps hold of the ones it first saw.
        for stream in filter(None, [sys.stdout, sys.stderr]):
            stack.callback(setattr, stream, "write", stream.write)
            stream.write = output.write  # type: ignore[method-assign]
        yield
