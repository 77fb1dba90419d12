#!/usr/bin/env python3
"""Build the bundle that measure.py runs from: the WebGL peers' replays and ONNX Runtime's WebGPU provider.

This step needs Chromium, Node.js, a C compiler and the package registries. Measuring needs none of them.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from cases import (
    CACHES_OFF,
    MODEL_SETS,
    TOLERANCE,
    WEBGL_PEERS,
    Row,
    compute_relative_error,
    expand_sets,
    export_missing,
    is_within_tolerance,
    run_command,
    run_for_json_row,
)

BENCH = Path(__file__).resolve().parent
PEERS = BENCH / "peers"
WEBGPU_PROVIDER = "onnxruntime-ep-webgpu==0.6.0"


def fold_constants(model: Path, folded: Path) -> None:
    """Constant-fold shape arithmetic, as TensorFlow.js's own converter does."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(model, options, disabled_optimizers=["MatMulAddFusion"])


def install_peers() -> None:
    if not (PEERS / "node_modules").exists():
        run_command(["npm", "install", "--omit=dev", "--no-package-lock", "--ignore-scripts", "--prefix", PEERS])


def make_peer_command(peer: str, case: Path, temporary_directory: Path) -> list[str | Path]:
    command: list[str | Path] = ["node", PEERS / "webgl_peer.mjs", peer, case]
    if peer != "tfjs":
        return command
    fold_constants(case / "model.onnx", temporary_directory / "folded.onnx")
    return [*command, "--model", temporary_directory / "folded.onnx"]


def record_replay(peer: str, case: Path, replay: Path) -> Row:
    """Run a peer in the browser and, if its result is correct, compile its GL calls into `replay`."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        trace, readback = (Path(temporary_directory, name) for name in ("trace.c", "readback"))
        browser = make_peer_command(peer, case, Path(temporary_directory))
        row = run_for_json_row([*browser, "--trace", trace])
        if "error" in row:
            return {"error": row["error"]}
        if not is_within_tolerance(row):
            return {"error": f"wrong result (relative error {row['relativeError']})"}
        run_command(
            ["cc", "-w", "-s", f'-DTRACE="{trace}"', PEERS / "replay.c", "-o", replay, "-lEGL", "-lGLESv2", "-lm"]
        )
        run_command([replay, "0", f"{trace}.data", readback])
        sample_indices, values = map(np.array, zip(*row["samples"], strict=True))
        # A replay that differs is kept and flagged: dropping it could only bias the comparison toward texelrt.
        differs = compute_relative_error(np.fromfile(readback, np.float32)[sample_indices], values) > TOLERANCE
        entry = {"relativeError": row["relativeError"], "replayDiffers": differs}
        if peer == "tfjs":  # recording slows the first run, so it is timed on its own
            first = run_for_json_row([*browser, "--first-only"], env=CACHES_OFF)
            entry |= {"firstMs": first.get("firstMs"), "browserRenderer": first.get("renderer")}
        return entry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument(
        "--cases", type=Path, required=True, help="directory of exported models; missing ones are added"
    )
    parser.add_argument("--models", nargs="+", default=list(MODEL_SETS), help="models or sets (default: all)")
    parser.add_argument("--peers", nargs="+", choices=WEBGL_PEERS, default=WEBGL_PEERS)
    parser.add_argument("--again", action="store_true", help="overwrite the replays that the bundle already has")
    args = parser.parse_args()
    models = expand_sets(args.models)
    export_missing(args.cases, models)
    replays = args.bundle.resolve() / "replays"
    replays.mkdir(parents=True, exist_ok=True)
    for script in BENCH.glob("*.py"):
        shutil.copy(script, args.bundle)
    if not (args.bundle / "onnxruntime_ep_webgpu").exists():
        run_command([sys.executable, "-m", "pip", "install", "--no-deps", "--target", args.bundle, WEBGPU_PROVIDER])
    install_peers()
    for model in models:
        for peer in args.peers:
            metadata_path = replays / f"{model}.{peer}.json"
            if args.again or not metadata_path.exists():
                metadata_path.write_text(
                    json.dumps(record_replay(peer, args.cases / model, replays / f"{model}.{peer}"))
                )
                print(f"{model:18} {peer:10} {metadata_path.read_text()}", flush=True)


if __name__ == "__main__":
    main()
