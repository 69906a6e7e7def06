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
from pgkit.lab.assignment.grading.store import Store, digest
from pgkit.lab.assignment.key import Assignment, Numbers
from pgkit.lab.assignment.reports.pages import write_reports
from pgkit.lab.assignment.reports.rendering import render_cells
from pgkit.lab.assignment.roster import Roster, read_roster
from pgkit.lab.assignment.sandbox.job import Limits
from pgkit.lab.assignment.sandbox.walls import choose_walls
from pgkit.lab.install import PACKAGE


def grade(
    folder: Path,
    submissions: Path,
    out: Path,
    *,
    roster: Path | None = None,
    column: str = "",
    trust: bool = False,
    throwaway: bool = False,
    limits: Limits = Limits(),  # noqa: B008  # frozen
    jobs: int | None = None,
) -> tuple[Gradebook, Store]:
    """Grade the assignment in `folder`. Work finished by an earlier call is reused."""
    key = folder / "key"
    assignment = Assignment.load(key)
    store = Store(out, assignment)
    if roster is None and (key / "roster.csv").exists():
        roster = key / "roster.csv"  # the platform's own file, to fill in
    students = read_roster(roster) if roster else Roster(assignment.students)
    hand_marks = read_hand_marks(out, assignment)
    solutions = _from_key(key / "solutions.ipynb")
    # The wording as it was handed out: the bank's may have changed since.
    copies = [_from_key(path) for path in key.glob("*/*.ipynb")]
    issued = {cell.text.strip() for copy in copies for cell in copy.cells.values()}
    with ExitStack() as stack:
        files = list_files(submissions, stack, without=[key, folder / "student", out])
        given = {marks["file"]: marks.student for marks in hand_marks if marks["file"]}
        if not (sent := identify(files, assignment.name, students, given)):
            raise ValueError(f"There are no submissions in {submissions}.")
        if throwaway:  # so that the proof covers it
            out.mkdir(parents=True, exist_ok=True)
        hidden = [folder, submissions, out, *filter(None, [roster])]
        walls = choose_walls(hidden, trust=trust, throwaway=throwaway)
        marker = Marker(assignment, issued, walls, limits)
        marks = _mark_all(sent, solutions, marker, store, jobs or os.cpu_count() or 1)
        store.save("assignment", store.owner)
        marked = list(zip(sent, marks, strict=True))
        gradebook = Gradebook(assignment, students, marked, hand_marks, store)
        write_reports(gradebook, store, column)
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

    def mark(notebook: Notebook, numbers: Numbers) -> Marks:
        key = digest(rules, repr((notebook, numbers)))
        if (marks := store.recall(key)) is None:
            store.remember(key, marks := marker.mark(notebook, numbers))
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
        marks = mark(notebook, assignment.numbers(*submission.numbers_of))
        if assignment.draws and not notebook.issued_to:
            submission.notes.append("no id was typed in it")
        for name, cells in notebook.to_mark(assignment, marker.issued).items():
            marks.shown[name] = render_cells(cells, store.keep_picture)
        return marks

    with ThreadPoolExecutor(jobs) as pool:  # the threads mostly wait on sandboxes
        try:
            rehearsal = pool.submit(mark, solutions, {})
            results = pool.map(read_and_mark, sent)
            # A limit set too low or a missing library must not give a class of zeros.
            marks = rehearsal.result()
            for failed in (v for v in marks.verdicts.values() if not v):
                problem = " ".join(f"{failed!r} {'; '.join(marks.notes)}".split())
                raise ValueError(
                    "Nothing was graded, because key/solutions.ipynb does not get full "
                    "marks. Raise --seconds or --memory or, if an exercise has "
                    f"changed, run `pgkit mend`. {problem}"
                )
            return list(tqdm(results, total=len(sent), disable=None))
        finally:
            marker.cancelled.set()
            pool.shutdown(cancel_futures=True)
