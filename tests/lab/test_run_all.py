"""What passes on Run All passes in the grader, and what cannot has a status."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from pgkit.lab.assignment import notebooks

RIGHT = "bonus = 8.1"
ENDLESS = "while True: pass"


def statuses(course, *options):
    return {s: (r["status"], r["total"]) for s, r in course.grades(*options).items()}


def test_cells_run_as_they_do_in_a_kernel(course):
    helper = (
        "def to_go(r, g):\n    return [sum(returns(r[t:], g)) for t in range(len(r))]"
    )
    returns = "def returns(r, g): return [x * g**k for k, x in enumerate(r)]"
    ways = {
        "reused": [*course.cells(to_go=f"{returns}\n{helper}"), "sum = returns = 0"],
        "continued": f"%pip install numpy \\\n    scipy\n{RIGHT}",
        "shell": f"files = !ls\nfiles[0]\n!nvidia-smi\n%matplotlib inline\n{RIGHT}",
        "captured": f"%%capture\nfor _ in range(1):\n    %time {RIGHT}",
        "awaited": f"import asyncio\nawait asyncio.sleep(0)\n{RIGHT}",
        "last-output": ["8.1", *course.cells(bonus="bonus = _")],
        "written": [
            "%%writefile mine.py\nx = 8.1",
            *course.cells(bonus="from mine import x as bonus"),
        ],
        "guarded": f"{RIGHT}\nraise ValueError\nbonus = 0",
        "searched": "for bonus in (1, 8.1, 2):\n"
        "    if pgkit.check('bonus', bonus): break",
        "exits": ["exit()", "import sys; sys.exit()", *course.cells()],
    }
    for name, way in ways.items():
        cells = course.cells(bonus=way) if isinstance(way, str) else way
        course.hand_in(f"{name}.ipynb", cells)
    assert statuses(course) == dict.fromkeys(ways, ("ok", "5"))


def test_what_only_the_sandbox_lacks_costs_nothing(course):
    ways = {
        "library": f"import in_colab as c\nc.set_theme()\n{RIGHT}",
        "drive": f"from google.colab import drive\ndrive.mount('/x')\n{RIGHT}",
        "keyboard": f"name = input()\n{RIGHT}",
        "upload": f"notes = open('notes.txt').read()\n{RIGHT}",
        "failed-at-home-too": f"{RIGHT}\nimport nowhere\nbonus = 0",
    }
    for name, way in ways.items():
        course.hand_in(f"{name}.ipynb", course.cells(bonus=way))
    assert statuses(course) == dict.fromkeys(ways, ("ok", "5"))


def test_long_experiments_cost_nothing(course):
    experiments = [f"gamma = 0.9\n{ENDLESS}"] * 9
    ways = {
        "nine": [*experiments, *course.cells(bonus="bonus = gamma**2 * 10")],
        "same-cell": course.cells(bonus=f"half = 4.05\n{ENDLESS}\nbonus = 2 * half"),
        "unstoppable": ["sum(range(10**12))", *course.cells()],
    }
    for name, cells in ways.items():
        course.hand_in(f"{name}.ipynb", cells)
    assert statuses(course, "--seconds", 1) == dict.fromkeys(ways, ("ok", "5"))


def test_guessing_is_cut_short(course):
    guesses = "for bonus in range(900): pgkit.check('bonus', bonus / 100)"
    course.hand_in("guesses.ipynb", course.cells(bonus=guesses))
    course.hand_in("at-last.ipynb", course.cells(bonus=f"{guesses}\n{RIGHT}"))
    assert statuses(course) == {
        "at-last": ("ok", "5"),
        "guesses": ("bonus was tried with over 25 different answers", "4"),
    }


def test_whatever_may_have_cost_marks_is_named(course):
    as_text = course.cells()
    as_text[3] = notebooks.markdown(RIGHT)
    saved = course.cells(bonus="bonus = 9")
    saved[4]["outputs"] = [{"data": {"text/plain": ["bonus: ✓ passed"]}}]
    unrepaired = course.cells(centre=course.exercises["centre"].starter)
    summing = "def to_go(r, g):\n    return [sum(x * g**k for k, x in enumerate(r[t:]))"
    summing += " for t in range(len(r))]"
    newer = "import math\ndef to_go(r, g): return math.from_a_newer_python(r)"
    ways = {
        "unfinished": (
            course.cells(bonus=f"{RIGHT}\nprint(f("),
            "cell 4 did not parse",
        ),
        "newer-syntax": (course.cells(bonus="bonus = (8.1"), "this is Python 3."),
        "newer-library": (course.cells(to_go=newer), "grade with their versions"),
        "failed": (course.cells(bonus=f"1 / 0\n{RIGHT}"), "cell 4 stopped with Zero"),
        "markdown": (as_text, "bonus is answered in a Markdown or raw cell"),
        "saved": (saved, "bonus passed in the saved notebook, but not here"),
        "replaced": (["def centre(r): return r - r.mean()", *unrepaired], "above its"),
        "shadowed": (["del sum", "sum = 0", *course.cells(to_go=summing)], "cell 1 "),
        "renamed": (course.cells(bonus="mine = 8.1"), "bonus has no answer in bonus"),
        "commented": (course.cells(bonus="bonus = ...  # 8.1"), "has no answer in"),
        "memory": (course.cells(bonus="bonus = len(bytes(10**11))"), "MemoryError"),
    }
    for name, (cells, _) in ways.items():
        course.hand_in(f"{name}.ipynb", cells)
    course.hand_in("just-wrong.ipynb", course.cells(bonus="bonus = 9"))
    found = statuses(course)
    assert found.pop("just-wrong") == ("ok", "4")
    for name, (status, total) in found.items():
        assert ways[name][1] in status
        assert total == "4"


def test_a_mark_lost_to_the_clock_is_not_final(course, sandbox, monkeypatch):
    site = course.folder / "site-packages"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    waits = f"import os, time\nwhile not os.listdir({str(site)!r}): time.sleep(0.1)"
    course.hand_in("a.ipynb", course.cells(bonus=f"%%time\n{waits}\n{RIGHT}"))
    assert statuses(course, "--seconds", 1) == {"a": ("cell 4 ran out of time", "4")}
    (site / "ready").touch()
    assert statuses(course, "--seconds", 1) == {"a": ("ok", "5")}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_suspended_grader_gives_the_same_marks(course, sandbox):
    import psutil

    slow = f"%%time\nimport time\ntime.sleep(2)\n{RIGHT}"
    course.hand_in("a.ipynb", course.cells(bonus=slow))
    command = [sys.executable, "-m", "pgkit", "grade", course.hw, course.inbox]
    command += ["--out", course.results, "--seconds", "1", "--jobs", "1"]
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE) as grader:
        while not (course.results / ".progress").exists():  # the solutions are done
            time.sleep(0.05)
        time.sleep(1.5)
        family = [grader, *grader.children(recursive=True)]
        for number, pause in (signal.SIGSTOP, 12), (signal.SIGCONT, 0):
            for process in family:
                os.kill(process.pid, number)
            time.sleep(pause)
        assert grader.wait() == 0
    assert "a,ok,5," in (course.results / "grades.csv").read_text()


def test_a_change_of_rules_is_noticed(course):
    course.hand_in("a.ipynb", course.cells(bonus="bonus = 8.2"))
    assert course.grades()["a"]["bonus"] == "0"
    own = course.hw / "key/own/course.py"
    own.write_text(
        own.read_text().replace("answer=bonus,", "answer=bonus, tolerance=0.1,")
    )
    assert course.grades()["a"]["bonus"] == "1"

    key = course.hw / "key/key.json"
    learnt = "class Tally:\n    n = 0\n    def add(self, x):\n        self.n += {}\n"
    stored = json.loads(key.read_bytes())
    (amount,) = course.exercises["tally"].trial(stored["seed"]).cases[0].arguments
    tally = learnt.format(amount) + "        return self.n"
    course.hand_in("a.ipynb", course.cells(Tally=tally))
    assert course.grades()["a"]["tally"] == "1"
    key.write_text(json.dumps(stored | {"seed": stored["seed"] + 1}))
    assert course.grades()["a"]["tally"] == "0"
