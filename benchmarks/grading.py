"""Time `pgkit grade` on generated classes, and beside `nbgrader autograde`.

    python benchmarks/grading.py

Times are of the whole command, start-up included. Every score is compared with the one
that the generator meant the notebook to earn. Needs bubblewrap and nbgrader.
"""

import argparse
import contextlib
import csv
import json
import os
import random
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import psutil
from nbgrader.api import Gradebook

from pgkit.lab import Number
from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.handout import assign
from pgkit.lab.assignment.roster import read_roster

MESSES = (
    *("stray cells", "corrupt", "reordered", "missing", "endless answer"),
    *("copied cells", "wrong assignment", "no metadata", "duplicate", "syntax error"),
)
ONE_IN = 5  # of the students hands in a mess
UNGRADED = ("corrupt", "missing", "wrong assignment")
STRAY = ["%pip install seaborn", "1 / 0", "while True: pass", "name = input()"]
SECONDS = 3  # so an endless answer is stopped after 9 s, not the default 30 s


def six_exercises(torch):
    """Two numbers, two functions, an estimator, and a bug in numpy or in torch."""
    bug = "loss-with-bonus" if torch else "pessimistic-critic"
    numbers = ["first-advantage", "overrated-state"]
    return [*numbers, "gae-weights", "reward-to-go", "leave-one-out", bug]


def attempt(assignment, issued, student, rng):
    """A notebook with most answers right, and the points that each should earn."""
    cells, expected = json.loads(issued.read_bytes())["cells"], {}
    for cell in cells:
        cell["source"] = cell["source"].replace('id = ""', f'id = "{student}"')
    for exercise in assignment.checked:
        right = rng.random() < 0.8
        expected[exercise.name] = assignment.points[exercise.name] * right
        cell = next(cell for cell in cells if cell["source"] == exercise.starter)
        if isinstance(exercise, Number):
            numbers = assignment.numbers(student).get(exercise.name, {})
            value = exercise.value(numbers) if right else 1e9
            cell["source"] = f"{exercise.variable} = {value}"
        elif right:
            cell["source"] = exercise.solution
    return cells, expected


def spoil(mess, cells, expected, assignment):
    if mess == "stray cells":
        return [*map(notebooks.code, STRAY), *cells]
    if mess == "reordered":
        return cells[::-1]
    if mess == "copied cells":
        return cells + [notebooks.code(e.starter) for e in assignment.checked]
    if mess == "no metadata":
        return [cell | {"metadata": {}} for cell in cells]
    if mess == "wrong assignment":
        return [notebooks.code("print('last week')")]
    if mess in ("endless answer", "syntax error"):
        exercise = next(e for e in assignment.checked if e.kind == "function")
        body = "while True: pass" if mess == "endless answer" else "return ("
        for cell in cells:
            if cell["source"] in (exercise.starter, exercise.solution):
                cell["source"] = f"def {exercise.variable}(*arguments):\n    {body}"
        expected[exercise.name] = 0
    return cells


def run(folder, *arguments):
    """Seconds taken, and peak MB of the command alone and with all that it starts."""
    start, alone, together = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, "-m", *map(str, arguments)]
        # nbgrader calls alembic, which is installed beside this Python.
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": folder, "env": {**os.environ, "PATH": path}}
        process = psutil.Popen(command, stdout=log, stderr=log, **options)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                sizes = [member.memory_info().rss / 1e6 for member in tree]
                alone, together = max(alone, sizes[0]), max(together, sum(sizes))
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read().decode())
    return time.perf_counter() - start, alone, together


def read_grades(results):
    with (results / "grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def require(found, expected, what):
    if found != expected:
        raise SystemExit(f"{what}: expected {expected}, found {found}")


def grade_a_class(folder, size):
    """A roster, a Canvas zip, and a fifth of the class messy or broken."""
    students = [f"s{number}" for number in range(size)]
    (folder / "roster.csv").write_text("\n".join(["id", *students]))
    assignment = assign(
        folder / "hw",
        exercises=six_exercises(False),
        roster=read_roster(folder / "roster.csv"),
        seed=1,
    )
    rng, plan = random.Random(0), {}
    with zipfile.ZipFile(folder / "class.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, student in enumerate(students):
            mess = "" if number % ONE_IN else MESSES[number // ONE_IN % len(MESSES)]
            issued = folder / "hw/student/hw.ipynb"
            cells, expected = attempt(assignment, issued, student, rng)
            text = json.dumps({"cells": spoil(mess, cells, expected, assignment)})
            for copy in range({"missing": 0, "duplicate": 2}.get(mess, 1)):
                name = f"{student}_{1000 + number}_{9000 + copy}_hw.ipynb"
                archive.writestr(name, text[:500] if mess == "corrupt" else text)
            plan[student] = mess, expected

    options = ("--out", "results", "--seconds", SECONDS)
    seconds, alone, together = run(
        folder, "pgkit", "grade", "hw", "class.zip", *options
    )
    grades = read_grades(folder / "results")
    for student, (mess, expected) in plan.items():
        row = grades[student]
        if mess in (*UNGRADED, "duplicate"):
            require(row["status"].partition(":")[0], mess, student)
        if mess in UNGRADED:
            require(row["total"], "", student)
        else:
            require({name: float(row[name]) for name in expected}, expected, student)
    print(
        f"| {size} | {seconds:.1f} s | {seconds / size:.2f} s "
        f"| {alone:.0f} MB | {together:.0f} MB |"
    )


def race_nbgrader(folder, size, torch):
    """The same tidy notebooks through both. nbgrader has no sandbox to pay for."""
    assignment = assign(folder / "hw", exercises=six_exercises(torch), seed=1)
    shutil.copytree(folder / "hw/key/nbgrader", folder / "source/hw")
    run(folder, "nbgrader", "generate_assignment", "hw")
    rng, totals = random.Random(0), {}
    for student in (f"s{number}" for number in range(size)):
        cells, expected = attempt(assignment, folder / "hw/student/hw.ipynb", "", rng)
        notebooks.write_notebook(folder / f"submitted/{student}/hw/hw.ipynb", cells)
        totals[student] = sum(expected.values())

    theirs = run(folder, "nbgrader", "autograde", "hw")[0]
    with Gradebook(f"sqlite:///{folder}/gradebook.db") as gradebook:
        found = {s: gradebook.find_submission("hw", s).score for s in totals}
    require(found, totals, "nbgrader's totals")
    columns = [f"{theirs / size:.2f} s"]
    for jobs in (os.cpu_count(), 1):
        out = folder / f"results-{len(columns)}"
        options = ("--out", out, "--jobs", jobs)
        ours = run(folder, "pgkit", "grade", "hw", "submitted", *options)[0]
        found = {s: float(row["total"]) for s, row in read_grades(out).items()}
        require(found, totals, "pgkit's totals")
        columns.append(f"{ours / size:.2f} s ({theirs / ours:.1f} times as fast)")
    print(f"| {'one in torch' if torch else 'all numpy'} | {' | '.join(columns)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--classes", type=int, nargs="*", default=[20, 200])
    parser.add_argument("--sample", type=int, default=20, help="notebooks to race on")
    args = parser.parse_args()

    print(f"Six exercises, {os.cpu_count()} cores.\n")
    print("| Class | Time | A student | Peak memory | With its sandboxes |")
    print("|---|---|---|---|---|")
    for size in args.classes:
        with tempfile.TemporaryDirectory() as folder:
            grade_a_class(Path(folder), size)
    print(f"\nTime a submission, over {args.sample} submissions.\n")
    print("| Exercises | nbgrader autograde | pgkit grade | pgkit grade --jobs 1 |")
    print("|---|---|---|---|")
    for torch in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            race_nbgrader(Path(folder), args.sample, torch)
    print("\nEvery score was the expected one.")


if __name__ == "__main__":
    main()
