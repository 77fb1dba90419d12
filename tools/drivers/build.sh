#!/usr/bin/env bash
# Builds Mesa's Raspberry Pi, Mali and Adreno drivers for this machine, with the no-op DRM shims that replace their
# kernel devices. Takes about seven minutes of CPU, once. Needs Debian 12.
#   tools/drivers/build.sh [OUTPUT_DIRECTORY]   default: $TEXELRT_DRIVERS_DIR, or .deps/drivers
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
output_directory=$(realpath --canonicalize-missing "${1:-${TEXELRT_DRIVERS_DIR:-$root/.deps/drivers}}")
last_output=$output_directory/libv3d71_noop_drm_shim.so
[[ -f $last_output ]] && exit 0

"$root/scripts/setup.sh" drivers
source "$root/scripts/private_apt.sh"
mkdir -p "$output_directory"
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check mako meson packaging pyyaml
PATH=$work_directory/venv/bin:$PATH

# Mesa 25.0, as in Debian 13, from Debian 12's backports.
init_private_apt "$work_directory/apt" deb-src bookworm-backports
run_private_apt source --download-only mesa
tar xf mesa_*.orig.tar.xz
cd mesa-*/

echo "Building Mesa's drivers into $output_directory" >&2
CC=/usr/bin/gcc CXX=/usr/bin/g++ meson setup build --wrap-mode=nodownload -Dgallium-drivers=v3d,panfrost,freedreno \
  -Dvulkan-drivers= -Dtools=drm-shim -Dplatforms= -Dglx=disabled -Degl=enabled -Dgbm=disabled -Dglvnd=disabled \
  -Dllvm=disabled -Dgles1=disabled -Dxmlconfig=disabled -Dbuildtype=plain -Doptimization=1 -Db_ndebug=true >/dev/null
v3d_shim=src/broadcom/drm-shim/libv3d_noop_drm_shim.so
shims=("$v3d_shim" src/panfrost/drm-shim/libpanfrost_noop_drm_shim.so
  src/freedreno/drm-shim/libfreedreno_noop_drm_shim.so)
ninja -C build --quiet "${shims[@]}" src/egl/libEGL.so.1.0.0 src/mapi/es2api/libGLESv2.so.2.0.0
(cd build && cp "${shims[@]}" src/gallium/targets/dri/libgallium-*.so "$output_directory")
cp build/src/egl/libEGL.so.1.0.0 "$output_directory/libEGL.so.1"
cp build/src/mapi/es2api/libGLESv2.so.2.0.0 "$output_directory/libGLESv2.so.2"

# The V3D shim reports version 4.2. Two identity registers make it the Pi 5's 7.1.
sed -i 's/0x04443356/0x07443356/; s/0x81001422/0x81001421/' src/broadcom/drm-shim/v3d_noop.c
ninja -C build --quiet "$v3d_shim"
cp "build/$v3d_shim" "$last_output"
