"""Read a notebook that was handed in, and tell the student's words from ours."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.numeric import Number

MAX_TEXT = 1_000_000  # characters of code, and of each written answer
SAVED_PASS = re.compile(r"([a-z0-9-]+): \S* ?passed")


class Cell(NamedTuple):
    kind: str
    text: str
    section: str = ""  # the exercise that it stands under


@dataclass
class Notebook:
    cells: dict[str, Cell]  # by position, from "1"
    saved_passes: set[str]  # the exercises that passed, if the outputs tell the truth
    code_of_assignment: str = ""
    name_of_assignment: str = ""
    issued_to: str = ""

    @classmethod
    def parse(cls, data: bytes) -> "Notebook":
        """Raises ValueError, with a status that names the cause."""
        if not data.strip():
            raise ValueError("corrupt: the file is empty")
        notebook, section = cls({}, set()), ""
        try:
            for number, cell in enumerate(json.loads(data)["cells"], 1):
                text = "".join(cell.get("source") or "").replace("\r\n", "\n")
                section = (notebooks.SECTION.findall(text) or [section])[0]
                notebook.cells[str(number)] = Cell(cell["cell_type"], text, section)
                for output in cell.get("outputs") or ():
                    shown = output.get("data", {}).get("text/plain", output.get("text"))
                    for line in "".join(shown or "").splitlines():
                        if passed := SAVED_PASS.match(line):
                            notebook.saved_passes.add(passed[1])
        except UnicodeDecodeError:
            raise ValueError("corrupt: not saved as UTF-8, as notebooks are") from None
        except (ValueError, RecursionError):
            raise ValueError("corrupt: cut short, or not a notebook's JSON") from None
        except (KeyError, TypeError, AttributeError):
            raise ValueError("corrupt: JSON, but not a notebook") from None
        if len(code := "\n".join(notebook.code.values())) > MAX_TEXT:
            raise ValueError(f"refused: over {MAX_TEXT:,} characters of code")
        if stamp := notebooks.STAMP.search(code):
            with contextlib.suppress(ValueError):  # edited by hand
                notebook.name_of_assignment = json.loads(stamp[2])
                notebook.issued_to = json.loads(stamp[3] or '""')
                notebook.code_of_assignment = stamp[1]
        return notebook

    @property
    def code(self) -> dict[str, str]:
        return {n: cell.text for n, cell in self.cells.items() if cell.kind == "code"}

    def check_belongs_to(self, assignment: Assignment) -> None:
        if self.code_of_assignment == assignment.code:
            return
        if self.code_of_assignment and self.name_of_assignment != assignment.name:
            raise ValueError(f"wrong assignment: this is {self.name_of_assignment}")
        text = "\n".join(cell.text for cell in self.cells.values())
        names = [*assignment.points, *(e.variable for e in assignment.checked)]
        if not any(name in text for name in names):
            raise ValueError("wrong assignment: it has none of the exercises")

    def additions(
        self, assignment: Assignment, issued: set[str]
    ) -> Iterator[tuple[str, Cell]]:
        """Each cell that a student wrote in, less any words that were `issued`."""
        lines = {line.strip() for text in issued for line in text.split("\n")}
        wordings = {_wording(line) for line in lines} - {""}
        personal = {"", *(e.name for e in assignment.checked if isinstance(e, Number))}
        for number, (kind, text, section) in self.cells.items():
            if text.strip() in issued or notebooks.STAMP.match(text):
                continue
            if kind != "code" and notebooks.OURS.search(text):
                varied = wordings if section in personal else set()
                text = "\n".join(
                    line
                    for line in notebooks.LABELS.sub("", text).split("\n")
                    if not line.strip()
                    or (line.strip() not in lines and _wording(line) not in varied)
                )
            if text := text.replace(notebooks.PLACEHOLDER, "").strip():
                section = section if section in assignment.points else ""
                yield number, Cell(kind, text[:MAX_TEXT], section)

    def shows(self, section: str, prompt: str) -> bool:
        """False if the question is here with other numbers than this prompt has."""
        questions = [
            cell.text
            for cell in self.cells.values()
            if cell.section == section and notebooks.HINT in cell.text
        ]
        return not questions or any(_numbers(prompt) in _numbers(q) for q in questions)


def _wording(line: str) -> str:
    return re.sub(r"[\W\d]", "", line)


def _numbers(text: str) -> str:
    return " ".join(["", *re.findall(r"\d+(?:\.\d+)?", text), ""])
