import csv
import json
import os
from pathlib import Path

import pytest

from pgkit.cli import main
from pgkit.lab import catalog, homework
from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.sandbox.walls import choose_walls

COURSE = Path(__file__).with_name("course.py")


class Course:
    """An instructor at the command line, with one assignment and its submissions."""

    def __init__(self, folder, exercises):
        self.folder, self.exercises = folder, exercises
        self.hw, self.inbox = folder / "hw1", folder / "inbox"
        self.results = folder / "results"
        self.inbox.mkdir()

    def pgkit(self, *arguments):
        return main([str(argument) for argument in arguments])

    def assign(self, *options):
        return self.pgkit("assign", "--own", COURSE, "--out", self.hw, *options)

    def cells(self, student="", **answers):
        """A finished notebook. A keyword replaces that variable's answer."""
        if not self.hw.exists():
            assert self.assign() == 0
        path = self.hw / "student" / f"{self.hw.name}.ipynb"
        cells = json.loads(path.read_bytes())["cells"]
        for exercise in self.exercises.values():
            for cell in cells:
                if exercise.check_call and cell["source"] == exercise.starter:
                    cell["source"] = answers.get(exercise.variable, exercise.solution)
        for cell in cells:
            cell["source"] = cell["source"].replace('id = ""', f'id = "{student}"')
        return cells

    def personal(self, student, **answers):
        """The same, with the pencil problem solved for the id that was typed."""
        numbers = Assignment.load(self.hw / "key").numbers(student).get("bonus", {})
        value = self.exercises["bonus"].value(numbers)
        return self.cells(student, bonus=f"bonus = {value}", **answers)

    def hand_in(self, name, cells):
        cells = [notebooks.code(c) if isinstance(c, str) else c for c in cells]
        notebooks.write_notebook(self.inbox / name, cells)

    def grade(self, *options, source=None):
        """The exit status. With no sandbox the tests' own notebooks are trusted."""
        options = ("--out", self.results, "--trust-submissions", *options)
        return self.pgkit("grade", self.hw, source or self.inbox, *options)

    def grades(self, *options, source=None):
        assert self.grade(*options, source=source) == 0
        with (self.results / "grades.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        assert len({row["student"] for row in rows}) == len(rows)
        return {row["student"]: row for row in rows}

    def page(self, name):
        return (self.results / f"{name}.html").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def outside_any_assignment():
    yield
    homework.CURRENT.__init__()


@pytest.fixture
def exercises():
    return {exercise.name: exercise for exercise in catalog.exercises_from(COURSE)}


@pytest.fixture
def course(tmp_path, exercises):
    return Course(tmp_path, exercises)


@pytest.fixture(scope="session")
def sandbox():
    try:
        choose_walls()
    except ValueError as error:
        if os.environ.get("PGKIT_REQUIRE_SANDBOX"):
            raise
        pytest.skip(str(error))
