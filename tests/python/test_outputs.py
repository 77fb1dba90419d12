"""Commands that write files: none may destroy an input or a user's file, or leave outdated outputs."""

import io
import json
import os
import resource
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import texelrt
from conftest import BUILD
from models import ADD, DEMO, identity, parse, save, save_case
from PIL import Image

ONES = np.ones((2, 3), np.float32)
NEG = "(float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }"
EXACT_COMPARISON = ("-b", "gl", "-b", "cpu", "--rtol", "0", "--atol", "0")
EXTRACT = ("compare", DEMO / "upscale2x.onnx", "--shape", "1x3x8x8", *EXACT_COMPARISON, "--extract", "case")


def read_tree():
    """The contents of every file under the working directory, and None for each directory."""
    return {str(path): path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}


def run_process(*arguments, **options):
    return subprocess.run([BUILD / "texelrt", *map(str, arguments)], timeout=60, **options)


@pytest.fixture
def user_files():
    save(identity("float[1, 3, 4, 4]"), "m.onnx")
    shutil.copy("m.onnx", "other.onnx")
    for name in ("in.png", "gt.png"):
        Image.new("RGB", (4, 4), "teal").save(name)
    Path("link.png").symlink_to("in.png")
    Path("hard.png").hardlink_to("in.png")
    Path("here").symlink_to(".")
    Path("out").mkdir()
    for name in ("x.npy", "out/output_0.npy", "out/output_3.npy"):
        np.save(name, np.ones((1, 3, 4, 4), np.float32))
    Path("text").mkdir()
    for name in ("notes.png", "notes.npy", "notes.html", "text/output_0.npy", "text/finding.txt", "labels.npy"):
        Path(name).write_text("notes\n")
    Path("config.json").write_text('{"key": 1}')
    save_case("case", NEG, [ONES], [-ONES])

    # External data with a .npy signature passes the format check, so only the identity check protects it.
    model = parse("(float[2] x) => (float[2] y) { y = Add(x, w) }")
    weights = model.graph.initializer.add(name="w", data_type=1, dims=[2], data_location=onnx.TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value="weights.npy")
    weights.external_data.add(key="offset", value="128")
    np.save("weights.npy", ONES)
    save(model, "external.onnx")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run m.onnx -i in.png -o in.png", "also the input"),
        ("run m.onnx -i x=in.png -o ./out/../in.png", "also the input"),
        ("run m.onnx -i in.png -o missing/../in.png", "also the input"),
        ("run m.onnx -i in.png -o here/in.png", "also the input"),
        ("run m.onnx -i in.png -o link.png", "also the input"),
        ("run m.onnx -i link.png -o in.png", "also the input"),
        ("run m.onnx -i in.png -o hard.png", "also the input"),
        ("run m.onnx -i in.png -o gt.png --reference gt.png", "also the input"),
        ("run m.onnx -i x.npy -o x.npy", "also the input"),
        ("run m.onnx -o labels.npy --labels labels.npy", "also the input"),
        ("run m.onnx -i out/output_0.npy -o out", "also the input"),
        ("run m.onnx -i out/output_3.npy -o out/", "also the input"),
        ("run m.onnx -o m.onnx", "also the input"),
        ("run external.onnx -o weights.npy", "also the input"),
        ("run case -o case/", "also the input"),
        ("run case -o case/test_data_set_0", "also the input"),
        ("run m.onnx -o notes.png", "is not a PNG or JPEG"),
        ("run m.onnx -o notes.npy", "is not a .npy file"),
        ("run m.onnx -o text", "is not a .npy file"),
        ("run m.onnx -o out.webp", "not '.webp'"),
        ("run m.onnx -o new/out.TIFF", "not '.tiff'"),
        ("run m.onnx -i in.png -o new.png --reference missing.png", "cannot read"),
        ("run m.onnx -i in.png -o new.png --labels notes.html", "1 lines"),
        ("compare m.onnx --report m.onnx", "also the input"),
        ("compare m.onnx --report other.onnx", "is not an HTML page"),
        ("compare m.onnx --report notes.html", "is not an HTML page"),
        ("compare m.onnx --report out", "Is a directory"),
        ("compare case --report case/test_data_set_0/output_0.pb", "also the input"),
        ("compare external.onnx --report weights.npy", "also the input"),
        ("compare case --extract case", "also the input"),
        ("compare case/model.onnx --extract case", "also the input"),
        ("compare m.onnx --extract case", "holds other files"),
        ("compare m.onnx --extract text", "not written by texelrt"),
        ("compare m.onnx --extract other.onnx", "Not a directory"),
        ("compare m.onnx --extract new --report new", "also an output"),
        ("compare m.onnx --extract new --report here/new/model.onnx", "also an output"),
        ("bench --trace other.onnx m.onnx", "is not a trace"),
        ("bench --trace config.json m.onnx", "is not a trace"),
        ("bench m.onnx other.onnx --trace other.onnx", "also the input"),
        ("shaders m.onnx -o other.onnx", "Not a directory"),
        ("shaders case -o case", "also the input"),
    ],
)
def test_unsafe_output_is_refused_before_any_work(cli, user_files, arguments, cause):
    before = read_tree()
    result = cli(*arguments.split(), status=2)
    assert cause in result.err
    assert result.out == ""
    assert read_tree() == before


def test_output_that_is_also_redirected_stdout_is_refused():
    with open("y.npy", "wb") as stdout:
        assert run_process("run", save(NEG), "-o", "y.npy", stdout=stdout).returncode == 2


def test_two_outputs_linked_to_one_file_are_refused(cli):
    Path("out").mkdir()
    Path("out/output_1.npy").symlink_to("output_0.npy")
    assert "same file" in cli("run", save(ADD), "-b", "cpu", "-o", "out", status=2).err
    assert os.listdir("out") == ["output_1.npy"]


@pytest.mark.parametrize(
    "arguments",
    [
        "run m.onnx -b cpu -o y.png",
        "run m.onnx -b cpu -o y.npy",
        "run m.onnx -b cpu -o out",
        "bench m.onnx -b cpu --runs 1 --trace trace.json",
        "compare m.onnx -b cpu -b cpu --report page.html",
    ],
)
def test_failed_write_keeps_the_previous_output(cli, arguments):
    save(identity("float[1, 3, 16, 16]"), "m.onnx")
    for _ in range(2):
        cli(*arguments.split())
    before = read_tree()
    result = run_process(
        *arguments.split(),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert read_tree() == before
    assert result.returncode == 2
    assert b"File too large" in result.stderr


def test_failed_write_of_a_later_output_keeps_the_whole_directory(cli):
    cli("run", save(ADD), "-b", "cpu", "-o", "out")
    save("(float[1] a, float[999] b) => (float[1] y, float[999] z) { y = Neg(a) z = Neg(b) }")
    before = read_tree()
    arguments = ("run", "model.onnx", "-b", "cpu", "-o", "out")
    limits = (1000, 1000)
    run_process(*arguments, capture_output=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits))
    assert read_tree() == before


def test_symlinks_and_permissions_are_preserved(cli):
    Path("link.npy").symlink_to("store/y.npy")
    cli("run", save(NEG), "-b", "cpu", "-o", "link.npy")
    assert Path("store/y.npy").stat().st_mode == Path("model.onnx").stat().st_mode
    Path("store/y.npy").chmod(0o640)
    cli("run", save(identity("float[5]")), "-b", "cpu", "-o", "link.npy")
    assert Path("link.npy").is_symlink()
    assert np.load("store/y.npy").shape == (5,)
    assert stat.S_IMODE(Path("store/y.npy").stat().st_mode) == 0o640


def test_streams_are_written_in_place(cli):
    result = run_process("run", save(NEG), "-b", "cpu", "-o", "/dev/stdout", capture_output=True, check=True)
    assert np.load(io.BytesIO(result.stdout)).shape == (2, 3)
    assert len(result.stdout) == 128 + ONES.nbytes

    bench = ("bench", "model.onnx", "-b", "cpu", "--runs", 1, "--json", "--trace")
    Path("log").write_text("{}\n")
    with open("log", "a") as log:
        run_process(*bench, "/dev/stdout", stdout=log, check=True)
    previous, measurement, trace = map(json.loads, Path("log").read_text().splitlines())
    assert (previous, measurement["runs"], list(trace)) == ({}, 1, ["traceEvents"])

    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        cli(*bench, "pipe")
        assert "traceEvents" in json.load(pipe)


def test_file_permissions_are_respected():
    # Root ignores permissions unless it drops these capabilities.
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*prefix, BUILD / "texelrt", "run", save(NEG), "-b", "cpu", "-o"]
    Path("private").mkdir()
    with open("private/log", "wb") as log:
        Path("private").chmod(0)
        statuses = [subprocess.run([*command, path], stdout=log).returncode for path in ("y.npy", "/dev/stdout")]
    Path("private").chmod(0o700)
    assert statuses == [0, 0]

    Path("y.npy").chmod(0o444)
    assert b"Permission denied" in subprocess.run([*command, "y.npy"], capture_output=True).stderr


def test_extension_selects_file_or_directory(cli):
    for path in ("OUT.NPY", "scale_0.5", "results.v2", "out.d/"):
        cli("run", save(NEG), "-b", "cpu", "-o", path)
        assert np.load(path if path == "OUT.NPY" else f"{path}/output_0.npy").shape == (2, 3)


def test_run_removes_only_its_own_outdated_outputs(cli):
    model = "(float x) => (float a, float b, float c) { a = Neg(x) b = Abs(x) c = Exp(x) }"
    cli("run", save(model), "-b", "cpu", "-o", "out")
    shutil.copy("out/output_1.npy", "out/output_1_backup.npy")
    np.save("out/output_7.npy", np.float32(1))
    result = cli("run", save(NEG), "-b", "cpu", "-o", "out")
    assert sorted(os.listdir("out")) == ["output_0.npy", "output_1_backup.npy", "output_7.npy"]
    assert "output_7.npy" in result.err


def test_shaders_removes_only_its_own_outdated_files(cli):
    edited, copied, *_ = cli("shaders", DEMO / "upscale2x.onnx", "-o", "out").out.split()
    Path(edited).write_text("// Edited.\n" + Path(edited).read_text())
    shutil.copy(copied, "out/001_copy.frag")
    before = read_tree()
    assert edited in cli("shaders", DEMO / "upscale2x.onnx", "-o", "out", status=2).err
    assert read_tree() == before

    written = cli("shaders", save(NEG), "-b", "webgpu", "-o", "out").out.split()
    assert set(map(str, Path("out").iterdir())) == {*written, edited, "out/001_copy.frag"}


def test_second_extract_replaces_only_generated_files(cli):
    cli(*EXTRACT, "--report", "case/page.html", status=1)
    user_paths = ["case/shaders/mine.frag", "case/shaders/0_gl_0_mine.frag", "case/test_data_set_0/notes.txt"]
    for path in user_paths:
        Path(path).write_text("notes")
    cli(*["webgpu" if argument == "gl" else argument for argument in EXTRACT], status=1)
    assert [Path(path).read_text() for path in user_paths] == ["notes"] * 3
    assert set(map(str, Path("case").rglob("*.frag"))) == set(user_paths[:2])
    cli("test", "case")

    onnx.save(parse(NEG), "case/model.onnx")
    before = read_tree()
    assert "model.onnx" in cli(*EXTRACT, status=2).err
    assert read_tree() == before


def test_python_does_not_extract_over_its_model(cli):
    cli(*EXTRACT, status=1)
    before = read_tree()
    with pytest.raises(texelrt.InvalidError, match="also the input"):
        texelrt.compare("case/model.onnx", providers=["gl", "cpu"], rtol=0, atol=0, extract="case")
    assert read_tree() == before


def test_run_reports_random_inputs(cli):
    case = save_case("case", NEG, [ONES], [-ONES])
    np.save("x.npy", ONES)
    for arguments, expected in (
        (["case/model.onnx"], True),
        ([case, "--seed", 3], True),
        ([case], False),
        (["case/model.onnx", "-i", "x.npy"], False),
    ):
        result = cli("run", *arguments, "-b", "cpu", "--json")
        assert ("random" in result.err) == result.objects[0]["randomInputs"] == expected


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([0, 100, 200, 255], "3 of 4 values are clipped: the image ranges from 0 to 255"),
        ([-1, -0.5, 0.5, 1], "2 of 4 values are clipped"),
        ([np.nan, np.nan, np.nan, 1], "3 of 4 values are NaN"),
        ([np.inf, np.inf, np.inf, 1], "to inf"),
        ([1.02, 1.01, -0.01, 1.03], None),
    ],
)
def test_saving_a_clipped_or_nan_image_names_the_cause(cli, values, cause):
    np.save("x.npy", np.float32(values).reshape(2, 2))
    message = cli("run", save(identity("float[2, 2]")), "-b", "cpu", "-i", "x.npy", "-o", "y.png").err
    assert cause in message if cause else message == ""
    assert Image.open("y.png").size == (2, 2)
