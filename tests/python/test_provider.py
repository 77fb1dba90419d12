"""The execution provider, through ONNX Runtime's own Python API."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import texelrt
from models import ADD, DEMO, parse
from texelrt import onnxruntime_ep

PROVIDER, CPU = onnxruntime_ep.get_ep_name(), "CPUExecutionProvider"
UPSCALER = DEMO / "upscale2x.onnx"
VALUES = np.linspace(-2, 3, 12, dtype=np.float32).reshape(4, 3)
OPSETS = '"": 21, "ai.onnx.ml": 3'


def make_session(model, *, options=None, **provider_options):
    options = options or onnxruntime.SessionOptions()
    options.add_provider_for_devices(onnxruntime_ep.register(), provider_options)
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def serialize(graph):
    return parse(graph, opsets=OPSETS).SerializeToString()


def run_and_list_kernels(model, *feeds, **provider_options):
    """Compares with the CPU provider. Returns the number of partitions that ran, and the CPU's operators."""
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    session = make_session(model, options=options, **provider_options)
    reference = onnxruntime.InferenceSession(model, providers=[CPU])
    for feed in feeds:
        for actual, expected in zip(session.run(None, feed), reference.run(None, feed), strict=True):
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)
            else:
                np.testing.assert_array_equal(actual, expected, strict=True)
    events = json.loads(Path(session.end_profiling()).read_text())
    kernels = {event["name"]: event["args"] for event in events if "provider" in event.get("args", {})}.values()
    partition_count = sum(kernel["provider"] == PROVIDER for kernel in kernels)
    return partition_count, sorted(kernel["op_name"] for kernel in kernels if kernel["provider"] == CPU)


@pytest.mark.parametrize("backend", ["auto", "gl", "webgpu", "cpu"])
def test_the_demo_model_runs_wholly_on_the_provider(backend):
    images = [np.random.default_rng(0).random((1, 3, 9, width), np.float32) for width in (13, 20, 13)]
    assert run_and_list_kernels(UPSCALER, *({"picture": image} for image in images), backend=backend) == (1, [])


def test_it_compiles_the_same_programs_as_an_own_session():
    model = serialize("""(float[n, 24] x, float[24, 40] w) => (float[n, 40] y) {
        product = MatMul(x, w)
        y = Softmax(product) }""")
    sessions = {
        "own": texelrt.InferenceSession(model, providers=[("gl", {"cache_dir": "own"})]),
        "provider": make_session(model, backend="gl", cache_dir="provider"),
    }
    programs = {}
    for directory, session in sessions.items():
        for row_count in (6, 9):
            session.run(None, {"x": np.ones((row_count, 24), np.float32), "w": np.ones((24, 40), np.float32)})
        programs[directory] = sorted(path.name for path in Path(directory).rglob("*") if path.is_file())
    assert programs["provider"] == programs["own"] != []


def test_only_a_refused_node_runs_on_the_cpu():
    model = serialize("""(float[4, 3] x) => (float[4, 3] y) {
        a = Sin(x)
        b = ai.onnx.ml.Binarizer(a)
        c = Cos(a)
        y = Add(b, c) }""")
    assert run_and_list_kernels(model, {"x": VALUES}) == (2, ["Binarizer"])


def test_strings_and_sequences_stay_on_the_cpu():
    model = serialize("""(string[2] text, float[4, 3] x) => (float[2] y, float[1, 3] row, string[2] same)
        <int64 index = {1}> {
        number = Cast <to = 1> (text)
        y = Exp(number)
        same = Identity(text)
        rows = SplitToSequence(x)
        second = SequenceAt(rows, index)
        row = Neg(second) }""")
    feed = {"text": np.array(["1.5", "-2"], object), "x": VALUES}
    assert run_and_list_kernels(model, feed) == (1, ["Cast", "Identity", "SequenceAt", "SplitToSequence"])


def test_the_bodies_of_control_flow_run_on_the_provider():
    model = serialize("""(bool flag, int64 count, float[4, 3] x) => (float[4, 3] y) <float weight = {0.5}> {
        a = Sin(x)
        b = If(flag) <then_branch = first () => (float[4, 3] t) { t = Mul(a, weight) },
                      else_branch = second () => (float[4, 3] e) { e = Sub(x, a) }>
        y = Loop(count, , b) <body = step (int64 i, bool more, float[4, 3] v) => (bool next, float[4, 3] w) {
            next = Identity(more)
            scaled = Mul(v, weight)
            w = Add(scaled, a) }> }""")
    feeds = [{"flag": np.array(flag), "count": np.array(3), "x": VALUES} for flag in (True, False)]
    cpu_operators = set(run_and_list_kernels(model, *feeds)[1])
    is_recent = tuple(map(int, onnxruntime.__version__.split(".")[:3])) >= (1, 24, 4)
    assert cpu_operators == {"If", "Loop"} | (set() if is_recent else {"Add", "Identity", "Mul", "Sub"})


def test_outputs_of_every_kind():
    model = serialize("""(float[n, 3] x) => (int64[n] best, bool[n, 3] positive, float16[n, 3] half, int64[2] shape,
        int64[2, k] found, float[n, 3] twice, float[m] flat, float total) <int64[1] all = {-1}> {
        best = ArgMax <axis = 1, keepdims = 0> (x)
        twice = Add(x, x)
        positive = Greater(twice, x)
        half = Cast <to = 10> (x)
        shape = Shape(x)
        found = NonZero(positive)
        flat = Reshape(twice, all)
        total = ReduceSum <keepdims = 0> (x) }""")
    assert run_and_list_kernels(model, {"x": VALUES}, {"x": -np.abs(VALUES[:2])}) == (1, [])


def test_external_and_overridden_weights():
    model = parse(
        "(float[4, 3] x, float[3] bias) => (float[4, 64] y) { a = Add(x, bias) y = MatMul(a, w) }", opsets=OPSETS
    )
    weights = {"w": np.random.default_rng(0).random((3, 64), np.float32), "bias": VALUES[0]}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, "model.onnx", save_as_external_data=True, size_threshold=0)
    assert run_and_list_kernels("model.onnx", {"x": VALUES}, {"x": VALUES, "bias": VALUES[1]}) == (1, [])


def test_options():
    image = {"picture": np.random.default_rng(0).random((1, 3, 9, 13), np.float32)}
    [exact], [rounded] = (make_session(UPSCALER, fp16=value).run(None, image) for value in ("0", "1"))
    assert 1e-5 < np.abs(exact - rounded).max() < 0.02
    for options, cause in [
        ({"backend": "webgpuu"}, "did you mean 'webgpu'"),
        ({"fp61": "1"}, "option 'fp61'"),
        ({"fp16": "half"}, "0 or 1"),
        ({"adapter": "no such adapter"}, "no adapter matches"),
    ]:
        with pytest.raises(Exception, match=cause):
            make_session(UPSCALER, **options)


def test_threads_share_a_session_and_an_error_leaves_it_usable():
    session = make_session(serialize(ADD))
    with pytest.raises(Exception, match=r"(Add|Sub).*broadcast"):
        session.run(None, {"left": VALUES, "right": VALUES[:3]})
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: session.run(["sum"], {"left": VALUES, "right": VALUES + n})[0], range(20))
    for n, result in enumerate(sums):
        np.testing.assert_array_equal(result, VALUES + (VALUES + n))


def run_script(script):
    head = f"import onnxruntime\nfrom texelrt import onnxruntime_ep as ep\npath = {str(UPSCALER)!r}\n"
    return subprocess.run([sys.executable, "-c", head + script], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_set_as_default_reaches_every_way_to_create_a_session():
    output = run_script("""
from onnxruntime import InferenceSession
ep.set_as_default(backend="webgpuu")
ep.set_as_default(backend="gl")
shared = onnxruntime.SessionOptions()
sessions = [
    InferenceSession(path),
    InferenceSession(path, shared, ["CPUExecutionProvider"], [{}]),
    InferenceSession(path_or_bytes=path, sess_options=shared, providers=[("CPUExecutionProvider", {})]),
    InferenceSession(path, providers=[ep.get_ep_name()]),
]
for session in sessions: print(*session.get_providers())""")
    assert output == f"{PROVIDER} {CPU}\n" * 4


def test_the_library_can_be_registered_again():
    output = run_script("""
for attempt in range(2):
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(ep.register(), {})
    print(onnxruntime.InferenceSession(path, options).get_providers()[0])
    del options
    onnxruntime.unregister_execution_provider_library(ep.get_ep_name())""")
    assert output == f"{PROVIDER}\n" * 2
