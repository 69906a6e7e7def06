"""Archives, and their limits."""

import io
import zipfile
from contextlib import ExitStack

import pytest

from pgkit.lab.assignment.grading import files
from pgkit.lab.assignment.grading.matching import identify
from pgkit.lab.assignment.roster import Roster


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


def test_litter_is_left_out(listed):
    paths = ["ana.ipynb", "__MACOSX/._ana.ipynb", ".ipynb_checkpoints/ana.ipynb"]
    assert [file.path for file in listed(zipped(dict.fromkeys(paths, "")))] == paths[:1]


def test_a_students_own_zip_is_opened(listed):
    members = {
        "li_12_3456_work.zip": zipped({"work/hw1.ipynb": "mine"}),
        "wu.zip": zipped({"../hw1.ipynb": "mine"}),
        "xi.zip": "not a zip",
    }
    li, wu, xi = identify(listed(zipped(members)), "hw1", Roster())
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
