"""Name whatever may have cost a student marks, so that a person looks at it."""

import re
import sys

import numpy as np

from pgkit.lab.assignment.grading.notebook import Cell, Notebook
from pgkit.lab.assignment.sandbox.job import OUT_OF_TIME
from pgkit.lab.exercise import Checked, Parameters
from pgkit.lab.judging import Verdict
from pgkit.lab.numeric import Number

MOST_CELLS = 3  # named in one status
ERROR = re.compile(r"^(?:Your answer stopped with )?([\w.]*(?:Error|Exit)\b.*)", re.M)
NO_LIBRARY = re.compile(r"No module named '(?!pgkit)([\w.]+)'")
UNPARSED = re.compile(r"(Syntax|Indentation|Tab)Error")
OTHER_VERSION = re.compile(r"has no attribute|cannot import name|unexpected keyword")
SANDBOX = re.compile(r"Errno|MemoryError|can't allocate|EOFError|No module named")
PASSING = re.compile(f"{OUT_OF_TIME}|crashed|not installed here|No module named")
VERSIONS = (
    f"Python 3.{sys.version_info.minor} and numpy {np.__version__.rpartition('.')[0]}"
)
COLAB = "Python 3.13 and numpy 2.1"
CURE = (VERSIONS != COLAB) * (
    f". If it ran for the student, grade with their versions, as Docker does: this is "
    f"{VERSIONS}, and Colab has {COLAB}"
)


def borrowings(exercise: Checked, verdict: Verdict, work: str) -> list[str]:
    names = list(verdict.borrowed)
    if isinstance(exercise, Number):  # worked out before any check could watch it
        names = re.findall(r"\bpgkit\.(?!check\b)[\w.]+", re.sub("#.*", "", work))
        offered = exercise.prompt + exercise.hint + exercise.solution
        names = [name for name in names if name not in offered]
    return [f"calls {', '.join(sorted(set(names))[:3])}"] if names else []


def of_answer(
    exercise: Checked,
    verdict: Verdict,
    notebook: Notebook,
    added: dict[str, Cell],
    numbers: Parameters,
) -> list[str]:
    """Doubts about an answer that did not pass. Each follows the exercise's name."""
    notes, name, variable = [], exercise.name, exercise.variable
    if name in notebook.saved_passes:
        notes.append("passed in the saved notebook, but not here")
    defines = re.compile(rf"\b(def|class) +{variable}\b|\b{variable} *=")
    if any(c.kind != "code" and defines.search(c.text) for c in added.values()):
        notes.append("is answered in a Markdown or raw cell")
    defining = [
        number for number, text in notebook.code.items() if defines.search(text)
    ]
    if defining[1:] and defining[-1] not in added and added.keys() & defining:
        notes.append("is answered above its starter, which then replaces it")
    if isinstance(exercise, Number) and not notebook.shows(
        name, exercise.texts(numbers)[0]
    ):
        notes.append("was issued with other numbers than it was judged by")
    if OTHER_VERSION.search(verdict.detail) or SANDBOX.search(verdict.detail):
        notes.append(_explained(verdict.detail))
    return notes


def of_cells(errors: dict[str, str], added: dict[str, Cell]) -> list[str]:
    """The student's own cells that failed, with mere consequences last."""
    notes = [f"the notebook {errors['']}"] if "" in errors else []
    failed = [n for n in errors if n in added]
    causes = [n for n in failed if not errors[n].startswith("NameError")] or failed
    for number in causes[:MOST_CELLS]:
        said, section = _explained(errors[number]), added[number].section
        is_need = section and said.startswith("needs")
        notes.append(f"{section} {said}" if is_need else f"cell {number} {said}")
    if len(causes) > MOST_CELLS:
        notes.append(f"cells {', '.join(causes[MOST_CELLS:])} failed too")
    return notes


def _explained(text: str) -> str:
    if library := NO_LIBRARY.search(text):
        return f"needs {library[1]}, which is not installed here"
    error = (ERROR.findall(text) or [text])[-1][:150]
    if UNPARSED.match(error):
        return f"did not parse ({error}){CURE}"
    if OTHER_VERSION.search(error):
        return f"stopped with {error}{CURE}"
    return error if re.match("ran |crashed|wrote ", error) else f"stopped with {error}"
