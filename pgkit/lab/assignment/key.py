"""An assignment, and the key in which it is stored."""

import contextlib
import hashlib
import json
import operator
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pgkit.lab import catalog
from pgkit.lab.assignment.roster import Roster, Student
from pgkit.lab.exercise import Checked, Exercise, Parameters
from pgkit.lab.judging import Trial
from pgkit.lab.numeric import Number

KEY_VERSION = 1
DAMAGED = (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError)
POINTS = {"easy": 1.0, "medium": 2.0, "hard": 3.0}


@dataclass
class Assignment:
    name: str
    exercises: list[Exercise]
    points: dict[str, float]
    seed: int  # secret: it draws the inputs that students have not seen
    own_files: list[Path] = field(default_factory=list)
    students: list[Student] = field(default_factory=list)
    # For each student's id, the numbers in each of their pencil problems.
    numbers: dict[str, dict[str, Parameters]] = field(default_factory=dict)

    @property
    def checked(self) -> list[Checked]:
        return [e for e in self.exercises if isinstance(e, Checked)]

    @property
    def written(self) -> list[Exercise]:
        return [e for e in self.exercises if not isinstance(e, Checked)]

    @property
    def code(self) -> str:
        """Printed in the notebooks, to tell this assignment from others."""
        return f"{_hash(self.name, *(e.name for e in self.exercises)):08x}"

    def trial(self, exercise: Checked, student: str = "") -> Trial:
        numbers = self.numbers.get(student, {}).get(exercise.name)
        return exercise.trial(self.seed, numbers)

    def deal_numbers(self, seed: int) -> None:
        """A student's numbers depend on nobody else, and not on the secret seed."""
        self.numbers = {
            student.id: {
                e.name: e.variants(1, _hash(self.name, seed, e.name, student.id))[0]
                for e in self.exercises
                if isinstance(e, Number)
            }
            for student in self.students
        }

    def save(self, key: Path) -> None:
        key.mkdir(parents=True)
        for path in self.own_files:
            (key / "own").mkdir(exist_ok=True)
            shutil.copyfile(path, key / "own" / path.name)
        stored = {
            "version": KEY_VERSION,
            "name": self.name,
            "seed": self.seed,
            "points": self.points,
            "own": [path.name for path in self.own_files],
            "students": [asdict(student) for student in self.students],
            "numbers": self.numbers,
        }
        text = json.dumps(stored, indent=1, ensure_ascii=False)
        (key / "key.json").write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, key: Path) -> "Assignment":
        path = key / "key.json"
        if not path.is_file():
            raise ValueError(
                f"There is no {path}. Name the folder that `pgkit assign` wrote."
            )
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > KEY_VERSION:
                raise ValueError(f"{path} is from a newer pgkit. Upgrade to read it.")
            own_files = [key / "own" / name for name in stored["own"]]
            own = {e.name: e for f in own_files for e in catalog.exercises_from(f)}
            return cls(
                stored["name"],
                [own.get(name) or catalog.find(name) for name in stored["points"]],
                {name: valid_points(p, path) for name, p in stored["points"].items()},
                operator.index(stored["seed"]),
                own_files,
                [Student(**student) for student in stored["students"]],
                {id: dict(numbers) for id, numbers in stored["numbers"].items()},
            )
        except DAMAGED as error:
            raise ValueError(
                f"{path} is damaged ({error!r:.200}). Restore it from a copy."
            ) from None


def valid_points(text: str | float, where: object) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1e6:
            return float(text)
    raise ValueError(f"{where}: points must be a number, 0 or more, and not {text!r}.")


def _hash(*parts: object) -> int:
    return int(hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:8], 16)


def nbgrader_credit(name: str, answer: Any, seed: int, key: str = "") -> float:
    """The share of an exercise's points that an answer earns, in an nbgrader test.

    The key is read only for a student's own numbers or an instructor's own exercise.
    """
    if key:
        assignment = Assignment.load(Path(key))
        exercise: Exercise = next(e for e in assignment.checked if e.name == name)
        student = Path.cwd().parent.name  # nbgrader works in <student>/<assignment>
        ids = Roster(assignment.students).called(student)
        if assignment.numbers and isinstance(exercise, Number) and len(ids) != 1:
            raise ValueError(f"{student} is not an id on this assignment's roster.")
        numbers = assignment.numbers.get(min(ids, default=""), {}).get(name)
    else:
        exercise, numbers = catalog.find(name), None
    assert isinstance(exercise, Checked)
    trial = exercise.trial(seed, numbers)
    result = trial.judge(trial.run(answer))
    print(result)
    return result.credit
