"""An assignment in a real nbgrader course."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pgkit.lab import exercises_in
from pgkit.lab.assignment import notebooks

api = pytest.importorskip("nbgrader.api")


def test_nbgrader_releases_and_grades_an_assignment(course, monkeypatch):
    # nbgrader calls alembic, which is installed beside this Python.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def nbgrader(*arguments):
        command = [sys.executable, "-m", "nbgrader", *arguments]
        options = {"cwd": course.folder, "check": True, "capture_output": True}
        return subprocess.run(command, **options).stdout.decode()

    from_bank = next(e for e in exercises_in("advantages") if e.kind == "function")
    (course.folder / "roster.csv").write_text("id\ns1\n")
    roster = ("--roster", course.folder / "roster.csv")
    assert (
        course.assign(from_bank.name, "--points", f"{from_bank.name}=3", *roster) == 0
    )
    shutil.copytree(course.hw / "key/nbgrader", course.folder / "source/hw1")
    nbgrader("generate_assignment", "hw1")
    released = (course.folder / "release/hw1/hw1.ipynb").read_text()
    assert "nbgrader_credit" not in released
    assert "VALIDATION FAILED" in nbgrader("validate", "release/hw1/hw1.ipynb")

    cells = course.personal(
        "s1",
        to_go="def to_go(r, g):\n    return [sum(r[t:]) for t in range(len(r))]",
        Tally=course.exercises["tally"].starter,
    )
    next(c for c in cells if c["source"] == from_bank.starter)["source"] = (
        f"{from_bank.solution}\nimport sys\nquiet = {from_bank.variable}\n"
        f"def {from_bank.variable}(*a): print('oh', file=sys.stderr); return quiet(*a)"
    )
    notebooks.write_notebook(course.folder / "submitted/s1/hw1/hw1.ipynb", cells)
    nbgrader("autograde", "hw1")

    with api.Gradebook(f"sqlite:///{course.folder}/gradebook.db") as gradebook:
        notebook = gradebook.find_submission_notebook("hw1", "hw1", "s1")
        theirs = {grade.name: grade.score for grade in notebook.grades}
    assert theirs.pop("essay") == 0
    assert sum(theirs.values()) == 3 + 1 + 0.25 + 1 + 1
    ours = course.grades(source=course.folder / "submitted")["s1"]
    assert theirs == {name: float(ours[name]) for name in theirs}
