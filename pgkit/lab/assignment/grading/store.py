"""The results folder: work already done, and files that must not be overwritten."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pgkit.lab.assignment.grading.marking import Marks
from pgkit.lab.judging import Verdict
from pgkit.support.files import atomic_write

PROGRESS_VERSION = 1


def digest(*parts: bytes | str) -> str:
    pieces = [p if isinstance(p, bytes) else ascii(p).encode() for p in parts]
    hashes = b"".join(hashlib.sha256(piece).digest() for piece in pieces)
    return hashlib.sha256(hashes).hexdigest()[:32]


class Store:
    def __init__(self, out: Path) -> None:
        self.out, self.progress = out, out / ".progress"
        self.diverted: dict[Path, Path] = {}  # each edited file, and its new twin

    def recall(self, key: str) -> Marks | None:
        if (stored := self._load(key)) is None:
            return None
        results = {
            name: Verdict(**fields) for name, fields in stored["results"].items()
        }
        return Marks(**stored | {"results": results})

    def remember(self, key: str, marks: Marks) -> None:
        self._save(key, asdict(marks))

    def publish(self, name: str, text: str, twin: bool = True) -> Path:
        """Write a file. If someone has edited it, write beside it, or not at all."""
        data = text.encode("utf-8", errors="replace")
        original = path = self.out / name
        while True:
            record = "file-" + digest(path.relative_to(self.out).as_posix())
            ours = self._load(record) or []
            if not path.exists() or digest(path.read_bytes()) in ours:
                break
            if not twin or ours[-1:] == [digest(data)]:  # nothing new to tell
                return path
            path = path.with_suffix(f".new{path.suffix}")
        # Recorded first, and with the last one, so that a kill here confuses nothing.
        self._save(record, [*ours[-1:], digest(data)])
        with atomic_write(path) as file:
            file.write(data)
        if path != original:
            self.diverted[original] = path
        return path

    def _load(self, key: str) -> Any:
        try:
            stored = json.loads((self.progress / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return stored["data"] if stored["version"] == PROGRESS_VERSION else None

    def _save(self, key: str, data: object) -> None:
        text = json.dumps({"version": PROGRESS_VERSION, "data": data})
        with atomic_write(self.progress / f"{key}.json") as file:
            file.write(text.encode())
