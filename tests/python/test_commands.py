"""The command line's output, messages and exit statuses."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD
from models import ADD, CASES, DEMO, identity, parse, save, save_case
from PIL import Image

ONES = np.ones((2, 3), np.float32)
NEG = "(float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }"
UNKNOWN = "(float[2, 3] x) => (float[2, 3] y) { t = Frobnicate(x) y = Quux(t) }"


def test_help_and_version(cli):
    assert cli("--version").out.startswith("texelrt 0.")
    for command in ("devices", "check", "run", "test", "bench", "tune", "compare", "shaders", "export", "view"):
        assert command in cli("--help").out
        assert f"\n  texelrt {command} " in cli(command, "--help").out


def test_devices_shows_the_profile_in_use(cli, refusal):
    [device] = cli("devices", "-b", "gl", "--json").objects
    assert f"\n  profile: {device['profile']}\n" in cli("devices", "-b", "gl").out
    assert (device["profile"] == "llvmpipe") == device["renderer"].startswith("llvmpipe")
    devices = cli("devices", "-b", "gl", "-b", "webgpu", "-b", "cpu", "--like", "amd", "--json").objects
    assert [device["profile"] for device in devices] == ["amd", "amd", None]
    assert "desktpo" in refusal("devices", "--like", "desktpo")


def test_devices(cli):
    devices = {device["backend"]: device for device in cli("devices", "--json").objects}
    assert list(devices) == ["gl", "webgpu", "gl-compute", "cpu"]
    assert devices["gl"]["renderer"]
    assert devices["gl"]["limits"]
    assert "unavailable" in cli("devices", "-b", "gl", "--adapter", "no such adapter", status=3).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("bnech model.onnx", "did you mean 'bench'?"),
        ("run", "MODEL is required"),
        ("run model.onnx -b webgl2", "unknown value 'webgl2'"),
        ("run model.onnx --frobnicate", "--frobnicate"),
        ("run missing.onnx", "cannot read 'missing.onnx'"),
        ("run ones.npy", "'ones.npy': not an ONNX model"),
        ("run unknown.onnx", "Frobnicate"),
        ("run model.onnx -i rihgt=ones.npy -i ones.npy", "no input 'rihgt'; did you mean 'right'?"),
        ("run model.onnx -i ones.npy", "'right'"),
        ("run model.onnx -i ones.npy ones.npy ones.npy", "the model takes 2"),
        ("run model.onnx -i left=ones.npy left=ones.npy", "'left' is given twice"),
        ("run model.onnx -i ones.npy missing.npy", "cannot read 'missing.npy'"),
        ("run model.onnx -i ones.npy integers.npy", "int32"),
        ("run model.onnx -i ones.npy wide.npy", "[2, 4]"),
        ("run model.onnx --shape left=2by3", "--shape takes a value such as"),
        ("run model.onnx -i ones.npy ones.npy -o ones.npy/directory", "cannot write"),
        ("bench model.onnx --runs 0", "--runs"),
        ("test . --rtol -1", "--rtol"),
        ("test missing", "cannot read directory 'missing'"),
    ],
)
def test_usage_errors_print_one_line(refusal, arguments, cause):
    save(ADD)
    save(NEG.replace("Neg", "Frobnicate"), "unknown.onnx")
    np.save("ones.npy", ONES)
    np.save("integers.npy", ONES.astype(np.int32))
    np.save("wide.npy", np.ones((2, 4), np.float32))
    assert cause in refusal(*arguments.split())


def test_run_gives_unnamed_files_to_the_remaining_inputs(cli):
    np.save("a.npy", ONES)
    np.save("b.npy", 3 * ONES)
    [result] = cli("run", save(ADD), "-i", "a.npy", "-i", "left=b.npy", "-o", "out", "--json").objects
    assert [output["name"] for output in result["outputs"]] == ["sum", "gap"]
    np.testing.assert_array_equal(np.load("out/output_1.npy"), 2 * ONES)


def test_random_inputs_follow_the_seed_and_shared_axis_names(cli):
    def run(*options):
        cli("run", save(ADD), "--shape", "left=5x3", "-o", "sum.npy", *options)
        return np.load("sum.npy")

    assert run().shape == (5, 3)
    assert np.array_equal(run(), run())
    assert not np.array_equal(run(), run("--seed", 1))


def test_the_demo_beats_bicubic(cli):
    arguments = ["-i", DEMO / "picture.png", "-o", "large.png", "--reference", DEMO / "picture_original.png", "--json"]
    [result] = cli("run", DEMO / "upscale2x.onnx", *arguments).objects

    def compute_psnr(file):
        error = np.asarray(Image.open(file), float) - np.asarray(Image.open(DEMO / "picture_original.png"))
        return 10 * np.log10(255**2 / np.mean(error**2))

    assert result["psnr"] == pytest.approx(compute_psnr("large.png"))
    assert result["bicubicPsnr"] == pytest.approx(compute_psnr(DEMO / "picture_bicubic.png"), abs=0.05)
    assert result["psnr"] > result["bicubicPsnr"] + 1


@pytest.mark.parametrize("softmaxed", [False, True])
@pytest.mark.parametrize(
    ("start", "newline", "end"), [("", "\n", ""), ("\ufeff", "\r\n", "\r\n\r\n"), ("", " \r", "\r")]
)
def test_labels(cli, softmaxed, start, newline, end):
    logits = np.array([[9, 1, 8, 2, 7, 3]], np.float32)
    probabilities = np.exp(logits) / np.exp(logits).sum()
    np.save("x.npy", probabilities if softmaxed else logits)
    Path("labels.txt").write_bytes((start + newline.join(["émeu", "b", "c, d", "e", "f", "g"]) + end).encode())
    [result] = cli("run", save(identity("float[1, 6]")), "-i", "x.npy", "--labels", "labels.txt", "--json").objects
    assert [entry["label"] for entry in result["classes"]] == ["émeu", "c, d", "f", "g", "e"]
    assert result["classes"][0]["probability"] == pytest.approx(probabilities[0, 0])


@pytest.mark.parametrize(("contents", "cause"), [(b"title\na\nb\n", "3 lines"), ("a\nb".encode("utf-16"), "UTF-8")])
def test_bad_labels(refusal, contents, cause):
    Path("labels.txt").write_bytes(contents)
    assert cause in refusal("run", save(identity("float[1, 2]")), "--labels", "labels.txt")


def test_check(cli):
    [report] = cli("check", save(ADD), "--json").objects
    assert report["inputs"][0] == {"name": "left", "type": "float32", "shape": ["n", 3]}
    assert report["passes"] > 0
    assert report["hostNodes"] == []
    listing = cli("check", save(UNKNOWN), status=2).out
    assert "Frobnicate" in listing
    assert "Quux" in listing


def test_each_status_of_test(cli):
    save_case("all/good", NEG, [ONES], [-ONES])
    save_case("all/incomplete", NEG, [ONES], [])
    save_case("all/more/second_set", NEG, [ONES], [-ONES], 2)
    save_case("all/more/second_set", NEG, [ONES], [ONES], 10)
    save_case("all/shape", NEG, [ONES], [-ONES.T])
    save_case("all/unknown", UNKNOWN, [ONES], [ONES])
    results = cli("test", "all", "--json", status=1).objects
    assert {result["case"]: result["status"] for result in results} == {
        "good": "pass",
        "incomplete": "error",
        "second_set": "wrong",
        "shape": "wrong",
        "unknown": "unsupported",
    }
    assert results[0]["passes"] > 0
    assert cli("test", "all/good/", "--json").objects[0]["case"] == "good"
    cli("test", "all/good", "all/unknown", status=2)


@pytest.mark.parametrize(
    ("declaration", "actual", "expected", "options", "status"),
    [
        ("float", [1, 0], [1.0009, 9e-6], [], 0),
        ("float", [1, 0], [1.0012, 0], [], 1),
        ("float", [1, 0], [1, 2e-5], [], 1),
        ("float", [1, 0], [1, 2e-5], ["--rel-l2", 1e-4], 0),
        ("float", [1, 0], [1.0009, 0], ["--rel-l2", 1e-4], 1),
        ("float", [1, 0], [1, 0.009], ["--fp16"], 0),
        ("float", [np.nan, np.inf], [np.nan, np.inf], [], 0),
        ("float", [np.nan, 1], [1, 1], ["--rel-l2", 10], 1),
        ("float", [1, 1], [np.inf, 1], [], 1),
        ("float16", [1, 0], [1.008, 0], [], 0),
        ("int64", [2**60, 0], [2**60 + 1, 0], ["--rel-l2", 1], 1),
    ],
)
def test_tolerances(cli, declaration, actual, expected, options, status):
    dtype = np.float32 if declaration == "float" else declaration
    save_case("case", identity(f"{declaration}[2]"), [np.array(actual, dtype)], [np.array(expected, dtype)])
    cli("test", "case", "-b", "cpu", *options, status=status)


def test_bench(cli):
    cases = [CASES / "core/matmul_bias_activation", CASES / "core/celu"]
    results = cli("bench", *cases, "--runs", 3, "--profile", "--trace", "trace.json", "--json").objects
    assert [result["model"] for result in results] == [case.name for case in cases]
    for result in results:
        assert result["runs"] == 3
        assert 0 < result["minMs"] <= result["medianMs"] <= result["p99Ms"]
        assert 0 < result["arithmeticPasses"] <= result["passes"] == len(result["profile"])
        assert 0 < result["liveActivationBytes"] <= result["activationBytes"] <= result["peakDeviceBytes"]
        assert result["relativeL2"] < 1e-5
    spans = [event for event in json.loads(Path("trace.json").read_text())["traceEvents"] if "nodes" in event["args"]]
    assert len(spans) == sum(result["passes"] for result in results)


@pytest.mark.parametrize(("backend", "suffix"), [("gl", ".frag"), ("webgpu", ".wgsl")])
def test_names_from_a_model_stay_text(cli, backend, suffix):
    model = parse(NEG)
    model.graph.node[0].name = "../../up\n\x1b[2J" + "x" * 300
    cli("shaders", save(model), "-b", backend, "-o", "deep/er/shaders")
    files = [path for path in Path("deep").rglob("*") if path.is_file()]
    assert {(path.parent.name, path.suffix) for path in files} == {("shaders", suffix)}
    assert any("_up_" in path.name for path in files)
    assert "\x1b" not in cli("bench", "model.onnx", "-b", backend, "--runs", 1, "--profile").out


def test_progress_is_for_terminals_only(cli):
    case = save_case("case", NEG, [ONES], [-ONES])
    assert cli("test", case).err == ""
    screen, terminal = pty.openpty()
    subprocess.run([BUILD / "texelrt", "test", case], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"[1/1] case" in os.read(screen, 4096)
