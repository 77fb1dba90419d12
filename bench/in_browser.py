#!/usr/bin/env python3
"""Time texelrt's WebGL2 runner, TensorFlow.js and ONNX Runtime Web's WebGL backend in one headless Chromium."""

import argparse
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

from cases import (
    DEFAULT_TEXELRT,
    WEBGL_PEERS,
    Row,
    expand_sets,
    export_missing,
    is_within_tolerance,
    read_tensors,
    run_command,
    run_for_json_row,
)
from prepare import install_peers, make_peer_command

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "web" / "tools"))
from browser_cases import Case, run_cases

TIMED_RUN_COUNT = 5  # as for the peers, in peers/page.js


def measure_runner(args: argparse.Namespace, case: Path) -> Row:
    with tempfile.TemporaryDirectory() as directory:
        run_command([args.texelrt, "export", case, "-o", Path(directory, "export"), *shlex.split(args.options)])
        inputs, outputs = (read_tensors(case / "test_data_set_0", role) for role in ("input", "output"))
        row: Row = run_cases(Path(directory), [Case("export", inputs, outputs)], TIMED_RUN_COUNT)[0]
        return row


def measure_peer(peer: str, case: Path) -> Row:
    with tempfile.TemporaryDirectory() as directory:
        return run_for_json_row(make_peer_command(peer, case, Path(directory)))


def get_median_ms(row: Row) -> float | None:
    return row["medianMs"] if "error" not in row and is_within_tolerance(row) else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, required=True, help="exported models; missing ones are added")
    parser.add_argument("--models", nargs="+", default=["zoo"], help="models or sets")
    parser.add_argument("--texelrt", type=Path, default=DEFAULT_TEXELRT)
    parser.add_argument("--options", default="", help="for texelrt export, such as '--like desktop'")
    args = parser.parse_args()
    models = expand_sets(args.models)
    export_missing(args.cases, models)
    install_peers()

    print(f"| Model | texelrt, ms | {', ms | '.join(WEBGL_PEERS)}, ms | Speed-up over the fastest |")
    print("| --- " * (len(WEBGL_PEERS) + 3) + "|")
    speedups, has_failed = [], False
    for model in models:
        row = measure_runner(args, args.cases / model)
        own_ms = get_median_ms(row)
        peer_times = [get_median_ms(measure_peer(peer, args.cases / model)) for peer in WEBGL_PEERS]
        best_peer_ms = min(filter(None, peer_times), default=None)
        speedup = best_peer_ms / own_ms if best_peer_ms and own_ms else None
        speedups += [speedup] if speedup else []
        cells = (f"{value:.1f}" if value else "fails" for value in (own_ms, *peer_times))
        print(f"| {model} | {' | '.join(cells)} | {f'{speedup:.2f}' if speedup else ''} |", flush=True)
        if own_ms is None:
            has_failed = True
            print(f"{model}: {row}", file=sys.stderr)
    if speedups:
        print(f"\nGeometric mean over {len(speedups)} models: {statistics.geometric_mean(speedups):.2f}")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
