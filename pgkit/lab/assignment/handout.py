"""Choose exercises, and write an assignment's notebooks and key."""

import ast
import hashlib
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pgkit.lab import catalog, install
from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.key import POINTS, Assignment
from pgkit.lab.assignment.machine.bundle import write_autograder
from pgkit.lab.assignment.roster import Roster
from pgkit.lab.assignment.tables import as_csv
from pgkit.lab.exercise import Checked, Exercise
from pgkit.lab.functions import Function
from pgkit.lab.judging import show
from pgkit.lab.numeric import Number
from pgkit.lab.source import global_names, standalone

# Not part of the students' copy: no pgkit can be free of answers, since it is itself a
# library of returns, baselines and losses, and `pgkit.check` runs the bank's solutions.
WHEEL_FOLDER = "pgkit-with-solutions"


def assign(
    out: Path,
    *,
    chapters: Sequence[str] = (),
    exercises: Sequence[str] = (),
    own: Sequence[Path] = (),
    points: Mapping[str, float] | None = None,
    roster: Roster | None = None,
    seed: int | None = None,
) -> Assignment:
    """Write ``out/student`` and ``out/key``. Every exercise in `own` is included."""
    draft = out / ".draft"
    if out.exists() and (not out.is_dir() or set(out.iterdir()) - {draft}):
        raise ValueError(
            f"{out} is not empty, and may hold a key that you still need. "
            "Choose another --out, or delete it first."
        )
    chosen = _choose(chapters, exercises, own)
    worth = {exercise.name: POINTS[exercise.difficulty] for exercise in chosen}
    for name in (points or {}).keys() - worth.keys():
        raise catalog.unknown("exercise in this assignment", name, worth)
    if seed is not None and seed < 1:
        raise ValueError("--seed must be 1 or more: 0 gives the inputs students see.")
    assignment = Assignment(
        out.resolve().name,
        chosen,
        worth | dict(points or {}),
        seed or 1 + secrets.randbits(48),
        list(own),
    )
    if roster:
        assignment.students, assignment.asks_for = roster.students, roster.asks_for
        assignment.draws = {e.name: e.draw for e in chosen if isinstance(e, Number)}
        # Not from a random seed, so that writing it again changes nobody's numbers.
        # It is short, since students see it and must not learn the seed from it.
        assignment.salt = hashlib.sha256(
            f"{assignment.name} {seed}".encode()
        ).hexdigest()[:4]

    # A failure halfway leaves nothing that could be handed out by mistake.
    shutil.rmtree(draft, ignore_errors=True)
    assignment.save(draft / "key")
    if roster and roster.platform:
        shutil.copyfile(roster.table.path, draft / "key/roster.csv")
    _write(assignment, draft, out / "key")
    for part in sorted(draft.iterdir()):  # "student" comes last
        part.rename(out / part.name)
    draft.rmdir()
    return assignment


def mend(folder: Path) -> Assignment:
    """Write everything again from `key.json` and `key/own`, once they are edited."""
    key = folder / "key"
    assignment = Assignment.load(key)
    for exercise in assignment.exercises:
        if exercise.chapter == catalog.OWN:
            verify(exercise)
    check_together(assignment.exercises)
    # The grader tells a student's words from ours by the wording that they were given.
    (key / "earlier").mkdir(exist_ok=True)
    for path in key.glob("nbgrader/*.ipynb"):
        name = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
        shutil.copyfile(path, key / f"earlier/{name}.ipynb")
    _write(assignment, folder, key)
    return assignment


def file_name(text: str, taken: set[str]) -> str:
    """A name that every file system accepts, and that is not yet in `taken`."""
    base = name = re.sub(r"[^\w@. -]", "_", text)[:60].strip(". ") or "_"
    copies = 1
    while name.casefold() in taken:
        copies += 1
        name = f"{base}-{copies}"
    taken.add(name.casefold())
    return name


def verify(exercise: Exercise) -> None:
    """Refuse an instructor's exercise that is marked wrongly or leaks an answer."""
    if not isinstance(exercise, Checked):
        return
    if isinstance(exercise, Function) and exercise.probe:
        carried = global_names(standalone(exercise.probe))[0]
        for name in sorted(carried & exercise.left_to_learner):
            raise ValueError(
                f"The probe of {exercise.name} uses the answer {name}, and submissions "
                "can read a probe. Give it a stand-in, or compare in a judge."
            )
    trial = exercise.trial()
    answer = exercise.value({}) if isinstance(exercise, Number) else exercise.answer
    if not (result := trial.judge(trial.run(answer))):
        raise ValueError(f"The answer of {exercise.name} fails: {result.detail}")
    for message, wrong in trial.mistakes.items():
        if trial.judge(trial.run(wrong)):
            raise ValueError(f"No case of {exercise.name} catches {message!r}.")


def _choose(
    chapters: Sequence[str], names: Sequence[str], own_files: Sequence[Path]
) -> list[Exercise]:
    if len({path.name for path in own_files}) < len(own_files):
        raise ValueError("Give each file of your own exercises a different name.")
    own = [exercise for path in own_files for exercise in catalog.exercises_from(path)]
    by_name = {exercise.name: exercise for exercise in own}
    for exercise in own:
        verify(exercise)
    chosen = [e for chapter in chapters for e in catalog.chapter_named(chapter)]
    chosen += [by_name.get(name) or catalog.find(name) for name in names]
    chosen = list(dict.fromkeys(chosen + own))
    if not chosen:
        raise ValueError("Choose exercises with --chapters, --exercises or --own.")
    check_together(chosen)
    return chosen


def check_together(chosen: list[Exercise]) -> None:
    """The exercises will share one notebook, and so one set of global names."""
    names = [exercise.name for exercise in chosen]
    defined: dict[str, tuple[str, Exercise]] = {}
    for exercise in chosen:
        if names.count(exercise.name) > 1:
            raise ValueError(f"Two of the exercises are called {exercise.name}.")
        for needed in exercise.builds_on:
            if needed not in chosen[: chosen.index(exercise)]:
                raise ValueError(
                    f"{exercise.name} uses the answer to {needed.name}. "
                    "Assign that one too, before it."
                )
        if not isinstance(exercise, Checked):
            continue
        for node in ast.parse(exercise.starter).body:
            text = ast.unparse(node)
            for name in global_names(text)[0]:
                meaning = (
                    "import" if isinstance(node, ast.Import | ast.ImportFrom) else text
                )
                meaning = exercise.name if name == exercise.variable else meaning
                first, other = defined.setdefault(name, (meaning, exercise))
                if first != meaning and other is not exercise:
                    raise ValueError(
                        f"{other.name} and {exercise.name} both define {name}, "
                        "so they cannot share a notebook. Rename it in one of them."
                    )


def _write(assignment: Assignment, folder: Path, final_key: Path) -> None:
    repository, key, name = install.find_repository(), folder / "key", assignment.name
    first_cell = install.install_cell(repository)
    copies = {
        key / "solutions.ipynb": notebooks.solutions_notebook(assignment, first_cell),
        key / f"nbgrader/{name}.ipynb": notebooks.nbgrader_notebook(
            assignment, first_cell, final_key
        ),
    }
    if not assignment.issued:  # or each student has a notebook of their own already
        copies[folder / f"student/{name}.ipynb"] = notebooks.student_notebook(
            assignment, first_cell
        )
    for path, cells in copies.items():
        notebooks.write_notebook(path, cells)
    if assignment.students:
        (key / "answers.csv").write_text(
            as_csv(_answers(assignment)), "utf-8", newline=""
        )
    write_autograder(key)
    if repository is None:
        (folder / WHEEL_FOLDER).mkdir(exist_ok=True)
        install.write_wheel(folder / WHEEL_FOLDER)


def _answers(assignment: Assignment) -> Iterator[list[object]]:
    pencil = [e for e in assignment.exercises if isinstance(e, Number)]
    yield [
        "student",
        "name",
        "types",
        *(e.name + end for e in pencil for end in ("", " numbers")),
    ]
    for student in assignment.students:
        row: list[object] = [student.id, student.name, student.types]
        numbers = assignment.numbers(student.types, student.id)
        for exercise in pencil:
            value = exercise.value(own := numbers.get(exercise.name, {}))
            row += [show(value) if isinstance(value, list) else value, show(own)[1:-1]]
        yield row
