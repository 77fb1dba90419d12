#!/usr/bin/env python3
"""Check the `texelrt` command against the cases that export.py wrote; exit 1 unless all of them match."""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from cases import (
    DEFAULT_TEXELRT,
    Array,
    CommandError,
    compute_relative_error,
    compute_texelrt_outputs,
    list_tensor_files,
    read_tensors,
    run_command,
    write_tensors,
)
from decoding import decode_greedily
from speech import compute_spectral_error

NARROW_SUFFIXES = ("_quantized", "_float16", "_4bit", "_qdq", "_qlinear")
MAX_WEIGHT_RATIO = 1.2
MAX_DURATION_ERROR = 0.05

Runner = Callable[[Sequence[Path]], list[Array]]


def compute_cosine_similarity(actual: Array, expected: Array) -> float:
    if actual.shape != expected.shape:
        return 0.0
    return float(np.nan_to_num(np.vdot(actual, expected) / (np.linalg.norm(actual) * np.linalg.norm(expected))))


def run_on_arrays(run: Runner, feeds: dict[str, Array]) -> list[Array]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_tensors(Path(temporary_directory), "input", feeds)
        return run(list_tensor_files(Path(temporary_directory), "input"))


def check_case(case: Path, run: Runner) -> tuple[bool, str]:
    """Whether the worst output of the worst data set meets the case's criteria, and the metrics as text."""
    criteria = json.loads((case / "rule.json").read_text())
    pairs: list[tuple[Array, Array]] = []
    for data_set in sorted(case.glob("test_data_set_*")):
        pairs += zip(run(list_tensor_files(data_set, "input")), read_tensors(data_set, "output").values(), strict=True)
    if "maxSpectralError" in criteria:
        [(actual, expected)] = pairs
        error, length_ratio = compute_spectral_error(actual, expected), actual.size / expected.size
        matches = error < criteria["maxSpectralError"] and abs(length_ratio - 1) < MAX_DURATION_ERROR
        return matches, f"spectral error {error:.2f}, duration {length_ratio:.3f} times onnxruntime's"
    if "minCosine" in criteria:
        lowest = min(compute_cosine_similarity(*pair) for pair in pairs)
        if criteria.get("sameClass") and any(actual.argmax() != expected.argmax() for actual, expected in pairs):
            return False, f"cosine {lowest:.5f}, but another top class"
        return lowest >= criteria["minCosine"], f"cosine {lowest:.5f}"
    error = max(compute_relative_error(*pair) for pair in pairs)
    matches, metrics = error < criteria["maxRelativeError"], f"relative L2 error {error:.1e}"
    if matches and "tokens" in criteria:
        tokens = decode_greedily(partial(run_on_arrays, run), read_tensors(case / "test_data_set_0", "input"))
        matches = tokens == criteria["tokens"]
        metrics += f", {np.equal(tokens, criteria['tokens']).sum()} of {len(tokens)} greedy tokens identical"
    return matches, metrics


def require_one_session(texelrt: Path, case: Path, backend: str) -> None:
    """Raise unless the data sets also match when one session runs them in sequence, with changing shapes."""
    if not (case / "test_data_set_1").exists():
        return
    criteria = json.loads((case / "rule.json").read_text())
    # A relative error of at most sin(angle) implies a cosine similarity of at least cos(angle).
    limit = criteria.get("maxRelativeError") or math.sqrt(1 - criteria["minCosine"] ** 2)
    run_command([texelrt, "test", case, "-b", backend, "--rel-l2", str(limit)], 600)


def measure_weight_ratio(texelrt: Path, case: Path, backend: str) -> float:
    """The bytes of the weights on the device, divided by those of the model's files."""
    row = json.loads(run_command([texelrt, "bench", case, "-b", backend, "--runs", "1", "--json"]))
    return float(row["weightBytes"]) / sum(file.stat().st_size for file in case.glob("model.onnx*"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help="only cases with these name prefixes")
    parser.add_argument("--backends", nargs="+", default=["gl", "webgpu"])
    parser.add_argument("--texelrt", type=Path, default=DEFAULT_TEXELRT)
    args = parser.parse_args()
    cases = sorted(r.parent for r in args.directory.glob("*/rule.json") if r.parent.name.startswith(tuple(args.only)))
    if not cases:
        parser.error(f"no such case in {args.directory}; export.py writes them")
    failures = 0
    for case in cases:
        for backend in args.backends:
            run = partial(compute_texelrt_outputs, args.texelrt, case / "model.onnx", options=["-b", backend])
            try:
                matches, metrics = check_case(case, run)
                if matches and case.name.endswith(NARROW_SUFFIXES):
                    ratio = measure_weight_ratio(args.texelrt, case, backend)
                    matches, metrics = ratio <= MAX_WEIGHT_RATIO, f"{metrics}, weights {ratio:.2f} times the file"
                if matches:
                    require_one_session(args.texelrt, case, backend)
            except CommandError as error:
                matches, metrics = False, str(error)
            failures += not matches
            print(f"{case.name:28} {backend:10} {'match' if matches else 'FAIL':5}  {metrics}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
