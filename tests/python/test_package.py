"""The Python package, compared with onnxruntime where their interfaces match."""

import itertools
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
import texelrt
import texelrt.backend
from models import ADD, DEMO, identity, parse, save

UPSCALER = DEMO / "upscale2x.onnx"
VALUES = np.arange(12, dtype=np.float32).reshape(4, 3)


def make_session(model, provider="gl"):
    model = parse(model) if isinstance(model, str) else model
    return texelrt.InferenceSession(model.SerializeToString(), providers=[provider])


@pytest.mark.parametrize("provider", texelrt.get_all_providers())
def test_a_script_switches_by_its_import_and_provider(provider):
    def run_script(runtime, provider):
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = 1
        assert provider in runtime.get_available_providers()
        session = runtime.InferenceSession(UPSCALER, options, providers=[provider])
        assert session.get_providers() == [provider]
        values = [(value.name, value.type, value.shape) for value in session.get_inputs() + session.get_outputs()]
        image = np.random.default_rng(0).random((1, 3, 9, 13), np.float32)
        return values, session.run([values[1][0]], {values[0][0]: image})[0]

    actual, expected = run_script(texelrt, provider), run_script(onnxruntime, "CPUExecutionProvider")
    assert actual[0] == expected[0]
    np.testing.assert_allclose(actual[1], expected[1], atol=1e-5, strict=True)


LAYOUTS = {
    "fortran": np.asfortranarray(VALUES),
    "reversed": VALUES[::-1, ::-1],
    "strided": VALUES[::2],
    "broadcast": np.broadcast_to(VALUES[0], (5, 3)),
    "big-endian": VALUES.astype(">f4"),
    "read-only": np.frombuffer(VALUES.tobytes(), np.float32).reshape(4, 3),
    "unaligned": np.frombuffer(b"x" + VALUES.tobytes(), np.float32, offset=1).reshape(4, 3),
    "empty": VALUES[:0],
    "list": VALUES.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    value = LAYOUTS[layout]
    [result] = make_session(ADD).run(["sum"], {"left": value, "right": value})
    np.testing.assert_array_equal(result, 2 * np.asarray(value, np.float32), strict=True)


def test_a_dense_array_is_not_copied():
    session, large = make_session(ADD), np.ones((100_000, 3), np.float32)
    tracemalloc.start()
    [result] = session.run(["sum"], {"left": large, "right": large})
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert allocated < large.nbytes / 10
    assert not result.flags.owndata


@pytest.mark.parametrize("provider", ["gl", "cpu"])
def test_outputs_belong_to_the_caller(provider):
    session = make_session(
        "(float[2] x) => (float[2] same, float[2] fixed, float[2] a, float[2] b) <float[2] w = {5, 6}>"
        "{ same = Identity(x) fixed = Identity(w) a = Add(x, w) b = Identity(a) }",
        provider,
    )
    x = np.array([1, 2], np.float32)
    first, second = session.run(None, {"x": x}), session.run(None, {"x": x})
    del session
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations([x, *first, *second], 2))
    np.testing.assert_array_equal(first, [[1, 2], [5, 6], [6, 8], [6, 8]])


def test_an_array_may_be_changed_between_runs():
    session = make_session("(float[4, 3] x, int64[2] to) => (float[a, b] y) { y = Reshape(x, to) }")
    shape = np.array([2, 6])
    assert session.run(None, {"x": VALUES, "to": shape})[0].shape == (2, 6)
    shape[:] = 12, 1
    assert session.run(None, {"x": VALUES, "to": shape})[0].shape == (12, 1)


@pytest.mark.parametrize(
    ("outputs", "feeds", "cause"),
    [
        (None, {"left": VALUES, "rihgt": VALUES}, "did you mean 'right'"),
        (None, {"left": VALUES}, "'right'"),
        (None, {"left": VALUES, "right": VALUES.astype(np.float64)}, "float64"),
        (None, {"left": VALUES, "right": VALUES.T}, r"\[3, 4\]"),
        (None, {"left": VALUES, "right": np.array(["text"])}, "input 'right' is <U4"),
        (["total"], {"left": VALUES, "right": VALUES}, "'total'"),
    ],
)
def test_a_bad_call_leaves_the_session_usable(outputs, feeds, cause):
    session = make_session(ADD)
    with pytest.raises(texelrt.InvalidError, match=cause):
        session.run(outputs, feeds)
    np.testing.assert_array_equal(session.run(["gap", "sum"], {"left": VALUES, "right": VALUES})[1], 2 * VALUES)


def test_python_numbers_take_the_inputs_type_only_if_they_fit():
    session = make_session(identity("int8[2]"))
    assert session.run(None, {"x": [1, -2]})[0].dtype == np.int8
    for values in ([1, 300], [1, 2.5]):
        with pytest.raises(texelrt.InvalidError, match="cannot hold"):
            session.run(None, {"x": values})


@pytest.mark.parametrize(("declaration", "value"), [("float[2]", [1, 1e40]), ("float", -1e40), ("float16[1]", [70000])])
def test_python_numbers_do_not_overflow_to_infinity(declaration, value):
    session = make_session(identity(declaration), "cpu")
    with pytest.raises(texelrt.InvalidError, match="cannot hold the value"):
        session.run(None, {"x": value})
    assert np.isinf(session.run(None, {"x": np.full(np.shape(value), np.inf).tolist()})[0]).all()


def test_providers_and_options():
    path, absent = save(ADD), ("gl", {"adapter": "no such adapter"})
    with pytest.raises(texelrt.DeviceError):
        texelrt.InferenceSession(path, providers=[absent])
    with pytest.warns(RuntimeWarning, match="skipping provider"):
        assert texelrt.InferenceSession(path, providers=[absent, "cpu"]).get_providers() == ["cpu"]
    with pytest.raises(texelrt.InvalidError, match="did you mean 'webgpu'"):
        texelrt.InferenceSession(path, providers=["webgpuu"])
    with pytest.raises(texelrt.InvalidError, match="did you mean 'es3-min'"):
        texelrt.InferenceSession(path, providers=["gl"], provider_options=[{"limits": "es3min"}])
    with pytest.raises(texelrt.UnsupportedError, match="Quux"):
        make_session("(float x) => (float y) { y = Quux(x) }")


@pytest.mark.parametrize("provider", ["gl", "webgpu"])
def test_threads_share_a_session(provider):
    session = make_session(ADD, provider)
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: session.run(["sum"], {"left": VALUES, "right": n * VALUES})[0], range(40))
    for n, result in enumerate(sums):
        np.testing.assert_array_equal(result, (n + 1) * VALUES)


def test_run_releases_the_gil():
    session, image = texelrt.InferenceSession(UPSCALER), np.zeros((1, 3, 128, 128), np.float32)
    events = []
    worker = threading.Thread(target=lambda: events.append(session.run(None, {"picture": image})))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The worker now yields only by releasing the GIL itself.
    try:
        worker.start()
        events.append("main")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert events[0] == "main"


@pytest.mark.parametrize("imports", ["texelrt, onnx, onnxruntime", "onnxruntime, onnx, texelrt"])
def test_loads_beside_other_protobufs_and_exits_cleanly(imports):
    script = f"""import {imports}, numpy
model = onnx.load({str(UPSCALER)!r})
onnx.checker.check_model(model)
sessions = [runtime.InferenceSession(model.SerializeToString()) for runtime in (texelrt, onnxruntime)]
print(*(session.run(None, dict(picture=numpy.ones((1, 3, 2, 2), "f")))[0].size for session in sessions))"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert process.stdout == "48 48\n"
    assert "nanobind" not in process.stderr


def test_compare(tmp_path):
    assert texelrt.compare(UPSCALER).match
    feeds = {"picture": np.random.default_rng(0).random((1, 3, 9, 13), np.float32)}
    strict = texelrt.compare(UPSCALER, feeds, ["gl", "cpu"], rtol=0, atol=0, extract="mismatch")
    assert not strict.match
    assert 0 < strict.outputs[0].max_absolute < 1e-4
    assert strict.findings[0].cause == "rounding"
    assert strict.first_mismatch in strict.html()
    assert (tmp_path / "mismatch/model.onnx").exists()


def test_onnx_backend():
    backend = texelrt.backend
    assert backend.supports_device("CPU")
    assert not backend.supports_device("CUDA")
    assert backend.is_compatible(parse(ADD))
    assert not backend.is_compatible(identity("string[1]"))
    np.testing.assert_array_equal(backend.run_model(parse(ADD), [VALUES, 3 * VALUES], "webgpu")["gap"], -2 * VALUES)
    clip = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    np.testing.assert_array_equal(backend.run_node(clip, [VALUES, np.float32(4)])[0], np.minimum(VALUES, 4))
