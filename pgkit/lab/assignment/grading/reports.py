"""Write the grades, each student's feedback and the class summary."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import jinja2

from pgkit.lab.assignment.grading.gradebook import Gradebook, Row
from pgkit.lab.assignment.grading.store import Store
from pgkit.lab.assignment.handout import file_name
from pgkit.lab.exercise import Exercise
from pgkit.support.files import spreadsheet_text

PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("pgkit.lab.assignment.grading"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    finalize=lambda value: f"{value:g}" if isinstance(value, float) else value,
)


def write_reports(gradebook: Gradebook, store: Store) -> None:
    assignment, rows = gradebook.assignment, gradebook.rows
    names = list(assignment.points)
    maximum = gradebook.maximum
    grades = [
        [row.student, row.status, row.total, maximum, *map(row.scores.get, names)]
        for row in rows
    ]
    store.publish(
        "grades.csv", _csv([["student", "status", "total", "max", *names], *grades])
    )
    blank = [[row.student] + [None] * len(names) for row in rows]
    store.publish("marks.csv", _csv([["student", *names], *blank]), twin=False)

    taken: set[str] = set()
    links = {}
    shared = {"assignment": assignment, "maximum": maximum}
    for row in rows:
        page = PAGES.get_template("feedback.html").render(row=row, **shared)
        path = store.publish(f"feedback/{file_name(row.student, taken)}.html", page)
        links[row.student] = f"feedback/{path.name}"
    counted = [row for row in rows if not row.marks.failure and not row.is_spare]
    summary = PAGES.get_template("summary.html").render(
        rows=rows,
        counted=counted,
        links=links,
        exercises=[_statistics(e, counted) for e in assignment.checked],
        written=[e for e in assignment.exercises if e not in assignment.checked],
        **shared,
    )
    store.publish("summary.html", summary)


def _statistics(exercise: Exercise, rows: list[Row]) -> dict[str, Any]:
    results = [row.marks.results[exercise.name] for row in rows]
    wrong = [result for result in results if result.status == "wrong"]
    scores = [row.scores[exercise.name] for row in rows]
    return {
        "exercise": exercise,
        "mean": round(sum(scores) / max(len(scores), 1), 2),
        "statuses": Counter(result.status for result in results),
        "mistakes": Counter(r.mistake for r in wrong if r.mistake).most_common(),
        "unexplained": sum(not result.mistake for result in wrong),
    }


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    # Without the byte-order mark Excel garbles names that are not ASCII.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else f"{value:g}"
    # A spreadsheet set to split at semicolons starts a new cell after each, and drops
    # the quotes that it finds there.
    line = " ".join(value.split())
    return re.sub(r'[^;"]+', lambda piece: spreadsheet_text(piece[0]), line)
