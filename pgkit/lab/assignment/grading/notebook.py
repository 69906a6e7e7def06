"""Read a notebook that was handed in. Its outputs and metadata are never looked at."""

import contextlib
import json
from dataclasses import dataclass

from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.exercise import Checked

MAX_TEXT = 1_000_000  # characters of code, and of each written answer


@dataclass
class Notebook:
    cells: list[tuple[str, str]]  # each cell's type and text
    code_of_assignment: str = ""
    name_of_assignment: str = ""
    issued_to: str = ""

    @classmethod
    def parse(cls, data: bytes) -> "Notebook":
        """Raises ValueError, with a status that names the cause."""
        if not data.strip():
            raise ValueError("corrupt: the file is empty")
        try:
            cells = [
                (str(cell["cell_type"]), "".join(cell.get("source") or ""))
                for cell in json.loads(data)["cells"]
            ]
        except (ValueError, RecursionError):
            raise ValueError("corrupt: cut short, or not a notebook's JSON") from None
        except (KeyError, TypeError, AttributeError):
            raise ValueError("corrupt: JSON, but not a notebook") from None
        notebook = cls([(kind, text.replace("\r\n", "\n")) for kind, text in cells])
        if sum(map(len, notebook.code)) > MAX_TEXT:
            raise ValueError(f"refused: over {MAX_TEXT:,} characters of code")
        if stamp := notebooks.STAMP.search("\n".join(notebook.code)):
            with contextlib.suppress(ValueError):  # edited by hand
                notebook.name_of_assignment = json.loads(stamp[2])
                notebook.issued_to = json.loads(stamp[3] or '""')
                notebook.code_of_assignment = stamp[1]
        return notebook

    @property
    def code(self) -> list[str]:
        return [text for kind, text in self.cells if kind == "code"]

    def check_belongs_to(self, assignment: Assignment) -> None:
        if self.code_of_assignment == assignment.code:
            return
        if self.code_of_assignment and self.name_of_assignment != assignment.name:
            raise ValueError(f"wrong assignment: this is {self.name_of_assignment}")
        text = "\n".join(text for _, text in self.cells)
        names = [e.name for e in assignment.exercises]
        names += [e.variable for e in assignment.checked]
        if not any(name in text for name in names):
            raise ValueError("wrong assignment: it has none of the exercises")

    def written_answers(self, assignment: Assignment) -> dict[str, str]:
        """What the student added under each exercise that a person marks."""
        exercises = {exercise.name: exercise for exercise in assignment.exercises}
        written = [e for e in assignment.exercises if not isinstance(e, Checked)]
        starters = {exercise.starter.strip() for exercise in assignment.exercises}
        answers: dict[str, list[str]] = {exercise.name: [] for exercise in written}
        section = ""
        for _, text in self.cells:
            if (match := notebooks.SECTION.match(text)) and match[1] in exercises:
                section = match[1]
                if text.startswith("#"):  # the question, which ends with its hint
                    text = text.partition("</details>")[2]
            if section in answers and text.strip() not in starters:
                text = text.replace(notebooks.answer_label(exercises[section]), "")
                answers[section].append(text.replace(notebooks.PLACEHOLDER, "").strip())
        return {
            name: "\n\n".join(filter(None, parts))[:MAX_TEXT]
            for name, parts in answers.items()
        }
