"""Every way to get an OpenGL context, the shaders as the reference compiler sees them, and the window."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT
from PIL import Image, ImageGrab

CASES = ROOT / "tests/cases"
MODEL = ROOT / "demo/upscale2x.onnx"
IMAGE = ROOT / "demo/picture.png"


@pytest.fixture(scope="module")
def x_server():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


@pytest.fixture(autouse=True)
def headless(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)


@pytest.fixture
def display(headless, x_server, monkeypatch):
    monkeypatch.setenv("DISPLAY", x_server)
    return x_server


def assert_all_cases_pass(cli, *options):
    results = [result for result in cli("test", CASES, "--json", *options).objects if "case" in result]
    assert [result["status"] for result in results] == ["pass"] * len(list(CASES.rglob("model.onnx")))


def test_desktop_gl_3_3(cli, monkeypatch):
    monkeypatch.setenv("MESA_GL_VERSION_OVERRIDE", "3.3")
    monkeypatch.setenv("MESA_GLSL_VERSION_OVERRIDE", "330")
    assert_all_cases_pass(cli, "--context", "egl", "--api", "desktop")


def test_angle(cli):
    assert "ANGLE" in cli("devices", "-b", "gl", "--context", "angle").out
    assert_all_cases_pass(cli, "--context", "angle")


def test_glfw(cli, display):
    assert "GLFW" in cli("devices", "-b", "gl", "--context", "glfw").out
    assert_all_cases_pass(cli, "--context", "glfw")


def test_minimum_limits(cli):
    assert_all_cases_pass(cli, "--context", "egl", "--api", "es", "--limits", "es3-min")


def test_a_driver_that_cannot_render_floats_is_detected(cli, monkeypatch):
    monkeypatch.setenv("MESA_GLES_VERSION_OVERRIDE", "3.0")
    monkeypatch.setenv("MESA_EXTENSION_OVERRIDE", "-GL_EXT_color_buffer_float -GL_EXT_color_buffer_half_float")
    options = ["--adapter", "llvmpipe", "--api", "es"]
    assert "out uvec4" in cli("shaders", CASES / "core/celu", *options).out
    cli("test", CASES / "core", *options)


def test_without_a_driver_the_error_says_what_to_install(cli, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", "none.json")
    error = cli("run", MODEL, "--context", "egl", status=3).err
    assert "EGL, default display" in error
    assert "libegl-mesa0" in error
    assert "xvfb-run" in cli("run", MODEL, "--context", "glfw", status=3).err
    assert "display" in cli("view", MODEL, "-i", IMAGE, status=3).err


@pytest.mark.parametrize(
    ("version", "options"),
    [
        ("300 es", ["--context", "angle", "--limits", "es3-min"]),
        ("300 es", ["--api", "es", "--fp16"]),
        ("330 core", ["--api", "desktop", "--limits", "es3-min", "--fp16"]),
        ("310 es", ["--api", "es", "-b", "gl-compute"]),
    ],
)
def test_glslang_accepts_the_shaders(cli, version, options):
    edge_cases = ["non_finite_values", "integer_div_mod_negative", "softmax_masked", "conv_grouped_dilated_asymmetric"]
    cases = [MODEL, CASES / "core/matmul_bias_activation", *(CASES / "regression" / name for name in edge_cases)]
    for case in cases:
        cli("shaders", case, "-o", case.stem, *options)
    files = list(Path().glob("*/*"))
    assert len(files) >= len(cases)
    assert {file.read_text().splitlines()[0] for file in files} == {f"#version {version}"}
    checked = subprocess.run(["glslangValidator", *files], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_two_processes_fill_one_cache(cli):
    command = [BUILD / "texelrt", "test", CASES / "core/celu", "--context", "angle", "--cache-dir", "cache"]
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    written = {file: file.stat().st_ino for file in Path("cache").iterdir()}
    assert written
    cli(*command[1:])
    assert {file: file.stat().st_ino for file in Path("cache").iterdir()} == written


def test_view_shows_input_and_output_and_follows_the_mouse(cli, display):
    cli("run", MODEL, "-i", IMAGE, "-o", "expected.png")
    output = Image.open("expected.png").convert("RGB")
    stretched = Image.open(IMAGE).convert("RGB").resize(output.size, Image.Resampling.BILINEAR)

    def wait_for_line_at(x):
        expected = np.array(output, dtype=int)
        expected[:, :x] = np.array(stretched)[:, :x]
        expected[:, x - 1 : x + 1] = 255
        while True:
            assert viewer.poll() is None
            assert time.monotonic() < deadline, f"the line is not at {x} in {os.getcwd()}/screen.png"
            screen = ImageGrab.grab((0, 0, *output.size), xdisplay=display).convert("RGB")
            screen.save("screen.png")
            if np.abs(np.array(screen) - expected).max() <= 3:
                return
            time.sleep(0.2)

    deadline = time.monotonic() + 120
    viewer = subprocess.Popen([BUILD / "texelrt", "view", MODEL, "-i", IMAGE])
    try:
        wait_for_line_at(output.width // 2)
        subprocess.run(["xdotool", "mousemove", "40", "30", "click", "1"], check=True)
        wait_for_line_at(40)
        subprocess.run(["xdotool", "key", "Escape"], check=True)
        assert viewer.wait(60) == 0
    finally:
        viewer.kill()
