"""These tests use the build in TEXELRT_BUILD_DIR, or else build/."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("TEXELRT_BUILD_DIR", ROOT / "build")).resolve()
sys.path.insert(0, str(BUILD / "python"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in an empty directory, with a temporary program cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))


@pytest.fixture
def cli():
    """Runs build/texelrt and checks its exit status."""

    def run(*arguments, status=0):
        command = [BUILD / "texelrt", *map(str, arguments)]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300)
        assert process.returncode == status, process.stdout + process.stderr
        return Result(process.returncode, process.stdout, process.stderr)

    return run


@pytest.fixture
def refusal(cli):
    """Runs build/texelrt, expects one line of error and status 2, and returns that line."""

    def run(*arguments):
        error = cli(*arguments, status=2).err
        assert error.count("\n") == 1, error
        return error

    return run
