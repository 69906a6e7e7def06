"""Written answers, marks given by hand, and the results folder."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from pgkit.lab.assignment import notebooks

WORDS = "It is 42, because of variance."


def essay(course, text=WORDS, **answers):
    cells = course.cells(**answers)
    cells[-1]["source"] = cells[-1]["source"].replace(notebooks.PLACEHOLDER, text)
    return cells


def test_an_answer_is_shown_wherever_it_was_written(course):
    question = -3  # the essay's, before its starter and its answer cell
    places = {name: course.cells() for name in ("above", "inside", "stray", "photo")}
    places["above"][question]["source"] = (
        "Above!\n" + course.cells()[question]["source"]
    )
    cell = places["inside"][question]
    cell["source"] = cell["source"].replace("Explain.", "Explain.\n\nInside!")
    places["stray"].insert(4, notebooks.markdown("Stray!"))
    copied = course.cells()[2]["source"].replace("<details>", "Copied!\n<details>")
    places["copied"] = [*course.cells(), notebooks.markdown(copied)]
    for name, cells in places.items():
        course.hand_in(f"{name}/hw1.ipynb", cells)
    (course.inbox / "photo/page.JPG").write_bytes(b"a photo")
    (course.inbox / "photo/page.html").write_text("<script>")

    assert {student: row["status"] for student, row in course.grades().items()} == {
        **dict.fromkeys(["above", "inside"], "ok"),
        **dict.fromkeys(["stray", "copied"], "text that no question claims"),
        "photo": "a file that no question claims: page.JPG, page.html",
    }
    summary = course.page("summary")
    for words in ("Above!", "Inside!", "Stray!", "Copied!"):
        assert f"<p>{words}</p>" in summary
    assert "No answer found" not in summary
    assert 'href="files/photo/page.jpg"' in summary
    copies = {path.name for path in (course.results / "files/photo").iterdir()}
    assert copies == {"page.jpg", "page-2.txt"}


def test_a_students_words_are_kept_whole_and_tidy_work_is_ok(course):
    words = "For equal b it is 0, as shown.\n\n### 1. Bias\n`b` is fixed.\n\nExplain."
    cells = essay(course, words, bonus="bonus = 8.1  # not by pgkit.returns")
    cells[0]["source"] += "\n\nName: Al"
    cells.insert(4, notebooks.markdown("My working."))
    course.hand_in("a.ipynb", cells)
    assert course.grades()["a"]["status"] == "ok"
    assert f"<pre>{words}</pre>" in course.page("feedback/a")
    assert "My working." in course.page("summary")


def test_a_new_entry_replaces_an_assistants_and_a_lost_one_is_named(course, capsys):
    course.hand_in("a.ipynb", essay(course))
    course.results.mkdir()
    (course.results / "Ann-Marks.csv").write_text("student,essay,excused\na,0.5,no\n")
    assert course.grades()["a"]["essay"] == "0.5"
    for mark in ("1", "1.0", "0"):
        (course.results / "marks.csv").write_text(f"student,essay\na,{mark}\n")
        assert float(course.grades()["a"]["essay"]) == float(mark)
    (course.results / "Ann-Marks.csv").unlink()
    course.grades()
    assert "gone since the last grading: excused for a: no" in capsys.readouterr().out


def test_of_two_files_that_tie_the_fuller_or_later_counts(course):
    course.hand_in("li_5_901_hw1.ipynb", course.cells())
    course.hand_in("li_5_902_hw1.ipynb", essay(course))
    course.hand_in("wu_6_1000_a.ipynb", essay(course, "Later."))
    course.hand_in("wu_6_999_hw1.ipynb", essay(course))
    grades = course.grades()
    assert grades["li"]["status"].endswith("li_5_902_hw1.ipynb")
    assert grades["wu"]["status"].endswith("wu_6_1000_a.ipynb")
    assert grades["wu"]["platform_id"] == "6"


def test_a_hand_mark_belongs_to_the_answer_that_was_read(course):
    marks = course.results / "marks.csv"
    for name in "ab":
        course.hand_in(f"{name}.ipynb", essay(course))
    course.grades()
    marks.write_text("student,essay\na,1\nb,1\n")
    course.hand_in("b.ipynb", essay(course, "Something else."))
    for _ in range(2):
        assert [row["status"] for row in course.grades().values()] == [
            "ok",
            "essay has changed since it was marked by hand",
        ]
    marks.write_text("student,essay\na,1\nb,1!\n")
    assert course.grades()["b"]["status"] == "ok"


def test_feedback_agrees_with_a_hand_mark(course):
    course.hand_in("a.ipynb", course.cells(bonus="bonus = 9"))
    course.results.mkdir()
    (course.results / "marks.csv").write_text("student,bonus,tally,essay\na,1,0,1\n")
    course.grades()
    page = course.page("feedback/a")
    for contradiction in ("not right", "tally: ✓", "Nothing is written"):
        assert contradiction not in page


def test_a_column_that_is_no_exercise_is_named(course, capsys):
    course.hand_in("a.ipynb", essay(course))
    course.grades()
    marks = course.results / "marks.csv"
    marks.write_text("student,Essay (of 1)\na,1\n")
    assert '"Essay (of 1)" of marks.csv' in course.grades()["a"]["status"]
    assert "Essay (of 1)" in capsys.readouterr().out
    marks.write_text("student,essay,essay\na,1,\n")
    assert course.grade() == 1
    assert "two essay columns" in capsys.readouterr().err


@pytest.mark.parametrize("is_recorded", [True, False])
def test_another_assignments_results_are_kept(course, capsys, is_recorded):
    course.hand_in("a.ipynb", course.cells())
    course.grades()
    if not is_recorded:
        (course.results / ".progress/assignment.json").unlink()
    before = (course.results / "grades.csv").read_text()
    course.hw = course.folder / "hw2"
    course.hand_in("a.ipynb", course.cells(bonus=""))
    assert course.grade() == 1
    assert "grades of another assignment" in capsys.readouterr().err
    assert (course.results / "grades.csv").read_text() == before


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"version": 1, "data": 3}', b"\xff"])
def test_damage_is_named_and_a_retry_works(course, capsys, damage):
    course.hand_in("a.ipynb", course.cells())
    before = course.grades()
    for path in (course.results / ".progress").iterdir():
        path.write_bytes(damage)
    assert course.grades() == before
    assert "assignment.json was damaged" in capsys.readouterr().out
    for name in ("key.json", "solutions.ipynb"):
        whole = (path := course.hw / "key" / name).read_bytes()
        path.write_bytes(damage)
        assert course.grade() == 1
        assert f"{name} is " in capsys.readouterr().err
        path.write_bytes(whole)
    assert course.grades() == before


def test_a_damaged_notebook_is_named(course):
    course.hand_in("a.ipynb", essay(course, "Voilà."))
    text = (course.inbox / "a.ipynb").read_text("utf-8")
    with zipfile.ZipFile(archive := course.folder / "all.zip", "w") as members:
        members.writestr("windows.ipynb", text.encode("cp1252"))
        members.writestr("flipped.ipynb", text.replace("Voilà", "FLIP"))
    archive.write_bytes(archive.read_bytes().replace(b"FLIP", b"FLOP"))
    grades = course.grades(source=archive)
    assert "UTF-8, as notebooks are (windows.ipynb)" in grades["windows"]["status"]
    assert "Bad CRC-32 for file 'flipped.ipynb'" in grades["flipped"]["status"]


def test_numbers_outlast_a_new_roster_and_a_new_seed_is_noticed(course):
    def assign(ids, *options):
        shutil.rmtree(course.hw, ignore_errors=True)
        (roster := course.folder / "roster.csv").write_text("\n".join(["id", *ids]))
        assert course.assign("--roster", roster, *options) == 0
        return set((course.hw / "key/answers.csv").read_text().splitlines())

    answers = assign(["s1", "s2"])
    course.hand_in("s1.ipynb", course.personal("s1"))
    assert assign(["new", "s2", "s1"]) > answers
    assert course.grades()["s1"]["total"] == "5"
    assign(["s1", "s2"], "--seed", 2)
    assert "another --seed" in course.grades()["s1"]["status"]


def test_an_assignment_and_its_results_from_the_first_release(course):
    """The sample holds a key, a class's notebooks, and results with hand marks."""
    with zipfile.ZipFile(Path(__file__).parent / "data/release_0.1.0.zip") as sample:
        sample.extractall(course.folder)
    marks = (course.results / "marks.csv").read_bytes()
    assert "s3,no answer is right,0," in (course.results / "grades.csv").read_text()
    assert {s: (r["status"], r["total"]) for s, r in course.grades().items()} == {
        "s1": ("ok", "7"),
        "s2": ("ok", "2"),  # and 0.14 for a case that doing nothing also passes
        "s3": ("ok", "1"),  # the old grader wrongly gave 0, and stored that
        "s4": ("missing: nothing handed in", ""),
    }
    assert (course.results / "marks.csv").read_bytes() == marks
    assert not list(course.results.rglob("*.new.*"))

    # Its notebooks have their numbers in their text, so a new key is noticed.
    key = json.loads((path := course.hw / "key/key.json").read_bytes())
    key["numbers"]["s1"] = key["numbers"]["s2"]
    path.write_text(json.dumps(key))
    assert course.pgkit("mend", course.hw) == 0
    assert "issued with other numbers" in course.grades()["s1"]["status"]
