"""Who is credited, in each platform's download and in plain folders."""

# ruff: noqa: E501  # a case a line
import io
import json

import pytest

from pgkit.lab.assignment.grading.files import File
from pgkit.lab.assignment.grading.matching import identify
from pgkit.lab.assignment.roster import Roster, read_roster

CLASS = "id,name,username\ns1,Ana Ruiz,aruiz\n2,Carla Diaz,c_diaz\ns3,Bob Smith,bob\n"
CANVAS = (
    "Student,ID,SIS User ID,Section,hw1 (7)\n,,,,Manual Posting\n Points Possible,,,,5\n"
    '"Ruiz, Ana",55,s1,A,\n"Li, Bo",56,s2,A,\n"Li, Bo",57,s3,A,\n'
)
WORKSHEET = "Identifier,Full name,Grade\nParticipant 81,Bo Li,\nParticipant 82,Bo Li,\n"
GROUPS = "id,name,Group\ns1,Ana Ruiz,Team A\ns2,Bo Li,Team A\ns3,Cy Ode,Team B\n"
RECEIPT = (
    "Name: {}\nAssignment: HW 1\n\nSubmission Field:\nThere is no student submission "
    "text data for this assignment.\n\nComments:\n{}\n"
)
ATTEMPT = "HW 1_{}_attempt_2026-03-01-10-00-00"
GRADESCOPE = """
submission_71:
  :submitters:
  - {":name": Ana Ruiz, ":sid": s1, ":email": ana@a.example}
  - {":name": Bob Smith, ":sid": '', ":email": bob@a.example}
  :created_at: 2026-03-01 10:00:00.0 Z
submission_2:
  :submitters:
  - :name: Di Pa
    :sid: '009'
"""


def issued_to(student):
    stamp = f'# pgkit assignment 0123abcd "hw1" for "{student}"'
    return json.dumps({"cells": [{"cell_type": "code", "source": stamp}]})


@pytest.fixture
def credited(tmp_path):
    """Each notebook's student, followed by any status."""

    def credit(contents, roster=""):
        if not isinstance(contents, dict):
            contents = dict.fromkeys(contents, "{}")
        files = [
            File(tuple(path.split("/")), lambda text=text: io.BytesIO(text.encode()))
            for path, text in contents.items()
        ]
        (tmp_path / "roster.csv").write_text(roster, "utf-8")
        students = read_roster(tmp_path / "roster.csv") if roster else Roster()
        return [
            "; ".join([s.student, *s.notes, *(file.parts[-1] for file in s.extras)])
            for s in identify(files, "hw1", students)
        ]

    return credit


def each(pattern, names):
    return [pattern.format(name) for name in names.split()]


@pytest.mark.parametrize(
    ("paths", "students"),
    [
        (["ana.ipynb", "bo.b.ipynb", "cy.ipynb.txt"], "ana bo.b cy"),
        (["all/ana.ipynb"], "ana"),
        (["ana/hw1.ipynb"], "ana"),
        (["all/ana/x.ipynb", "all/bo/hw1/y.ipynb"], "ana bo"),
        ([*each("A/{}.ipynb", "a b c d"), "e.ipynb"], "a b c d e"),
        (each("CS285_2027_001_hw1/{}.ipynb", "ann bo cy"), "ann bo cy"),
        (each("{}.ipynb", "A_1_101_x/a A_1_101_x/b A_1_102_x/c A_1_102_x/d"), "a b c d"),
        (each("submissions/hw1/{}.ipynb", "ann bo"), "ann bo"),
        (each("ann/{}.ipynb", "hw1 hw1-final draft Untitled3"), "ann ann ann ann"),
        (each("all/{}.ipynb", "hw1 a b c"), "hw1 a b c"),
        ([*each("ann/{}.ipynb", "a b c d"), "bo/hw1.ipynb"], "ann ann ann ann bo"),
        (each("{}.ipynb", "ann/x ann/y bo/x bo/y"), "ann ann bo bo"),
        (each("hw1_2027_301_{}.ipynb", "a b"), "hw1_2027_301_a hw1_2027_301_b"),
        (["ann/x_2027_301_a.ipynb", "bo/x_2027_302_a.ipynb", "cy/a.ipynb"], "ann bo cy"),
        (each("{}.ipynb", "first/ann first/bo late/cy"), "ann bo cy"),
        (each("all/{}/hw1.ipynb", "test ann"), "test ann"),
        (each("{}.ipynb", "ann/hw1_ann ann/pad bo/hw1_bo bo/play"), "ann ann bo bo"),
        (each("{}.ipynb", "Monday/ann Monday/di Tuesday/bo"), "ann di bo"),
        ([ATTEMPT.format(u) + "_a.ipynb" for u in ("a_ruiz", "b_ruiz")], "a_ruiz b_ruiz"),
        (each("{}.ipynb", "lab1_5_901_a lab2_6_902_a"), "lab1 lab2"),
        (each("{}.ipynb", "li_5_901_a wu_5_902_a"), "li li"),
        (["li_5_901_a.ipynb", "li_5_901_a (1).ipynb"], "li li"),
        (["ann.ipynb", "ann (1).ipynb"], "ann ann"),
        (["li_12_3456_hw1.ipynb", "li_13_3457_hw1.ipynb"], "li_12 li_13"),
        (["anon_aB3xZ_90001_hw1.ipynb", "anon_ab3xz_90002_a.ipynb"], "anon_aB3xZ anon_ab3xz"),
        (["王小明_81_assignsubmission_file_/hw1.ipynb"], "王小明"),
        (each("Participant_{}_assignsubmission_file/a.ipynb", "8 9"), "Participant_8 Participant_9"),
        ([ATTEMPT.format("aruiz") + end for end in ("_hw1.ipynb", ".txt")], "aruiz"),
    ],
)  # fmt: skip
def test_with_no_roster(credited, paths, students):
    assert credited(paths) == students.split()


def test_nobody_is_merged_on_a_guess(credited):
    assert credited(["hw1.ipynb", "hw1 (1).ipynb"]) == ["hw1", "hw1 (1)"]
    sections = credited(each("{}.ipynb", "A/ann A/bo B/ann B/cy"))
    assert sections[0] == "ann_A; another folder has a file of this name"
    assert len(set(sections)) == 4
    namesakes = each("ruizana_{}_hw1.ipynb", "5_901 6_902")
    assert all("not matched" in line for line in credited(namesakes, CLASS))
    stamped = dict(zip(namesakes, ["{}", issued_to("s1")], strict=True))
    assert credited(stamped, CLASS) == ["ruizana_5; not matched to the roster", "s1"]


@pytest.mark.parametrize(
    ("roster", "path", "expected"),
    [
        (CLASS, "smithjo_2_90002_hw1.ipynb", "smithjo; not matched to the roster"),
        (CLASS, "smithbob_LATE_2_90002_hw1.ipynb", "s3; late"),
        (CLASS, "Jo Poe_2_assignsubmission_file/a.ipynb", "Jo Poe; not matched to the roster"),
        (CLASS, "jo_2_final/hw1.ipynb", "jo_2_final; not matched to the roster"),
        (CLASS, "Ruiz_Ana_s1_4711/hw1.ipynb", "s1"),
        (CLASS, "Diaz_2_4711/hw1.ipynb", "2"),
        (CLASS, "hw1 - Ana Ruiz (2).ipynb", "s1"),
        (CLASS, "CS 285/late/aruiz/work.ipynb", "s1"),
        (CLASS, ATTEMPT.format("aruiz") + "_hw1.ipynb", "s1"),
        (CLASS, "LATE_anon_aB3xZ_90001_hw1.ipynb", "anon_aB3xZ; late; anonymous, and not matched to the roster"),
        (CANVAS, "libo_57_90001_hw1.ipynb", "57"),
        (CANVAS, "team3_55_90001_a.ipynb", "55; sent as team3, perhaps a group that the roster lacks"),
        (WORKSHEET, "Bo Li_82_assignsubmission_file/a.ipynb", "Participant 82"),
        (WORKSHEET, "Team_82_assignsubmission_file/a.ipynb", "Team; not matched to the roster"),
        ("Identifier,Grade\nParticipant 81,\n", "Participant_81_assignsubmission_file/a.ipynb", "Participant 81"),
        ("id\na.b\nab\n", "ab.ipynb", "ab"),
        ("id\na.b\nab\n", "a-b.ipynb", "a-b; not matched to the roster"),
        ("id\nli\nli_2\n", "hw1_li_2.ipynb", "li_2"),
        ("id,name\n1,Al\n3,Cy Ode\n", "1/Cy Ode.ipynb", "3"),
        ("id,name,group\n1,Al,2\n3,Cy,1\n", "1.ipynb", "1"),
        ("Student,ID,Section\nAna Ruiz,20271,A\n", "ruizana_5_901_a.ipynb", "20271"),
        ("id\n1\n2\n", "2/hw1.ipynb", "2"),
    ],
)  # fmt: skip
def test_with_a_roster(credited, roster, path, expected):
    assert credited([path], roster) == [expected]


@pytest.mark.parametrize(
    "path",
    [
        "teama_55_90001_hw1.ipynb",
        "Team A_3_assignsubmission_file/hw1.ipynb",
        ATTEMPT.format("Team A") + "_hw1.ipynb",
    ],
)
def test_a_group_is_credited_to_each_member(credited, path):
    found = credited({path: issued_to("s2")}, GROUPS)
    assert [line.split("; group work of ")[0] for line in found] == ["s1", "s2"]


def test_a_number_that_contradicts_the_roster_is_somebody_else(credited):
    canvas = each("{}_hw1.ipynb", "libo_56_901 ruizana_99_902")
    assert credited(canvas, CANVAS) == ["56", "ruizana; not matched to the roster"]
    moodle = [f"Bo Li_{n}_assignsubmission_file/a.ipynb" for n in (81, 99)]
    assert credited(moodle, WORKSHEET)[1] == "Bo Li_99; not matched to the roster"


def test_other_files_and_late_folders(credited):
    paths = ["s1.ipynb", "s1.heic", "late/2.ipynb", "late/s3.ipynb"]
    assert credited(paths, CLASS) == ["s1; s1.heic", "2", "s3"]
    assert credited(["bo.ipynb", "bo_proof.pdf"]) == ["bo; bo_proof.pdf"]


def test_an_anonymous_notebook_says_whose_it_is(credited):
    (line,) = credited({"anon_aB3xZ_90001_hw1.ipynb": issued_to("55")}, CANVAS)
    assert line.startswith("55; anonymous, and matched by the name inside the file")


def test_blackboards_receipts(credited):
    ana, carla = ATTEMPT.format("aruiz"), ATTEMPT.format("c_diaz")
    files = {
        f"{ana}.txt": RECEIPT.format("Ana Ruiz (aruiz)", "There are no comments."),
        f"{ana}_hw1.ipynb": "{}",
        f"{carla}.txt": RECEIPT.format("Carla Diaz (c_diaz)", "My essay: bias."),
        f"{carla}_hw1.ipynb": "{}",
    }
    assert credited(files, CLASS) == ["s1", f"2; {carla}.txt"]


def test_gradescopes_export(credited):
    files = {
        "assignment_5_export/submission_metadata.yml": GRADESCOPE,
        "assignment_5_export/submission_71/hw1.ipynb": issued_to("s1"),
        "assignment_5_export/submission_2/hw1.ipynb": "{}",
    }
    assert credited(files, CLASS) == ["s1", "s3", "009; not matched to the roster"]
    files["assignment_5_export/submission_metadata.yml"] = "[1"
    with pytest.raises(ValueError, match=r"submission_metadata\.yml is damaged"):
        credited(files)
    del files["assignment_5_export/submission_metadata.yml"]
    assert "submission_2; not matched to the roster" in credited(files, CLASS)
