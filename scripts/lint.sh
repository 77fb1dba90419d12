#!/usr/bin/env bash
# Checks the format and runs the linters. clang-tidy reads the build that scripts/test.sh made.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh lint
git ls-files -z '*.cpp' '*.h' '*.c' | xargs -0 clang-format-22 --dry-run --Werror
.deps/venv/bin/ruff format --check --quiet
.deps/venv/bin/ruff check --quiet
# One directory at a time, since scripts in different directories may share a name.
for directory in python $(git ls-files '*.py' ':!python' ':!tests' | xargs dirname | sort -u); do
  .deps/venv/bin/mypy --no-error-summary "$directory"
done
.deps/venv/bin/python scripts/check_layers.py
for directory in bench/peers web; do
  (cd "$directory" && node_modules/.bin/eslint && node_modules/.bin/tsc)
done
run-clang-tidy-22 -p build -j "$(nproc)" -quiet -extra-arg=-Wno-error -source-filter '(?!.*/\.deps/).*\.(cpp|cxx)$'
