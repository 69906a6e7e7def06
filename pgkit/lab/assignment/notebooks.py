"""An assignment's notebooks: for a student, with solutions, and for nbgrader.

Colab drops metadata, so whatever the grader needs to recognise is in the cells' text.
"""

import json
import re
from pathlib import Path
from typing import Any

from pgkit.lab.assignment.key import Assignment
from pgkit.lab.catalog import OWN
from pgkit.lab.exercise import Checked, Exercise
from pgkit.lab.numeric import Number

Cell = dict[str, Any]

STAMP = re.compile(
    r'^# pgkit assignment (\w{8}) ("[^\n]*?")(?: for ("[^\n]*"))?$', re.M
)
# Which exercise a cell starts or answers. It must match `heading` and `answer_label`.
SECTION = re.compile(
    r"^(?:#+ \d+\. [^\n]*\n\s*|\*\*Your answer to )`([a-z0-9-]+)`", re.M
)
LABELS = re.compile(
    r"^#+ \d+\. .*\n\s*`.*|\*\*Your answer to `.*?`:\*\*|^For .*own\.$", re.M
)
HINT = "<details><summary>Hint</summary>"
OURS = re.compile(f"{LABELS.pattern}|{HINT}|Run the next cell first", re.M)
PLACEHOLDER = "*Write here.*"

INSTRUCTIONS = """\
Run the next cell first. Answer each exercise in the cell below it, and keep the names \
that it gives. A cell with `pgkit.check` tells you what is wrong so far; your work is \
marked on other inputs of the same kind. Hand in this notebook as an `.ipynb` file \
(in Colab: File, Download)."""


def student_notebook(assignment: Assignment, install: str, id: str = "") -> list[Cell]:
    cells = _opening(assignment, install, id)
    for exercise in assignment.exercises:
        cells.append(markdown(heading(assignment, exercise, id)))
        cells += [code(exercise.starter)] if exercise.starter else []
        cells.append(_closing(assignment, exercise, id))
    return cells


def solutions_notebook(assignment: Assignment, install: str) -> list[Cell]:
    cells = _opening(assignment, install)
    for exercise in assignment.exercises:
        cells.append(markdown(heading(assignment, exercise)))
        if exercise.solution:
            cells.append(code(exercise.solution))
        if isinstance(exercise, Checked):
            cells.append(_closing(assignment, exercise))
        cells.append(markdown(f"**Solution.** {exercise.explanation}"))
    return cells


def nbgrader_notebook(assignment: Assignment, install: str, key: Path) -> list[Cell]:
    """The students' notebook with hidden tests, for a course's ``source`` folder."""
    cells = student_notebook(assignment, install)
    tests = {
        cell["metadata"].get("nbgrader", {}).get("grade_id"): cell for cell in cells
    }
    for exercise in assignment.checked:
        arguments = f'"{exercise.name}", {exercise.variable}, {assignment.seed}'
        personal = assignment.students and isinstance(exercise, Number)
        if personal or exercise.chapter == OWN:
            arguments += f", {str(key.resolve())!r}"
        tests[exercise.name]["source"] += (
            "\n### BEGIN HIDDEN TESTS\n"
            "from pgkit.lab.assignment import nbgrader_credit\n\n"
            f"{assignment.points[exercise.name]} * nbgrader_credit({arguments})\n"
            "### END HIDDEN TESTS"
        )
    return cells


def heading(assignment: Assignment, exercise: Exercise, student: str = "") -> str:
    prompt, hint = exercise.prompt, exercise.hint
    if isinstance(exercise, Number):
        numbers = assignment.numbers.get(student, {}).get(exercise.name, {})
        prompt, hint = exercise.text("prompt", numbers), exercise.text("hint", numbers)
    points = assignment.points[exercise.name]
    return (
        f"## {assignment.exercises.index(exercise) + 1}. {exercise.title}\n\n"
        f"`{exercise.name}` · {points:g} point{'s' * (points != 1)} · "
        f"{exercise.difficulty} · about {exercise.minutes} minutes\n\n{prompt}\n\n"
        f"{HINT}\n\n{hint}\n\n</details>"
    )


def answer_label(exercise: Exercise) -> str:
    return f"**Your answer to `{exercise.name}`:**"


def unchecked(exercise: Checked) -> str:
    return f"# {exercise.variable} is checked after you hand in."


def markdown(source: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": source}


def code(source: str) -> Cell:
    unrun: Cell = {"execution_count": None, "outputs": []}
    return markdown(source) | {"cell_type": "code"} | unrun


def write_notebook(path: Path, cells: list[Cell]) -> None:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [cell | {"id": f"cell-{index}"} for index, cell in enumerate(cells)],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False), "utf-8")


def _opening(assignment: Assignment, install: str, id: str = "") -> list[Cell]:
    title = f"# {_as_text(assignment.name)}"
    stamp = f"# pgkit assignment {assignment.code} {json.dumps(assignment.name)}"
    if id:
        who = _as_text(next(s.name for s in assignment.students if s.id == id) or id)
        title += f"\n\nFor {who}. The numbers in the pencil problems are your own."
        stamp += f" for {json.dumps(id)}"
    return [markdown(f"{title}\n\n{INSTRUCTIONS}"), code(f"{stamp}\n{install}")]


def _closing(assignment: Assignment, exercise: Exercise, student: str = "") -> Cell:
    """The cell that carries an exercise's points: its check, or its written answer."""
    if not isinstance(exercise, Checked):
        cell = markdown(f"{answer_label(exercise)}\n\n{PLACEHOLDER}")
    elif exercise.chapter == OWN:
        cell = code(unchecked(exercise))
    elif isinstance(exercise, Number):
        numbers = assignment.numbers.get(student, {}).get(exercise.name, {})
        cell = code(exercise.check_call_for(numbers))
    else:
        cell = code(exercise.check_call)
    cell["metadata"]["nbgrader"] = {
        "schema_version": 3,
        "grade_id": exercise.name,
        "points": assignment.points[exercise.name],
        "grade": True,
        "solution": not isinstance(exercise, Checked),
        "locked": isinstance(exercise, Checked),
        "task": False,
    }
    return cell


def _as_text(text: str) -> str:
    """Text that Markdown, HTML and MathJax will all leave as it is."""
    return re.sub(r"[\\`*_\[\]<>&$|~#]", lambda match: f"&#{ord(match[0])};", text)
