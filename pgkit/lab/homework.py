"""A student's side of an assignment: their own numbers, and the instructor's checks.

A class shares one notebook. Its first cells call `begin` and `sign`, and from then on
`pgkit.check` knows whose numbers to use.
"""

import base64
import pickle
import zlib
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pgkit.lab.judging import Case, Trial, Verdict, difference
from pgkit.lab.numeric import Draw, fill

UNSIGNED = "Type your id in the cell that asks for it, and run that cell."


@dataclass
class Homework:
    student: str = ""
    salt: str = ""  # with the id, it decides the numbers
    pencil: dict[str, dict[str, Any]] = field(default_factory=dict)
    own: dict[str, str] = field(default_factory=dict)  # each one's cases, packed

    def numbers(self, name: str) -> dict[str, Any]:
        """The student's numbers, or none if the exercise is the same for everyone."""
        if name not in self.pencil:
            return {}
        return Draw(*self.pencil[name]["draw"]).numbers(self.salt, name, self.student)

    def check_own(self, name: str, answer: object) -> Verdict:
        """Try an instructor's exercise on the few cases whose results are shown."""
        own, probes = unpack(self.own[name]), dict[str, Any]()
        exec(own["probe_source"], probes)
        differs = partial(difference, tolerance=own["tolerance"])
        cases = [
            Case(arguments, shown, partial(differs, expected=expected))
            if own["is_compared"]
            else Case(arguments, shown, lambda value: None)
            for arguments, shown, expected in own["cases"]
        ]
        trial = Trial(name, probes[own["probe"]], cases, {}, forbidden=own["forbidden"])
        verdict = trial.judge(trial.run(answer))
        if verdict and not own["is_compared"]:
            return replace(verdict, status="received", credit=0.0, detail="")
        return verdict


CURRENT = Homework()


def begin(salt: str, packed: str) -> None:
    """Load what this notebook's assignment adds to the book's exercises."""
    CURRENT.salt, (CURRENT.pencil, CURRENT.own) = salt, unpack(packed)


def sign(student_id: object) -> None:
    """Say whose notebook this is."""
    CURRENT.student = str(student_id).strip()
    thanks = f"This is the work of {CURRENT.student}. Make sure that the id is right."
    print(thanks if CURRENT.student else UNSIGNED)


def show(name: str) -> None:
    """Show a pencil problem with the student's own numbers."""
    from IPython.display import Markdown, display

    problem = CURRENT.pencil[name]
    numbers = Draw(*problem["draw"]).book | CURRENT.numbers(name)
    display(Markdown(fill(problem["text"], numbers) if CURRENT.student else UNSIGNED))


def pack(data: object) -> str:
    return base64.b64encode(zlib.compress(pickle.dumps(data, protocol=4))).decode()


def unpack(text: str) -> Any:
    return pickle.loads(zlib.decompress(base64.b64decode(text)))
