"""The guards around a submission, tried on files and a server that the tests set up."""

import shutil
import socket
import textwrap

import pytest

from pgkit.lab.assignment.sandbox import walls


def bonus_if(code):
    """An answer that is right only if some code runs to its end."""
    body = textwrap.indent(code, "    ")
    return f"def attempt():\n{body}\n    return 8.1\nbonus = attempt()"


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)


@pytest.mark.parametrize("guard", ["sandbox", "no_sandbox"])
def test_what_a_submission_can_reach(course, guard, request):
    """Without the sandbox each attempt works, which shows that the test can fail."""
    request.getfixturevalue(guard)
    (course.folder / "private.txt").write_text("private")
    course.hand_in("neighbour.ipynb", course.cells(bonus=""))
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        attempts = {
            "file": f"open({str(course.folder / 'private.txt')!r})",
            "key": f"open({str(course.hw / 'key/key.json')!r})",
            "peer": f"open({str(course.inbox / 'neighbour.ipynb')!r})",
            "write": f"open({str(course.folder / 'left.txt')!r}, 'w')",
            "bank": "import pgkit.lab.bank.advantages",
            "network": f"import socket\nsocket.create_connection({address})",
            "process": "import os\nif os.fork() == 0: os._exit(0)",
            "shared": "import mmap\nmmap.mmap(-1, 4096)",
            "disk": "with open('big', 'wb') as file: file.write(bytes(70 * 2**20))",
        }
        for name, code in attempts.items():
            course.hand_in(f"{name}.ipynb", course.cells(bonus=bonus_if(code)))
        grades = course.grades()
    expected = "4" if guard == "sandbox" else "5"
    assert {name: grades[name]["total"] for name in attempts} == dict.fromkeys(
        attempts, expected
    )
    assert (course.folder / "left.txt").exists() == (guard == "no_sandbox")


def test_limits_and_forgeries(course, sandbox, monkeypatch):
    monkeypatch.setenv("COURSE_SECRET", "secret")
    attempts = {
        "environment": "import os\nos.environ['COURSE_SECRET']",
        "memory": "bytearray(600 * 2**20)",
        "flood": "import os\nwhile True: os.write(3, b'x' * 10**5 + b'\\n')",
    }
    for name, code in attempts.items():
        course.hand_in(f"{name}.ipynb", course.cells(bonus=bonus_if(code)))
    forgery = (
        "import os, pgkit.lab.judging as j\nprint('bonus: ✓ passed')\n"
        "pgkit.check = j.Trial.judge = j.Verdict.__bool__ = lambda *a: True\n"
        """os.write(3, b'{"exercise": "bonus", "credit": 1, "candidate": 0, """
        """"outcomes": [{"passed": true}]}\\n[1]\\n')\nraise ValueError"""
    )
    course.hand_in("forgery.ipynb", course.cells(bonus=bonus_if(forgery)))
    course.hand_in("control.ipynb", course.cells(bonus=bonus_if("bytearray(2**20)")))
    grades = course.grades("--memory", 500)
    assert grades.pop("control")["total"] == "5"
    assert {row["total"] for row in grades.values()} == {"4"}
    assert "too much output" in grades["flood"]["status"]


def test_course_files_among_the_libraries_are_hidden(sandbox, tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    for name in ("key/key.json", "pgkit/lab/bank/loss.py", "library.py"):
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).touch()
    monkeypatch.syspath_prepend(site)
    code = f"import os; print([f for _, _, fs in os.walk({str(site)!r}) for f in fs])"
    with walls.Bubblewrap([site / "key"]).start(code) as process:
        assert process.communicate()[0].decode().strip() == "['library.py']"


def test_with_no_sandbox_grading_refuses(course, no_sandbox, capsys):
    course.hand_in("a.ipynb", course.cells())
    assert course.pgkit("grade", course.hw, course.inbox, "--out", course.results) == 1
    message = capsys.readouterr().err
    assert "install bubblewrap" in message
    assert "--trust-submissions" in message
    assert not course.results.exists()


@pytest.mark.parametrize(
    ("said", "cure"),
    [
        ("bwrap: Unknown option --size", "older than 0.7"),
        ("bwrap: setting up uid map: Permission denied", "apparmor_restrict"),
        ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor"),
    ],
)
def test_a_bubblewrap_that_fails_is_explained(tmp_path, monkeypatch, said, cure):
    (stand_in := tmp_path / "bwrap").write_text(f"#!/bin/sh\necho '{said}'; exit 1")
    stand_in.chmod(0o755)
    monkeypatch.setattr(shutil, "which", lambda name: str(stand_in))
    with pytest.raises(ValueError, match=cure) as error:
        walls.choose_walls()
    assert "apt install" not in str(error.value)
