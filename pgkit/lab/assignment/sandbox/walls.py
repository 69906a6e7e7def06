"""Three ways to start the runner: under bubblewrap, as another user, or on trust."""

import contextlib
import itertools
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pgkit.lab.assignment.sandbox import system_calls
from pgkit.lab.install import PACKAGE

RUNNER = "from pgkit.lab.assignment.sandbox.runner import main; main()"
RESTRICT = f"import {system_calls.__name__} as s; s.restrict_this_process()\n"
# Run as a submission would be. It prints what it can reach of what it must not.
PROOF = """
import contextlib, json, os, socket, sys
for path in json.load(sys.stdin):
    if os.access(path, os.X_OK if os.path.isdir(path) else os.R_OK):
        print("can read", path)
with contextlib.suppress(OSError), socket.socket():
    print("can open a socket")
"""
SYSTEM = (
    *("/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64"),
    *("/etc/ld.so.cache", "/proc/cpuinfo", "/sys/devices/system/cpu"),
)
ENVIRONMENT = {
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
    ),
    "MPLBACKEND": "agg",
    "LOKY_MAX_CPU_COUNT": "1",  # so that pgkit.compare asks for no worker
    "PYTHONDONTWRITEBYTECODE": "1",  # it misses an edit within the same second
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",  # saves a search of every installed package
    "USER": "student",
}
CURES = {
    "Unknown option": ". It is older than 0.7, as on Ubuntu 22.04. Upgrade it, or take "
    "it from conda-forge",
    "uid map|RTM_NEWADDR": ". AppArmor forbids its namespaces, as on Ubuntu 24.04. "
    "Allow them until the next restart: "
    "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0",
    "namespace": ". This system or container forbids user namespaces",
}


Command = tuple[list[str], dict[str, Any]]  # and its options for Popen


class Walls:
    """No walls at all: a submission has the rights of whoever grades it."""

    def __init__(self, hidden: Sequence[Path] = ()) -> None:
        banks = [Path(site, "pgkit/lab/bank") for site in _site_packages()]
        paths = [*hidden, PACKAGE / "lab/bank", *banks]
        self.hidden = [path.resolve() for path in paths if path.exists()]

    @contextlib.contextmanager
    def start(self, code: str = RUNNER) -> Iterator[subprocess.Popen[bytes]]:
        """A running Python, which is killed on the way out."""
        with contextlib.ExitStack() as stack:
            command, options = self._command(code, stack)
            options |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            options |= {"env": ENVIRONMENT | options["env"], "start_new_session": True}
            options["stderr"] = subprocess.STDOUT
            process: Any = subprocess.Popen(command, **options)
            stack.callback(process.wait)
            stack.callback(process.kill)
            yield process

    def _command(self, code: str, stack: contextlib.ExitStack) -> Command:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        environment = {
            "HOME": folder,
            "TMPDIR": folder,
            "PYTHONPATH": str(PACKAGE.parent),
        }
        environment["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", "")  # for Windows
        return [sys.executable, "-c", code], {"cwd": folder, "env": environment}


class OtherUser(Walls):
    """For a throwaway machine. File permissions do the hiding, so they are proved."""

    users = itertools.cycle(range(50_000, 60_000))  # one each, to keep them apart

    def obstacle(self) -> str:
        if os.geteuid():
            return "only root can run them as another user"
        try:
            with self.start(PROOF) as process:
                paths = json.dumps(list(map(str, self.hidden))).encode()
                said = process.communicate(paths)[0].decode(errors="replace").strip()
        except OSError as error:
            return f"another user cannot start Python ({error})"
        if process.returncode:
            return f"another user's Python failed: {said[-300:]}"
        cure = "Keep these where only root can enter, as `chmod 700` does"
        return said and f"another user {', and '.join(said.splitlines())}. {cure}"

    def _command(self, code: str, stack: contextlib.ExitStack) -> Command:
        command, options = super()._command(RESTRICT + code, stack)
        user = next(self.users)
        os.chown(options["cwd"], user, user)
        options |= {"user": user, "group": user, "extra_groups": [], "umask": 0o077}
        return command, options


class Bubblewrap(Walls):
    """A submission sees Python and its libraries, and no more."""

    def obstacle(self) -> str:
        if not shutil.which("bwrap"):
            return "bwrap is missing. Install it: sudo apt install bubblewrap"
        with self.start("pass") as process:
            said = process.communicate()[0].decode(errors="replace").strip()
        cures = (cure for sign, cure in CURES.items() if re.search(sign, said))
        return f"bwrap said {said!r}{next(cures, '')}" if process.returncode else ""

    def _command(self, code: str, stack: contextlib.ExitStack) -> Command:
        rules = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        rules.write(system_calls.rules())
        rules.seek(0)
        command = [str(shutil.which("bwrap")), "--seccomp", str(rules.fileno())]
        command += [*self._view(), os.path.realpath(sys.executable), "-S", "-c", code]
        environment = {
            "HOME": "/tmp",
            "LD_LIBRARY_PATH": os.path.realpath(f"{sys.base_prefix}/lib"),
            "PYTHONPATH": os.pathsep.join(["/book", *_site_packages()]),
        }
        return command, {"env": environment, "pass_fds": [rules.fileno()]}

    def _view(self) -> list[str]:
        libraries = [f"{sys.base_prefix}/{name}" for name in ("lib", "lib64")]
        python = [os.path.realpath(path) for path in (sys.executable, *libraries)]
        shown = {path: path for path in (*SYSTEM, *python, *_site_packages())}
        shown[str(PACKAGE)] = "/book/pgkit"

        options = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL"]
        options += ["--die-with-parent", "--new-session", "--dev", "/dev"]
        options += ["--size", str(system_calls.SCRATCH_BYTES), "--tmpfs", "/tmp"]
        options += ["--chdir", "/tmp"]
        for source, target in shown.items():
            options += ["--ro-bind-try", source, target]
        covers = {
            str(target / path.relative_to(real)): path.is_dir()
            for source, target in shown.items()
            for path in self.hidden
            if path.is_relative_to(real := Path(source).resolve())
        }
        for cover in sorted(covers, reverse=True):  # inner ones first
            if covers[cover]:
                options += ["--tmpfs", cover, "--remount-ro", cover]
            else:
                options += ["--ro-bind", os.devnull, cover]
        return [*options, "--remount-ro", "/dev", "--remount-ro", "/"]


def choose_walls(
    hidden: Sequence[Path] = (), *, trust: bool = False, throwaway: bool = False
) -> Walls:
    """Bubblewrap, unless the instructor has asked for something less."""
    walls = OtherUser(hidden) if throwaway else Bubblewrap(hidden)
    if sys.platform != "linux" or platform.machine() not in system_calls.SYSTEM_CALLS:
        obstacle = "it needs Linux, on an x86-64 or ARM64 processor"
    elif not (obstacle := walls.obstacle()):
        return walls
    if trust:
        return Walls()
    raise ValueError(
        f"Submissions are untrusted code, and there is no sandbox here: {obstacle}. "
        "Or grade in Docker, as the instructor's guide shows, or pass "
        "--trust-submissions to run them with your own rights."
    )


def _site_packages() -> list[str]:
    folders = [path for path in sys.path if path.endswith("-packages")]
    return [os.path.realpath(path) for path in folders]
