"""Writing files safely, with the outcome that other programs give."""

import errno
import glob
import io
import os
import stat
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]

OPEN_STREAMS = ("/dev/std", "/dev/fd/", "/proc/")  # names for files already open
ABANDONED_SECONDS = 60


def full_path(path: FilePath) -> Path:
    """The file that a path names, with ``~`` and links followed."""
    text = os.path.expanduser(path)
    if not os.path.basename(text):
        raise IsADirectoryError(f"{text!r} is a folder. Give the name of a file.")
    return Path(text if text.startswith(OPEN_STREAMS) else os.path.realpath(text))


def is_stream(path: FilePath) -> bool:
    """Whether this is a pipe, a device or the like, which cannot be replaced."""
    path = full_path(path)
    special = path.exists() and not (path.is_file() or path.is_dir())
    return special or str(path).startswith(OPEN_STREAMS)


def check_writable(path: FilePath) -> None:
    """Make the file's folder, and raise the error that writing the file would."""
    path = full_path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    with _errors_name(path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
        elif not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file whose contents reach ``path`` only once they are complete.

    A file that is there keeps its mode, owner and links, and a pipe stays a pipe.
    """
    path = full_path(path)
    check_writable(path)
    with _errors_name(path):
        if _replaceable(path):
            with _replacement(path) as file:
                yield file
        else:
            yield (contents := io.BytesIO())
            _write_in_place(path, contents.getvalue())


def remove_drafts(path: Path, older_than: float = 0) -> None:
    """Remove what writers of this file left behind when they were killed."""
    for draft in path.parent.glob(f"{glob.escape(_draft_stem(path))}.{'?' * 8}.part"):
        with suppress(OSError):  # it has just gone, or is another user's
            if not older_than or time.time() - draft.stat().st_mtime > older_than:
                draft.unlink()


def _replaceable(path: Path) -> bool:
    if is_stream(path):
        return False
    has_other_names = path.exists() and path.stat().st_nlink > 1
    return not has_other_names and os.access(path.parent, os.W_OK)


@contextmanager
def _replacement(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f"{_draft_stem(path)}.{uuid.uuid4().hex[:8]}.part")
    old = path.stat() if path.exists() else None
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        # On most Linux disks a file can be nameless, so that a kill leaves nothing.
        number = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, mode)
    except (AttributeError, OSError):
        remove_drafts(path, ABANDONED_SECONDS)
        flags = os.O_CREAT | os.O_EXCL | os.O_RDWR | getattr(os, "O_BINARY", 0)
        number = os.open(draft, flags, mode)
    try:
        with open(number, "wb") as file:
            yield file
            file.flush()
            os.fsync(number)
            if not draft.exists():
                # Python follows the link only when it is given a src_dir_fd.
                os.link(f"/proc/self/fd/{number}", draft, src_dir_fd=number)
        if old:
            with suppress(AttributeError, OSError):  # as far as the system allows
                draft.chmod(mode)
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_in_place(path: Path, contents: bytes) -> None:
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(contents)
        return
    size = path.stat().st_size
    try:  # grow the file first, so that a full disk leaves its contents as they were
        with path.open("ab") as file:
            file.write(contents[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(contents)
        file.truncate()


def _draft_stem(path: Path) -> str:
    name = os.fsencode(path.name)  # most disks allow 255 bytes
    return f".{path.name if len(name) < 200 else zlib.crc32(name)}"


@contextmanager
def _errors_name(path: Path) -> Iterator[None]:
    """Blame the user's file for an error, not a draft that they have never seen."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        code = errno.ENOTDIR if error.errno == errno.EEXIST else error.errno
        raise OSError(code, os.strerror(code), str(path)) from error


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from reading this text as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
