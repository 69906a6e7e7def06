"""Gradescope's scripts and the Dockerfile's steps, in folders that stand for theirs.

The machine's Python is made beforehand from this one's libraries: nothing is fetched.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import pytest

from pgkit.lab.assignment import notebooks

from .test_sandbox import bonus_if

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def machine():
    """A folder that every user can enter, with a Python in `opt`."""
    python = Path(f"/usr/bin/python3.{sys.version_info.minor}")
    if sys.platform != "linux" or os.geteuid() or not python.exists():
        pytest.skip(f"Running as another user needs root, and {python}.")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        subprocess.run(
            [python, "-m", "venv", "--without-pip", f"{folder}/opt"], check=True
        )
        (site,) = Path(folder).glob("opt/lib/*/site-packages")
        shutil.copytree(
            sysconfig.get_path("purelib"),
            site,
            copy_function=os.link
            if site.stat().st_dev == ROOT.stat().st_dev
            else shutil.copy,
            ignore=shutil.ignore_patterns("__editable__*", "pgkit*"),
            dirs_exist_ok=True,
        )
        yield Path(folder)


def run(machine, command, **options):
    variables = {"PGKIT_HOME": f"{machine}/opt", "AUTOGRADER": f"{machine}/autograder"}
    variables |= {"PATH": os.defpath, "PIP_NO_INDEX": "1"}
    return subprocess.run(
        command, env=variables, capture_output=True, text=True, **options
    )


def test_gradescope(course, machine):
    (course.folder / "roster.csv").write_text("id,email\ns1,ana@a.example\n")
    assert course.assign("--roster", course.folder / "roster.csv") == 0
    autograder = machine / "autograder"
    with zipfile.ZipFile(course.hw / "key/gradescope.zip") as archive:
        for entry in archive.infolist():  # with their modes, as unzip would
            os.chmod(
                archive.extract(entry, autograder / "source"), entry.external_attr >> 16
            )
    assert (done := run(machine, autograder / "source/setup.sh")).returncode == 0, done
    (autograder / "results").mkdir()
    users = {"users": [{"email": "ana@a.example", "name": "Ana", "id": 2}]}
    (autograder / "submission_metadata.json").write_text(json.dumps(users))

    def submit(cells):
        notebooks.write_notebook(autograder / "submission/hw1.ipynb", cells)
        done = run(machine, autograder / "source/run_autograder")
        assert done.returncode == 0, done.stderr
        return json.loads((autograder / "results/results.json").read_bytes())

    leak = "def centre(r): raise AttributeError(f'has no attribute {r}')"
    undiscounted = "def to_go(r, g): return [sum(r[t:]) for t in range(len(r))]"
    cells = course.personal("s1", to_go=undiscounted, centre=leak)
    results = submit(cells)
    course.hand_in("s1.ipynb", cells)
    ours = course.grades()["s1"]
    visible, status, *tests = results["tests"]
    assert results["score"] == float(ours["total"]) == 3.25
    names = [e.name for e in course.exercises.values() if e.check_call]
    assert [test["score"] for test in tests] == [float(ours[name]) for name in names]
    assert "Likely cause: No discount." in tests[1]["output"]
    assert status["output"] == ours["status"]
    assert (visible["output"], visible["visibility"]) == ("Received.", "visible")
    assert {test["visibility"] for test in (status, *tests)} == {"after_published"}

    assert "its id, s7, is not" in submit(course.personal("s7"))["tests"][0]["output"]
    reads_key = f"def centre(r):\n    open('{autograder}/source/key/key.json')"
    assert (
        "PermissionError"
        in submit(course.personal("s1", centre=reads_key))["tests"][4]["output"]
    )


def test_docker(course, machine):
    (root := machine / "root").mkdir(0o700)

    def here(text):
        return text.replace("/root/", f"{root}/").replace(
            "/opt/pgkit", f"{machine}/opt"
        )

    steps = re.findall(r"^([A-Z]+) (.*)", here((ROOT / "Dockerfile").read_text()), re.M)
    for step, argument in steps:
        if step == "COPY":
            *sources, target = argument.split()
            os.makedirs(target, exist_ok=True)
            for source in sources:
                source += "/." * (ROOT / source).is_dir()
                subprocess.run(["cp", "-r", source, target], cwd=ROOT, check=True)
        elif step == "RUN":
            assert (done := run(machine, argument, shell=True)).returncode == 0, done
    mounted, entry = Path(dict(steps)["WORKDIR"]), json.loads(dict(steps)["ENTRYPOINT"])

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        attempts = {
            "control": "open('scratch', 'w')",
            "key": f"open('{mounted}/hw1/key/key.json')",
            "peer": f"open('{mounted}/inbox/control.ipynb')",
            "bank": "import pgkit.lab.bank.advantages",
            "network": f"import socket\nsocket.create_connection({address})",
            "process": "import os\nif os.fork() == 0: os._exit(0)",
            "memory": "bytearray(3 * 2**30)",
            "disk": "with open('big', 'wb') as file: file.write(bytes(70 * 2**20))",
        }
        for name, code in attempts.items():
            course.hand_in(f"{name}.ipynb", course.cells(bonus=bonus_if(code)))
        shutil.copytree(course.folder, mounted)
        mounted.chmod(0o755)
        command = [*entry, "hw1", "inbox", "--out", "results"]
        assert (done := run(machine, command, cwd=mounted)).returncode == 0, done
    grades = (mounted / "results/grades.csv").read_text("utf-8-sig")
    totals = dict(re.findall(r"^(\w+),.*,(\d),5,", grades, re.M))
    assert totals == dict.fromkeys(attempts, "4") | {"control": "5"}

    root.chmod(0o755)  # now the proof fails, and nothing is run
    shutil.rmtree(mounted / "results")
    done = run(machine, command, cwd=mounted)
    assert f"another user can read {mounted}/hw1" in done.stderr
    assert not (mounted / "results/grades.csv").exists()
