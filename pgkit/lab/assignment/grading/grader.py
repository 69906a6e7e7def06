"""Grade a class."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path

from tqdm import tqdm

from pgkit.lab.assignment.grading.files import list_files
from pgkit.lab.assignment.grading.gradebook import Gradebook
from pgkit.lab.assignment.grading.hand_marks import read_hand_marks
from pgkit.lab.assignment.grading.marking import Marker, Marks
from pgkit.lab.assignment.grading.matching import Submission, identify
from pgkit.lab.assignment.grading.notebook import Notebook
from pgkit.lab.assignment.grading.reports import write_reports
from pgkit.lab.assignment.grading.store import Store, digest
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.roster import Roster, read_roster
from pgkit.lab.assignment.sandbox.job import Limits
from pgkit.lab.assignment.sandbox.walls import Walls
from pgkit.lab.install import PACKAGE


def grade(
    folder: Path,
    submissions: Path,
    out: Path,
    *,
    roster: Path | None = None,
    trust: bool = False,
    limits: Limits = Limits(),  # noqa: B008  # frozen
    jobs: int | None = None,
) -> tuple[Gradebook, Store]:
    """Grade the assignment in `folder`. Work finished by an earlier call is reused."""
    key = folder / "key"
    assignment = Assignment.load(key)
    store = Store(out, assignment)
    students = read_roster(roster) if roster else Roster(assignment.students)
    hand_marks = read_hand_marks(out / "marks.csv", assignment)
    solutions = _from_key(key / "solutions.ipynb")
    # The wording as it was handed out: the bank's may have changed since.
    copies = [_from_key(path) for path in key.glob("nbgrader/*.ipynb")]
    issued = {cell.text.strip() for copy in copies for cell in copy.cells.values()}
    with ExitStack() as stack:
        files = list_files(submissions, stack, without=[key, folder / "student", out])
        if not (sent := identify(files, assignment.name, students)):
            raise ValueError(f"There are no submissions in {submissions}.")
        walls = Walls([folder, submissions, out, *filter(None, [roster])], trust)
        marker = Marker(assignment, issued, walls, limits)
        marks = _mark_all(sent, solutions, marker, store, jobs or os.cpu_count() or 1)
        gradebook = Gradebook(assignment, students, list(zip(sent, marks, strict=True)))
        store.save("assignment", store.owner)
        gradebook.add_hand_marks(hand_marks, store)
        write_reports(gradebook, store)
    return gradebook, store


def _from_key(path: Path) -> Notebook:
    try:
        return Notebook.parse(path.read_bytes())
    except ValueError as status:
        raise ValueError(f"{path} is {status}. Restore it from a copy.") from None


def _mark_all(
    sent: list[Submission], solutions: Notebook, marker: Marker, store: Store, jobs: int
) -> list[Marks]:
    assignment = marker.assignment
    # Whatever could change a mark. Points are applied later, so they are not here.
    sources = [*sorted(PACKAGE.rglob("*.py")), *assignment.own_files]
    versions = sys.version, *map(metadata.version, ("numpy", "torch", "ipython"))
    settings = assignment.code, assignment.seed, marker.limits, sorted(marker.issued)
    rules = digest(*map(Path.read_bytes, sources), repr((versions, settings)))

    def mark(notebook: Notebook, student: str) -> Marks:
        text = notebook.cells, sorted(notebook.saved_passes)
        key = digest(rules, repr((text, student, assignment.numbers.get(student))))
        if (marks := store.recall(key)) is None:
            store.remember(key, marks := marker.mark(notebook, student))
        return marks

    def read_and_mark(submission: Submission) -> Marks:
        try:
            data = submission.file.read()
            if not submission.file.is_notebook:
                raise ValueError("no notebook: handed in another kind of file")
            notebook = Notebook.parse(data)
            notebook.check_belongs_to(assignment)
        except ValueError as status:
            return Marks(failure=f"{status} ({submission.file.path})")
        known = [id for id in submission.numbers_of if id in assignment.numbers]
        return mark(notebook, known[0] if known else "")

    with ThreadPoolExecutor(jobs) as pool:  # the threads mostly wait on sandboxes
        try:
            rehearsal = pool.submit(mark, solutions, "")
            results = pool.map(read_and_mark, sent)
            # A limit set too low or a missing library must not give a class of zeros.
            marks = rehearsal.result()
            for failed in (v for v in marks.verdicts.values() if not v):
                problem = " ".join(f"{failed!r} {'; '.join(marks.notes)}".split())
                raise ValueError(
                    "Nothing was graded, because key/solutions.ipynb does not get full "
                    "marks. Raise --seconds or --memory, or use the pgkit that made "
                    f"the assignment. {problem}"
                )
            return list(tqdm(results, total=len(sent), disable=None))
        finally:
            marker.cancelled.set()
            pool.shutdown(cancel_futures=True)
