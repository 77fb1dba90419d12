"""Loop, Scan and the recurrent operators as loops of the plan, against onnxruntime."""

import os
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import texelrt
from conftest import BUILD
from models import CASES, parse, save, save_case

TARGETS = {
    "cpu": "-b cpu",
    "gl": "-b gl",
    "webgpu": "-b webgpu",
    "gl-compute": "-b gl-compute --limits es3-min",
    "atlas": "--api desktop --like desktop",
    "es3-min": "--limits es3-min --like pi4",
}
on_each_target = pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)


def draw(*shape, scale=1.0):
    return (np.random.default_rng(sum(shape)).standard_normal(shape) * scale).astype(np.float32)


def write_case(model, *feeds):
    """Saves a case with one data set for each list of inputs, and onnxruntime's outputs."""
    model = parse(model) if isinstance(model, str) else model
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    names = [value.name for value in session.get_inputs()]
    for index, inputs in enumerate(feeds):
        arrays = [np.asarray(array) for array in inputs]
        save_case("case", model, arrays, session.run(None, dict(zip(names, arrays, strict=True))), index)
    return "case"


def make_recurrent(operator, hidden_size, attributes="", optional_inputs=""):
    """Its inputs are X and, if `optional_inputs` is ", lengths", the sequence lengths."""

    gate_count = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator]
    directions = 2 if "bidirectional" in attributes else 1
    outputs = ["y", "h", "c"] if operator == "LSTM" else ["y", "h"]
    declared = ", ".join(f"float[{'?, ' * (name == 'y')}?, ?, ?] {name}" for name in outputs)
    model = parse(f"""(float[t, n, 5] x{optional_inputs and ", int32[n] lengths"}) => ({declared}) {{
        {", ".join(outputs)} = {operator}<hidden_size = {hidden_size}{attributes}>(x, w, r, b{optional_inputs}) }}""")
    rows = gate_count * hidden_size
    weights = {"w": (directions, rows, 5), "r": (directions, rows, hidden_size), "b": (directions, 2 * rows)}
    for name, shape in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(draw(*shape, scale=0.5 / hidden_size**0.5), name))
    return model


def count_passes(cli, case, *options):
    return cli("check", case, "--json", *options).objects[0]["passes"]


def measure_peak_megabytes(*arguments):
    with subprocess.Popen([BUILD / "texelrt", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


# Two states that exchange their values, one that passes through, a counter, and two scan outputs.
COUNTED = """(int64 count, float[n, 6] x, float[6, 6] w, float[20, 6] table)
    => (float[?, ?] a, float[?, ?] b, float[?, ?] same, int64 total, float[?, ?, ?] products, int64[?] indices) {
    zero = Constant<value = int64 {0}>()
    negated = Neg(x)
    a, b, same, total, products, indices = Loop(count, "", x, negated, x, zero) <body = body(
        int64 i, bool condition, float[?, 6] a0, float[?, 6] b0, float[?, 6] same0, int64 total0)
        => (bool again, float[?, 6] a1, float[?, 6] b1, float[?, 6] same1, int64 total1, float[?, 6] p, int64 index) {
        again = Identity(condition)
        invariant = Softmax(w)
        p = MatMul(b0, invariant)
        row = Gather(table, i)
        sum = Sum(p, row, same0)
        a1 = Tanh(sum)
        b1 = Identity(a0)
        same1 = Identity(same0)
        total1 = Add(total0, i)
        index = Identity(i) }> }"""


@on_each_target
def test_a_counted_loop(cli, target):
    feeds = [[count, draw(rows, 6), draw(6, 6), draw(20, 6)] for count, rows in [(7, 3), (12, 3), (1, 3), (9, 37)]]
    cli("test", write_case(COUNTED, *feeds), *target.split())


@pytest.mark.parametrize("backend", ["cpu", "gl"])
def test_an_invalid_index_in_a_late_iteration_fails_the_run(refusal, backend):
    for name, array in {"count": np.int64(21), "x": draw(3, 6), "w": draw(6, 6), "table": draw(20, 6)}.items():
        np.save(name, array)
    inputs = [f"--input={name}={name}.npy" for name in ("count", "x", "w", "table")]
    assert "indices must be from -20 to 19" in refusal("run", save(COUNTED), "-b", backend, *inputs)


WHILE = """(float[5] x, float limit) => (float[5] last, float[?, 5] steps) {
    yes = Constant<value = bool {1}>()
    last, steps = Loop("", yes, x) <body = body(int64 i, bool condition, float[5] v)
        => (bool again, float[5] next, float[5] step) {
        one = Constant<value = float {1}>()
        next = Add(v, one)
        step = Neg(next)
        largest = ReduceMax<keepdims = 0>(next)
        again = Less(largest, limit) }> }"""


@on_each_target
def test_a_condition_that_depends_on_data(cli, target):
    feeds = [[np.arange(5, dtype=np.float32), np.float32(limit)] for limit in (0, 20, 31)]
    cli("test", write_case(WHILE, *feeds), *target.split())


NESTED = """(float[t, 4, 8] x, float[8] start) => (float[8] last, float[?, ?, ?] all) {
    last, all = Scan(start, x) <num_scan_inputs = 1, scan_output_axes = [1], scan_output_directions = [1],
        body = outer(float[8] state, float[4, 8] rows) => (float[8] next, float[6, 8] inner_steps) {
        count = Constant<value = int64 {6}>()
        ones = Constant<value = float[8] {1, 1, 1, 1, 1, 1, 1, 1}>()
        axes = Constant<value = int64[1] {0}>()
        product, inner_steps = Loop(count, "", ones) <body = inner(int64 i, bool condition, float[8] v)
            => (bool again, float[8] v1, float[8] step) {
            again = Identity(condition)
            mean = ReduceMean<keepdims = 0>(rows, axes)
            position = Cast<to = 1>(i)
            sum = Sum(v, mean, state, position)
            v1 = Softsign(sum)
            step = Mul(v1, v) }>
        next = Sub(product, state) }> }"""


@on_each_target
def test_nested_loops(cli, target):
    cli("test", write_case(NESTED, [draw(7, 4, 8), draw(8)], [draw(10, 4, 8), draw(8)]), *target.split())


GROWING = """(float[2] x) => (float[?] y) {
    count = Constant<value = int64 {6}>()
    y = Loop(count, "", x) <body = body(int64 i, bool condition, float[?] v) => (bool again, float[?] next) {
        again = Identity(condition)
        negated = Neg(v)
        next = Concat<axis = 0>(v, negated) }> }"""


def test_a_state_whose_shape_changes(cli):
    cli("test", write_case(GROWING, [draw(2)]))


CUMULATIVE_SUM = """(float[t, 3] x, float[3] start) => (float[3] last, float[?, 3] sums) {
    last, sums = Scan(start, x) <num_scan_inputs = 1, body = body(float[3] v, float[3] row)
        => (float[3] next, float[3] step) { next = Add(v, row) step = Identity(next) }> }"""


@on_each_target
def test_a_scan_with_more_steps_than_a_texture_has_rows(cli, target):
    cli("test", write_case(CUMULATIVE_SUM, [np.round(draw(10_501, 3) * 8), np.zeros(3, np.float32)]), *target.split())


RECURRENT_LAYERS = {
    "lstm": ("LSTM", 96, ""),
    "bidirectional_lstm": ("LSTM", 7, ', direction = "bidirectional"', ", lengths"),
    "gru": ("GRU", 33, ', direction = "reverse", linear_before_reset = 1'),
    "gru_with_two_products": ("GRU", 20, ', direction = "bidirectional"'),
    "rnn": ("RNN", 40, "", ", lengths"),
}


@on_each_target
@pytest.mark.parametrize("layer", RECURRENT_LAYERS.values(), ids=RECURRENT_LAYERS)
def test_recurrent_layers(cli, target, layer):
    model = make_recurrent(*layer)
    feeds = [[draw(9, 1, 5), np.int32([8])], [draw(14, 3, 5), np.int32([14, 1, 5])]]
    cli("test", write_case(model, *[feed[: len(model.graph.input)] for feed in feeds]), *target.split())


def test_random_numbers_differ_between_iterations(cli):
    model = """() => (float[8, 4] y) {
        count = Constant<value = int64 {8}>()
        y = Loop(count, "") <body = body(int64 i, bool condition) => (bool again, float[4] sample) {
            again = Identity(condition)
            sample = RandomUniform<shape = [4], seed = 1.0>() }> }"""
    cli("run", save(model), "-o", "y.npy")
    assert len(np.unique(np.load("y.npy"))) == 32


def test_the_passes_of_a_loop_do_not_grow_with_its_trip_count(cli):
    assert count_passes(cli, CASES / "numerics/sin_loop_100") <= 3


@pytest.mark.parametrize("backend", ["gl", "webgpu"])
def test_a_long_lstm_needs_little_more_memory_than_a_short_one(backend):
    model = save(make_recurrent("LSTM", 16))
    short, long = (measure_peak_megabytes("run", model, "-b", backend, f"--shape=x={t}x1x5") for t in (10, 20_000))
    assert long < short + 80


def test_one_plan_serves_every_length():
    session = texelrt.InferenceSession(save(make_recurrent("LSTM", 8)))
    reference = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
    for length in (40, 7, 8, 301):
        feed = {"x": draw(length, 1, 5)}
        for actual, expected in zip(session.run(None, feed), reference.run(None, feed), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert session.get_compile_counts()[0] == 1


@pytest.mark.parametrize("backend", ["gl", "webgpu"])
@pytest.mark.parametrize("layer", ["lstm", "gru", "rnn"])
def test_a_recurrent_step_is_one_pass(cli, backend, layer):
    operator, _, attributes, *_ = RECURRENT_LAYERS[layer]
    case = write_case(make_recurrent(operator, 16, attributes), [draw(50, 1, 5)])
    assert 50 < cli("test", case, "-b", backend, "--json").objects[0]["passes"] <= 60
