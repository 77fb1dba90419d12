#!/usr/bin/env python3
"""Time texelrt and its peers side by side. Run the copy of this file that prepare.py put in a bundle."""

import argparse
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report
from cases import (
    CACHES_OFF,
    MODEL_SETS,
    TOLERANCE,
    WEBGL_PEERS,
    Row,
    add_texelrt_options,
    expand_sets,
    export_missing,
    is_within_tolerance,
    run_for_json_row,
    run_texelrt_bench,
)

BUNDLE = Path(__file__).resolve().parent
PEERS = (*WEBGL_PEERS, "ort-webgpu", "ort-cpu")
MAX_CORES_WITHOUT_WARM_UP = 2  # with at most this many cores, warming the caches in parallel saves no time


def run_peer(args: argparse.Namespace, model: str, peer: str, seconds: float) -> Row:
    if peer not in WEBGL_PEERS:
        script = [sys.executable, str(BUNDLE / "ort_peer.py"), peer.removeprefix("ort-")]
        return run_for_json_row([*script, args.cases / model, str(seconds)], args.timeout)
    replay, metadata_path = (BUNDLE / "replays" / f"{model}.{peer}{suffix}" for suffix in ("", ".json"))
    if not metadata_path.exists():
        return {"error": "not in this bundle; prepare.py records it"}
    recorded: Row = json.loads(metadata_path.read_text())
    if "error" in recorded:
        return recorded | {"inBrowser": True}
    return recorded | run_for_json_row([replay, str(seconds)], args.timeout)


def warm_shader_caches(args: argparse.Namespace, model: str, runtime: str) -> None:
    """Fill the shader caches, so that the timed processes, which run one at a time, start quickly."""
    if runtime not in PEERS:
        run_texelrt_bench(args, args.cases / model, runtime, seconds=0)
    elif runtime != "ort-cpu" and args.jobs > MAX_CORES_WITHOUT_WARM_UP:
        run_peer(args, model, runtime, 0)


def measure_runtime(args: argparse.Namespace, model: str, runtime: str) -> Row:
    if runtime in PEERS:
        row, tolerance = run_peer(args, model, runtime, args.seconds), TOLERANCE
    else:
        row, tolerance = run_texelrt_bench(args, args.cases / model, runtime), args.tolerance
        if args.first and "error" not in row:
            cold = run_texelrt_bench(args, args.cases / model, runtime, "--no-cache", seconds=0, env=CACHES_OFF)
            row["coldFirstMs"] = cold.get("firstMs")
    if "error" not in row and not is_within_tolerance(row, tolerance):
        row["error"] = f"wrong result (relative error {row['relativeError']})"
    return row


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=BUNDLE / "cases", help="exported models; missing ones are added")
    parser.add_argument("--models", nargs="+", default=list(MODEL_SETS), help="models or sets (default: all)")
    parser.add_argument("--backends", nargs="*", choices=report.BASELINES, default=["gl", "webgpu"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--first", action="store_true", help="also time the first result with every cache off")
    parser.add_argument("--tolerance", type=float, default=TOLERANCE, help="texelrt's largest relative L2 error")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for untimed work; timing is one at a time")
    parser.add_argument("--json", type=Path, help="write each row to this file as soon as it is measured")
    parser.add_argument("--peers-from", type=Path, metavar="JSON", help="take the peers' rows from an earlier run")
    # On NVIDIA's driver, a process that has just compiled can be slow for its first 0.3 s.
    add_texelrt_options(parser, seconds=2)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    start_time, models = time.monotonic(), expand_sets(args.models)
    export_missing(args.cases, models, "--jobs", str(args.jobs))
    rows = map(json.loads, args.peers_from.read_text().splitlines() if args.peers_from else [])
    previous_rows = {(row["model"], row["runtime"]): row for row in rows if row["runtime"] in PEERS}
    jobs = [(model, runtime) for model in models for runtime in (*args.backends, *args.peers)]
    if args.jobs > MAX_CORES_WITHOUT_WARM_UP or args.first:
        with ThreadPoolExecutor(args.jobs) as pool:
            list(
                pool.map(lambda job: warm_shader_caches(args, *job), (job for job in jobs if job not in previous_rows))
            )
    results: report.Results = {}
    with open(args.json or os.devnull, "w", buffering=1) as log:
        for model, runtime in jobs:
            row = previous_rows.get((model, runtime)) or measure_runtime(args, model, runtime)
            results[model, runtime] = row
            print(json.dumps(row | {"model": model, "runtime": runtime}), file=log)
            if runtime == jobs[-1][1]:
                times = (
                    f"{r} {report.format_number(report.get_median_ms(results, m, r))}" for m, r in results if m == model
                )
                print(
                    f"[{time.monotonic() - start_time:3.0f} s] {model}: {', '.join(times)}", file=sys.stderr, flush=True
                )
    report.print_warm_times(results)
    report.print_first_results(results)
    report.print_notes(results)
    if previous_rows:
        print(f"- Not one run: the peers' times are from {args.peers_from}")
    return int(any("error" in row for (_, runtime), row in results.items() if runtime not in PEERS))


if __name__ == "__main__":
    sys.exit(main())
