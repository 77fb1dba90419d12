#!/usr/bin/env bash
# Puts a working ANGLE, with SwiftShader, into .deps/angle. It is unpacked from Debian's chromium-common, and nothing
# is installed. Some versions of that package hold only stubs, so each that apt offers is tried, the oldest first.
set -euo pipefail

target="$(cd "$(dirname "$0")/.." && pwd)/.deps/angle"

is_angle() { grep -qs EGL_ANGLE_platform_angle "$1/libGLESv2.so"; }

if is_angle "${TEXELRT_ANGLE_DIR:-$target}" || is_angle "$target"; then
  exit 0
fi

work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"

for version in $(apt-cache madison chromium-common | awk '{print $3}' | sort -uV); do
  echo "Looking for ANGLE in chromium-common $version"
  rm -rf ./*
  apt-get download -qq "chromium-common=$version" 2>/dev/null || continue
  dpkg-deb --fsys-tarfile ./*.deb |
    tar -x --strip-components=4 --wildcards './usr/lib/chromium/lib*' './usr/lib/chromium/*.json' || continue
  if is_angle .; then
    mkdir -p "$target"
    # The library that marks the directory as complete comes last.
    cp libEGL.so libvulkan.so.1 libvk_swiftshader.so vk_swiftshader_icd.json "$target"
    cp libGLESv2.so "$target/partial" && mv "$target/partial" "$target/libGLESv2.so"
    echo "ANGLE is in $target"
    exit 0
  fi
done

echo "No package that apt offers contains ANGLE. Set TEXELRT_ANGLE_DIR to a directory with its libEGL.so and libGLESv2.so," \
  "such as that of Chrome or of an Electron program." >&2
exit 1
