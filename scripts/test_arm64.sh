#!/usr/bin/env bash
# Cross-builds the command line for 64-bit Arm, and runs cases under qemu-user on cpu and on gl (Debian's arm64
# llvmpipe). Needs Debian 12 on x86-64 and micromamba. Downloads go under .deps/arm64, and the build to build-arm64.
#   scripts/test_arm64.sh [CASE_DIRECTORY...]   default: tests/cases/core/*
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/environment.sh
source scripts/private_apt.sh

toolchain=$deps_directory/arm64/toolchain
sysroot=$deps_directory/arm64/sysroot
triplet=aarch64-conda-linux-gnu
packages=(libc6-dev libcli11-dev libeigen3-dev libexif-dev libfmt-dev libfp16-dev libglfw3-dev libmagic-dev libonnx-dev
  libprotobuf-dev libstb-dev nlohmann-json3-dev robin-map-dev zlib1g-dev libegl1 libegl-mesa0 libgl1-mesa-dri libgles2)

install_toolchain() {
  [[ -x $toolchain/bin/$triplet-g++ ]] && return
  micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
    gxx_impl_linux-aarch64 >/dev/null
}

install_sysroot() {
  [[ -f $sysroot/packages && $(<"$sysroot/packages") == "${packages[*]}" ]] && return
  local apt_directory=$deps_directory/arm64/apt archive link
  init_private_apt "$apt_directory" deb bookworm -oAPT::Architecture=arm64 -oAPT::Architectures=arm64
  run_private_apt install --download-only --no-install-recommends "${packages[@]}"
  rm -rf "$sysroot"
  for archive in "$apt_directory"/archives/*.deb; do dpkg-deb --extract "$archive" "$sysroot"; done
  rm -r "$apt_directory"
  # An absolute link would resolve to the host's file.
  find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln --symbolic --force --no-dereference --relative "$sysroot$(readlink "$link")" "$link"
  done
  echo "${packages[*]}" >"$sysroot/packages"
}

scripts/setup.sh arm64
install_toolchain
install_sysroot
cmake -B build-arm64 --toolchain cmake/arm64_toolchain.cmake --log-level=WARNING --no-warn-unused-cli \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DTEXELRT_WEBGPU=OFF -DTEXELRT_WARNINGS_AS_ERRORS=ON
cmake --build build-arm64 --target texelrt_cli

(($# > 0)) || set -- tests/cases/core/*/
# The cross compiler's libstdc++ is newer than the sysroot's.
runtime_directory=$(dirname "$("$toolchain/bin/$triplet-g++" -print-file-name=libstdc++.so.6)")
for backend in cpu gl; do
  qemu-aarch64 -cpu cortex-a72 -L "$sysroot" -E LD_LIBRARY_PATH="$runtime_directory" \
    build-arm64/texelrt test --backend "$backend" --no-cache "$@"
done
