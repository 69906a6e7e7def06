"""The results folder: work already done, and files that must not be overwritten."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from markupsafe import escape

from pgkit.lab.assignment.grading.marking import Marks
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.judging import Verdict
from pgkit.support.files import atomic_write

PROGRESS_VERSION = 1
T = TypeVar("T")


def digest(*parts: bytes | str) -> str:
    pieces = [p if isinstance(p, bytes) else ascii(p).encode() for p in parts]
    hashes = b"".join(hashlib.sha256(piece).digest() for piece in pieces)
    return hashlib.sha256(hashes).hexdigest()[:32]


class Store:
    def __init__(self, out: Path, assignment: Assignment) -> None:
        self.out, self.progress = out, out / ".progress"
        self.messages: list[str] = []  # for the instructor
        self.owner = [assignment.name, *assignment.points]
        summary, title = out / "summary.html", f"<title>{escape(assignment.name)}: "
        if owner := self.load("assignment", list):
            is_foreign = owner != self.owner
        else:  # the folder is new, or from before it was told whose it is
            is_foreign = summary.exists() and title.encode() not in summary.read_bytes()
        if is_foreign:
            raise ValueError(
                f"{out} holds the grades of another assignment. Choose another --out."
            )

    def recall(self, key: str) -> Marks | None:
        def marks(stored: Any) -> Marks:
            verdicts = {name: Verdict(**v) for name, v in stored["verdicts"].items()}
            return Marks(**stored | {"verdicts": verdicts})

        return self.load(key, marks)

    def remember(self, key: str, marks: Marks) -> None:
        if marks.is_final:
            self.save(key, asdict(marks))

    def publish(self, name: str, content: str | bytes, twin: bool = True) -> Path:
        """Write a file. If someone has edited it, write beside it, or not at all."""
        data = content.encode(errors="replace") if isinstance(content, str) else content
        original = path = self.out / name
        while True:
            record = "file-" + digest(path.relative_to(self.out).as_posix())
            ours = self.load(record, list) or []
            if not path.exists() or digest(path.read_bytes()) in [*ours, digest(data)]:
                break
            if not twin or ours[-1:] == [digest(data)]:  # nothing new to tell
                return path
            path = path.with_suffix(f".new{path.suffix}")
        # Recorded first, and with the last one, so that a kill here confuses nothing.
        self.save(record, [*ours[-1:], digest(data)])
        with atomic_write(path) as file:
            file.write(data)
        if path != original:
            self.messages.append(
                f"{original} has been edited and was left alone. "
                f"The new one is {path.name}."
            )
        return path

    def keep_picture(self, data: bytes, suffix: str) -> str:
        """Store a picture for the summary, and give its address from there."""
        name = f"files/pictures/{digest(data)}{suffix}"
        if not (self.out / name).exists():
            with atomic_write(self.out / name) as file:
                file.write(data)
        return name

    def load(self, key: str, build: Callable[[Any], T]) -> T | None:
        path = self.progress / f"{key}.json"
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] == PROGRESS_VERSION:
                return build(stored["data"])
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError, AttributeError):
            self.messages.append(f"{path} was damaged, and has been made again.")
        return None

    def save(self, key: str, data: object) -> None:
        text = json.dumps({"version": PROGRESS_VERSION, "data": data})
        with atomic_write(self.progress / f"{key}.json") as file:
            file.write(text.encode())
