"""One plan serves every size of a dynamic dimension, and a size that it cannot serve gets another."""

import numpy as np
import onnx
import onnxruntime
import pytest
import texelrt
from models import parse

TARGETS = {
    "cpu": ("", "cpu", {}),
    "gl": ("", "gl", {}),
    "webgpu": ("", "webgpu", {}),
    "desktop": ("desktop", "gl", {"api": "desktop"}),
    "es3-min": ("pi4", "gl", {"limits": "es3-min"}),
}
on_each_target = pytest.mark.parametrize("target", TARGETS)


def draw(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


class Pair:
    """A model in texelrt and in onnxruntime."""

    def __init__(self, text, target="gl", weights=None, **options):
        model = parse(text)
        for name, array in (weights or {}).items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        like, *provider = TARGETS[target]
        options = texelrt.SessionOptions(like=like, **options)
        self.session = texelrt.InferenceSession(model.SerializeToString(), options, [tuple(provider)])
        self.reference = onnxruntime.InferenceSession(model.SerializeToString())

    def check(self, **feed):
        """Returns the numbers of plans and programs that the run compiled."""
        before = self.session.get_compile_counts()
        for actual, expected in zip(self.session.run(None, feed), self.reference.run(None, feed), strict=True):
            assert actual.shape == expected.shape
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)
        return tuple(np.subtract(self.session.get_compile_counts(), before))


@on_each_target
def test_unseen_image_sizes_compile_nothing(target):
    pair = Pair(
        """(float[1, 3, h, w] x) => (float[1, 8, ?, ?] y) <float[4] scales = {1, 1, 2, 2}> {
        c = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, first)
        d = Conv<pads = [1, 1, 1, 1]>(c, second)
        p = MaxPool<kernel_shape = [2, 2]>(d)
        y = Resize<mode = "linear">(p, , scales) }""",
        target,
        {"first": draw(8, 3, 3, 3) / 5, "second": draw(8, 8, 3, 3) / 8},
    )
    pair.check(x=draw(1, 3, 20, 20))
    for height, width in (21, 37), (6, 5), (400, 301), (5, 64), (20, 20):
        assert pair.check(x=draw(1, 3, height, width)) == (0, 0)


@on_each_target
def test_a_size_that_follows_from_data_compiles_nothing(target):
    pair = Pair(
        """(float[n] x) => (float[?, ?] y) <float zero = {0}, int64[1] axis = {1}> {
        positive = Greater(x, zero)
        kept = Compress(x, positive)
        column = Unsqueeze(kept, axis)
        y = Mul(column, kept) }""",
        target,
    )
    pair.check(x=draw(30))
    for length in 31, 9, 200:
        assert pair.check(x=draw(length)) == (0, 0)


@on_each_target
def test_a_recurrent_layer_takes_any_length_and_batch(target):
    pair = Pair(
        "(float[t, n, 5] x) => (float[t, 1, n, 8] y) { y = LSTM<hidden_size = 8>(x, w, r) }",
        target,
        {"w": draw(1, 32, 5) / 3, "r": draw(1, 32, 8) / 3},
    )
    pair.check(x=draw(6, 3, 5))
    for length, batch in (7, 2), (2, 9), (150, 4):
        assert pair.check(x=draw(length, batch, 5)) == (0, 0)


@on_each_target
def test_a_cache_grows_on_the_device(target):
    pair = Pair(
        """(float[2, n, 8] past, float[2, 1, 8] x) => (float[2, 1, 8] y, float[2, ?, 8] present) {
        present = Concat<axis = 1>(past, x)
        keys = Transpose<perm = [0, 2, 1]>(present)
        scores = MatMul(x, keys)
        weights = Softmax(scores)
        y = MatMul(weights, present) }""",
        target,
    )
    cache = expected_cache = draw(2, 2, 8)
    for step in range(70):
        x = draw(2, step + 1, 8)[:, :1]
        y, cache = pair.session.run_on_device(None, {"past": cache, "x": x})
        expected_y, expected_cache = pair.reference.run(None, {"past": expected_cache, "x": x})
        np.testing.assert_allclose(y.numpy(), expected_y, rtol=1e-3, atol=1e-4)
    np.testing.assert_array_equal(cache.numpy(), expected_cache)
    assert pair.session.get_compile_counts()[0] <= 2  # The first step's cache is on the host.


def test_a_size_that_changes_a_broadcast_gets_its_own_plan():
    pair = Pair("(float[a, b] x, float[c, d] y) => (float[?, ?] z) { z = Add(x, y) }")
    for x_shape, y_shape in ((3, 4), (3, 4)), ((3, 1), (3, 4)), ((5, 6), (1, 6)), ((0, 2), (0, 2)), ((7, 2), (7, 2)):
        pair.check(x=draw(*x_shape), y=draw(*y_shape))
    with pytest.raises(texelrt.InvalidError, match=r"shapes \[3, 4\] and \[3, 5\] do not broadcast"):
        pair.session.run(None, {"x": draw(3, 4), "y": draw(3, 5)})


def test_a_slice_is_clamped_by_the_size_of_each_run():
    pair = Pair("(float[n] x) => (float[?] y) <int64[1] start = {-6}, int64[1] end = {9}> { y = Slice(x, start, end) }")
    for length in 12, 8, 4, 30, 10, 15:
        pair.check(x=draw(length))


def test_slice_bounds_from_an_input_may_be_extreme():
    pair = Pair("(float[n] x, int64[1] start, int64[1] end) => (float[?] y) { y = Slice(x, start, end) }")
    for start, end in (2, 5), (3, 2**63 - 1), (-(2**63), -2), (1, 4), (-4, 2**40):
        pair.check(x=draw(9), start=np.array([start]), end=np.array([end]))


def test_a_reduction_over_many_dynamic_axes_stays_small():
    pair = Pair("(float[a, b, c, d, e, f, g, h] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }")
    pair.check(x=draw(*[2] * 8))
    pair.check(x=draw(*[3] * 8))


@pytest.mark.parametrize("factor", ["Mul(indices, large)", "Mul(ids, large)"])
def test_integers_that_outgrow_32_bits_stay_exact(factor):
    pair = Pair(f"""(int64[n] ids) => (int64[n] y) <int64 zero = {{0}}, int64 one = {{1}}, int64 large = {{1000000}}> {{
        count = Size(ids)
        indices = Range(zero, count, one)
        product = {factor}
        y = Add(product, ids) }}""")
    for length in 10, 2000, 3000, 20:
        ids = np.arange(length)
        np.testing.assert_array_equal(pair.session.run(None, {"ids": ids})[0], ids * 1_000_001)


def test_an_index_error_names_the_size_of_its_run():
    pair = Pair("(float[n] x, int64[2] i) => (float[2] y) { y = Gather(x, i) }")
    pair.check(x=draw(9), i=np.array([8, 0]))
    with pytest.raises(texelrt.InvalidError, match="from -5 to 4 for an axis of size 5"):
        pair.session.run(None, {"x": draw(5), "i": np.array([8, 0])})


def test_a_fixed_size_is_specialized_and_others_still_run():
    pair = Pair("(float[n] x) => (float[n] y) { y = Softmax(x) }", shapes={"x": [12]})
    pair.check(x=draw(12))
    assert pair.check(x=draw(13))[0] == 1
    assert pair.check(x=draw(14)) == (0, 0)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"z": [1, 2]}, "no input 'z'"),
        ({"x": [2]}, "has 2 axes, not 1"),
        ({"x": [(9, 3), 2]}, r"range 9\.\.3"),
        ({"x": [4, (2, 3)]}, r"fixed size 2, not 2\.\.3"),
    ],
)
def test_bad_ranges_are_refused(shapes, message):
    with pytest.raises(texelrt.InvalidError, match=message):
        Pair("(float[n, 2] x) => (float[n, 2] y) { y = Relu(x) }", shapes=shapes)
