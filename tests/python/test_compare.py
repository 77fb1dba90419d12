"""`texelrt compare` as a user runs it. Injected faults need a C++ device, and are in tests/compare."""

from pathlib import Path

import onnx
from conftest import ROOT

UPSCALER = (ROOT / "demo/upscale2x.onnx", "--shape", "1x3x20x24")
EXACTLY = ("-b", "webgpu", "-b", "cpu", "--rtol", "0", "--atol", "0")


def test_gl_and_webgpu_match_by_default(cli):
    (result,) = cli("compare", *UPSCALER, "--json").objects
    assert result["backends"] == ["gl", "webgpu"]
    assert result["match"]
    assert result["firstMismatch"] is None
    assert len(result["intermediates"]) >= 3


def test_no_tolerance_names_a_node_and_extracts_a_valid_case(cli):
    arguments = ("compare", *UPSCALER, *EXACTLY, "--extract", "mismatch", "--report", "page.html", "--json")
    (result,) = cli(*arguments, status=1).objects
    assert not result["match"]
    assert result["findings"][0]["cause"] == "rounding"
    assert result["outputs"][0]["maxUlp"] > 0

    onnx.checker.check_model("mismatch/model.onnx", full_check=True)
    assert onnx.load("mismatch/model.onnx").graph.node[-1].name == result["firstMismatch"]
    cli("test", "mismatch", "-b", "webgpu")
    assert result["firstMismatch"] in Path("page.html").read_text(encoding="utf-8")


def test_outputs_only_prints_the_summary_in_the_last_line(cli):
    lines = cli("compare", *UPSCALER, *EXACTLY, "--outputs-only", status=1).out.splitlines()
    assert lines[-1].startswith("webgpu and cpu differ")
    assert "node" not in lines[-1]


def test_one_backend_is_refused(refusal):
    assert "two or more" in refusal("compare", *UPSCALER, "-b", "cpu")


def test_a_missing_wgpu_library_names_the_fix_and_leaves_other_backends_usable(cli, monkeypatch):
    monkeypatch.setenv("TEXELRT_WGPU_DIR", "nowhere")
    assert "fetch_webgpu.sh" in cli("compare", *UPSCALER, status=3).err
    cli("compare", *UPSCALER, "-b", "gl", "-b", "cpu")
