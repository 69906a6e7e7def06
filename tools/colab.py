"""Run the published notebooks under Colab's package versions: make colab."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from pgkit.lab.install import Repository, install_cell

ROOT = Path(__file__).resolve().parents[1]
COLAB_PYTHON = ROOT / ".venv-colab" / "bin" / "python"
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "PYDEVD_DISABLE_FILE_VALIDATION": "1"}
ADDED = {"pgkit", "latex2mathml", "nh3"}  # the two small ones show written answers
SITE_PACKAGES = "import site; print(site.getsitepackages()[0])"

# Run after each notebook, as a reader would: move every slider, press every button.
USE_THE_WIDGETS = """
import sys, time, ipywidgets
sys.last_value, slowest = None, 0.0
for widget in list(ipywidgets.Widget.widgets.values()):
    if isinstance(widget, ipywidgets.SelectionSlider):
        start = time.process_time()
        widget.index = (widget.index + 1) % len(widget.options)
        slowest = max(slowest, time.process_time() - start)
    elif isinstance(widget, ipywidgets.Button):
        widget.click()
if sys.last_value is not None:  # a widget shows its error and carries on
    raise sys.last_value
print(f"slowest redraw {slowest:.2f} s of CPU", end="")
"""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, cwd="/").strip()


def layer_over(base: Path, folder: Path) -> Path:
    """A new environment's Python: it sees `base`'s packages, and installs apart."""
    output_of(base, "-m", "venv", "--without-pip", folder)
    python = folder / "bin" / "python"
    packages = Path(output_of(python, "-c", SITE_PACKAGES))
    (packages / "base.pth").write_text(output_of(base, "-c", SITE_PACKAGES))
    return python


def installed(python: Path) -> set[str]:
    return set(output_of(python, "-m", "pip", "list", "--format=freeze").split())


def run(path: Path) -> bool:
    """Run one notebook in an environment of its own, and report on it."""
    notebook = nbformat.read(path, as_version=4)
    # The same first cell, with this checkout's last commit as the repository.
    commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD")
    notebook.cells[0].source = install_cell(Repository(ROOT.as_uri(), commit))
    notebook.cells.append(nbformat.v4.new_code_cell(USE_THE_WIDGETS))
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        python = layer_over(COLAB_PYTHON, Path(folder, "venv"))
        before = installed(python)
        specs = KernelSpecManager(kernel_dirs=[])
        kernel = AsyncKernelManager(kernel_spec_manager=specs)
        assert kernel.kernel_spec is not None
        kernel.kernel_spec.argv[0] = str(python)
        client = NotebookClient(
            notebook, km=kernel, timeout=1800, shutdown_kernel="immediate"
        )
        client.extra_arguments = ["--InteractiveShell.colors=NoColor"]
        try:
            client.execute(cwd=folder, env=os.environ | ENVIRONMENT, cleanup_kc=True)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            print(f"FAILED {path.name}: {error}", flush=True)
            return False
        changed = sorted(before ^ installed(python))
    added = {package.partition("==")[0] for package in changed}
    if "pgkit" not in added or added - ADDED or len(added) < len(changed):
        print(f"FAILED {path.name}: it may only add {ADDED}: {changed}", flush=True)
        return False
    redraw = notebook.cells[-1].outputs[-1].text
    seconds = time.perf_counter() - start
    print(f"ok {path.name}: {seconds:.0f} s, upgraded nothing, {redraw}", flush=True)
    return True


def main(names: list[str]) -> int:
    paths = [Path(name) for name in names]
    if missing := [path.stem for path in paths if not path.exists()]:
        sys.exit(f"No notebook is called {' or '.join(missing)}.")
    print(output_of(COLAB_PYTHON, "--version"), flush=True)
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        passed = list(pool.map(run, paths))
    print(f"{sum(passed)} of {len(passed)} notebooks passed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
