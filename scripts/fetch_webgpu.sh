#!/usr/bin/env bash
# Puts wgpu-native under .deps/wgpu, where CMake looks for it: from conda-forge if there is a conda client, otherwise
# from its own release page. Does nothing if it is there already, or in TEXELRT_WGPU_DIR.
set -euo pipefail

[[ -n ${TEXELRT_WGPU_DIR:-} && -d $TEXELRT_WGPU_DIR/lib ]] && exit 0
version=27.0.4.0
target=$(cd "$(dirname "$0")/.." && pwd)/.deps/wgpu
source "$(dirname "$0")/download.sh"

fetch_from_release() {
  local system=linux machine
  [[ $(uname -s) == Darwin ]] && system=macos
  machine=$(uname -m)
  fetch_archive \
    "https://github.com/gfx-rs/wgpu-native/releases/download/v$version/wgpu-$system-${machine/arm64/aarch64}-release.zip" &&
    unzip -q "$work/archive" -d "$work/download"
}

if ! fetch_from_conda "wgpu-native=$version" "webgpu-headers=0.0.0.2024.11.12.bac5208" && ! fetch_from_release; then
  echo "Could not fetch wgpu-native $version. That requires micromamba, mamba or conda, or else curl and unzip." >&2
  echo "Everything but the webgpu backend works without it." >&2
  exit 1
fi

find "$work/download/include" \( -name wgpu.h -o -name webgpu.h \) -exec cp {} "$work/result/include" \;
find "$work/download/lib" \( -name libwgpu_native.so -o -name libwgpu_native.dylib \) -exec cp {} "$work/result/lib" \;
install_result wgpu-native
