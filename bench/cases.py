"""Reading and writing CASE directories, and running the `texelrt` command on them."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

Array: TypeAlias = NDArray[Any]  # noqa: UP040 (a bundle runs on Python 3.11)
Row = dict[str, Any]

DEFAULT_TEXELRT = Path(__file__).resolve().parent.parent / "build" / "texelrt"
TOLERANCE = 1e-4  # relative L2 error of a correct float32 result

ZOO = (
    "matmul_1024",
    "matmul_broadcast",
    "mobilenetv3_small",
    "mobilenetv2",
    "squeezenet",
    "resnet18",
    "resnet50",
    "espcn",
    "vit_tiny",
)
EXTRA = ("efficientnet_b0", "densenet121", "shufflenet_v2", "convnext_atto", "unet", "text_encoder")
UNTUNED = ("mnasnet", "inception", "resnext", "ghostnet", "dla", "vgg", "xception", "mobilevit")
MODEL_SETS = {"zoo": ZOO, "extra": EXTRA, "untuned": UNTUNED}
WEBGL_PEERS = ("tfjs", "ort", "ort-packed")
CACHES_OFF = {"MESA_SHADER_CACHE_DISABLE": "true", "__GL_SHADER_DISK_CACHE": "0"}


class CommandError(Exception):
    """A child process failed; the message is the last line of its output."""


def expand_sets(names: Iterable[str]) -> list[str]:
    """Model names, with each set name replaced by its members."""
    return list(dict.fromkeys(model for name in names for model in MODEL_SETS.get(name, (name,))))


def list_tensor_files(data_set: Path, role: str) -> list[Path]:
    return [data_set / f"{role}_{i}.pb" for i in range(len(list(data_set.glob(f"{role}_*.pb"))))]


def read_tensors(data_set: Path, role: str) -> dict[str, Array]:
    """A data set's "input" or "output" tensors by name, in graph order."""
    tensors = (onnx.load_tensor(file) for file in list_tensor_files(data_set, role))
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}


def write_tensors(data_set: Path, role: str, tensors: Mapping[str, Array]) -> None:
    data_set.mkdir(parents=True, exist_ok=True)
    for index, (name, values) in enumerate(tensors.items()):
        onnx.save_tensor(numpy_helper.from_array(values, name), data_set / f"{role}_{index}.pb")


def compute_relative_error(actual: Array, expected: Array) -> float:
    """Relative L2 error; infinite for another shape or a NaN, so that it fails every threshold."""
    if actual.shape != expected.shape:
        return float("inf")
    difference = np.linalg.norm(actual.astype(np.float64) - expected)
    error = difference / (np.linalg.norm(expected.astype(np.float64)) or 1.0)
    return float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))


def is_within_tolerance(row: Row, tolerance: float = TOLERANCE) -> bool:
    """JSON has no NaN or infinity, so such an error arrives as null."""
    return row["relativeError"] is not None and row["relativeError"] < tolerance


def run_command(command: Sequence[str | Path], timeout: float = 600, env: Mapping[str, str] | None = None) -> str:
    """The standard output of a command that must succeed."""
    try:
        process = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, env={**os.environ, **(env or {})}, check=False
        )
    except subprocess.TimeoutExpired:
        raise CommandError(f"{command[0]} timed out after {timeout:g} s") from None
    except OSError as error:
        raise CommandError(str(error)) from None
    if process.returncode != 0:
        last_line = (process.stderr.strip() or process.stdout.strip()).rpartition("\n")[2]
        raise CommandError(f"{last_line[:300]} (exit status {process.returncode})")
    return process.stdout


def run_for_json_row(command: Sequence[str | Path], timeout: float = 600, env: Mapping[str, str] | None = None) -> Row:
    """The last JSON line that a command prints, or a row whose "error" says why there is none."""
    try:
        lines = [line for line in run_command(command, timeout, env).splitlines() if line.startswith("{")]
        return dict(json.loads(lines[-1])) if lines else {"error": "printed no JSON"}
    except (CommandError, json.JSONDecodeError) as error:
        return {"error": str(error)}


def compute_texelrt_outputs(
    texelrt: Path, model: Path, inputs: Sequence[Path], options: Sequence[str], timeout: float = 600
) -> list[Array]:
    """The outputs of `texelrt run` for input files given in graph order."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        feeds: list[str | Path] = [word for file in inputs for word in ("-i", str(file))]
        run_command([texelrt, "run", model, *feeds, "-o", temporary_directory, *options], timeout)
        count = len(list(Path(temporary_directory).glob("output_*.npy")))
        return [np.load(Path(temporary_directory) / f"output_{i}.npy") for i in range(count)]


def add_texelrt_options(parser: argparse.ArgumentParser, seconds: float = 0.3) -> None:
    """The options that run_texelrt_bench reads."""
    parser.add_argument("--texelrt", type=Path, default=DEFAULT_TEXELRT, help="the command to time")
    parser.add_argument("--seconds", type=float, default=seconds, help="spent on the warm runs of one measurement")
    parser.add_argument("--timeout", type=float, default=120, help="timeout of one process, in seconds")
    parser.add_argument("--options", type=shlex.split, default=[], help='for texelrt, as in --options="--packing 2x2"')


def run_texelrt_bench(
    args: argparse.Namespace,
    target: Path,
    backend: str,
    *options: str,
    seconds: float | None = None,
    env: Mapping[str, str] | None = None,
) -> Row:
    """`seconds` overrides the command line's; 0 asks for a single warm run."""
    length = ["--runs", "1"] if seconds == 0 else ["--seconds", str(seconds or args.seconds)]
    command = [args.texelrt, "bench", target, "--json", "-b", backend, *length, *options, *args.options]
    row = run_for_json_row(command, args.timeout, env)
    row["relativeError"] = row.pop("relativeL2", None)
    return row


def export_missing(directory: Path, models: Sequence[str], *options: str) -> None:
    """Export those benchmark models that `directory` does not contain yet."""
    missing = [name for name in models if not (directory / name / "test_data_set_0" / "output_0.pb").exists()]
    if missing:
        print(f"Exporting {', '.join(missing)}", file=sys.stderr, flush=True)
        exporter = Path(__file__).with_name("make_zoo.py")
        if subprocess.run(
            [sys.executable, exporter, directory, *missing, *options], stdout=sys.stderr, check=False
        ).returncode:
            sys.exit(f"Exporting {', '.join(missing)} to {directory} failed.")
