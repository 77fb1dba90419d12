"""Runs exports in headless Chromium and measures their error, for the tests and the benchmark."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOOLS = Path(__file__).parent
type Tensors = Mapping[str, NDArray[Any]]


@dataclass
class Case:
    directory: str  # Of the export, relative to the served directory.
    inputs: Tensors
    outputs: Tensors


def drive_browser(served_directory: Path, script: Path, *arguments: str) -> Any:
    command = ["node", str(TOOLS / "drive_browser.js"), str(served_directory), str(script), *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def run_cases(served_directory: Path, cases: Sequence[Case], timed_run_count: int = 0) -> list[dict[str, Any]]:
    """Returns, for each case, either `error` or `relativeError` and the times."""

    def store_tensors(prefix: str, tensors: Tensors) -> list[dict[str, object]]:
        entries: list[dict[str, object]] = []
        for index, (name, array) in enumerate(tensors.items()):
            stored = array if array.dtype in (np.int64, np.float32) else array.astype(np.float64)
            file = f"{prefix}_{index}.bin"
            stored.tofile(served_directory / file)
            entries.append({"name": name, "type": stored.dtype.name, "shape": array.shape, "file": file})
        return entries

    entries = [
        {
            "directory": case.directory,
            "inputs": store_tensors(f"case{index}_input", case.inputs),
            "outputs": store_tensors(f"case{index}_output", case.outputs),
        }
        for index, case in enumerate(cases)
    ]
    (served_directory / "cases.json").write_text(json.dumps(entries))
    return list(drive_browser(served_directory, TOOLS / "run_cases.js", str(timed_run_count)))
