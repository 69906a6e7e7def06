"""Write the grades, each student's feedback, and the page to mark on."""

import base64
import contextlib
import hashlib
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

import jinja2

from pgkit.lab.assignment.grading.gradebook import Gradebook, Row
from pgkit.lab.assignment.grading.hand_marks import columns
from pgkit.lab.assignment.grading.store import Store
from pgkit.lab.assignment.handout import file_name
from pgkit.lab.assignment.reports.platforms import write_feedback_zip, write_upload
from pgkit.lab.assignment.reports.rendering import render_markdown
from pgkit.lab.assignment.tables import as_csv
from pgkit.lab.exercise import Exercise

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
LINKED = (*PICTURES, ".heic", ".pdf", ".docx")
PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("pgkit.lab.assignment.reports", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    finalize=lambda value: f"{value:g}" if isinstance(value, float) else value,
)
PAGES.filters["markdown"] = render_markdown
# The summary's own script is the only one that its security policy lets run.
PAGES.filters["hashed"] = lambda text: (
    "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
)


def write_reports(gradebook: Gradebook, store: Store, column: str = "") -> None:
    assignment, rows = gradebook.assignment, gradebook.rows
    store.publish("grades.csv", as_csv(_grades(gradebook)))
    headings = columns(assignment)
    blank = [[row.student] + [None] * len(headings) for row in rows]
    store.publish("marks.csv", as_csv([["student", *headings], *blank]), twin=False)

    taken, pages, links, files = set[str](), {}, {}, {}
    shared = {"assignment": assignment, "maximum": gradebook.maximum}
    for row in rows:
        name = file_name(row.student, taken)
        page = PAGES.get_template("feedback.html").render(row=row, **shared)
        # A page that the instructor has edited is the one that the student gets.
        written = store.publish(f"feedback/{name}.html", page)
        pages[row.student] = store.out / f"feedback/{name}.html"
        links[row.student] = f"feedback/{written.name}"
        files[row.student] = _other_files(row, name, store)
    counted = [row for row in rows if not row.marks.failure and not row.is_spare]
    summary = PAGES.get_template("summary.html").render(
        rows=rows,
        totals=[r.total for r in rows if r.total is not None and not r.is_spare],
        unmatched=[
            file
            for r in rows
            if r.student not in gradebook.roster.names
            for file in r.files
        ],
        links=links,
        files=files,
        pictures=PICTURES,
        exercises=[_statistics(exercise, counted) for exercise in assignment.checked],
        sheet={
            "columns": headings,
            "rows": [[r.student, r.by_hand.cells | r.by_hand.unknown] for r in rows],
        },
        **shared,
    )
    store.publish("summary.html", summary)
    write_feedback_zip(gradebook, pages, store)
    write_upload(gradebook, store, column)


def _grades(gradebook: Gradebook) -> list[list[Any]]:
    names, rows, maximum = (
        gradebook.assignment.points,
        gradebook.rows,
        gradebook.maximum,
    )
    table: list[list[Any]] = [["student", "status", "total", "max", *names]]
    table += [
        [r.student, r.status, r.total, maximum, *map(r.scores.get, names)] for r in rows
    ]
    senders = [row.sent and row.sent.sender for row in rows]
    optional: dict[str, list[Any]] = {
        "adjustment": [row.adjustment or None for row in rows],
        "platform_id": [s.account if s and s.platform else "" for s in senders],
    }
    for heading, values in optional.items():
        if any(values):
            table = [[*a, b] for a, b in zip(table, [heading, *values], strict=True)]
    return table


def _other_files(row: Row, folder: str, store: Store) -> dict[str, str]:
    """Copy what came beside a notebook. What a browser would run becomes plain text."""
    links, taken = {}, set[str]()
    others = (
        [f for f in (row.sent.file, *row.sent.extras) if not f.is_notebook]
        if row.sent
        else []
    )
    for file in others:
        name = PurePosixPath(file.path)
        suffix = name.suffix.lower() if name.suffix.lower() in LINKED else ".txt"
        copy = f"files/{folder}/{file_name(name.stem, taken)}{suffix}"
        with contextlib.suppress(ValueError):  # its status still names it
            links[name.name] = store.publish(copy, file.read()).relative_to(store.out)
    return {name: path.as_posix() for name, path in links.items()}


def _statistics(exercise: Exercise, rows: list[Row]) -> dict[str, Any]:
    verdicts = [row.marks.verdicts[exercise.name] for row in rows]
    wrong = [verdict for verdict in verdicts if verdict.status == "wrong"]
    scores = [row.scores[exercise.name] for row in rows]
    return {
        "exercise": exercise,
        "mean": round(sum(scores) / max(len(scores), 1), 2),
        "statuses": Counter(verdict.status for verdict in verdicts),
        "mistakes": Counter(v.mistake for v in wrong if v.mistake).most_common(),
        "unexplained": sum(not verdict.mistake for verdict in wrong),
    }
