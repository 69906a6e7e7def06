"""book/api.md shows names and defaults that are pgkit's own."""

import ast
import dataclasses
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pgkit
from pgkit.settings import Settings

BOOK = Path(__file__).parents[1] / "book"
PAGE = (BOOK / "api.md").read_text()
NAMES = sorted(set(re.findall(r"\bpgkit(?:\.\w+)+", PAGE)))


def test_every_name_works_after_a_plain_import():
    # Importing one module may bring in another, so each name gets a fresh pgkit.
    code = (
        "import sys\n"
        "for name in sys.argv[1:]:\n"
        "    for old in [m for m in sys.modules if m.startswith('pgkit')]:\n"
        "        del sys.modules[old]\n"
        "    import pgkit\n"
        "    eval(name)\n"
    )
    assert len(NAMES) > 40
    subprocess.run([sys.executable, "-c", code, *NAMES], check=True)


def test_every_name_that_a_chapter_imports_is_listed():
    listed = [eval(name) for name in NAMES]
    for name in re.findall(r"automodule:: (\S+)", PAGE):
        listed += vars(pkgutil.resolve_name(name)).values()
    wanted = [f"pgkit.{name}" for name in pgkit.__all__]
    for chapter in BOOK.glob("*.md"):
        if chapter.name != "instructors.md":
            imports = r"^from (pgkit\S*) import (\([^)]*\)|[\w, ]*)"
            for module, names in re.findall(imports, chapter.read_text(), re.M):
                wanted += [f"{module}:{name}" for name in re.findall(r"\w+", names)]
    known = set(map(id, listed))
    assert not {n for n in wanted if id(pkgutil.resolve_name(n)) not in known}


def test_every_setting_has_a_label_and_its_default():
    entries = re.findall(r"^\(setting-(\S+)\)=\n`(\w+)=(.*)`\n: ", PAGE, re.M)
    assert all(label == name.replace("_", "-") for label, name, _ in entries)
    shown = {name: ast.literal_eval(default) for _, name, default in entries}
    assert shown == {f.name: f.default for f in dataclasses.fields(Settings)}
