"""Archives, and the names under which platforms hand out students' files."""

import io
import zipfile
from contextlib import ExitStack

import pytest

from pgkit.lab.assignment.grading import files
from pgkit.lab.assignment.grading.names import identify
from pgkit.lab.assignment.roster import read_roster


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def listed(tmp_path):
    with ExitStack() as stack:

        def list_archive(data):
            (tmp_path / "all.zip").write_bytes(data)
            return files.list_files(tmp_path / "all.zip", stack, [])

        yield list_archive


@pytest.mark.parametrize(
    ("paths", "students"),
    [
        (["ana.ipynb", "bo.b.ipynb", "cy.ipynb.txt"], ["ana", "bo.b", "cy"]),
        (["all/ana.ipynb", "__MACOSX/all/._ana.ipynb"], ["ana"]),
        (["ana/hw1.ipynb", "ana/.ipynb_checkpoints/hw1.ipynb"], ["ana"]),
        (["all/ana/x.ipynb", "all/ana/x.png", "all/bo/hw1/y.ipynb"], ["ana", "bo"]),
        ([*(f"A/{n}.ipynb" for n in "abcd"), "e.ipynb"], list("abcde")),
        (["liana_12_3456_hw1.ipynb", "wubo_LATE_13_3457_a_b.ipynb"], ["liana", "wubo"]),
        (["li_12_3456_hw1.ipynb", "li_13_3457_hw1.ipynb"], ["li_12", "li_13"]),
        (["li_12_3456_hw1.ipynb", "li_12_3457_notes.pdf"], ["li"]),
        (["王小明_81_assignsubmission_file_/hw1.ipynb"], ["王小明"]),
        (["Ana Li_81_assignsubmission_file_hw1.ipynb"], ["Ana Li"]),
    ],
)
def test_whose_file_it_is(listed, paths, students):
    found = identify(listed(zipped(dict.fromkeys(paths, "{}"))), "hw1", [])
    assert [submission.student for submission in found] == students


def test_two_students_with_one_name_are_told_apart_or_not_matched(listed, tmp_path):
    (tmp_path / "roster.csv").write_text("id,name\n12,Ana Li\n13,Ana Li\n")
    paths = ["liana_13_3456_hw1.ipynb", "Ana Li_81_assignsubmission_file/hw1.ipynb"]
    handed_in = listed(zipped(dict.fromkeys(paths, "{}")))
    moodle, canvas = identify(handed_in, "hw1", read_roster(tmp_path / "roster.csv"))
    assert canvas.student == "13"
    assert moodle.notes == ["not matched to the roster"]


def test_a_students_own_zip_is_opened(listed):
    members = {
        "li_12_3456_work.zip": zipped({"work/hw1.ipynb": "mine"}),
        "wu.zip": zipped({"../hw1.ipynb": "mine"}),
        "xi.zip": "not a zip",
    }
    li, wu, xi = identify(listed(zipped(members)), "hw1", [])
    assert (li.student, li.file.read()) == ("li", b"mine")
    for submission, status in [(wu, "leaves its folder"), (xi, "corrupt")]:
        with pytest.raises(ValueError, match=status):
            submission.file.read()


@pytest.mark.parametrize("path", ["../a.ipynb", "/a.ipynb", "a\\..\\..\\b", "C:\\a"])
def test_a_path_that_leaves_its_folder_is_refused(listed, path):
    with pytest.raises(ValueError, match="leaves its folder"):
        listed(zipped({path: ""}))


def test_archives_past_the_limits_are_refused(listed, monkeypatch):
    monkeypatch.setattr(files, "MAX_ARCHIVE_BYTES", 1000)
    monkeypatch.setattr(files, "MAX_ARCHIVE_FILES", 2)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    with pytest.raises(ValueError, match="unpacks to over"):
        listed(zipped({"a.ipynb": "0" * 1001}))
    with pytest.raises(ValueError, match="over 2 files"):
        listed(zipped(dict.fromkeys("abc", "")))
    with pytest.raises(ValueError, match="the file is over"):
        listed(zipped({"a.ipynb": "0" * 101}))[0].read()
    with pytest.raises(ValueError, match="other than deflate"):
        listed(zipped({"a.ipynb": "0"}, zipfile.ZIP_BZIP2))[0].read()
    with pytest.raises(ValueError, match="not a readable zip"):
        listed(zipped({"a.ipynb": "0"})[:-10])


def test_a_zip_is_graded(course):
    course.hand_in("a.ipynb", course.cells())
    work = (course.inbox / "a.ipynb").read_bytes()
    archive = course.folder / "submissions.zip"
    archive.write_bytes(zipped({"liana_12_3456_hw1.ipynb": work}))
    assert course.grades(source=archive)["liana"]["total"] == "5"
