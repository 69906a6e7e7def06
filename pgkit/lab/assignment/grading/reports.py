"""Write the grades, each student's feedback and the class summary."""

import contextlib
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

import jinja2

from pgkit.lab.assignment.grading.gradebook import Gradebook, Row
from pgkit.lab.assignment.grading.store import Store
from pgkit.lab.assignment.handout import file_name
from pgkit.lab.assignment.tables import as_csv
from pgkit.lab.exercise import Exercise

LINKED = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic", ".pdf", ".docx")
PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("pgkit.lab.assignment.grading"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    finalize=lambda value: f"{value:g}" if isinstance(value, float) else value,
)


def write_reports(gradebook: Gradebook, store: Store) -> None:
    assignment, rows = gradebook.assignment, gradebook.rows
    names, maximum = list(assignment.points), gradebook.maximum
    grades: list[list[Any]] = [["student", "status", "total", "max", *names]]
    grades += [
        [r.student, r.status, r.total, maximum, *map(r.scores.get, names)] for r in rows
    ]
    ids = [
        r.sent.sender.account if r.sent and r.sent.sender.platform else "" for r in rows
    ]
    for line, id in zip(grades, ["platform_id", *ids], strict=True) if any(ids) else ():
        line.append(id)
    store.publish("grades.csv", as_csv(grades))
    blank = [[row.student] + [None] * len(names) for row in rows]
    store.publish("marks.csv", as_csv([["student", *names], *blank]), twin=False)

    taken, links, files = set[str](), {}, {}
    shared = {"assignment": assignment, "maximum": maximum}
    for row in rows:
        page = PAGES.get_template("feedback.html").render(row=row, **shared)
        name = file_name(row.student, taken)
        links[row.student] = (
            "feedback/" + store.publish(f"feedback/{name}.html", page).name
        )
        files[row.student] = _other_files(row, name, store)
    counted = [row for row in rows if not row.marks.failure and not row.is_spare]
    exercises = [_statistics(exercise, counted) for exercise in assignment.checked]
    summary = PAGES.get_template("summary.html").render(
        rows=rows,
        counted=counted,
        links=links,
        files=files,
        exercises=exercises,
        **shared,
    )
    store.publish("summary.html", summary)


def _other_files(row: Row, folder: str, store: Store) -> dict[str, str]:
    """Copy what came beside a notebook. What a browser would run becomes plain text."""
    links, taken = {}, set[str]()
    for file in row.sent.extras if row.sent else ():
        name = PurePosixPath(file.path)
        suffix = name.suffix.lower() if name.suffix.lower() in LINKED else ".txt"
        copy = f"files/{folder}/{file_name(name.stem, taken)}{suffix}"
        with contextlib.suppress(ValueError):  # its status still names it
            links[name.name] = store.publish(copy, file.read()).relative_to(store.out)
    return {name: path.as_posix() for name, path in links.items()}


def _statistics(exercise: Exercise, rows: list[Row]) -> dict[str, Any]:
    results = [row.marks.verdicts[exercise.name] for row in rows]
    wrong = [result for result in results if result.status == "wrong"]
    scores = [row.scores[exercise.name] for row in rows]
    return {
        "exercise": exercise,
        "mean": round(sum(scores) / max(len(scores), 1), 2),
        "statuses": Counter(result.status for result in results),
        "mistakes": Counter(r.mistake for r in wrong if r.mistake).most_common(),
        "unexplained": sum(not result.mistake for result in wrong),
    }
