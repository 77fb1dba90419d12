#!/usr/bin/env bash
# Runs the C++ unit tests under AddressSanitizer and UndefinedBehaviorSanitizer. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/environment.sh

scripts/setup.sh test
cmake -B build-sanitize -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
  -DTEXELRT_BUILD_TESTS=ON --log-level=WARNING \
  -DCMAKE_CXX_FLAGS="-Og -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all"
cmake --build build-sanitize --parallel "$(nproc)" --target unit_tests
export TEXELRT_ANGLE_DIR=${TEXELRT_ANGLE_DIR:-$PWD/.deps/angle}
# AddressSanitizer intercepts dlopen, which then ignores the program's run path.
export TEXELRT_WGPU_DIR=${TEXELRT_WGPU_DIR:-$PWD/.deps/wgpu}
# Some tests exhaust memory on purpose.
export ASAN_OPTIONS=allocator_may_return_null=1
export LSAN_OPTIONS=suppressions=$PWD/tests/leak_suppressions.txt
export UBSAN_OPTIONS=print_stacktrace=1
ctest --test-dir build-sanitize --parallel "$(nproc)" --output-on-failure --no-tests=error --label-regex unit "$@"
