"""Behaviour that depends on the GPU's driver, and the parser of its compiler's statistics."""

import sys

import numpy as np
import onnx
import pytest
from conftest import ROOT
from models import parse, save_case

sys.path.insert(0, str(ROOT / "bench"))
from driver_log import ShaderStatistics, has_compile_failure, parse_driver_log


@pytest.fixture(autouse=True)
def synchronous_llvmpipe(monkeypatch):
    """Under another renderer name, llvmpipe does not get its workaround for readbacks that overtake draws."""
    monkeypatch.setenv("LP_NUM_THREADS", "0")


@pytest.fixture
def case():
    """A long sum with few outputs, which a desktop GPU shares among quad lanes."""
    random = np.random.default_rng(0)
    x, w = (random.random(shape, np.float32) for shape in ((1, 256, 4, 4), (16, 256, 1, 1)))
    model = parse("(float[1, 256, 4, 4] x) => (float[1, 16, 4, 4] y) { y = Conv(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    return save_case("case", model, [x], [np.einsum("nchw,oc->nohw", x, w[:, :, 0, 0])])


@pytest.mark.parametrize("renderer", ["Mesa Intel(R) UHD Graphics 620", "AMD Radeon RX 6600"])
def test_gpu_with_coarse_derivatives_gets_desktop_gl_and_fine_derivatives(cli, case, monkeypatch, renderer):
    monkeypatch.setenv("force_gl_renderer", renderer)  # Mesa reports this name.
    sources = cli("shaders", case).out
    assert "dFdxFine(" in sources
    assert "dFdx(" not in sources
    cli("test", case)
    assert cli("devices", "-b", "gl", "--api", "es", "--json").objects[0]["version"].startswith("OpenGL ES")


def test_gpu_without_derivative_control_runs_without_quads(cli, case, monkeypatch):
    monkeypatch.setenv("force_gl_renderer", "Mesa Intel(R) HD Graphics 3000")
    monkeypatch.setenv("MESA_EXTENSION_OVERRIDE", "-GL_ARB_derivative_control")
    assert "dFdx" not in cli("shaders", case).out
    cli("test", case)


V3D_LOG = """\
SHADER-DB-GLSL3 - MESA_SHADER_VERTEX shader: 30 inst, 4 threads, 0 loops, 9 uniforms, 7 max-temps, 0:0 spills:fills
SHADER-DB-TTN - MESA_SHADER_FRAGMENT shader: 12 inst, 4 threads, 0 loops, 2 uniforms, 4 max-temps, 0:0 spills:fills
SHADER-DB-GLSL3 - MESA_SHADER_FRAGMENT shader: 454 inst, 2 threads, 1 loops, 69 max-temps, 4:10 spills:fills
"""
MIDGARD_LOG = """\
SHADER-DB: MESA_SHADER_FRAGMENT shader: 215 inst, 90 bundles, 13 registers, 1 threads, 1 loops, 2:3 spills:fills
"""
VALHALL_LOG = """\
name: GLSL7
SHADER-DB: MESA_SHADER_FRAGMENT shader: 364 inst, 4.000000 cycles, 1 threads, 1 loops, 0:0 spills:fills
"""
IR3_LOG = """\
MESA: info: Native code for unnamed FRAG shader GLSL5 with sha1 00ff:
MESA: info: stp.u32 p[r0.x], r1.x, 1
MESA: info: ldp.u32 r1.x, p[r0.x], 1
MESA: info: (sy)ldp.u32 r2.x, p[r0.x], 1
MESA: info: ; FRAG prog 2/1: 326 instr, 20 nops, 306 non-nops, 9 mov, 4 cov, 640 dwords
MESA: info: ; FRAG prog 2/1: 0 last-baryf, 0 last-helper, 0 half, 24 full, 8 constlen
MESA: info: ; FRAG prog 2/1: 0 sstall, 3 (ss), 0 systall, 4 (sy), 1 loops
"""


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (V3D_LOG, ShaderStatistics(program=3, instructions=454, spills=4, fills=10, threads=2, registers=69)),
        (MIDGARD_LOG, ShaderStatistics(program=None, instructions=215, spills=2, fills=3, threads=1, registers=13)),
        (VALHALL_LOG, ShaderStatistics(program=7, instructions=364, spills=0, fills=0, threads=1, registers=None)),
        (IR3_LOG, ShaderStatistics(program=5, instructions=326, spills=1, fills=2, threads=None, registers=24)),
    ],
    ids=["v3d", "midgard", "valhall", "ir3"],
)
def test_statistics_are_parsed(log, expected):
    assert parse_driver_log(log) == [expected]
    assert not has_compile_failure(log)


def test_compile_failure_is_detected():
    assert has_compile_failure("Failed to compile MESA_SHADER_FRAGMENT prog 4/1 with any strategy.")
