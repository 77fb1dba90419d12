#!/usr/bin/env python3
"""Compile models with Mesa's Raspberry Pi, Mali and Adreno drivers, and print the compilers' statistics.

tools/drivers/build.sh builds the drivers. They execute nothing, so no figure here is a run time.
"""

import argparse
import json
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cases import DEFAULT_TEXELRT, CommandError, Row, expand_sets, export_missing
from driver_log import has_compile_failure, parse_driver_log
from report import format_number, print_table

ROOT = Path(__file__).resolve().parent.parent
GPUS = ("pi4", "pi5", "mali-t860", "mali-g52", "mali-g610", "adreno-306", "adreno-630")
# Mali's compilers name a shader only in their dumps.
MALI_DUMP_ENVIRONMENT = {"MIDGARD_MESA_DEBUG": "shaderdb,shaders", "BIFROST_MESA_DEBUG": "shaderdb,shaders"}


@dataclass
class DriverRun:
    json_rows: list[Row]
    log: str
    cpu_seconds: float
    error: str | None


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_on_driver(
    args: argparse.Namespace, gpu: str, command: Sequence[str | Path], environment: Mapping[str, str] | None = None
) -> DriverRun:
    start_seconds = get_child_cpu_seconds()
    try:
        process = subprocess.run(
            [ROOT / "tools/drivers/run.sh", gpu, *command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=args.timeout,
            env={**os.environ, "TEXELRT_DRIVERS_DIR": str(args.drivers), **(environment or {})},
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CommandError(f"no result within {args.timeout:g} s") from None
    lines = process.stdout.strip().splitlines() or [""]
    error = None
    if has_compile_failure(process.stdout):
        error = "the driver failed to compile a shader, which has no statistics"
    elif process.returncode != 0:
        error = f"{lines[-1][:300]} (exit status {process.returncode})"
    json_rows = [json.loads(line) for line in lines if line.startswith('{"')]
    return DriverRun(json_rows, process.stdout, get_child_cpu_seconds() - start_seconds, error)


def run_timed(args: argparse.Namespace, gpu: str, command: Sequence[str | Path]) -> DriverRun:
    """Adreno's statistics come with a disassembly that is slow to print, so its times are from a second run."""
    run = run_on_driver(args, gpu, command)
    if not gpu.startswith("adreno"):
        return run
    return replace(run_on_driver(args, gpu, command, {"IR3_SHADER_DEBUG": "none"}), log=run.log)


def summarize_run(run: DriverRun) -> Row:
    shaders = parse_driver_log(run.log)
    threads = [shader.threads for shader in shaders if shader.threads is not None]
    row: Row = {
        "shaders": len(shaders),
        "spillingShaders": sum(shader.spills > 0 for shader in shaders),
        "minThreads": min(threads, default=None),
        "meanThreads": sum(threads) / len(threads) if threads else None,
        "instructions": sum(shader.instructions for shader in shaders),
        "maxInstructions": max((shader.instructions for shader in shaders), default=None),
    }
    if run.error or not shaders:
        row["error"] = run.error or "the driver printed no statistics"
    return row


def compute_multiply_adds_per_load(passes: Sequence[Row]) -> float | None:
    """Over the MatMuls and the dense or pointwise convolutions. A load has four elements."""
    dense_passes = [report for report in passes if report.get("isDense")]
    load_count = sum(report["texelLoads"] for report in dense_passes)
    return sum(report["multiplyAdds"] for report in dense_passes) / load_count if load_count else None


def normalize_source(source: str) -> str:
    """Without comments and whitespace, since `texelrt shaders` adds a header comment to what the driver compiles."""
    return re.sub(r"//.*|\s", "", source)


def list_shaders(args: argparse.Namespace, gpu: str, case: Path, passes: Sequence[Row]) -> list[Row]:
    """Each compiled shader's statistics with the passes that use it. Compiles again, with slow dumps enabled."""
    with tempfile.TemporaryDirectory() as capture_directory:
        command = [args.texelrt, "shaders", case, "--json", "--no-cache", *args.options]
        environment = MALI_DUMP_ENVIRONMENT | {"MESA_SHADER_CAPTURE_PATH": capture_directory}
        run = run_on_driver(args, gpu, command, environment)
        captures = {file.stem: normalize_source(file.read_text()) for file in Path(capture_directory).iterdir()}
    sources = [normalize_source(row["source"]) for row in run.json_rows]
    rows = []
    for shader in parse_driver_log(run.log):
        capture = captures.get(str(shader.program), "")
        users = [
            report | {"index": index}
            for index, (source, report) in enumerate(zip(sources, passes, strict=False))
            if source in capture
        ]
        rows.append(asdict(shader) | {"passes": users})
    return rows


def measure_texelrt(args: argparse.Namespace, gpu: str, model: str) -> Row:
    case = args.cases / model
    command = [args.texelrt, "bench", case, "--json", "--profile", "--runs", "1", "--no-cache", *args.options]
    run = run_timed(args, gpu, command)
    row = summarize_run(run)
    if run.json_rows:
        measurement = run.json_rows[-1]
        row["cpuSeconds"] = measurement["firstCpuMs"] / 1000
        row["multiplyAddsPerLoad"] = compute_multiply_adds_per_load(measurement["profile"])
        if args.list:
            row["listing"] = list_shaders(args, gpu, case, measurement["profile"])
    return row


def measure_replay(args: argparse.Namespace, gpu: str, model: str) -> Row:
    run = run_timed(args, gpu, [args.replays / f"{model}.tfjs", "0"])
    return summarize_run(run) | {"cpuSeconds": run.cpu_seconds}


def format_count(value: int | None) -> str:
    return "-" if value is None else str(value)


def print_listing(row: Row) -> None:
    print(f"\n{row['model']} on {row['gpu']}\n  inst threads registers spills:fills madd/load  passes: schedule")
    for shader in row["listing"]:
        passes = shader["passes"]
        indices = ",".join(str(report["index"]) for report in passes)
        schedule = f"{indices}: {passes[0]['kind']} {passes[0]['schedule']}" if passes else "no pass"
        threads, registers = format_count(shader["threads"]), format_count(shader["registers"])
        spills, reuse = f"{shader['spills']}:{shader['fills']}", format_number(compute_multiply_adds_per_load(passes))
        print(f"{shader['instructions']:6} {threads:>7} {registers:>9} {spills:>12} {reuse:>9}  {schedule}")


def format_summary(row: Row) -> list[str]:
    return [
        row["model"],
        row["runtime"],
        *(format_count(row.get(key)) for key in ("shaders", "spillingShaders", "minThreads")),
        format_number(row.get("meanThreads")),
        *(format_count(row.get(key)) for key in ("instructions", "maxInstructions")),
        *(format_number(row.get(key)) for key in ("cpuSeconds", "multiplyAddsPerLoad")),
    ]


def print_summary(gpu: str, rows: Sequence[Row]) -> None:
    columns = ["runtime", "shaders", "spilling", "min threads", "mean threads", "instructions", "largest", "CPU s"]
    print_table([gpu, *columns, "madd/load"], [format_summary(row) for row in rows])
    for row in rows:
        if "error" in row:
            print(f"- {row['runtime']} failed on {row['model']}: {row['error']}")
    sys.stdout.flush()


def measure_model(args: argparse.Namespace, gpu: str, model: str) -> list[Row]:
    measurers = {"texelrt": measure_texelrt}
    if args.replays and (args.replays / f"{model}.tfjs").exists():
        measurers["tfjs"] = measure_replay
    rows = []
    for runtime, measure in measurers.items():
        row: Row = {"gpu": gpu, "model": model, "runtime": runtime}
        try:
            row |= measure(args, gpu, model)
        except CommandError as error:
            row["error"] = str(error)
        if "listing" in row:
            print_listing(row)
        rows.append(row)
    return rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    default_drivers = os.environ.get("TEXELRT_DRIVERS_DIR", ROOT / ".deps/drivers")
    parser.add_argument("--gpus", nargs="+", choices=GPUS, default=GPUS)
    parser.add_argument("--models", nargs="+", default=["zoo"], help="model sets, or directories under --cases")
    parser.add_argument("--cases", type=Path, default=ROOT / "build/bench/cases", help="missing models are exported")
    parser.add_argument("--drivers", type=Path, default=default_drivers, help="tools/drivers/build.sh's output")
    parser.add_argument("--replays", type=Path, help="a bundle's replays directory; adds TensorFlow.js's rows")
    parser.add_argument("--texelrt", type=Path, default=DEFAULT_TEXELRT, help="the executable to measure")
    parser.add_argument("--options", type=shlex.split, default=[], help='for texelrt, as in --options="--fp16"')
    parser.add_argument("--timeout", type=float, default=600, help="seconds allowed for one process")
    parser.add_argument("--list", action="store_true", help="also print each shader with its passes' schedule")
    parser.add_argument("--json", type=Path, help="write each row to this file as one JSON line")
    parser.add_argument("--fail-on-spill", action="store_true", help="exit with 1 if a shader of texelrt spills")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    models = expand_sets(args.models)
    export_missing(args.cases, [model for model in models if not (args.cases / model / "model.onnx").exists()])
    has_failed = False
    with open(args.json or os.devnull, "w", buffering=1) as json_file:
        for gpu in args.gpus:
            rows = [row for model in models for row in measure_model(args, gpu, model)]
            json_file.writelines(json.dumps(row) + "\n" for row in rows)
            print_summary(gpu, rows)
            has_failed |= any(
                row["runtime"] == "texelrt" and ("error" in row or (args.fail_on_spill and row["spillingShaders"] > 0))
                for row in rows
            )
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
