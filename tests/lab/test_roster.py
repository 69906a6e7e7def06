"""Class lists as spreadsheets save them."""

import pytest

from pgkit.lab.assignment.roster import read_roster

CLASS = [("007", "Ana Núñez"), ("12", "王小明")]


def read(tmp_path, content):
    path = tmp_path / "roster.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(student.id, student.name) for student in read_roster(path).students]


@pytest.mark.parametrize(
    "content",
    [
        "id,name\n007,Ana Núñez\n12,王小明",
        "\ufeffID;Name\r\n007;Ana Núñez\r\n12;王小明\r\n",
        "sep=;\nStudent ID;Full name\n007;Ana Núñez\n12;王小明\n",
        "RL, spring; room 4\n\nName\tStudent No.\nAna Núñez\t007\n\t\n王小明\t12\n",
        "Student,,\n,id,name\n,,\n, 007 , Ana\u00a0Núñez\n,id,name\n,12,王小明,,\n",
        'id,name,address\n007,Ana Núñez,"Flat 1\nHill, Town"\n12,王小明,\n',
        "學號,姓名\r007,Ana Núñez\r12,王小明\r",
        '"First name","Last name","ID number"\nAna,Núñez,007\n王小明,,12\n',
        "Student,ID,Section\n  Points Possible,,\nAna Núñez,007,A\n王小明,12,A\n"
        '"Student, Test",99,A\n',
        "Student,ID,Section,hw\n,,,Muted\nAna Núñez,007,A,\n王小明,12,A,\n",
        "Name,SID,Email,Role\nAna Núñez,007,a@b,Student\n王小明,12,c@d,\nT,1,e@f,TA\n",
        "OrgDefinedId,Last Name,First Name\n#007,Núñez,Ana\n#12,王小明,\n",
        "identifier,name\n007,Ana Núñez\n12,王小明\n",
        "Matrikelnummer;Name;Vorname\n007;Núñez;Ana\n12;王小明;\n",
    ],
)
def test_the_same_class_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == CLASS


def test_the_columns_used_are_named(course, capsys):
    (course.folder / "roster.csv").write_text("Numéro;Name\n1;Ruiz\n")
    assert course.assign("--roster", course.folder / "roster.csv") == 0
    assert 'no id column, so ids from "Name"' in capsys.readouterr().out


@pytest.mark.parametrize(
    "content",
    [
        "Last name,First name,ID,Section\nRuiz,Ana,AB101,A\n",
        "ID,Name,Email,Level,Units,Major,Year\nAB101,Ana,a@b,UG,3.00,CS,2\n",
    ],
)
def test_a_registrars_list_is_no_platforms_file(tmp_path, content):
    (tmp_path / "roster.csv").write_text(content)
    roster = read_roster(tmp_path / "roster.csv")
    assert (roster.platform, roster.asks_for, [*roster.names]) == ("", "ID", ["AB101"])


def test_one_column_is_enough(tmp_path):
    assert read(tmp_path, "name\n----\nAna\nTotal\n") == [("Ana", "Ana")]
    assert read(tmp_path, "email\nana@a.example\n") == [("ana@a.example", "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,name\n1,王小明\n".encode("gbk"), "CSV UTF-8"),
        ("id,name\n1,Ana\n".encode("utf-16"), "CSV UTF-8"),
        ("1,Ana\n2,Bo\n", "no heading row"),
        ("", "no heading row"),
        ("id,name\n", "no students"),
        ("id,name\n1,Ana\n1,Bo\n", "line 3: 1 is also on line 2"),
        ("id,name\n1,Ana\n,Bo\n", "line 3: no id"),
        ("id,name\n1,Ana\nTotal: 1,\n", "line 3: Total: 1 has no name"),
        ("id,name\n1,Núñez, Ana\n", "line 2: more values than headings"),
        ('id,name\n1,"Ana\n2,Bo\n', "never closed"),
        ("id,name\n1.23E+11,Ana\n", "rewrote the id"),
        ("id,name,id\n1,Ana,2\n", "two id columns"),
    ],
)
def test_a_doubtful_roster_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)
