"""The Makefile's choice of torch, against two small indexes of our own."""

import functools
import http.server
import os
import shutil
import socket
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("make"), reason="needs Linux and make"
)


def index_with(folder, version):
    (folder / "torch").mkdir(parents=True)
    name, info = f"torch-{version}-py3-none-any.whl", f"torch-{version}.dist-info"
    with zipfile.ZipFile(folder / "torch" / name, "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    (folder / "torch" / "index.html").write_text(f'<a href="{name}">{name}</a>')
    return folder


def installed_torch(folder, port):
    shutil.copy(Path(__file__).parents[1] / "Makefile", folder)
    (folder / "requirements.txt").write_text("torch==2.13.0\n")
    (folder / "pyproject.toml").touch()
    env = {
        "PATH": os.environ["PATH"],
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_INDEX_URL": index_with(folder / "pypi", "2.13.0").as_uri(),
        "PYTHON": sys.executable,
        "TORCH_INDEX": f"http://127.0.0.1:{port}",
    }
    subprocess.run(["make", ".venv/.installed"], cwd=folder, env=env, check=True)
    (info,) = folder.glob(".venv/lib/*/site-packages/torch-*")
    return info.stem


def test_the_cpu_build_is_taken_where_its_index_answers(tmp_path):
    files = functools.partial(
        http.server.SimpleHTTPRequestHandler,
        directory=index_with(tmp_path / "cpu", "2.13.0+cpu"),
    )
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert installed_torch(tmp_path, server.server_port) == "torch-2.13.0+cpu"
        finally:
            server.shutdown()


@pytest.mark.parametrize("silent", [False, True])
def test_otherwise_the_usual_build_is(tmp_path, silent):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        assert installed_torch(tmp_path, port.getsockname()[1]) == "torch-2.13.0"
