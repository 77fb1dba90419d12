"""The layer check accepts the source tree, and rejects each kind of violation."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT


def check_layers(root):
    return subprocess.run([sys.executable, ROOT / "scripts/check_layers.py", root], capture_output=True, text=True)


def test_the_source_tree_passes():
    process = check_layers(ROOT)
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("src/ir/new.cpp", '#include "shader/shader.h"', "src/ir must not include src/shader"),
        ("src/ir/new.cpp", '#include "../shader/shader.h"', "src/ir must not include src/shader"),
        ("include/texelrt/new.h", "# include <base/fail.h>", "must not include src/base"),
        ("src/runtime/new.cpp", '#include "compiler/compile.h"', "src/runtime must not include src/compiler"),
        ("src/runtime/new.cpp", '#include "ops/lower.h"', "src/runtime must not include src/ops"),
        ("src/cli/new.cpp", '#include "session/runner.h"', "src/cli must not include src/session"),
        ("python/new.cpp", '#include "shader/shader.h"', "python must not include src/ir"),
        ("src/compiler/new.cpp", "#include <GLES3/gl3.h>", "graphics API header GLES3/gl3.h"),
        ("src/runtime/new.cpp", '#include "backends/webgpu/api.h"', "graphics API header wgpu.h"),
        ("src/backends/new.cpp", "bool isMaliDriver;", "name 'Mali'"),
        ("src/compiler/new.cpp", "// Faster on NVIDIA.", "name 'NVIDIA'"),
        ("src/unlisted/new.cpp", "", "missing from LAYERS"),
    ],
)
def test_a_violation_fails(file, text, message):
    for directory in ("include", "src"):
        shutil.copytree(ROOT / directory, directory, ignore=shutil.ignore_patterns("*.cpp"))
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text + "\n")
    process = check_layers(".")
    assert process.returncode == 1
    assert any(line.startswith(f"{file}:1: ") and message in line for line in process.stdout.splitlines())
