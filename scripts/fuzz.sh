#!/usr/bin/env bash
# Fuzzes the .npy reader, the loader, the lowerings and the manifest reader under sanitizers: scripts/fuzz.sh [SECONDS_EACH]
# An input that crashes is left in build-fuzz/crashes; pass it to its fuzzer to reproduce the report.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/environment.sh

scripts/setup.sh fuzz
CC=clang-22 CXX=clang++-22 cmake -B build-fuzz -DCMAKE_BUILD_TYPE=Fuzz -DTEXELRT_BUILD_FUZZERS=ON \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined \
-fno-sanitize-recover=all -Wno-deprecated-declarations" --log-level=WARNING
cmake --build build-fuzz --target npy_fuzzer loader_fuzzer lowering_fuzzer manifest_fuzzer
.deps/venv/bin/python tests/fuzz/make_seeds.py build-fuzz/seeds
mkdir -p build-fuzz/seeds/manifest
for manifest in tests/exports/*/*/manifest.json; do cp "$manifest" "build-fuzz/seeds/manifest/${manifest//\//_}"; done

cd build-fuzz
export ASAN_OPTIONS=allocator_may_return_null=1
for pair in npy:npy loader:onnx lowering:onnx manifest:manifest; do
  name=${pair%:*}
  mkdir -p "corpus/$name" crashes
  [[ $name == manifest ]] && max_length=32768 || max_length=4096
  "./${name}_fuzzer" -max_total_time="${1:-60}" -max_len=$max_length -timeout=20 -artifact_prefix="crashes/$name-" \
    "corpus/$name" "seeds/${pair#*:}"
done
