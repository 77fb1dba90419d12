#!/usr/bin/env bash
# Fails if a shader of a benchmark model spills registers on the Raspberry Pi or Mali drivers. Not part of CI: the first
# run builds the drivers and exports the models. Arguments go to bench/shader_statistics.py.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/tools/drivers/build.sh"
exec "$root/bench/python.sh" "$root/bench/shader_statistics.py" --fail-on-spill \
  --gpus pi4 pi5 mali-t860 mali-g52 mali-g610 --models zoo extra untuned "$@"
