#!/bin/sh
# Times build/texelrt and its peers side by side. Arguments go to measure.py; see README.md.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$root/build/bench
"$root/scripts/setup.sh" bench
"$root/bench/python.sh" "$root/bench/prepare.py" "$work/bundle" --cases "$work/cases"
exec "$root/bench/python.sh" "$work/bundle/measure.py" --cases "$work/cases" --texelrt "$root/build/texelrt" "$@"
