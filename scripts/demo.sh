#!/usr/bin/env bash
# Installs what is missing, builds build/texelrt and upscales the bundled image with the bundled network.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/environment.sh

scripts/setup.sh
cmake -B build -DCMAKE_BUILD_TYPE=Release --log-level=WARNING
cmake --build build --parallel "$(nproc)" --target texelrt_cli

echo
build/texelrt run demo/upscale2x.onnx -i demo/picture.png -o build/upscaled.png --reference demo/picture_original.png
second_backend=webgpu
build/texelrt devices -b webgpu >/dev/null || second_backend=cpu
build/texelrt compare demo/upscale2x.onnx -i demo/picture.png -b gl -b $second_backend | tail -n 1
