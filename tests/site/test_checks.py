"""What the build takes out of a cell, and what it will not let a cell rely on."""

from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell

from pgbook.asserts import set_checks_apart
from pgbook.hidden_names import offences


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("a = 1\n# why\nassert a\nb = 2", "a = 1\nb = 2"),
        ("a = 1\n\nassert (\n    a\n)  # why\n\nassert a\n\nb = 2", "a = 1\n\nb = 2"),
        (
            "# stays\n\nassert 1\n\n\ndef f():\n    pass",
            "# stays\n\n\ndef f():\n    pass",
        ),
        ("f();\nassert 1", "f();"),
        ("a = 1; assert a", "a = 1; assert a"),
    ],
)
def test_only_asserts_and_their_comments_go(code, shown):
    assert set_checks_apart(new_code_cell(code))[0].source == shown


FOLDED, CHECK = ":tags: [hide-input]\n", ":tags: [check-only]\n"


@pytest.mark.parametrize(
    ("cells", "offence"),
    [
        ([FOLDED + "a = 1", "print(a)"], "uses a, set by a folded cell"),
        ([FOLDED + "a = 1", "a += 1"], "uses a"),
        ([FOLDED + "a = 1", "a = [a for a in a]"], "uses a"),
        ([FOLDED + "a = 1", "def f(a=a): pass"], "uses a"),
        ([FOLDED + "import os", "def f(): return os"], "uses os"),
        (["a = 1", CHECK + "a = 2", FOLDED + "a"], "uses a, set by a check"),
        (["for a in [1]:\n    assert a"], "is left with `assert a`"),
        ([FOLDED + "a = 1", FOLDED + "a", "assert a"], None),
        ([FOLDED + "a = 1", "[a for a in [1]]\nf = lambda a: a"], None),
        ([FOLDED + "a = b = 1", "for a in [1]:\n    b = a\n    print(b)"], None),
        (["import os", FOLDED + "import os", CHECK + "import os", "os"], None),
    ],
)
def test_offences(tmp_path, cells, offence):
    chapter = tmp_path / "chapter.md"
    chapter.write_text("".join(f"```{{code-cell}}\n{cell}\n```\n\n" for cell in cells))
    found = offences(chapter)
    assert len(found) == bool(offence)
    assert all(offence in line for line in found)


def test_no_chapter_relies_on_what_its_reader_has_not_seen():
    chapters = list((Path(__file__).resolve().parents[2] / "book").glob("*.md"))
    assert len(chapters) > 14
    assert [line for chapter in chapters for line in offences(chapter)] == []
