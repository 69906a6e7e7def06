"""A notebook's first cell, run where pgkit is missing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from colab import layer_over, output_of

from pgkit.lab import install

FIND = "import importlib.util; print(importlib.util.find_spec('pgkit'))"
TRAIN = """
run = pgkit.train("CartPole-v1", seed=0, stop_at=475)
print(pgkit.__file__, run.returns[-20:].mean())
"""


@pytest.mark.parametrize("source", ["built wheel", "git URL", "the site's wheel"])
def test_a_first_cell_installs_a_copy_that_trains(checkout, tmp_path, source):
    python = layer_over(Path(sys.executable), tmp_path / "venv")
    # As in Colab, pgkit's dependencies are there, and pgkit is not.
    assert output_of(python, "-I", "-c", FIND) == "None"
    # pip reads "0" for this option as: build with the packages that are installed.
    offline = {
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",
        "PIP_IGNORE_INSTALLED": "1",
        "PIP_NO_DEPS": "1",
    }
    options = {"cwd": tmp_path, "env": os.environ | offline, "text": True}

    repository = None
    if source == "built wheel":
        subprocess.check_output(
            [python, "-m", "pip", "wheel", checkout.root], **options
        )
    elif source == "git URL":
        repository = install.Repository(checkout.root.as_uri(), checkout.commit())
    else:
        install.write_wheel(tmp_path)
    notebook = install.install_cell(repository) + TRAIN
    file, mean = subprocess.check_output(
        [python, "-I", "-c", notebook], **options
    ).split()
    assert Path(file).is_relative_to(tmp_path / "venv")
    assert float(mean) >= 475
    assert files_in(Path(file).parent) >= files_in(checkout.root / "pgkit")


def files_in(package):
    files = [file.relative_to(package) for file in package.rglob("*.*")]
    return {file for file in files if "__pycache__" not in file.parts}
