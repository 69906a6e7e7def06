"""An assignment's notebooks: for a student, with solutions, and for nbgrader.

Colab drops metadata, so whatever the grader needs to recognise is in the cells' text.
"""

import json
import re
from pathlib import Path
from typing import Any

from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.visible import packed_homework, with_hint
from pgkit.lab.catalog import OWN
from pgkit.lab.exercise import Checked, Exercise
from pgkit.lab.numeric import Number

Cell = dict[str, Any]

# A notebook from a key of version 1 may name its student after the assignment.
STAMP = re.compile(
    r'^# pgkit assignment (\w{8}) ("[^\n]*?")(?: for ("[^\n]*"))?$', re.M
)
SALT = re.compile(r'^homework\.begin\(\s*"(\w*)"', re.M)
TYPED_ID = re.compile(r"""^student_id *= *(?:(["'])(.*?)\1|([^\s#]+))""", re.M)
# Which exercise a cell starts or answers. It must match `heading` and `answer_label`.
HEADING = r"^#+ \d+\. .*\n\s*`([a-z0-9-]+)` · .*"
LABEL = r"\*\*Your answer to `([a-z0-9-]+)`:\*\*"
SECTION = re.compile(f"{HEADING}|{LABEL}", re.M)
PLACEHOLDER = "*Write here.*"

INSTRUCTIONS = """\
Run the next cell first. Answer each exercise in the cell below it, and keep the names \
that it gives. A cell with `pgkit.check` tells you what is wrong so far; your work is \
marked on other inputs of the same kind. Hand in this notebook as an `.ipynb` file \
(in Colab: File, Download)."""
PERSONAL = "Run the next cell to see this question, with numbers of your own."


def student_notebook(assignment: Assignment, install: str) -> list[Cell]:
    cells = _opening(assignment, install)
    if (packed := packed_homework(assignment)) or assignment.asks_for:
        begin = f'\nhomework.begin("{assignment.salt}", "{packed}")' if packed else ""
        cells[-1]["source"] += f"\nfrom pgkit.lab import homework\n{begin}"
    if assignment.asks_for:
        ask = (
            f"# Type your {assignment.asks_for} between the quotes, and run this cell."
        )
        cells.append(code(f'{ask}\nstudent_id = ""\nhomework.sign(student_id)'))
    for exercise in assignment.exercises:
        if exercise.name in assignment.draws:
            cells.append(markdown(heading(assignment, exercise, PERSONAL)))
            cells.append(code(f'homework.show("{exercise.name}")'))
        else:
            cells.append(markdown(heading(assignment, exercise)))
        cells += [code(exercise.starter)] if exercise.starter else []
        cells.append(_closing(assignment, exercise))
    return cells


def solutions_notebook(assignment: Assignment, install: str) -> list[Cell]:
    """With the book's numbers. Each student's answers are in `answers.csv`."""
    cells = _opening(assignment, install)
    for exercise in assignment.exercises:
        cells.append(markdown(heading(assignment, exercise)))
        cells += [code(exercise.solution)] if exercise.solution else []
        if isinstance(exercise, Checked):
            is_own = exercise.chapter == OWN
            cells.append(code(unchecked(exercise) if is_own else exercise.check_call))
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


def heading(assignment: Assignment, exercise: Exercise, text: str = "") -> str:
    points = assignment.points[exercise.name]
    return (
        f"## {assignment.exercises.index(exercise) + 1}. {exercise.title}\n\n"
        f"`{exercise.name}` · {points:g} point{'s' * (points != 1)} · "
        f"{exercise.difficulty} · about {exercise.minutes} minutes\n\n"
        f"{text or with_hint(exercise.prompt, exercise.hint)}"
    )


def answer_label(exercise: Exercise) -> str:
    return f"**Your answer to `{exercise.name}`:**"


def unchecked(exercise: Checked) -> str:
    """Stands for a check that the notebook cannot make. The grader makes it."""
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


def _opening(assignment: Assignment, install: str) -> list[Cell]:
    title = f"# {_as_text(assignment.name)}"
    stamp = f"# pgkit assignment {assignment.code} {json.dumps(assignment.name)}"
    return [markdown(f"{title}\n\n{INSTRUCTIONS}"), code(f"{stamp}\n{install}")]


def _closing(assignment: Assignment, exercise: Exercise) -> Cell:
    """The cell that carries an exercise's points: its check, or its written answer."""
    cell = code(exercise.check_call)
    if not isinstance(exercise, Checked):
        cell = markdown(f"{answer_label(exercise)}\n\n{PLACEHOLDER}")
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
