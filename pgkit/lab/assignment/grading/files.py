"""List what was handed in, in a folder or a zip, without unpacking anything."""

import io
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

MAX_ARCHIVE_BYTES = 2_000_000_000  # unpacked
MAX_ARCHIVE_FILES = 20_000
MAX_FILE_BYTES = 50_000_000
LITTER = ("__MACOSX", "Thumbs.db", "desktop.ini", "__pycache__")
DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@dataclass(frozen=True)
class File:
    parts: tuple[str, ...]  # its path within the submissions
    read: Callable[[], bytes]  # raises ValueError with a status, if it cannot

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def is_notebook(self) -> bool:
        # Browsers save "hw1.ipynb.txt" and "hw1.ipynb.json" too.
        name = self.parts[-1].lower().removesuffix(".txt").removesuffix(".json")
        return name.endswith(".ipynb")


def list_files(source: Path, stack: ExitStack, without: list[Path]) -> list[File]:
    """Every file, in order of path. `stack` keeps an archive open."""
    if source.is_dir():
        root = source.resolve()
        inside = {path.resolve() for path in without if root in path.resolve().parents}
        files = [
            File(path.relative_to(root).parts, partial(_read_file, path))
            for path in root.rglob("*")
            if (path.is_symlink() or not path.is_dir()) and not inside & {*path.parents}
        ]
    elif not source.exists():
        raise ValueError(f"There is no folder or zip file at {source}.")
    elif source.suffix.lower() == ".ipynb":
        files = [File((source.name,), partial(_read_file, source.resolve()))]
    else:
        try:
            files = _members(stack.enter_context(zipfile.ZipFile(source)))
        except DAMAGED_ZIP as error:
            raise ValueError(f"{source} is not a readable zip file: {error}.") from None
        except ValueError as error:
            raise ValueError(f"{source} was {error}.") from None
    found = (inner for file in files for inner in _opened(file))
    return sorted(filter(_is_work, found), key=lambda file: file.parts)


def _is_work(file: File) -> bool:
    litter = any(part.startswith(".") or part in LITTER for part in file.parts)
    return not litter and not file.parts[-1].endswith(".whl")


def _opened(file: File) -> Iterator[File]:
    """A file, or the notebooks in it if a student handed in a zip."""
    if not file.parts[-1].lower().endswith(".zip") or not _is_work(file):
        yield file
        return

    def members() -> list[File]:
        try:
            return _members(zipfile.ZipFile(io.BytesIO(file.read())))
        except DAMAGED_ZIP as error:
            raise ValueError(f"corrupt: not a readable zip file ({error})") from None

    def read(index: int) -> bytes:
        return members()[index].read()  # opened afresh, so a class is never in memory

    folder = (*file.parts[:-1], file.parts[-1][:-4])
    try:
        inner = [
            File((*folder, member.parts[-1]), partial(read, index))
            for index, member in enumerate(members())
            if member.is_notebook and _is_work(member)
        ]
        if len(inner) > 20:
            raise ValueError(
                f"refused: a zip of {len(inner)} notebooks; unpack it first"
            )
    except ValueError as error:
        inner = [File(file.parts, partial(_fail, str(error)))]
    yield from inner or [file]


def _fail(status: str) -> bytes:
    raise ValueError(status)


def _members(archive: zipfile.ZipFile) -> list[File]:
    entries = archive.infolist()
    if len(entries) > MAX_ARCHIVE_FILES:
        raise ValueError(f"refused: it holds over {MAX_ARCHIVE_FILES:,} files")
    if sum(entry.file_size for entry in entries) > MAX_ARCHIVE_BYTES:
        raise ValueError(f"refused: it unpacks to over {MAX_ARCHIVE_BYTES / 1e9:g} GB")
    files = []
    for entry in entries:
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or str(path)[1:3] == ":/":
            raise ValueError(f"refused: the path {entry.filename!r} leaves its folder")
        if path.parts and not entry.is_dir():
            files.append(File(path.parts, partial(_read_member, archive, entry)))
    return files


def _read_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise ValueError("refused: a link, not a file")
    # Other methods unpack a whole block at once, however large it turns out to be.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("refused: zipped by a method other than deflate")
    if entry.flag_bits & 1:
        raise ValueError("refused: the zip needs a password")
    try:
        return _read_within_limit(archive.open(entry))
    except DAMAGED_ZIP as error:
        raise ValueError(f"corrupt: damaged inside the zip ({error})") from None


def _read_file(path: Path) -> bytes:
    # A link could point at the key, or at another student's work.
    if path.is_symlink() or not path.is_file():
        raise ValueError("refused: a link, not a file")
    try:
        return _read_within_limit(path.open("rb"))
    except OSError as error:
        raise ValueError(f"unreadable: {error.strerror}") from None


def _read_within_limit(stream: IO[bytes]) -> bytes:
    with stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"refused: the file is over {MAX_FILE_BYTES // 10**6} MB")
    return data
