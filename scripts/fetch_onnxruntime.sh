#!/usr/bin/env bash
# Puts ONNX Runtime's C and C++ package in the given directory, by default .deps/onnxruntime, where CMake looks for it:
# from conda-forge if there is a conda client, otherwise from its own release page. The execution provider needs its
# headers, and one example its library. Does nothing if it is there already, or in TEXELRT_ONNXRUNTIME_DIR.
set -euo pipefail

[[ -n ${TEXELRT_ONNXRUNTIME_DIR:-} && -d $TEXELRT_ONNXRUNTIME_DIR/include ]] && exit 0
version=1.24.2
target=${1:-$(cd "$(dirname "$0")/.." && pwd)/.deps/onnxruntime}
source "$(dirname "$0")/download.sh"

fetch_from_release() {
  local machine
  machine=$(uname -m)
  fetch_archive \
    "https://github.com/microsoft/onnxruntime/releases/download/v$version/onnxruntime-linux-${machine/x86_64/x64}-$version.tgz" &&
    tar -xzf "$work/archive" -C "$work/download" --strip-components 1
}

if ! fetch_from_conda "onnxruntime-cpp=$version=*cpu" && ! fetch_from_release; then
  echo "Could not fetch ONNX Runtime $version. That requires micromamba, mamba or conda, or else curl." >&2
  echo "Everything but the execution provider works without it." >&2
  exit 1
fi

find "$work/download/include" -name 'onnxruntime_*.h' -exec cp {} "$work/result/include" \;
cp "$work/download/lib/libonnxruntime.so.1" "$work/result/lib"
ln -s libonnxruntime.so.1 "$work/result/lib/libonnxruntime.so"
install_result "ONNX Runtime"
