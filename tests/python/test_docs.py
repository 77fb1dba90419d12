"""The code in the manual, run as written. The C++ is built against an installed prefix that was then moved."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from PIL import Image


def read_code_blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found
    return found


def run_command(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(autouse=True)
def project_files(scratch_directory):
    for directory in ("demo", "tests"):
        Path(directory).symlink_to(ROOT / directory)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    run_command("cmake", "--install", BUILD, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved prefix")


def build_consumer(prefix, source):
    Path("CMakeLists.txt").write_text(read_code_blocks("install.md", "cmake")[0])
    Path("main.cpp").write_text(source)
    run_command("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_command("cmake", "--build", "build")
    return "build/upscale"


def test_the_consumer_of_the_install_page(prefix):
    program = build_consumer(prefix, read_code_blocks("install.md", "cpp")[0])
    run_command(program, "demo/upscale2x.onnx", "demo/picture.png", "large.png")
    assert Image.open("large.png").size == Image.open("demo/picture_original.png").size


def test_the_prefix_needs_nothing_from_the_source_or_build_tree(prefix, monkeypatch):
    monkeypatch.delenv("TEXELRT_WGPU_DIR", raising=False)
    source = "#include <texelrt/texelrt.h>\nint main() { texelrt::Device device(texelrt::Backend::WebGpu); }\n"
    consumer = build_consumer(prefix, source)
    monkeypatch.setenv("LD_DEBUG", "libs")
    # The command line has the library's objects linked in.
    for command, library_count in (([prefix / "bin/texelrt", "devices", "-b", "webgpu"], 1), ([consumer], 2)):
        process = subprocess.run(command, capture_output=True, text=True, check=True)
        loaded = re.findall(r"calling init: (.*lib(?:texelrt|wgpu_native).*)", process.stderr)
        assert [Path(library).is_relative_to(prefix) for library in loaded] == [True] * library_count
    for config in prefix.rglob("*.cmake"):
        assert str(BUILD) not in config.read_text()
        assert str(ROOT / "include") not in config.read_text()


def test_the_cpp_page(prefix):
    head = "#include <texelrt/texelrt.h>\n#include <cassert>\n#include <cstdio>\nusing namespace texelrt;\n"
    program = build_consumer(prefix, head + "int main() {\n" + "".join(read_code_blocks("cpp.md", "cpp")) + "}\n")
    assert "did you mean 'picture'?" in run_command(program)


@pytest.mark.parametrize("page", ["python.md", "onnxruntime.md"])
def test_the_python_pages(page):
    run_command(sys.executable, "-c", "".join(read_code_blocks(page, "python")))


def test_the_c_page_and_example_under_address_sanitizer(prefix, monkeypatch):
    Path("examples").symlink_to(ROOT / "examples")
    Path("prefix").symlink_to(prefix)  # The page's unquoted $(...) cannot hold a path with a space.
    monkeypatch.setenv("PKG_CONFIG_PATH", str(next(Path("prefix").absolute().glob("lib*/**/pkgconfig"))))
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={ROOT}/tests/leak_suppressions.txt")
    compiler = "cc -pedantic-errors -Wall -Wextra -Werror -fsanitize=address "
    assert run_command("sh", "-ec", read_code_blocks("c.md", "sh")[0].replace("cc ", compiler)).startswith(
        "128x96, with 0.5"
    )
    for arguments, cause in [
        (["absent.onnx"], "absent.onnx"),
        (["demo/picture.png"], "not an ONNX model"),
        (["demo/upscale2x.onnx", "webgpuu"], "did you mean"),
        (["tests/cases/core/celu/model.onnx"], "no input 'picture'"),
    ]:
        process = subprocess.run(["./upscale", *arguments], capture_output=True, text=True)
        assert (process.returncode, cause in process.stderr) == (2, True), process.stderr
    Path("page.c").write_text("#include <texelrt/texelrt_c.h>\n" + "".join(read_code_blocks("c.md", "c")))
    run_command("sh", "-c", compiler + "-std=c99 -c page.c $(pkg-config --cflags texelrt)")


def test_the_command_line_page(prefix, monkeypatch):
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    assert "PSNR" in run_command("sh", "-ec", "".join(read_code_blocks("command-line.md", "sh")))


def test_the_architecture_page_quotes_the_source():
    def lines(text):
        return {line.split("//")[0].strip() for line in text.splitlines()}

    (shader,) = read_code_blocks("architecture.md", "glsl")
    assert lines(shader) <= lines((ROOT / "tests/compiler/snapshots/matmul_2x2.glsl").read_text())
    (operator,) = read_code_blocks("architecture.md", "cpp")
    assert lines(operator) <= lines((ROOT / "src/ops/tensor/activation.cpp").read_text())
