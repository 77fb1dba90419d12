"""Compares the quantized operators of the com.microsoft domain with onnxruntime's."""

import ml_dtypes
import numpy as np
import pytest
from models import save
from quantized_models import ModelBuilder


def make_parameters(m, dtype, scale):
    return np.float32(scale), m.make_integers(dtype, low=0, high=40) + dtype(0 if dtype is np.int8 else 100)


def add_quantized_input(m, dtype, scale, *shape):
    return m.add_input(m.make_integers(dtype, *shape)), *make_parameters(m, dtype, scale)


def add_arithmetic(m, dtype):
    # Powers of two make exact ties, and an odd zero point shows whether it is added before rounding.
    for scales in ((0.5, 0.25, 1), (0.0213, 0.0171, 0.0437)):
        a, b = add_quantized_input(m, dtype, scales[0], 3, 5, 40), add_quantized_input(m, dtype, scales[1], 5, 1)
        m.add_node("QLinearAdd", *a, *b, np.float32(scales[2]), dtype(51))
        m.add_node("QLinearMul", *a, *b, np.float32(scales[2] * 4), dtype(51))


def add_activations(m, dtype):
    x = add_quantized_input(m, dtype, 0.0313, 2, 7, 30)
    m.add_node("QLinearLeakyRelu", *x, *make_parameters(m, dtype, 0.0271), alpha=0.13)
    m.add_node("QLinearSigmoid", *x, np.float32(1 / 256), dtype(np.iinfo(dtype).min))
    for opset, axis in ((13, -1), (13, 1), (11, 1)):
        m.add_node("QLinearSoftmax", *x, np.float32(1 / 256), dtype(np.iinfo(dtype).min), opset=opset, axis=axis)


def add_pools(m, dtype):
    x, output = add_quantized_input(m, dtype, 0.0313, 2, 6, 7, 9), make_parameters(m, dtype, 0.0271)
    for channels_last in (0, 1):
        m.add_node("QLinearGlobalAveragePool", *x, *output, channels_last=channels_last)
        window = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 1]}
        m.add_node(
            "QLinearAveragePool", *x, *output, channels_last=channels_last, count_include_pad=channels_last, **window
        )


def add_selections(m, dtype):
    a, b = add_quantized_input(m, dtype, 0.0313, 4, 9), add_quantized_input(m, dtype, 0.0171, 4, 9)
    m.add_node("QLinearConcat", *a[1:], *a, *b, axis=-1)
    m.add_node("QLinearWhere", m.add_input(m.make_floats(4, 9) > 0), *a, *b, *make_parameters(m, dtype, 0.0271))


def add_products(m, dtype):
    a = add_quantized_input(m, dtype, 0.0313, 5, 40)
    # Without VNNI instructions, onnxruntime's uint8 x int8 products saturate unless the weights fit 7 bits.
    weights = m.make_integers(dtype, 40, 33) // 2
    scales, zero_points = m.make_scales(33), m.make_integers(dtype, 33, low=0, high=9)
    bias = m.make_integers(np.int32, 33, low=-999, high=999)
    m.add_node(
        "QGemm", *a, weights.T, scales, zero_points, bias, *make_parameters(m, dtype, 0.271), transB=1, alpha=0.7
    )
    m.add_node("QGemm", *add_quantized_input(m, dtype, 0.0313, 40, 5), weights, scales[0], zero_points[0], transA=1)
    m.add_node("MatMulIntegerToFloat", a[0], weights, a[1], scales, a[2], zero_points, m.make_floats(33))
    x = m.add_input(m.make_floats(2, 3, 40))
    m.add_node("DynamicQuantizeMatMul", x, weights, scales, zero_points, m.make_floats(33))
    m.add_node("DynamicQuantizeMatMul", x, weights, scales[0])


def add_convolution(m, dtype):
    x = add_quantized_input(m, dtype, 0.0313, 1, 6, 7, 8)
    weights = m.make_integers(dtype, 32, 4, 3, 3), m.make_scales(32), np.full(32, 3, dtype)
    bias = m.make_integers(np.int32, 32, low=-999, high=999)
    attributes = {"domain": "com.microsoft", "channels_last": 1, "group": 2, "pads": [1] * 4}
    m.add_node("QLinearConv", *x, *weights, *make_parameters(m, dtype, 0.271), bias, **attributes)


def add_nbits_options(m):
    a, weights, scales = m.add_input(m.make_floats(2, 3, 80)), m.make_integers(np.uint8, 20, 3, 16), m.make_scales(60)
    attributes = {"K": 80, "N": 20, "block_size": 32}
    m.add_node("MatMulNBits", a, weights, scales, m.make_integers(np.uint8, 40), None, m.make_floats(20), **attributes)
    m.add_node("MatMulNBits", a, weights, scales, m.make_floats(20, 3) + 7, **attributes)
    m.add_node("MatMulNBits", a, weights, scales, None, m.make_integers(np.int32, 80, low=0, high=2), **attributes)
    m.add_node("MatMulNBits", a, weights[:0], scales, None, None, m.make_floats(20), **attributes)
    halves = m.add_input(m.make_floats(1, 80, dtype=np.float16))
    m.add_node("MatMulNBits", halves, weights, scales.astype(np.float16), **attributes)


def add_bnb4_products(m):
    a, weights = m.add_input(m.make_floats(3, 45)), m.make_integers(np.uint8, (45 * 27 + 1) // 2)
    for quant_type in (0, 1):
        m.add_node("MatMulBnb4", a, weights, m.make_scales(19) * 100, K=45, N=27, block_size=64, quant_type=quant_type)


def add_block_gathers(m):
    indices = m.add_input(np.array([[4, -3], [0, 19]], np.int32))
    for bits in (2, 4, 8):
        weights, scales = m.make_integers(np.uint8, 20, 96 * bits // 8), m.make_scales(20, 3)
        for zero_points in (None, m.make_integers(np.uint8, 20, -(-3 * bits // 8))):
            m.add_node("GatherBlockQuantized", weights, indices, scales, zero_points, bits=bits, block_size=32)
    weights, zero_points = (m.make_integers(ml_dtypes.int4, rows, 30, low=-8, high=7) for rows in (40, 3))
    attributes = {"block_size": 16, "gather_axis": 1, "quantize_axis": 0}
    m.add_node("GatherBlockQuantized", weights, indices, m.make_scales(3, 30), zero_points, **attributes)
    weights = m.make_floats(40, 30, dtype=ml_dtypes.float8_e4m3fn)
    m.add_node("GatherBlockQuantized", weights, m.add_input(np.array([39, 40, -41])), m.make_scales(1, 1), block_size=0)


def check_case(cli, builder):
    case = builder.save_case("case")
    for backend in ("cpu", "gl"):
        cli("test", case, "-b", backend)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    "add_nodes", [add_arithmetic, add_activations, add_pools, add_selections, add_products, add_convolution]
)
def test_8_bit_operators(cli, add_nodes, dtype):
    builder = ModelBuilder()
    add_nodes(builder, dtype)
    check_case(cli, builder)


@pytest.mark.parametrize("add_nodes", [add_nbits_options, add_bnb4_products, add_block_gathers])
def test_block_quantized_operators(cli, add_nodes):
    builder = ModelBuilder()
    add_nodes(builder)
    check_case(cli, builder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bits": 3}, "bits is 3"),
        ({"block_size": 24}, "block_size must be a power of two"),
        ({"N": 9}, "B must have the 288 elements"),
        ({"K": 63}, "not K = 63"),
        ({"weight_prepacked": 1}, "weight_prepacked is 1"),
    ],
)
def test_a_bad_nbits_product_is_refused(refusal, changes, message):
    builder = ModelBuilder()
    operands = (
        builder.add_input(builder.make_floats(1, 64)),
        builder.make_integers(np.uint8, 8, 2, 16),
        builder.make_scales(16),
    )
    name = builder.add_node("MatMulNBits", *operands, **{"K": 64, "N": 8, "block_size": 32} | changes)
    error = refusal("run", save(builder.build_model()))
    assert name in error
    assert message in error
