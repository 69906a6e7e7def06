#!/bin/sh
# Gradescope runs this once, to build its image.
set -eu
cd "$(dirname "$0")"
sh install.sh ./pgkit-*.whl
