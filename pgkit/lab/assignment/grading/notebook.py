"""Read a notebook that was handed in, and tell the student's words from ours."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, NamedTuple
from urllib.parse import quote

from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.visible import HINT

MAX_TEXT = 1_000_000  # characters of code
SAVED_PASS = re.compile(r"^([a-z0-9-]+): \S* ?passed", re.M)
NUMBERS = re.compile(r"-?\d[\d.,e-]*")
# Short pieces of ours, some of which differ from one copy to the next.
OURS = re.compile(
    "|".join(
        [
            notebooks.LABEL,
            notebooks.STAMP.pattern,
            re.escape(notebooks.PLACEHOLDER),
            r"^For .*\. The numbers in the pencil problems are your own\.$",
            r"^(# Type your |student_id *=|homework\.\w+\().*",
            r"\A<a href=.*colab-badge.*",
            r"\Apgkit\.check\(.*\)\s*\Z",
        ]
    ),
    re.M,
)


class Cell(NamedTuple):
    kind: str
    text: str
    section: str = ""  # the exercise that it stands under
    outputs: tuple[dict[str, str], ...] = ()  # each in its forms, such as "image/png"


@dataclass
class Notebook:
    cells: dict[str, Cell]  # by position, from "1"
    code_of_assignment: str = ""
    name_of_assignment: str = ""
    issued_to: str = ""  # the id that was typed in it, or printed in it
    salt: str = ""

    @classmethod
    def parse(cls, data: bytes) -> "Notebook":
        """Raises ValueError, with a status that names the cause."""
        if not data.strip():
            raise ValueError("corrupt: the file is empty")
        notebook, section = cls({}), ""
        try:
            for number, cell in enumerate(json.loads(data)["cells"], 1):
                text = _with_attachments(cell).replace("\r\n", "\n")
                if start := notebooks.SECTION.search(text):
                    section = start[1] or start[2]
                outputs = tuple(map(_forms, cell.get("outputs") or ()))
                kind = str(cell["cell_type"])
                notebook.cells[str(number)] = Cell(kind, text, section, outputs)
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
        if typed := notebooks.TYPED_ID.findall(code):
            notebook.issued_to = "".join(typed[-1][1:]).strip()
        notebook.salt = "".join(notebooks.SALT.findall(code)[:1])
        return notebook

    @property
    def saved_passes(self) -> set[str]:
        """The exercises that passed, if the saved outputs tell the truth."""
        outputs = (forms for cell in self.cells.values() for forms in cell.outputs)
        printed = "\n".join(forms.get("text/plain", "") for forms in outputs)
        return set(SAVED_PASS.findall(printed))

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
        for number, (kind, text, section, outputs) in self.cells.items():
            if text.strip() in issued:
                continue
            # They may have written in one of our cells, which may have been reworded.
            if part := _part(text):
                copies = [copy for copy in issued if _part(copy) == part]
                text = min((_beyond(text, c) for c in copies), key=len, default=text)
            if text := OURS.sub("", text).strip():
                section = section if section in assignment.points else ""
                yield number, Cell(kind, text, section, outputs)

    def to_mark(
        self, assignment: Assignment, issued: set[str]
    ) -> dict[str, list[Cell]]:
        """The cells under each written exercise, and under "" any other prose."""
        added = dict(self.additions(assignment, issued))
        found: dict[str, list[Cell]] = {"": []} | {
            e.name: [] for e in assignment.written
        }
        for number, cell in self.cells.items():
            if cell.section and cell.section in found:
                # A starter that was run as it came still has its plots.
                found[cell.section].append(added.get(number, cell._replace(text="")))
            elif number in added and cell.kind != "code":
                found[""].append(added[number])
        return found

    def shows(self, section: str, prompt: str) -> bool:
        """False if the question is here with other numbers than this prompt has."""
        questions = [
            text
            for cell in self.cells.values()
            for text in (cell.text, *(f.get("text/markdown", "") for f in cell.outputs))
            if cell.section == section and HINT in text
        ]
        return not questions or any(_numbers(prompt) in _numbers(q) for q in questions)


def _with_attachments(cell: Any) -> str:
    """A cell's text with its pasted pictures in it, as Colab keeps them."""
    text = "".join(cell.get("source") or "")
    for name, forms in (cell.get("attachments") or {}).items():
        for kind, picture in forms.items():
            address = f"data:{kind};base64," + "".join(picture).replace("\n", "")
            for spelling in {name, quote(name)}:  # once each, to bound the size
                text = text.replace(f"attachment:{spelling}", address, 1)
    return text


def _forms(output: Any) -> dict[str, str]:
    if "ename" in output:
        return {"text/plain": f"{output['ename']}: {output.get('evalue')}"}
    forms = output.get("data") or {"text/plain": output.get("text") or ""}
    return {
        k: "".join(v) for k, v in forms.items() if k.startswith(("text/", "image/"))
    }


def _part(text: str) -> str:
    """Which of our longer cells this is, if it is one."""
    if heading := re.search(notebooks.HEADING, text, re.M):
        return heading[1]
    if notebooks.STAMP.search(text):
        return "the first cell"
    return "the title" if notebooks.INSTRUCTIONS[:50] in text else ""


def _beyond(text: str, copy: str) -> str:
    """The lines that are not in our copy, whose numbers may differ."""
    lines = text.split("\n")
    ours, theirs = (NUMBERS.sub("#", whole).split("\n") for whole in (copy, text))
    changes = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    added = (lines[start:end] for tag, _, _, start, end in changes if tag != "equal")
    return "\n".join(line for run in added for line in run)


def _numbers(text: str) -> str:
    return " ".join(["", *re.findall(r"\d+(?:\.\d+)?", text), ""])
