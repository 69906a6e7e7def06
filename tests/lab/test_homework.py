"""The one notebook that a class shares, as a student uses it."""

import base64
import csv
import json
import re
import zlib

import nbformat
import pytest
from nbclient import NotebookClient

import pgkit
from pgkit.lab import catalog, homework
from pgkit.lab.assignment import notebooks
from pgkit.lab.numeric import Draw


@pytest.fixture
def signed(course):
    roster = course.folder / "roster.csv"
    roster.write_text(
        "id,name,email\ns1,Ana Ruiz,ana@a.example\ns2,Bo Li,bo@a.example\n"
    )
    assert course.assign("left-logit-slope", "--roster", roster) == 0
    return course


def open_as_a_student(course):
    for cell in course.cells()[:2]:
        if cell["cell_type"] == "code":
            exec(cell["source"], {})


def test_a_student_sees_and_checks_their_own_numbers(signed):
    (path,) = (signed.hw / "student").iterdir()
    assert "Ruiz" not in path.read_text("utf-8")
    with (signed.hw / "key/answers.csv").open(encoding="utf-8-sig") as file:
        ana, bo = csv.DictReader(file)
    assert ana["left-logit-slope"] != bo["left-logit-slope"]

    starter = catalog.find("left-logit-slope").starter
    cells = signed.cells(" S1 ", bonus=f"bonus = {ana['bonus']}")
    next(c for c in cells if c["source"] == starter)["source"] = (
        f"left_logit_slope = {ana['left-logit-slope']}"
    )
    signed.hand_in("s1.ipynb", cells)
    book = nbformat.read(signed.inbox / "s1.ipynb", 4)
    NotebookClient(book, timeout=120).execute()
    nbformat.write(book, signed.inbox / "s1.ipynb")
    saved = nbformat.writes(book)
    gamma, prize = re.findall(r"[\d.]+", ana["bonus numbers"])
    assert f"Discount {prize} twice by {gamma}." in saved
    for name in ("left-logit-slope", "to-go", "centre", "others-mean", "tally"):
        assert f"{name}: ✓ passed" in saved
    assert "bonus: ● has the right form" in saved
    row = signed.grades()["s1"]
    assert (row["status"], row["total"]) == ("ok", row["max"])


def test_nothing_is_checked_by_the_books_numbers_before_signing(signed):
    open_as_a_student(signed)
    assert pgkit.check("left-logit-slope", 0.64).detail == homework.UNSIGNED
    homework.sign("s1")
    assert "book's numbers" in pgkit.check("left-logit-slope", 0.64).mistake


def test_own_exercises_can_be_checked_and_give_no_solution_away(course, exercises):
    open_as_a_student(course)
    wrong = {
        "to-go": lambda rewards, gamma: rewards,
        "centre": exercises["centre"].buggy,
        "others-mean": exercises["others-mean"].mistakes["It includes itself."],
        "bonus": "a word",
    }
    for name, answer in wrong.items():
        assert pgkit.check(name, answer).status == "wrong", name
    assert "expected [3, 2]" in pgkit.check("to-go", wrong["to-go"]).detail
    assert pgkit.check("bonus", ...).status == "unanswered"
    assert pgkit.check("bonus", 8.1) == pgkit.check("bonus", 7)

    carried = b"".join(
        zlib.decompress(base64.b64decode(packed))
        for packed in homework.CURRENT.own.values()
    )
    assert b"def add_twice" in carried
    for secret in (b"later", b"np.mean", b"gamma**2", b"No discount", b"secret"):
        assert secret not in carried


def test_ids_that_are_late_mistyped_borrowed_or_blank(signed):
    work = {"s1": "ana@a.example", "s2": "s22", "s3": "s1", "s4": "", "s5": "s5"}
    for student, typed in work.items():
        signed.hand_in(f"{student}.ipynb", signed.personal(typed))
    (late := signed.folder / "later.csv").write_text(
        "id,email\ns1,ana@a.example\ns2,\ns3,\ns4,\ns5,\n"
    )
    grades = signed.grades("--roster", late)
    assert {s: (row["status"], row["bonus"]) for s, row in grades.items()} == {
        "s1": ("ok", "1"),
        "s2": ("its id, s22, is not on the roster", "1"),
        "s3": ("this notebook was issued to s1", "0"),
        "s4": ("no id was typed in it", "0"),
        "s5": ("ok", "1"),
    }
    row = signed.grades()["s5"]  # by the roster from before they enrolled
    assert (row["status"], row["bonus"]) == ("not matched to the roster", "1")


def test_the_draw_is_the_same_in_every_release():
    draw = Draw({"p": [0.1, 0.2, 0.3], "n": list(range(100))}, {"p": 0.1, "n": 0})
    assert draw.numbers("abcd", "bonus", "s1") == {"p": 0.1, "n": 48}
    pair = Draw({"n": [0, 1]}, {"n": 0})
    assert all(pair.numbers("", "", str(id)) == {"n": 1} for id in range(20))


def test_an_own_exercise_is_mended_after_it_was_handed_out(course, capsys):
    cells = course.cells(bonus="bonus = 9")
    cells[-3]["source"] += "\nMy essay."
    course.hand_in("a.ipynb", cells)
    assert course.grades()["a"]["bonus"] == "0"
    own = course.hw / "key/own/course.py"
    text = own.read_text().replace("gamma**2 * prize", "gamma * prize")
    text = text.replace("prize: gamma * prize", "prize: prize")
    own.write_text(text.replace('"Explain."', '"Say why."').replace("twice by", "by"))
    assert course.grade() == 1
    assert "pgkit mend" in capsys.readouterr().err

    assert course.pgkit("mend", course.hw) == 0
    row = course.grades()["a"]
    assert (row["status"], row["bonus"]) == ("ok", "1")
    assert "<pre>My essay.</pre>" in course.page("feedback/a")
    cells = json.loads((course.hw / "student/hw1.ipynb").read_bytes())["cells"]
    assert "Say why." in cells[-3]["source"]
    assert notebooks.PLACEHOLDER in cells[-1]["source"]
