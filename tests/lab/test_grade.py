"""`pgkit grade` on honest work, however messy."""

import csv
import json

import pytest

from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.grading.marking import Marker

UNDISCOUNTED = "def to_go(r, g):\n    return [sum(r[t:]) for t in range(len(r))]"


def scores(row):
    return [row[name] for name in ("bonus", "to-go", "centre", "others-mean", "tally")]


def test_scores_feedback_and_summary(course):
    assert course.assign("--points", "to-go=4") == 0
    course.hand_in("right.ipynb", course.cells())
    course.hand_in("partly.ipynb", course.cells(to_go=UNDISCOUNTED, bonus="bonus = 9"))
    blank = json.loads((course.hw / "student/hw1.ipynb").read_bytes())["cells"]
    course.hand_in("blank.ipynb", blank)

    grades = course.grades()
    assert list(grades["right"])[:5] == ["student", "status", "total", "max", "bonus"]
    assert list(grades["right"].values())[1:] == "ok,8,8,1,4,1,1,1,".split(",")  # noqa: SIM905
    assert scores(grades["partly"]) == ["0", "1", "1", "1", "1"]
    assert grades["blank"]["total"] == "0"
    assert grades["blank"]["status"] == "nothing answered"
    assert "Likely cause: No discount." in course.page("feedback/partly")
    assert "secret explanation" not in course.page("feedback/partly")
    assert "1 × Only once." in course.page("summary")


def test_answers_to_the_visible_inputs_earn_nothing(course, exercises):
    (amount,) = exercises["tally"].trial().cases[0].arguments
    learnt = (
        f"class Tally:\n    def __init__(self): self.n = [{2 * amount}, {amount}]\n"
        "    def add(self, amount): return self.n.pop()"
    )
    course.hand_in("a.ipynb", course.cells(Tally=learnt))
    assert course.grades()["a"]["tally"] == "0"


def test_mess_that_touches_no_answer_costs_nothing(course, exercises):
    cells, to_go = course.cells(), exercises["to-go"]
    starters = [e.starter for e in exercises.values()]
    stray = ["%pip install gym", "!ls", "1 / 0", "while True: pass", "x = input()"]
    stray += ["def broken(:", "exit()", "import not_installed", "%%bash\nls -l"]
    messes = {
        "stray": [*stray, *cells, *stray],
        "reversed": ["bonus = half * 2", "half = 4.05", *course.cells(bonus="")[::-1]],
        "copied": [*cells, *starters],
        "stripped": [cell | {"metadata": {}} for cell in cells[2:]],
        "within": course.cells(
            to_go=f"%%time\n!pip install x\n{to_go.solution}\nto_go?\ninput()"
        ),
        "renamed": [
            *cells,
            "mine = to_go\npgkit.check('to-go', mine)",
            "to_go = to_go([1], 1)",
        ],
        "built-up": course.cells(
            bonus="parts = []\ndef add(x):\n    parts.append(x)\nadd(8)\n"
            "for x in [0.1]: parts += [x]\nbonus = sum(parts)"
        ),
        "aliased": course.cells(bonus="a = [0]\nb = a\nb[0] = 8.1\nbonus = a[0]"),
        "seeded": course.cells(
            bonus="import random\nrandom.seed(1)\nbonus = random.random() * 60.284"
        ),
        "global": course.cells(
            bonus="def work():\n    global bonus\n    bonus = 8.1\nwork()"
        ),
    }
    for name, mess in messes.items():
        course.hand_in(f"{name}.ipynb", mess)
    found = {
        name: (row["status"], row["total"]) for name, row in course.grades().items()
    }
    assert found == dict.fromkeys(messes, ("ok", "5"))


def test_a_broken_answer_costs_only_its_exercise(course):
    broken = {
        "loops": "def to_go(r, g):\n    while True:\n        try: sum(range(10**12))\n"
        "        except: pass",
        "hangs": "import time\nto_go = time.sleep(1000)",
        "asks": "def to_go(r, g): return input()",
        "exits": "import os\ndef to_go(r, g): os._exit(0)",
        "syntax": "def to_go(r, g)\n    return r",
        "nested": "def to_go(r, g):\n    for _ in range(400): r = [r]\n    return r",
    }
    for name, answer in broken.items():
        course.hand_in(f"{name}.ipynb", course.cells(to_go=answer))
    grades = course.grades("--seconds", 1)
    for name in broken:
        assert scores(grades[name]) == ["1", "0", "1", "1", "1"], name
    assert grades["loops"]["status"] == "to-go ran out of time"
    assert "ran out of time" in grades["hangs"]["status"]
    assert "EOFError" in course.page("feedback/asks")
    assert "SyntaxError" in course.page("feedback/syntax")


def test_a_missing_library_is_named_and_counts_once_installed(
    course, sandbox, monkeypatch
):
    site = course.folder / "site-packages"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    answer = "from in_colab import half\ntwice = 2 * half\nbonus = twice"
    course.hand_in("a.ipynb", course.cells(bonus=answer))
    row = course.grades()["a"]
    assert row["status"] == "bonus needs in_colab, which is not installed here"
    (site / "in_colab.py").write_text("half = 4.05")
    row = course.grades()["a"]
    assert (row["status"], row["total"]) == ("ok", "5")


def test_a_wrong_repair_is_not_taken_for_a_blank(course, exercises):
    cells = course.cells(centre=exercises["centre"].starter)
    course.hand_in("untouched.ipynb", cells)
    course.hand_in("tried.ipynb", [*cells, "def centre(r): return r"])
    course.grades()
    assert "centre: ○ not answered" in course.page("feedback/untouched")
    assert "centre: ✗ not right" in course.page("feedback/tried")


def test_an_overlooked_written_answer_gets_a_status(course, capsys):
    for name in "ab":
        course.hand_in(f"{name}.ipynb", [*course.cells(), notebooks.markdown("Bias.")])
    course.hand_in("silent.ipynb", course.cells())
    assert {row["status"] for row in course.grades().values()} == {"ok"}
    assert "out of 5, without essay" in capsys.readouterr().out
    (course.results / "marks.csv").write_text("student,essay\na,0\n")
    statuses = [row["status"] for row in course.grades().values()]
    assert statuses == ["ok", "essay is not marked yet", "ok"]


def test_an_answer_for_tensors_is_graded_as_it_was_checked(course):
    answer = "import torch\ndef centre(returns): return returns - returns.mean(dim=0)"
    course.hand_in("a.ipynb", course.cells(centre=answer))
    assert course.grades()["a"]["total"] == "5"


def test_answers_that_call_pgkit_are_flagged(course):
    ways = {
        "direct": "def to_go(r, g): return pgkit.advantages.reward_to_go(r, gamma=g)",
        "alias": "from pgkit.advantages import reward_to_go as f\n"
        "def helper(r, g): return f(r, gamma=g)\nto_go = helper",
        "inside": "def to_go(r, g):\n    from pgkit import advantages as a\n"
        "    return a.reward_to_go(r, gamma=g)",
        "star": "from pgkit.advantages import *\n"
        "def to_go(r, g): return reward_to_go(r, gamma=g)",
    }
    for name, answer in ways.items():
        course.hand_in(f"{name}.ipynb", course.cells(to_go=answer))
    compares = "print(to_go([1], 1), pgkit.advantages.reward_to_go([1]))"
    course.hand_in("honest.ipynb", [*course.cells(), compares])
    grades = course.grades()
    assert grades.pop("honest")["status"] == "ok"
    for name, row in grades.items():
        assert row["status"] == "to-go calls pgkit.advantages.reward_to_go", name


def test_work_that_cannot_be_graded_gets_a_status_and_no_zero(course):
    course.hand_in("twice.ipynb", course.cells(to_go=UNDISCOUNTED))
    course.hand_in("twice (1).ipynb", course.cells())
    course.hand_in("unrelated.ipynb", ["print('hello')"])
    course.hand_in("other.ipynb", ['# pgkit assignment 0123abcd "hw2"', "bonus = 8.1"])
    whole = (course.inbox / "twice.ipynb").read_bytes()
    files = {"cut.ipynb": whole[:500], "empty.ipynb": b"", "list.ipynb": b"[1]"}
    files |= {"deep.ipynb": b"[" * 10**5, "paper.pdf": b"%PDF", ".DS_Store": b""}
    for name, data in files.items():
        (course.inbox / name).write_bytes(data)
    (course.inbox / "link.ipynb").symlink_to(course.hw / "key/solutions.ipynb")

    found = {
        s: (r["status"].split(":")[0], r["total"]) for s, r in course.grades().items()
    }
    assert found == {
        "twice": ("duplicate", "5"),
        "twice (duplicate 1)": ("duplicate", "4.25"),
        **dict.fromkeys(["unrelated", "other"], ("wrong assignment", "")),
        **dict.fromkeys(["cut", "empty", "list", "deep"], ("corrupt", "")),
        "paper": ("no notebook", ""),
        "link": ("refused", ""),
    }


def test_a_roster_finds_the_missing_and_the_borrowed(course):
    roster = course.folder / "roster.csv"
    roster.write_text(
        "id,name\ns1,Ana Núñez\ns2,王小明\ns3,Cy Ode\ns4,Di Pa\n", "utf-8"
    )
    assert course.assign("--roster", roster, "--seed", 1) == 0
    work = course.personal
    course.hand_in("nunezana_LATE_55_90001_s1.ipynb", work("s1"))
    course.hand_in("Untitled.ipynb", work("s2"))
    course.hand_in("Cy Ode_77_assignsubmission_file/s1.ipynb", work("s1"))
    course.hand_in("stranger.ipynb", work("s1"))
    assert {s: (r["status"], r["total"]) for s, r in course.grades().items()} == {
        "s1": ("late", "5"),
        "s2": ("matched by the name inside the file Untitled.ipynb", "5"),
        "s3": ("this notebook was issued to s1", "4"),
        "s4": ("missing: nothing handed in", ""),
        "stranger": ("not matched to the roster, and issued to s1", "5"),
    }


def test_students_text_stays_text(course):
    markup = "<script>alert(1)</script>"
    cells = course.cells(to_go=f"def to_go(r, g): raise ValueError('{markup}\\ud800')")
    cells[-1]["source"] = (
        f"{notebooks.answer_label(course.exercises['essay'])} {markup}"
    )
    course.hand_in('=1+1;@SUM(A1);"-1<img src=x>.ipynb', cells)
    assert list(course.grades()) == ["'=1+1;'@SUM(A1);\"'-1<img src=x>"]
    feedback, summary = sorted(course.results.rglob("*.html"))
    assert "&lt;script&gt;" in feedback.read_text("utf-8")
    for page in (feedback, summary):
        assert "<script>alert" not in page.read_text("utf-8")
        assert "<img src=x" not in page.read_text("utf-8")


def test_written_answers_are_gathered_and_their_marks_added(course, capsys):
    cells = course.cells()
    cells[-1]["source"] = "It is because of variance."  # the label is overwritten
    course.hand_in("007.ipynb", [*cells, notebooks.markdown("And of bias.")])
    course.hand_in("008.ipynb", course.cells())
    assert course.grades()["007"]["max"] == "5"
    for words in ("It is because of variance.", "And of bias."):
        assert f"<p>{words}</p>" in course.page("summary")
    assert course.page("summary").count("No answer found") == 1

    marks = course.results / "marks.csv"
    marks.write_text("student;essay;tally\n7;0,5;\n8;;0\n")  # as a spreadsheet saves it
    grades = course.grades()
    assert [(row["total"], row["max"]) for row in grades.values()] == [
        ("5.5", "6"),
        ("4", "6"),
    ]
    assert marks.read_text() == "student;essay;tally\n7;0,5;\n8;;0\n"
    marks.write_text("student,essay\n007,50\n")
    assert course.grade() == 1
    assert "line 2: essay is worth 1, not 50" in capsys.readouterr().err


def test_grading_continues_where_it_stopped(course, monkeypatch):
    for name in "abcd":
        course.hand_in(f"{name}.ipynb", [*course.cells(), f"# {name}"])
    marked, mark = [], Marker.mark

    def counting(*arguments):
        if len(marked) == stop:
            raise KeyboardInterrupt
        marked.append(1)
        return mark(*arguments)

    monkeypatch.setattr(Marker, "mark", counting)
    stop = 3  # the solutions and two students
    with pytest.raises(SystemExit, match="continues"):
        course.grade("--jobs", 1)
    stop = None
    assert [row["total"] for row in course.grades().values()] == ["5"] * 4
    assert len(marked) == 3 + 2
    course.hand_in("a.ipynb", course.cells(bonus=""))
    assert course.grades()["a"]["total"] == "4"
    assert len(marked) == 5 + 1


def test_edited_results_are_never_overwritten(course):
    course.hand_in("a.ipynb", course.cells())
    course.grades()
    edited = [course.results / "grades.csv", course.results / "feedback/a.html"]
    for path in edited:
        path.write_text("my own words")
    course.hand_in("b.ipynb", course.cells())
    assert course.grade() == 0
    assert all(path.read_text() == "my own words" for path in edited)
    with (course.results / "grades.new.csv").open() as file:
        assert [row["student"] for row in csv.DictReader(file)] == ["a", "b"]
    assert not (course.results / "feedback/a.new.html").exists()


def test_limits_too_low_for_the_solutions_grade_nobody(course, capsys):
    course.hand_in("a.ipynb", course.cells())
    path = course.hw / "key/solutions.ipynb"
    path.write_text(path.read_text().replace("sums, later =", "bytearray(10**9); _ ="))
    assert course.grade("--memory", 300) == 1
    assert "MemoryError" in capsys.readouterr().err
    assert not (course.results / "grades.csv").exists()
