"""texelrt export, and running and comparing its result."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import texelrt
from conftest import ROOT
from models import ADD, DEMO, save

MATMUL = ROOT / "examples/matmul.onnx"
STORED = ROOT / "tests/exports/version1"
BACKENDS = ("gl", "webgpu", "gl-compute")
LOOP = """(float[n, 8] x) => (float[n, 8] y, float[9, n, 8] history) <int64 count = {9}, bool start = {1}> {
    y, history = Loop(count, start, x)
        <body = body (int64 i, bool c, float[n, 8] s) => (bool d, float[n, 8] t, float[n, 8] u) {
        d = Identity(c)
        index = Cast <to = 1> (i)
        bent = Sin(s)
        t = Add(bent, index)
        u = Identity(t) }> }"""
CACHE = """(int64[1, new] ids, float[1, past, 4] cache, float[1, total, 1] mask) => (float[1, total, 4] y)
    <float[3, 4] table = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}> {
    embedded = Gather(table, ids)
    joined = Concat <axis = 1> (cache, embedded)
    y = Mul(joined, mask) }"""


def make_floats(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def assert_matches_onnxruntime(session, model, feeds):
    expected = onnxruntime.InferenceSession(str(model)).run(None, feeds)
    for actual, reference in zip(session.run(None, feeds), expected, strict=True):
        np.testing.assert_allclose(actual, reference, rtol=1e-3, atol=1e-4)


def break_matmul(directory):
    """Returns the edited file and the number of its edited line."""
    (path,) = Path(directory).glob("*_matmul_*")
    source = path.read_text()
    path.write_text(source.replace("sum0 +=", "sum0 -=", 1))
    return path, source[: source.index("sum0 +=")].count("\n") + 1


def edit_manifest(directory, edit):
    path = Path(directory, "manifest.json")
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_export_runs_any_size_without_its_model(cli, backend):
    model = shutil.copy(DEMO / "upscale2x.onnx", "model.onnx")
    cli("export", model, "-b", backend, "--shape", "1x3x1..300x1..300", "-o", "out")
    Path(model).unlink()
    session = texelrt.InferenceSession("out")
    for size in ((1, 1), (2, 77), (131, 53)):
        assert_matches_onnxruntime(session, DEMO / "upscale2x.onnx", {"picture": make_floats(1, 3, *size)})
    assert cli("run", "out", "--json").objects[0]["backend"] == backend
    assert cli("bench", "out", "--runs", 1, "--json").objects[0]["backend"] == backend


@pytest.mark.parametrize(
    ("export_options", "device_options"),
    [("--like pi4", ""), ("--like desktop", ""), ("--limits es3-min", "--limits es3-min"), ("--fp16", "--api desktop")],
)
def test_export_options(cli, export_options, device_options):
    cli("export", MATMUL, "-o", "out", *export_options.split())
    cli("compare", MATMUL, "--side", "cpu", "--side", "out", "--outputs-only", *device_options.split())


def test_export_needs_no_device(cli):
    cli("export", MATMUL, "-b", "webgpu", "--adapter", "no such adapter", "-o", "out")
    assert {path.suffix for path in Path("out").iterdir()} == {".json", ".bin", ".wgsl"}


@pytest.mark.parametrize("backend", ("gl", "webgpu"))
def test_a_loop_stays_a_loop(cli, backend):
    cli("export", save(LOOP), "-b", backend, "-o", "out")
    assert all(plan["loops"] for plan in json.loads(Path("out/manifest.json").read_text())["plans"])
    for count in (1, 5):
        assert_matches_onnxruntime(texelrt.InferenceSession("out"), "model.onnx", {"x": make_floats(count, 8)})


def test_a_decoder_has_plans_for_an_empty_cache_and_for_one_token(cli):
    cli("export", save(CACHE), "-o", "out")
    session = texelrt.InferenceSession("out")
    for new, past in ((7, 0), (1, 7), (1, 1), (3, 40), (1, 0)):
        feeds = {
            "ids": np.arange(new)[None] % 3,
            "cache": make_floats(1, past, 4),
            "mask": make_floats(1, new + past, 1),
        }
        assert_matches_onnxruntime(session, "model.onnx", feeds)
    with pytest.raises(texelrt.InvalidError):
        session.run(None, feeds | {"ids": np.array([[3]])})


def test_a_run_without_a_plan_names_its_shapes(cli):
    cli("export", save(ADD), "--shape", "left=2..9x3", "-o", "out")
    assert "no plan for 'left' of shape [1, 3]" in cli("run", "out", "--shape", "left=1x3", status=2).err


def test_outputs_by_name(cli):
    cli("export", save(ADD), "-o", "out")
    feeds = {"left": make_floats(4, 3), "right": np.ones((4, 3), np.float32)}
    session = texelrt.InferenceSession("out")
    np.testing.assert_allclose(session.run(["gap"], feeds)[0], feeds["left"] - 1)
    np.testing.assert_allclose(session.run_on_device(["sum"], feeds)[0].numpy(), feeds["left"] + 1)


@pytest.mark.parametrize(
    "graph",
    [
        "(float[3, 3] x) => (float y) { [host_only] y = Det(x) }",
        "(float[6] x) => (int64[1, n] y) { [host_only] y = NonZero(x) }",
        "(float[6] x, int64[2] shape) => (float[a, b] y) { [host_only] y = Reshape(x, shape) }",
    ],
)
def test_a_host_step_is_refused_by_name(refusal, graph):
    assert "host_only" in refusal("export", save(graph), "-o", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("options", ["--fp16", "--like pi4", "-b cpu"])
def test_options_that_an_export_cannot_honour(cli, refusal, options):
    cli("export", MATMUL, "-o", "out")
    assert "export" in refusal("run", "out", *options.split())


@pytest.mark.parametrize("backend", ("gl", "webgpu"))
def test_compare_names_the_edited_pass(cli, backend):
    cli("export", MATMUL, "-b", backend, "-o", "out")
    compare = ("compare", MATMUL, "--side", "cpu", "--side", "out")
    first = min(Path("out").glob("0*"))
    first.write_text(first.read_text() + "// An edit that changes no result.\n")
    cli(*compare)
    path, line = break_matmul("out")
    (finding,) = cli(*compare, "--json", "--report", "report.html", status=1).objects[0]["findings"]
    assert finding["shader"] == str(path.resolve())
    assert f"{path.name}:{line}" in finding["explanation"]
    assert {"sum0 +=", "sum0 -="} == set(re.findall(r"sum0 [+-]=", Path("report.html").read_text()))

    assert "was edited" in cli("export", MATMUL, "-b", backend, "-o", "out", status=2).err
    assert "sum0 -=" in path.read_text()


@pytest.mark.parametrize(("backend", "options"), [("gl", ""), ("gl", "--context angle"), ("webgpu", "")])
def test_a_compile_error_names_file_and_line(cli, backend, options):
    cli("export", MATMUL, "-b", backend, "-o", "out")
    cli("run", "out", *options.split())
    path, line = break_matmul("out")
    path.write_text(path.read_text().replace("sum0 -=", "undeclared -="))
    assert f"{path.name}:{line}: " in cli("run", "out", *options.split(), status=2).err


def test_shaders_as_an_editor_on_windows_saves_them(cli):
    cli("export", MATMUL, "-o", "out")
    for path in Path("out").glob("*.frag"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    cli("compare", MATMUL, "--side", "cpu", "--side", "out")


@pytest.mark.parametrize("sides", [("gl,context=egl", "gl,context=angle"), ("gl", "gl,fp16"), ("cpu", "gl,like=pi4")])
def test_sides_with_options(cli, sides):
    arguments = ("--shape", "1x3x9x11", "--side", sides[0], "--side", sides[1], "--json")
    result = cli("compare", DEMO / "upscale2x.onnx", *arguments).objects[0]
    assert result["backends"] == list(sides)
    assert (result["outputs"][0]["maxAbsolute"] > 1e-4) == ("fp16" in sides[1])


@pytest.mark.parametrize(
    ("side", "message"),
    [("gl,fp61", "fp16"), ("gl,context=angel", "angle"), ("gl,fp16=0", "no value"), ("./", "not an export")],
)
def test_an_invalid_side(refusal, side, message):
    assert message in refusal("compare", MATMUL, "--side", "cpu", "--side", side)


def test_an_extract_runs_its_shader_files(cli):
    cli("compare", MATMUL, "--side", "gl", "--side", "cpu", "--rtol", 0, "--atol", 0, "--extract", "case", status=1)
    cli("test", "case")
    path, _ = break_matmul("case/shaders/0_gl")
    assert "0_gl" in cli("test", "case", status=1).out
    path.write_text("garbage")
    assert path.name in cli("test", "case", status=2).out


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update(version=2), "newer texelrt"),
        (lambda m: m.update(format="other"), "not the manifest"),
        (lambda m: m["shaders"][0].update(file="../secret.frag"), "outside"),
        (lambda m: m["shaders"][0].update(file=str(Path("secret.frag").resolve())), "outside"),
        (lambda m: m["shaders"][0].update(file="link.frag"), "outside"),
        (lambda m: m["shaders"][0].update(file="missing.frag"), "missing.frag"),
        (lambda m: m["plans"][0]["kernels"][0].update(shader=99), "kernels[0]"),
        (lambda m: m["plans"][0]["kernels"][0]["grid"].update(rowCount="$7"), "$7"),
        (lambda m: m["plans"][0]["kernels"][0].pop("grid"), "'grid'"),
        (lambda m: m["plans"][0]["steps"].reverse(), "steps[0]"),
        (lambda m: m.update(weightBytes=m["weightBytes"] + 16), "weights.bin"),
    ],
)
def test_an_inconsistent_manifest(cli, refusal, edit, message):
    cli("export", MATMUL, "-o", "out")
    Path("secret.frag").write_text("secret")
    Path("out/link.frag").symlink_to("../secret.frag")
    edit_manifest("out", edit)
    assert message in refusal("run", "out")


@pytest.mark.parametrize("name", ("manifest.json", "weights.bin"))
def test_a_damaged_file(cli, refusal, name):
    cli("export", MATMUL, "-o", "out")
    contents = Path("out", name).read_bytes()
    for damaged in (contents[: len(contents) // 2], b"\x01" + contents[1:], b""):
        Path("out", name).write_bytes(damaged)
        assert name in refusal("run", "out")


def test_a_host_sum_without_terms(refusal):
    shutil.copytree(STORED / "gl", "out")
    edit_manifest("out", lambda m: m["plans"][0]["hostTensors"][6]["body"][1].update(op="linear"))
    assert "at least one term" in refusal("run", "out", "--shape", "3x8")


def list_leaves(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield from list_leaves(child) if isinstance(child, dict | list) else [(value, key)]


@pytest.mark.parametrize("backend", ("gl", "webgpu"))
def test_a_mutated_manifest_runs_or_is_refused(backend):
    shutil.copytree(STORED / backend, "out")
    original = Path("out/manifest.json").read_text()
    generator = random.Random(0)
    refusal_count = 0
    for _ in range(150):
        manifest = json.loads(original)
        parent, key = generator.choice(list(list_leaves(manifest["plans"])))
        parent[key] = generator.choice([0, 1, 2, 3, -1, 1000, 2**31 - 1, 2**62, "$0", "$1", "float16", None])
        Path("out/manifest.json").write_text(json.dumps(manifest))
        try:
            texelrt.InferenceSession("out").run(None, {"x": make_floats(3, 8)})
        except texelrt.Error:
            refusal_count += 1
    assert refusal_count > 50


@pytest.mark.parametrize("backend", ("gl", "webgpu"))
def test_the_stored_export_of_version_1(backend):
    """Every release must run these files. Never regenerate them."""
    assert_matches_onnxruntime(
        texelrt.InferenceSession(STORED / backend), STORED / "model.onnx", {"x": make_floats(3, 8)}
    )


def test_the_commands_of_the_manual(cli):
    Path("examples").symlink_to(ROOT / "examples")
    for command in re.findall(r"^    (?:texelrt .*matmul|sed ).*", (ROOT / "docs/export.md").read_text(), re.MULTILINE):
        if command.split()[0] == "sed":
            subprocess.run(command, shell=True, check=True)
        else:
            cli(*command.split("#")[0].split()[1:], status=int("exits with 1" in command))
    assert Path("report.html").exists()
