#!/bin/sh
# Runs Python with the packages of requirements.txt, which the first call installs into .deps/.
# Set TEXELRT_PYTHON to an interpreter that already has them.
set -eu
if [ -n "${TEXELRT_PYTHON:-}" ]; then exec "$TEXELRT_PYTHON" "$@"; fi
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/scripts/create_venv.sh" "$root/.deps/bench-venv" "$root/bench/requirements.txt" >&2
exec "$root/.deps/bench-venv/bin/python" "$@"
