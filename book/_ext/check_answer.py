"""Runs in the browser's Python: run a learner's code as a cell, then check it."""

import io
import json
import linecache
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

import pgkit
from pgkit.lab.catalog import find
from pgkit.lab.exercise import Checked

CELL = "<ipython-input-1>"  # pgkit quotes the lines of a file with such a name
MOST_PRINTED = 5000

# Gymnasium imports this for its worker processes, which a browser cannot start.
if find_spec("_multiprocessing") is None:
    stand_in = sys.modules["_multiprocessing"] = ModuleType("_multiprocessing")
    vars(stand_in).update(SemLock=SimpleNamespace(SEM_VALUE_MAX=0), sem_unlink=None)


class Printed(io.StringIO):
    """Keeps only the start, as an endless loop would fill the memory."""

    def write(self, text: str) -> int:
        room = MOST_PRINTED - self.tell()
        super().write(text[:room] + "…" * (len(text) > room) if room >= 0 else "")
        return len(text)


def check_answer(name: str, code: str) -> str:
    printed = Printed()
    with redirect_stdout(printed), redirect_stderr(printed):
        report = _check(name, code)
    return json.dumps(report | {"printed": printed.getvalue()})


def _check(name: str, code: str) -> dict[str, Any]:
    exercise = find(name)
    assert isinstance(exercise, Checked)
    linecache.cache[CELL] = len(code), None, code.splitlines(keepends=True), CELL
    namespace: dict[str, Any] = {"__name__": "__main__", "pgkit": pgkit}
    try:
        exec(compile(code, CELL, "exec"), namespace)
    except BaseException as error:
        return _failure(error)
    if exercise.variable not in namespace:
        text = f"Keep the name {exercise.variable}: that is what is checked."
        return {"status": "error", "text": text}

    answer = namespace[exercise.variable]
    with redirect_stdout(io.StringIO()):
        verdict = pgkit.check(name, answer)
    # The verdict on a wrong answer already holds what it printed.
    if verdict.status != "wrong" and "print" in code:
        outcomes = exercise.trial().run(answer)
        print(next((o["printed"] for o in outcomes if "printed" in o), ""))
    return {"status": verdict.status, "text": repr(verdict)}


def _failure(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == CELL]
    text = "".join(traceback.format_exception_only(error))
    if isinstance(error, SyntaxError) and error.filename == CELL:
        lines, text = [error.lineno], "\n" + text.partition("\n")[2]
    elif isinstance(error, ModuleNotFoundError):
        text = f"This page has numpy and gymnasium, but no {error.name}."
    line = lines[-1] if lines else None
    where = f"Line {line}: " if line else ""
    return {"status": "error", "text": where + text.rstrip(), "line": line}
