"""Start the runner under bubblewrap, seeing Python and its libraries and no more."""

import contextlib
import os
import platform
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgkit.lab.install import PACKAGE

RUNNER = "from pgkit.lab.assignment.sandbox.runner import main; main()"
SCRATCH_BYTES = 64 * 2**20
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

# For each processor: its audit number, the numbers of clone and mmap, and the calls
# refused outright: fork, vfork, shmget, msgget, unshare, memfd_create, socket and
# io_uring_setup. socketpair is allowed, since a cell with `await` needs it.
SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 56, 9, (57, 58, 29, 68, 272, 319, 41, 425)),
    "aarch64": (0xC00000B7, 220, 222, (194, 186, 97, 279, 198, 425)),
}
CLONE3, CLONE_THREAD, MAP_SHARED, MAP_GROWSDOWN = 435, 0x10000, 0x1, 0x100


class Walls:
    """How to start the runner. Bubblewrap hides `hidden` wherever it would show."""

    def __init__(self, hidden: Sequence[Path] = (), trust: bool = False) -> None:
        self.hidden = [path.resolve() for path in hidden]
        self.bubblewrap = shutil.which("bwrap")
        if obstacle := self._obstacle():
            self.bubblewrap = None
            if not trust:
                raise ValueError(
                    f"Submissions are untrusted code, and there is no sandbox here: "
                    f"{obstacle}. Or pass --trust-submissions to run them with your "
                    "own rights."
                )

    @contextlib.contextmanager
    def start(self, code: str = RUNNER) -> Iterator[subprocess.Popen[bytes]]:
        """A running Python, which is killed on the way out."""
        with contextlib.ExitStack() as stack:
            if self.bubblewrap:
                rules = stack.enter_context(tempfile.TemporaryFile())
                rules.write(_system_call_rules())
                rules.seek(0)
                folder, files = None, [rules.fileno()]
                command = [self.bubblewrap, "--seccomp", str(files[0]), *self._view()]
                command += [os.path.realpath(sys.executable), "-S"]
                environment = {
                    "HOME": "/tmp",
                    "LD_LIBRARY_PATH": os.path.realpath(f"{sys.base_prefix}/lib"),
                    "PYTHONPATH": os.pathsep.join(["/book", *_site_packages()]),
                }
            else:
                folder, files = stack.enter_context(tempfile.TemporaryDirectory()), []
                command = [sys.executable]
                environment = {"HOME": folder, "PYTHONPATH": str(PACKAGE.parent)}
                environment["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", "")  # Windows
            process = subprocess.Popen(
                [*command, "-c", code],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=ENVIRONMENT | environment,
                pass_fds=files,
                start_new_session=True,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            yield process

    def _view(self) -> list[str]:
        libraries = [f"{sys.base_prefix}/{name}" for name in ("lib", "lib64")]
        python = [os.path.realpath(path) for path in (sys.executable, *libraries)]
        shown = {path: path for path in (*SYSTEM, *python, *_site_packages())}
        shown[str(PACKAGE)] = "/book/pgkit"
        banks = [Path(site, "pgkit/lab/bank") for site in _site_packages()]
        hidden = [*self.hidden, PACKAGE / "lab/bank", *banks]

        options = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL"]
        options += ["--die-with-parent", "--new-session", "--dev", "/dev"]
        options += ["--size", str(SCRATCH_BYTES), "--tmpfs", "/tmp", "--chdir", "/tmp"]
        for source, target in shown.items():
            options += ["--ro-bind-try", source, target]
        covers = {
            str(target / path.relative_to(real)): path.is_dir()
            for source, target in shown.items()
            for path in hidden
            if path.exists() and path.is_relative_to(real := Path(source).resolve())
        }
        for cover in sorted(covers, reverse=True):  # inner ones first
            if covers[cover]:
                options += ["--tmpfs", cover, "--remount-ro", cover]
            else:
                options += ["--ro-bind", os.devnull, cover]
        return [*options, "--remount-ro", "/dev", "--remount-ro", "/"]

    def _obstacle(self) -> str:
        if sys.platform != "linux" or platform.machine() not in SYSTEM_CALLS:
            return "it needs Linux, on an x86-64 or ARM64 processor"
        if not self.bubblewrap:
            return "bwrap is missing. Install it: sudo apt install bubblewrap"
        with self.start("pass") as process:
            said = process.communicate()[0].decode(errors="replace").strip()
        cures = (cure for sign, cure in CURES.items() if re.search(sign, said))
        return f"bwrap said {said!r}{next(cures, '')}" if process.returncode else ""


def _site_packages() -> list[str]:
    folders = [path for path in sys.path if path.endswith("-packages")]
    return [os.path.realpath(path) for path in folders]


def _system_call_rules() -> bytes:
    """A seccomp filter that keeps a submission within its limit on memory.

    That limit counts one process's private memory. So the filter allows threads, and
    refuses new processes and the ways of holding memory that would not be counted.
    """
    processor, clone, mmap, refused = SYSTEM_CALLS[platform.machine()]
    load, equals, at_least, has_bits, stop = 0x20, 0x15, 0x35, 0x45, 0x06
    allow, deny = (stop, 0, 0, 0x7FFF0000), (stop, 0, 0, 0x00050001)  # EPERM
    absent = (stop, 0, 0, 0x00050026)  # ENOSYS, so that libc falls back on clone
    # Each rule is (operation, rules to jump if true, rules to jump if false, operand).
    rules = [(load, 0, 0, 4), (equals, 1, 0, processor), deny, (load, 0, 0, 0)]
    rules += [(at_least, 0, 1, 0x40000000), deny, (equals, 0, 1, CLONE3), absent]
    for number in refused:
        rules += [(equals, 0, 1, number), deny]
    rules += [(equals, 0, 4, clone), (load, 0, 0, 16)]
    rules += [(has_bits, 0, 1, CLONE_THREAD), allow, deny]
    rules += [(equals, 0, 3, mmap), (load, 0, 0, 40)]
    rules += [(has_bits, 0, 1, MAP_SHARED | MAP_GROWSDOWN), deny, allow]
    return b"".join(struct.pack("HBBI", *rule) for rule in rules)
