#!/usr/bin/env bash
# Installs what is missing, builds and runs the tests. Arguments go to ctest: `scripts/test.sh -R model`.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/environment.sh

scripts/setup.sh test
cmake -B build -DCMAKE_BUILD_TYPE=Release -DTEXELRT_BUILD_TESTS=ON -DTEXELRT_BUILD_PYTHON=ON \
  -DPython_EXECUTABLE="$PWD/.deps/venv/bin/python" -DTEXELRT_WARNINGS_AS_ERRORS="${TEXELRT_WARNINGS_AS_ERRORS:-OFF}" \
  --log-level=WARNING
cmake --build build --parallel "$(nproc)"
export TEXELRT_ANGLE_DIR=${TEXELRT_ANGLE_DIR:-$PWD/.deps/angle}
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
