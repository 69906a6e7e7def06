import errno
import os
import resource
import stat
import subprocess
import sys

import pytest

from pgkit.support.files import atomic_write


def write(path, contents=b"new"):
    with atomic_write(path) as file:
        file.write(contents)


@pytest.fixture(params=["nameless drafts", "named drafts"], autouse=True)
def either_system(request, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY, raising=False)  # fails


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o750])
def test_a_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "file").touch()
    path.chmod(mode)
    write(path)
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, b"new")


def test_a_new_file_is_like_any_other(tmp_path):
    (tmp_path / "other").touch()
    write(path := tmp_path / ("x" * 255))
    assert path.stat().st_mode == (tmp_path / "other").stat().st_mode
    assert len(os.listdir(tmp_path)) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owner(tmp_path):
    (path := tmp_path / "file").touch()
    os.chown(path, 1234, 5678)
    write(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_read_only_file_is_refused(tmp_path, monkeypatch):
    (path := tmp_path / "file").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anything
    with pytest.raises(PermissionError, match="file"):
        write(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("contents", [b"s", b"much longer"])
def test_links_stay_links(tmp_path, link, contents):
    (tmp_path / "real").write_text("old")
    link(tmp_path / "real", tmp_path / "link")
    write(tmp_path / "link", contents)
    assert (tmp_path / "real").read_bytes() == contents
    assert (tmp_path / "link").samefile(tmp_path / "real")


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    write(path)
    assert os.read(reader, 10) == b"new" and path.is_fifo()
    os.close(reader)


def test_an_open_stream_is_written_where_it_stands(tmp_path):
    with (tmp_path / "log").open("ab", buffering=0) as log:
        log.write(b"before ")
        write(f"/dev/fd/{log.fileno()}")
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before new after"


def test_home_and_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write("~/a/file")
    assert (tmp_path / "a/file").read_text() == "new"
    for folder in ("~/a", "~/b/"):
        with pytest.raises(IsADirectoryError):
            write(folder)
    with pytest.raises(NotADirectoryError, match="file/below"):
        write("~/a/file/below")


@pytest.mark.parametrize("linked", [False, True])
def test_running_out_of_room_leaves_the_old_contents(tmp_path, linked):
    (path := tmp_path / "file").write_text("old")
    if linked:
        os.link(path, tmp_path / "link")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError) as caught:
            write(path, bytes(5000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert path.read_text() == "old" and len(os.listdir(tmp_path)) == 1 + linked


def test_a_kill_leaves_no_draft_for_good(tmp_path):
    code = (
        f"import os, sys; from {atomic_write.__module__} import atomic_write\n"
        f"os.O_TMPFILE = {getattr(os, 'O_TMPFILE', os.O_DIRECTORY)}\n"
        "with atomic_write(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a[1]"]).returncode
    for draft in tmp_path.iterdir():
        os.utime(draft, (0, 0))
    write(tmp_path / "a[1]")
    assert os.listdir(tmp_path) == ["a[1]"]
