"""Grade a class."""

import inspect
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

from tqdm import tqdm

from pgkit.lab.assignment.grading.files import list_files
from pgkit.lab.assignment.grading.gradebook import Gradebook, read_hand_marks
from pgkit.lab.assignment.grading.marking import Marker, Marks
from pgkit.lab.assignment.grading.names import Submission, identify
from pgkit.lab.assignment.grading.notebook import Notebook
from pgkit.lab.assignment.grading.reports import write_reports
from pgkit.lab.assignment.grading.store import Store, digest
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.roster import read_roster
from pgkit.lab.assignment.sandbox.runner import Limits
from pgkit.lab.assignment.sandbox.supervisor import Observations
from pgkit.lab.assignment.sandbox.walls import Walls

Pending = tuple[str, Notebook, Observations]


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
    students = read_roster(roster) if roster else assignment.students
    hand_marks = read_hand_marks(out / "marks.csv", assignment)
    with ExitStack() as stack:
        files = list_files(submissions, stack, without=[key, folder / "student", out])
        if not files:
            raise ValueError(f"There are no submissions in {submissions}.")
        handed_in = identify(files, assignment.name, students)
        walls = Walls([folder, submissions, out, *filter(None, [roster])], trust)
        marker, store = Marker(assignment, walls, limits), Store(out)
        solutions = Notebook.parse((key / "solutions.ipynb").read_bytes())
        jobs = jobs or os.cpu_count() or 1
        marks = _mark_all(handed_in, solutions, marker, store, jobs)
    gradebook = Gradebook(
        assignment, students, list(zip(handed_in, marks, strict=True))
    )
    gradebook.add_hand_marks(hand_marks, out / "marks.csv")
    write_reports(gradebook, store)
    return gradebook, store


def _require_full_marks(marks: Marks) -> None:
    """A limit set too low or a missing library must not become a class of zeros."""
    failed = [repr(result) for result in marks.results.values() if not result]
    if problem := marks.failure or "".join(failed[:1]):
        raise ValueError(
            "Nothing was graded, because key/solutions.ipynb does not get full marks. "
            "Raise --seconds or --memory, or use the pgkit that made the assignment. "
            + " ".join(problem.split())
        )


def _mark_all(
    submissions: list[Submission],
    solutions: Notebook,
    marker: Marker,
    store: Store,
    jobs: int,
) -> list[Marks]:
    assignment = marker.assignment
    # Whatever could change a mark. Points are applied later, so they are not here.
    sources = [Path(inspect.getfile(e.answer)).read_bytes() for e in assignment.checked]
    rules = digest(*sources, repr((assignment.code, assignment.seed, marker.limits)))

    def observe(submission: Submission) -> Marks | Pending:
        try:
            data = submission.file.read()
            if not submission.file.is_notebook:
                raise ValueError(f"no notebook: handed in {submission.file.parts[-1]}")
            numbers = assignment.numbers.get(submission.numbers_of)
            key = digest(rules, data, submission.file.path, repr(numbers))
            if marks := store.recall(key):
                return marks
            notebook = Notebook.parse(data)
            notebook.check_belongs_to(assignment)
        except ValueError as status:
            return Marks(failure=str(status))
        return key, notebook, marker.observe(notebook)

    marked: dict[int, Marks] = {}
    with ThreadPoolExecutor(jobs) as pool:
        try:
            rehearsal = pool.submit(marker.observe, solutions)
            futures = {pool.submit(observe, s): i for i, s in enumerate(submissions)}
            _require_full_marks(marker.mark(solutions, rehearsal.result()))
            # Threads only wait on sandboxes. Judging seeds global generators, so it
            # stays on this one.
            for future in tqdm(as_completed(futures), total=len(futures), disable=None):
                index, outcome = futures.pop(future), future.result()
                if not isinstance(outcome, Marks):
                    key, notebook, seen = outcome
                    outcome = marker.mark(notebook, seen, submissions[index].numbers_of)
                    if outcome.is_final:
                        store.remember(key, outcome)
                marked[index] = outcome
        finally:
            marker.cancelled.set()
            pool.shutdown(cancel_futures=True)
    return [marked[index] for index in range(len(submissions))]
