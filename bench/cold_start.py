#!/usr/bin/env python3
"""Measure the CPU time and peak memory of a process that computes one result, with every cache off."""

import argparse
import os
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from cases import CACHES_OFF, DEFAULT_TEXELRT
from report import print_table

LSTM_INPUT_SIZE = 32
LSTM_HIDDEN_SIZE = 64


def write_lstm(path: Path, step_count: int) -> Path:
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]>
        lstm (float[{step_count}, 1, {LSTM_INPUT_SIZE}] x) => (float[{step_count}, 1, 1, {LSTM_HIDDEN_SIZE}] y) {{
            y = LSTM<hidden_size = {LSTM_HIDDEN_SIZE}>(x, w, r) }}""")
    for name, width in (("w", LSTM_INPUT_SIZE), ("r", LSTM_HIDDEN_SIZE)):
        weights = np.random.default_rng(0).normal(0, 0.1, (1, 4 * LSTM_HIDDEN_SIZE, width)).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)
    return path


def measure_process(texelrt: Path, model: Path, options: list[str]) -> tuple[float, float]:
    """Returns the CPU seconds of all threads, and the peak resident megabytes."""
    command = [str(texelrt), "run", str(model), "--no-cache", *options]
    with subprocess.Popen(command, env=os.environ | CACHES_OFF, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{shlex.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="ONNX files or case directories")
    parser.add_argument("--lstm", type=int, action="append", default=[], metavar="STEPS", help="add an LSTM this long")
    parser.add_argument("--texelrt", type=Path, default=DEFAULT_TEXELRT, help="the command to measure")
    parser.add_argument("--baseline", type=Path, help="another texelrt to compare it with")
    parser.add_argument("--options", type=shlex.split, default=[], help='for texelrt, as in --options="-b webgpu"')
    args = parser.parse_args()

    rows, ratios = [], []
    with tempfile.TemporaryDirectory() as directory:
        for model in args.models + [write_lstm(Path(directory, f"lstm_{count}.onnx"), count) for count in args.lstm]:
            seconds, megabytes = measure_process(args.texelrt, model, args.options)
            rows.append([model.stem, f"{seconds:.2f}", f"{megabytes:.0f}"])
            if args.baseline:
                ratios.append(seconds / measure_process(args.baseline, model, args.options)[0])
                rows[-1].append(f"{ratios[-1]:.2f}")
    print_table(["model", "CPU s", "MB", *(["of the baseline's time"] if args.baseline else [])], rows)
    if ratios:
        print(f"\ngeometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
