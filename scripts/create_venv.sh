#!/usr/bin/env bash
# Creates or updates a virtual environment: scripts/create_venv.sh DIRECTORY REQUIREMENTS_FILE
# The interpreter is the version in .python-version, the newest for which onnxruntime has a build.
set -euo pipefail

venv=$(realpath -m "$1")
requirements=$(realpath "$2")
cd "$(dirname "$0")/.."
version=$(<.python-version)

print_stamp() { cat .python-version "$requirements"; }
cmp -s <(print_stamp) "$venv/stamp" && exit 0

if "python$version" -c "import ensurepip" 2>/dev/null; then
  "python$version" -m venv --clear "$venv"
else
  echo "python$version is not installed; fetching it with uv"
  python3 -m venv --clear .deps/uv
  .deps/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
  UV_PYTHON_INSTALL_DIR=$PWD/.deps/python .deps/uv/bin/uv venv --quiet --clear --seed --python "$version" "$venv"
fi
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
print_stamp >"$venv/stamp"
