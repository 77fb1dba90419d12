#!/bin/sh
# Fetches and exports the real models into build/real_models, then checks build/texelrt against them.
# Arguments go to check.py.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
"$root/bench/python.sh" "$root/tools/real_models/export.py" "$root/build/real_models"
exec "$root/bench/python.sh" "$root/tools/real_models/check.py" "$root/build/real_models" "$@"
