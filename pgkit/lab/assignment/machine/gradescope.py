"""Grade one submission in Gradescope's folders, with the grader that grades a class."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from pgkit.lab.assignment.grading.gradebook import Row
from pgkit.lab.assignment.grading.grader import grade
from pgkit.lab.assignment.grading.layouts import GRADESCOPE_INDEX, SUBMITTER
from pgkit.lab.assignment.key import Assignment

HIDDEN = "after_published"  # feedback shows the unseen inputs


def run(folder: Path) -> dict[str, Any]:
    users = json.loads((folder / "submission_metadata.json").read_bytes())["users"]
    with tempfile.TemporaryDirectory(dir=folder) as work:
        # Laid out as Gradescope exports a class. JSON is also YAML.
        export = Path(work, "export")
        shutil.copytree(folder / "submission", export / "submission_1", symlinks=True)
        people = [{key: str(u.get(key[1:]) or "") for key in SUBMITTER} for u in users]
        index = {"submission_1": {":submitters": people}}
        (export / GRADESCOPE_INDEX).write_text(
            json.dumps(index, ensure_ascii=False), "utf-8"
        )
        results = Path(work, "results")
        gradebook, _ = grade(folder / "source", export, results, throwaway=True, jobs=1)
    row = next(row for row in gradebook.rows if row.sent and not row.is_spare)
    return _results(row, gradebook.assignment)


def _results(row: Row, assignment: Assignment) -> dict[str, Any]:
    # At once, only what comes of reading the file: a running notebook sees the inputs.
    assert row.sent
    seen = "; ".join(filter(None, [row.marks.failure, *row.sent.notes]))
    tests: list[dict[str, Any]] = [
        {"name": "Your file", "output": seen or "Received.", "visibility": "visible"},
        {"name": "Status", "output": row.status, "visibility": HIDDEN},
    ]
    tests += [
        {
            "name": exercise.title,
            "score": row.scores.get(exercise.name, 0),
            "max_score": assignment.points[exercise.name],
            "output": str(row.marks.verdicts.get(exercise.name, row.marks.failure)),
            "visibility": HIDDEN,
        }
        for exercise in assignment.checked
    ]
    return {
        "score": row.total or 0,
        "tests": [test | {"output_format": "text"} for test in tests],
        "stdout_visibility": "hidden",
    }


if __name__ == "__main__":
    autograder = Path(sys.argv[1])
    (autograder / "results/results.json").write_text(json.dumps(run(autograder)))
