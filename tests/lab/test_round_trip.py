"""From a platform's roster to its upload file, with the marks typed in Chromium."""

import base64
import csv
import io
import json
import zipfile

import pytest
from PIL import Image

from pgkit.lab.assignment import notebooks

from ..site.conftest import browser  # noqa: F401

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (6),hw1 (7),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,6.00,(read only)
"Ruiz, Ana",51,s1,ana,A,9.00,,90.00
"Li, Bo",52,s2,bo,A,8.00,,80.00
"Ode, Cy",53,s3,cy,B,7.00,,70.00
"Pa, Di",54,s4,di,B,6.00,,60.00
"Um, Ed",55,s5,ed,B,5.00,3.00,50.00
"Student, Test",99,,,A,,,
"""
MOODLE = """\
ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,\
Bewertung kann geändert werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),\
Feedback als Kommentar
Teilnehmer/in81,Ana Ruiz,s1@a.example,Abgegeben,,"12,00",Ja,Montag,-,
Teilnehmer/in82,Bo Li,s2@a.example,Abgegeben,,"12,00",Ja,Montag,-,Gut
Teilnehmer/in83,Cy Ode,s3@a.example,Abgegeben,,"12,00",Ja,Montag,-,
Teilnehmer/in84,Di Pa,s4@a.example,Abgegeben,,"12,00",Ja,Montag,-,
Teilnehmer/in85,Ed Um,s5@a.example,Keine Abgabe,"3,00","12,00",Ja,-,-,
"""
COMMENT = '=Clear, "$x^2$";\n-Well done'
WRONG = "def to_go(r, g): return None"


@pytest.fixture
def page(browser):  # noqa: F811
    with browser.new_context() as context:
        yield context.new_page()


def picture():
    Image.new("RGB", (40, 30), "teal").save(data := io.BytesIO(), "png")
    return base64.b64encode(data.getvalue()).decode()


def with_essay(cells, text):
    cells[-1]["source"] = cells[-1]["source"].replace(notebooks.PLACEHOLDER, text)
    return cells


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def save_marks(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)


def run_the_course(course, page, roster, typed, ids, names):
    """Ana is right, Bo is late, Cy sends two files, Di is excused and Ed is missing."""
    (course.folder / "roster.csv").write_text(roster, "utf-8")
    assert course.assign("--roster", course.folder / "roster.csv") == 0
    work = [
        with_essay(course.personal(typed(1)), "Bias."),
        with_essay(course.personal(typed(2), to_go=WRONG), "Variance."),
        course.personal(typed(3)),
        with_essay(course.personal(typed(3), to_go=WRONG), "Both."),
        course.personal(typed(4), to_go=WRONG),
    ]
    with zipfile.ZipFile(download := course.folder / "all.zip", "w") as archive:
        for name, cells in zip(names, work, strict=True):
            archive.writestr(name, json.dumps({"cells": cells}))
    assert course.grade(source=download) == 0

    ana, bo, cy, di = ids
    assert len(table(course.results / "upload.csv")) == 3  # those with nothing to mark
    page.goto((course.results / "summary.html").as_uri())
    page.get_by_label(f"Mark for {ana}").fill("1")
    page.get_by_label(f"Comment for {ana}", exact=True).fill(COMMENT)
    page.get_by_label(f"Mark for {bo}").fill("0,5")
    page.get_by_label(f"Adjustment for {bo}").fill("-10%")
    page.get_by_label(f"Reason for {bo}").fill("A day late")
    page.get_by_label(f"File for {cy}").select_option(label=names[3])
    page.get_by_label(f"Excused for {di}").check()
    page.reload()
    save_marks(page, course.results / "marks.csv")
    grades = course.grades(source=download)
    assert grades[cy]["status"] == "essay is not marked yet"
    assert (
        len([row for row in table(course.results / "upload.csv") if "Cy" in str(row)])
        == 0
    )

    page.reload()  # an assistant marks what is left, in a file of their own
    assert page.get_by_label(f"Mark for {bo}").input_value() == "0,5"
    assert page.get_by_label(f"Comment for {ana}", exact=True).input_value() == COMMENT
    assert page.inner_text("#state") == ""
    page.get_by_label(f"Mark for {cy}").fill("0.25")
    save_marks(page, course.results / "marks (1).csv")
    assert course.grades(source=download)[di]["status"] == "excused"
    links = page.locator("#class a").evaluate_all("all => all.map(a => a.href)")
    assert len(links) == 5
    page.goto(links[0])
    assert page.locator("blockquote math").count() == 1
    assert "adjustment of -0.45: A day late" in page.goto(links[1]).text()
    with zipfile.ZipFile(course.results / "feedback.zip") as feedback:
        assert b"Ana" in feedback.read(feedback.namelist()[0])
        return table(course.results / "upload.csv"), feedback.namelist()


# Five checked exercises and an essay, of one point each.
ANA, BO, CY = 5 + 1, (4 + 0.5) * 0.9, 4 + 0.25


def test_canvas(course, page):
    names = ["ruizana_51_901_hw1", "libo_LATE_52_902_hw1", "odecy_53_903_hw1"]
    names = [f"{n}.ipynb" for n in (*names, "odecy_53_904_hw1-1", "padi_54_905_hw1")]
    ids = ["51", "52", "53", "54"]
    upload, feedback = run_the_course(course, page, CANVAS, "s{}".format, ids, names)
    assert upload == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "hw1 (7)"],
        ["Ruiz, Ana", "51", "s1", "ana", "A", f"{ANA:g}"],
        ["Li, Bo", "52", "s2", "bo", "A", f"{BO:g}"],
        ["Ode, Cy", "53", "s3", "cy", "B", f"{CY:g}"],
        ["Pa, Di", "54", "s4", "di", "B", "EX"],
    ]
    starts = ["ruizana_51_901", "libo_LATE_52_902", "odecy_53_904", "padi_54_905"]
    assert feedback == [f"{start}_feedback.html" for start in starts]
    assert "Type your SIS User ID" in (course.hw / "student/hw1.ipynb").read_text(
        "utf-8"
    )

    assert course.grade("--column", "quiz", source=course.folder / "all.zip") == 0
    header, ana, *_ = table(course.results / "upload.csv")
    assert (header[-1], ana[-1]) == ("Quiz (6)", "10")


def test_moodle(course, page):
    folders = ["Ana Ruiz_81", "Bo Li_82", "Cy Ode_83", "Cy Ode_83", "Di Pa_84"]
    folders = [f"{folder}_assignsubmission_file" for folder in folders]
    names = [f"{folder}/hw{n}.ipynb" for n, folder in enumerate(folders)]
    email = "s{}@a.example".format
    upload, feedback = run_the_course(
        course, page, MOODLE, email, map(email, "1234"), names
    )
    expected = list(csv.reader(io.StringIO(MOODLE)))[:4]
    for row, total in zip(expected[1:], (ANA, BO, CY), strict=True):
        row[4] = f"{total * 12 / 6:g}"
    assert upload == expected
    assert feedback == [f"{folder}/feedback.html" for folder in dict.fromkeys(folders)]


def test_an_answer_is_shown_as_it_was_seen_and_nothing_of_it_runs(course, page):
    elsewhere = "http://127.0.0.1:9/x"
    unsafe = (
        "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
        f"\n\n![remote]({elsewhere})\n\n<iframe src='{elsewhere}'></iframe>"
        f"<p style='background: url({elsewhere})'>styled</p><input data-column='essay'>"
        "\n\n"
        r"$\text{<script>window.ran = 1</script>}$ $\newcommand{\a}{\a}\a$"
        "\n\n<div><table><!--"
    )
    text = (
        "**Bold**, $\\nabla_\\theta J$ and\n\n"
        "$$\\begin{aligned}a&=b\\\\&=c\\end{aligned}$$\n\n![a](attachment:a%20b.png) "
        f"![b](data:image/png;base64,{picture()})\n\n{unsafe}"
    )
    cells = with_essay(course.cells(), text)
    cells[-1]["attachments"] = {"a b.png": {"image/png": picture()}}
    svg = "<svg xmlns='http://www.w3.org/2000/svg' width='40' height='9'/>"
    cells[-2]["outputs"] = [
        {"output_type": "stream", "text": ["mean \x1b[1m3.5\x1b[0m <b>\n"]},
        {"data": {"image/png": picture(), "text/plain": "<Figure>"}},
        {"data": {"image/svg+xml": svg}},
        {"data": {"text/html": f"<table><tr><td>a frame</td></tr></table>{unsafe}"}},
    ]
    course.hand_in("a.ipynb", cells)
    course.hand_in("b.ipynb", course.cells())
    course.grades()

    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((course.results / "summary.html").as_uri())
    answer = page.locator("article .answer").first
    assert answer.locator("strong").inner_text() == "Bold"
    assert answer.locator("mtable mtr").count() == 2
    assert answer.locator("samp").inner_text().strip() == "mean 3.5 <b>"
    assert answer.locator("td").first.inner_text() == "a frame"
    widths = answer.locator("img[src]").evaluate_all(
        "all => all.map(i => i.naturalWidth)"
    )
    assert widths == [40] * 4
    assert page.evaluate("window.ran") is None
    assert page.locator("[data-column=essay]").count() == 2
    assert all(url.startswith(course.results.as_uri()) for url in asked)
    assert errors == []


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ("student,adjustment\na,-1\n", "give a reason"),
        ("student,adjustment,reason\na,less,x\n", "as -1 or -10%"),
        ("student,excused\na,maybe\n", "yes or no"),
        ("student,file\na,b.ipynb\n", "not one file of a's"),
        ("student,essay\na,1\na,0\n", "already has 1 for essay, in"),
    ],
)
def test_a_doubtful_exception_is_refused(course, capsys, marks, cause):
    course.hand_in("a.ipynb", course.cells())
    course.results.mkdir()
    (course.results / "marks.csv").write_text(marks)
    assert course.grade() == 1
    assert cause in capsys.readouterr().err


def test_a_file_that_matched_nobody_can_be_given_to_its_student(course):
    (roster := course.folder / "roster.csv").write_text("id\ns1\ns2\n")
    assert course.assign("--roster", roster) == 0
    unsigned = [c for c in course.personal("s1") if "student_id" not in c["source"]]
    course.hand_in("mystery.ipynb", unsigned)
    course.grades()
    assert '<option value="mystery.ipynb">' in course.page("summary")
    (course.results / "marks.csv").write_text(
        "student,file,essay,adjustment,reason\ns1,mystery.ipynb\nmystery,,1\ns2,,,-1,x"
    )
    assert {s: row["total"] for s, row in course.grades().items()} == {
        "s1": "6",
        "s2": "",
    }
