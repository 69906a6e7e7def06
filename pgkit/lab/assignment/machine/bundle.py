"""Pack an assignment's key as an autograder for Gradescope."""

import tempfile
import zipfile
from pathlib import Path

from pgkit.lab.install import write_wheel

SCRIPTS = ("setup.sh", "run_autograder", "install.sh", "colab.txt")
NEEDED = ("key.json", "solutions.ipynb", "own/*", "nbgrader/*.ipynb", "earlier/*.ipynb")


def write_autograder(key: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(key / "gradescope.zip", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in SCRIPTS:
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100755 << 16  # executable
            archive.writestr(entry, Path(__file__).with_name(name).read_text("utf-8"))
        wheel = write_wheel(Path(folder))
        archive.write(wheel, wheel.name)
        for path in (path for pattern in NEEDED for path in key.glob(pattern)):
            archive.write(path, path.relative_to(key.parent))
