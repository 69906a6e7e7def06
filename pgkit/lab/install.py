"""Where pgkit comes from, and the notebook cell that installs it from there."""

import base64
import csv
import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

PACKAGE = Path(__file__).resolve().parents[1]

INSTALL_CELL = """\
# Installs pgkit if it is missing. Nothing is upgraded and no restart is needed.
import importlib.util
import subprocess
import sys

if importlib.util.find_spec("pgkit") is None:
    source = {source}
    pip = [sys.executable, "-m", "pip", "install", "--quiet", source]
    done = subprocess.run(pip, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(
            f"pgkit was not installed from {{source}}.\\n"
{advice}
            + done.stderr[-1000:]
        )
    importlib.invalidate_caches()

import pgkit"""

REPOSITORY_ADVICE = (
    "Check that you are online and can open that repository, ",
    "then run this cell again.\n\n",
)
WHEEL_ADVICE = (
    "Get that file from where you got this notebook. Put it in the same folder ",
    "(in Colab, upload it in the Files panel), then run this cell again.\n\n",
)


@dataclass(frozen=True)
class Repository:
    """A git repository's address, free of credentials, and a commit if one is known."""

    url: str
    commit: str

    @property
    def github(self) -> str | None:
        """``owner/name`` if the repository is on github.com."""
        parts = urlsplit(self.url)
        return parts.path.strip("/") if parts.hostname == "github.com" else None


def public_url(remote: str) -> str | None:
    """A git remote as others can use it, or None if it is a path on this machine."""
    if scp_style := re.fullmatch(r"(?:[^/]+@)?([^/:@]{2,}):(?!//)(.+)", remote):
        remote = "ssh://{}/{}".format(*scp_style.groups())
    parts = urlsplit(remote)
    if parts.scheme not in ("http", "https", "ssh", "git") or not parts.hostname:
        return None
    if parts.scheme in ("ssh", "git"):  # Colab has no SSH key
        origin = f"https://{parts.hostname}"
    else:
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    path = parts.path.rstrip("/")
    # Some hosts need the ".git"; GitHub's page addresses must not have it.
    return origin + (path.removesuffix(".git") if "github.com" in origin else path)


def find_repository(checkout: Path = PACKAGE.parent) -> Repository | None:
    """This project's repository, or None if none is known.

    ``PGKIT_REPOSITORY`` wins, and may be a ``file://`` URL. In a checkout, GitHub
    Actions' variables come next, then the remote called origin. An installed copy
    knows the address that pip took it from.
    """
    remote = commit = ""
    # An installed copy can sit inside someone else's repository, or run in their CI.
    if (checkout / ".git").exists():
        commit = _git(checkout, "rev-parse", "HEAD")
        remote = _git(checkout, "remote", "get-url", "origin")
        if name := os.environ.get("GITHUB_REPOSITORY"):
            server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
            remote = f"{server}/{name}"
    else:
        record = metadata.distribution("pgkit").read_text("direct_url.json")
        origin = json.loads(record or "{}")
        if "vcs_info" in origin:
            remote, commit = origin["url"], origin["vcs_info"]["commit_id"]
    chosen = os.environ.get("PGKIT_REPOSITORY", "")
    url = chosen if chosen.startswith("file://") else public_url(chosen or remote)
    return Repository(url, commit) if url else None


def install_cell(repository: Repository | None) -> str:
    """A notebook's first cell. With no repository it asks for `write_wheel`'s file."""
    # Never the bare name: "pgkit" on PyPI is somebody else's package.
    if repository:
        source = f"git+{repository.url}@{repository.commit}".removesuffix("@")
    else:
        source = f"./{wheel_name()}"
    advice = REPOSITORY_ADVICE if repository else WHEEL_ADVICE
    return INSTALL_CELL.format(
        source=json.dumps(source),
        advice="\n".join(" " * 12 + json.dumps(line) for line in advice),
    )


def wheel_name() -> str:
    return f"pgkit-{metadata.version('pgkit')}-py3-none-any.whl"


def write_wheel(folder: Path) -> Path:
    """Pack the running pgkit as a wheel. It needs no checkout and no network."""
    installed = metadata.distribution("pgkit")
    info = f"pgkit-{installed.version}.dist-info"
    files = {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(PACKAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    description = installed.read_text("METADATA") or installed.read_text("PKG-INFO")
    for name, text in {
        "METADATA": description,
        "entry_points.txt": installed.read_text("entry_points.txt"),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }.items():
        files[f"{info}/{name}"] = (text or "").encode()

    record = io.StringIO()
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
        csv.writer(record).writerow([name, f"sha256={digest.decode()}", len(data)])
    files[f"{info}/RECORD"] = f"{record.getvalue()}{info}/RECORD,,\n".encode()

    target = folder / wheel_name()
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return target


def _git(checkout: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    done = subprocess.run(["git", "-C", checkout, *arguments], capture_output=True)
    return "" if done.returncode else done.stdout.decode().strip()
