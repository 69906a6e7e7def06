"""List what was handed in, in a folder or a zip, without unpacking anything."""

import contextlib
import io
import stat
import time
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

MAX_ARCHIVE_BYTES = 2_000_000_000  # unpacked
MAX_ARCHIVE_FILES = 20_000
MAX_FILE_BYTES = 50_000_000
MAX_INNER_FILES = 100  # in a student's own zip
LITTER = ("__MACOSX", "Thumbs.db", "desktop.ini", "__pycache__")


@dataclass(frozen=True, eq=False)
class File:
    outer: tuple[str, ...]  # its path within the submissions
    open: Callable[[], IO[bytes]]
    saved: tuple[int, ...] = ()  # the date and time
    inner: tuple[str, ...] = ()  # its path within a student's own zip

    @property
    def parts(self) -> tuple[str, ...]:
        return self.outer + self.inner

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_notebook(self) -> bool:
        # Browsers save "hw1.ipynb.txt" and "hw1.ipynb.json" too.
        name = self.parts[-1].lower().removesuffix(".txt").removesuffix(".json")
        return name.endswith(".ipynb")

    def is_called(self, name: str) -> bool:
        return f"/{self.path}".endswith(f"/{name}")

    def read(self) -> bytes:
        """Raises ValueError, with a status that names the cause."""
        with _statuses(), self.open() as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise Refused(f"the file is over {MAX_FILE_BYTES // 10**6} MB")
        return data

    def text(self) -> str:
        with contextlib.suppress(ValueError):
            return self.read().decode("utf-8-sig", errors="replace")
        return ""


class Refused(ValueError):
    def __str__(self) -> str:
        return f"refused: {self.args[0]}"


def list_files(
    source: Path, stack: contextlib.ExitStack, without: list[Path]
) -> list[File]:
    """Every file, in order of path. `stack` keeps an archive open."""
    if source.is_dir():
        root = source.resolve()
        inside = {path.resolve() for path in without if root in path.resolve().parents}
        files = [
            _on_disk(path, path.relative_to(root).parts)
            for path in root.rglob("*")
            if (path.is_symlink() or not path.is_dir()) and not inside & {*path.parents}
        ]
    elif not source.exists():
        raise ValueError(f"There is no folder or zip file at {source}.")
    elif source.suffix.lower() == ".ipynb":
        files = [_on_disk(source.resolve(), (source.name,))]
    else:
        try:
            with _statuses():
                files = _members(stack.enter_context(zipfile.ZipFile(source)))
        except ValueError as status:
            raise ValueError(f"{source} was not read. It is {status}.") from None
    found = (inner for file in files if _is_work(file) for inner in _opened(file))
    return sorted(found, key=lambda file: file.parts)


@contextlib.contextmanager
def _statuses() -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except PermissionError as error:
        raise ValueError(f"unreadable: {error.strerror}") from None
    except Exception as error:  # damage to a zip can raise nearly anything
        raise ValueError(f"corrupt: not a readable zip file ({error})") from None


def _is_work(file: File) -> bool:
    litter = any(part.startswith(".") or part in LITTER for part in file.parts)
    return not litter and not file.parts[-1].endswith(".whl")


def _opened(file: File) -> list[File]:
    """A file, or the files in it if a student handed in a zip."""

    def members() -> list[File]:  # opened afresh, so a class is never in memory
        with _statuses():
            found = _members(zipfile.ZipFile(io.BytesIO(file.read())))
        if len(found := list(filter(_is_work, found))) > MAX_INNER_FILES:
            raise Refused(f"a zip of {len(found)} files; unpack it first")
        return found

    def open_member(index: int) -> IO[bytes]:
        return members()[index].open()

    if not file.parts[-1].lower().endswith(".zip"):
        return [file]
    try:
        return [
            replace(file, open=partial(open_member, index), inner=member.outer)
            for index, member in enumerate(members())
        ] or [file]
    except ValueError:  # reading it will say why
        return [replace(file, open=partial(open_member, 0))]


def _members(archive: zipfile.ZipFile) -> list[File]:
    def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise Refused("a link, not a file")
        # Other methods unpack a whole block at once, however large it turns out to be.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Refused("zipped by a method other than deflate")
        if entry.flag_bits & 1:
            raise Refused("the zip needs a password")
        return archive.open(entry)

    entries, files = archive.infolist(), []
    if len(entries) > MAX_ARCHIVE_FILES:
        raise Refused(f"it holds over {MAX_ARCHIVE_FILES:,} files")
    if sum(entry.file_size for entry in entries) > MAX_ARCHIVE_BYTES:
        raise Refused(f"it unpacks to over {MAX_ARCHIVE_BYTES / 1e9:g} GB")
    for entry in entries:
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or str(path)[1:3] == ":/":
            raise Refused(f"the path {entry.filename!r} leaves its folder")
        if path.parts and not entry.is_dir():
            files.append(File(path.parts, partial(open_entry, entry), entry.date_time))
    return files


def _on_disk(path: Path, parts: tuple[str, ...]) -> File:
    def open_file() -> IO[bytes]:
        # A link could point at the key, or at another student's work.
        if path.is_symlink() or not path.is_file():
            raise Refused("a link, not a file")
        return path.open("rb")

    return File(parts, open_file, time.localtime(path.lstat().st_mtime)[:6])
