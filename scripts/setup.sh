#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu. Downloads go under .deps/.
#   scripts/setup.sh [build]   what the library and the command line need
#   scripts/setup.sh package   and what a .deb or the Python package needs
#   scripts/setup.sh test      and what the tests need
#   scripts/setup.sh lint      the tests' needs and the linters
#   scripts/setup.sh fuzz      the tests' needs and libFuzzer
#   scripts/setup.sh bench     the build's needs and the benchmark peers' (Debian's Chromium)
#   scripts/setup.sh drivers   the build's needs and tools/drivers/build.sh's
#   scripts/setup.sh arm64     the build's needs and scripts/test_arm64.sh's
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/environment.sh

packages=(g++ ninja-build make pkg-config ca-certificates curl unzip
  libcli11-dev libeigen3-dev libfmt-dev libfp16-dev libglfw3-dev libonnx-dev libprotobuf-dev libstb-dev nlohmann-json3-dev robin-map-dev
  libexif-dev libmagic-dev zlib1g-dev
  python3-glad python3-venv libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libgles2 libvulkan1 mesa-vulkan-drivers)
test_packages=(chromium glslang-tools libegl-dev libgles-dev libgmock-dev libgtest-dev libx11-6 libxnvctrl0 python3-dev
  xauth xdotool xvfb)

level=${1:-build}
case $level in
  build) ;;
  package) packages+=(dpkg-dev file git python3-dev) ;;
  test) packages+=("${test_packages[@]}") ;;
  lint) packages+=("${test_packages[@]}" clang-format-22 clang-tidy-22 git) ;;
  fuzz) packages+=("${test_packages[@]}" clang-22 libclang-rt-22-dev llvm-22) ;;
  bench) packages+=(chromium libegl-dev libgles-dev) ;;
  drivers) packages+=(bison flex libdrm-dev libexpat1-dev libzstd-dev xz-utils) ;;
  arm64) packages+=(qemu-user) ;;
  *) echo "usage: $0 [build|package|test|lint|fuzz|bench|drivers|arm64]" >&2 && exit 2 ;;
esac
if [[ $level =~ ^(test|lint|bench)$ ]] && ! command -v npm >/dev/null; then packages+=(npm); fi

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt here, so this system's own versions of these must be installed: ${packages[*]}" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "${packages[@]}"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

install_cmake() {
  local required=4.4 installed
  installed=$(cmake --version 2>/dev/null | awk 'NR == 1 {print $3}' || true)
  printf '%s\n' "$required" "${installed:-0}" | sort --version-sort --check=quiet && return
  echo "Installing CMake $required or later from PyPI into .deps/cmake"
  python3 -m venv --clear .deps/cmake-venv
  .deps/cmake-venv/bin/python -m pip install --quiet --disable-pip-version-check "cmake>=$required"
  # Only these go on PATH: the environment's own python must not replace the user's.
  mkdir -p .deps/cmake/bin
  ln -sf ../../cmake-venv/bin/{cmake,cpack,ctest} .deps/cmake/bin
}

install_packages
install_cmake
scripts/fetch_webgpu.sh || echo "Continuing without the webgpu backend." >&2
scripts/fetch_onnxruntime.sh || echo "Continuing without the ONNX Runtime provider." >&2
if [[ $level =~ ^(test|lint|fuzz)$ ]]; then
  scripts/fetch_angle.sh || echo "Continuing without ANGLE, whose tests will fail." >&2
  scripts/create_venv.sh .deps/venv tests/requirements.txt
fi
install_node_packages() {
  npm ls --prefix "$1" --include=dev &>/dev/null ||
    npm install --prefix "$1" --include=dev --no-package-lock --ignore-scripts --no-audit --no-fund
}
if [[ $level =~ ^(test|lint|bench)$ ]]; then install_node_packages web; fi
if [[ $level == lint ]]; then
  install_node_packages bench/peers
fi
