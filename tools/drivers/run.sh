#!/usr/bin/env bash
# Runs a command on one of build.sh's drivers, from $TEXELRT_DRIVERS_DIR or .deps/drivers. The driver compiles the
# shaders and prints their statistics on standard error. It executes nothing, so all results are undefined.
#   tools/drivers/run.sh pi4|pi5|mali-t860|mali-g52|mali-g610|adreno-306|adreno-630 COMMAND...
set -eu
if (($# < 2)); then
  echo "usage: $0 GPU COMMAND..." >&2
  exit 2
fi
drivers_directory=$(realpath --canonicalize-missing "${TEXELRT_DRIVERS_DIR:-$(dirname "$0")/../../.deps/drivers}")
gpu=$1
shift

case $gpu in
  pi4) shim=v3d ;;
  pi5) shim=v3d71 ;;
  mali-t860) shim=panfrost && export PAN_GPU_ID=860 ;;
  mali-g52) shim=panfrost && export PAN_GPU_ID=7212 ;;
  mali-g610) shim=panfrost && export PAN_GPU_ID=a867 ;;
  adreno-306) shim=freedreno && export FD_GPU_ID=307 ;;
  adreno-630) shim=freedreno && export FD_GPU_ID=630 ;;
  *) echo "unknown GPU '$gpu'; the top of $0 lists the names" >&2 && exit 2 ;;
esac
shim_library=$drivers_directory/lib${shim}_noop_drm_shim.so
if [[ ! -f $shim_library ]]; then
  echo "$shim_library is missing; run tools/drivers/build.sh" >&2
  exit 2
fi

export V3D_DEBUG=${V3D_DEBUG:-shaderdb} MIDGARD_MESA_DEBUG=${MIDGARD_MESA_DEBUG:-shaderdb}
export BIFROST_MESA_DEBUG=${BIFROST_MESA_DEBUG:-shaderdb} IR3_SHADER_DEBUG=${IR3_SHADER_DEBUG:-fs,cs}
# Adreno's shim leaves the reset counter unwritten, which reads as a lost context.
[[ $shim == freedreno ]] && export MESA_EXTENSION_OVERRIDE="-GL_KHR_robustness -GL_EXT_robustness"
export MESA_SHADER_CACHE_DISABLE=true LD_LIBRARY_PATH=$drivers_directory${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
LD_PRELOAD=$shim_library exec "$@"
