#!/bin/sh
# Sets up a throwaway machine to grade on: install.sh <pgkit's wheel or source folder>.
# It gets Colab's Python and libraries, so that what passed there passes here.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
home=${PGKIT_HOME:-/opt/pgkit}
python=$home/bin/python
umask 022 # submissions run as other users, who need to read Python

if [ ! -x "$python" ]; then
    if command -v python3.13 >/dev/null; then
        python3.13 -m venv "$home"
    else
        python3 -m pip install --quiet --target "$home-uv" uv
        UV_PYTHON_INSTALL_DIR=$home-python "$home-uv/bin/uv" venv --seed --python 3.13 "$home"
    fi
    # PyPI's torch brings 2.7 GB of CUDA, so PyTorch's own CPU build gets the first try.
    "$python" -m pip install --no-cache-dir --no-deps --retries 1 -c "$here/colab.txt" \
        --index-url "${TORCH_INDEX:-https://download.pytorch.org/whl/cpu}" torch || true
    # Students also reach for these, since Colab has them.
    "$python" -m pip install --no-cache-dir -c "$here/colab.txt" "$1" pandas scipy seaborn
else
    "$python" -m pip install --no-deps --no-build-isolation --force-reinstall "$1"
fi
chmod 700 "$home"/lib/python3*/site-packages/pgkit/lab/bank
