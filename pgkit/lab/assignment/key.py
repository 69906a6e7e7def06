"""An assignment, and the key in which it is stored."""

import contextlib
import hashlib
import json
import operator
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pgkit.lab import catalog, homework
from pgkit.lab.assignment.roster import Roster, Student
from pgkit.lab.exercise import Checked, Exercise, Parameters
from pgkit.lab.numeric import Draw

KEY_VERSION = 2
DAMAGED = (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError)
POINTS = {"easy": 1.0, "medium": 2.0, "hard": 3.0}

Numbers = dict[str, Parameters]  # one student's, for each pencil problem


@dataclass
class Assignment:
    name: str
    exercises: list[Exercise]
    points: dict[str, float]
    seed: int  # secret: it draws the inputs that students have not seen
    own_files: list[Path] = field(default_factory=list)
    students: list[Student] = field(default_factory=list)
    asks_for: str = ""  # the roster's name for the id that students type, if they do
    salt: str = ""  # public: with that id, it decides their numbers
    draws: dict[str, Draw] = field(default_factory=dict)  # for each pencil problem
    # Version 1 gave each student a notebook of their own, with these numbers in it.
    issued: dict[str, Numbers] = field(default_factory=dict)

    @property
    def checked(self) -> list[Checked]:
        return [e for e in self.exercises if isinstance(e, Checked)]

    @property
    def written(self) -> list[Exercise]:
        return [e for e in self.exercises if not isinstance(e, Checked)]

    @property
    def code(self) -> str:
        """Printed in the notebooks, to tell this assignment from others."""
        names = [self.name, *(exercise.name for exercise in self.exercises)]
        return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:8]

    def numbers(self, *ids: str) -> Numbers:
        """The numbers of the first of these ids that has any."""
        for id in filter(None, ids):
            if id in self.issued:
                return self.issued[id]
            if self.draws:
                return {n: d.numbers(self.salt, n, id) for n, d in self.draws.items()}
        return {}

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
            "asks_for": self.asks_for,
            "salt": self.salt,
            "draws": self.draws,
            "students": [asdict(student) for student in self.students],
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
            if stored["version"] == 1:
                stored |= {"asks_for": "", "salt": "", "draws": {}}
            own_files = [key / "own" / name for name in stored["own"]]
            own = {e.name: e for f in own_files for e in catalog.exercises_from(f)}
            return cls(
                stored["name"],
                [own.get(name) or catalog.find(name) for name in stored["points"]],
                {name: valid_points(p, path) for name, p in stored["points"].items()},
                operator.index(stored["seed"]),
                own_files,
                [Student(**student) for student in stored["students"]],
                stored["asks_for"],
                stored["salt"],
                {name: Draw(*draw) for name, draw in stored["draws"].items()},
                {id: dict(own) for id, own in stored.get("numbers", {}).items()},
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


def nbgrader_credit(name: str, answer: Any, seed: int, key: str = "") -> float:
    """The share of an exercise's points that an answer earns, in an nbgrader test.

    The key is read only for a student's own numbers or an instructor's own exercise.
    """
    if key:
        assignment = Assignment.load(Path(key))
        exercise: Exercise = next(e for e in assignment.checked if e.name == name)
        roster, typed = Roster(assignment.students), homework.CURRENT.student
        folder = Path.cwd().parent.name  # nbgrader works in <student>/<assignment>
        owners = roster.called(folder)
        if assignment.issued and len(owners) != 1:
            raise ValueError(f"{folder} is not an id on this assignment's roster.")
        if owners and roster.called(typed) - owners:
            print(f"This notebook has the id {typed}, which is another student's.")
            typed = ""
        ids = roster.ids_of(min(owners, default=folder))
        numbers = assignment.numbers(typed, *ids).get(name)
    else:
        exercise, numbers = catalog.find(name), None
    assert isinstance(exercise, Checked)
    trial = exercise.trial(seed, numbers)
    verdict = trial.judge(trial.run(answer))
    print(verdict)
    return verdict.credit
