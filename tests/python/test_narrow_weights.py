"""Weights keep their width on the device, and give the right result under every kind of schedule."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from conftest import BUILD
from models import save
from onnx import TensorProto
from quantized_models import ModelBuilder

CONFIGURATIONS = {
    "gl": [],
    "es3_min": ["--limits", "es3-min"],
    "desktop": ["--api", "desktop", "--like", "desktop"],
    "pi4": ["--like", "pi4"],
    "webgpu": ["-b", "webgpu", "--like", "desktop"],
    "gl_compute": ["-b", "gl-compute", "--limits", "es3-min"],
}
NARROW_FLOATS = [
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float6_e2m3fn,
    ml_dtypes.float6_e3m2fn,
    ml_dtypes.float4_e2m1fn,
    np.float16,
]


def add_nbits_product(m, rows, depth, columns, bits=4, has_zero_points=False, block_size=32):
    block_count = -(-depth // block_size)
    m.add_node(
        "MatMulNBits",
        m.add_input(m.make_floats(rows, depth)),
        m.make_integers(np.uint8, columns, block_count, block_size * bits // 8),
        m.make_scales(columns, block_count),
        m.make_integers(np.uint8, columns, -(-block_count * bits // 8)) if has_zero_points else None,
        K=depth,
        N=columns,
        bits=bits,
        block_size=block_size,
    )


def add_dequantized_product(m, rows, depth, columns, dtype=np.int8):
    limits = ml_dtypes.iinfo(dtype)
    weights, zero_points = (
        m.make_integers(dtype, *shape, low=limits.min, high=limits.max) for shape in ((columns, depth), (columns,))
    )
    weights = m.add_node("DequantizeLinear", weights, m.make_scales(columns) / limits.max * 8, zero_points, axis=0)
    m.add_node("Gemm", m.add_input(m.make_floats(rows, depth)), weights, transB=1)


def add_cast_product(m, rows, depth, columns, dtype):
    weights = m.add_node("Cast", m.make_floats(depth, columns, dtype=dtype), to=TensorProto.FLOAT)
    m.add_node("MatMul", m.add_input(m.make_floats(rows, depth) / 16), weights)


def add_integer_product(m, rows, depth, columns, is_cast):
    a, b = m.add_input(m.make_integers(np.uint8, rows, depth)), m.make_integers(np.int8, depth, columns)
    sums = m.add_node("MatMulInteger", a, b, np.uint8(131), m.make_integers(np.int8, columns))
    if is_cast:
        m.add_node(
            "Cast",
            m.add_node("Add", sums, m.make_integers(np.int32, columns, low=-999, high=999)),
            to=TensorProto.FLOAT,
        )


def add_convolution(m, channels, side, weight_shape, **attributes):
    weights = m.make_integers(np.int8, *weight_shape)
    weights = m.add_node("DequantizeLinear", weights, m.make_scales(weight_shape[0]) / 8, axis=0)
    m.add_node("Conv", m.add_input(m.make_floats(1, channels, side, side)), weights, **attributes)


def add_embedding(m, rows, columns):
    indices = m.add_input(np.array([[3, -1, 0, rows - 2, 17]]))
    m.add_node(
        "DequantizeLinear", m.add_node("Gather", m.make_integers(np.uint8, rows, columns), indices), np.float32(2)
    )


def add_block_embedding(m, rows, columns):
    indices = m.add_input(np.array([[3, -1, 0, rows - 2, 17]]))
    weights = m.make_integers(np.uint8, rows, columns // 2)
    m.add_node("GatherBlockQuantized", weights, indices, m.make_scales(rows, columns // 32), block_size=32)


def add_tied_embedding(m):
    weights, scales = m.add_operand(m.make_integers(np.uint8, 1001, 3, 16)), m.add_operand(m.make_scales(1001, 3))
    table, indices = m.add_node("Reshape", weights, [1001, 48]), m.add_input(np.array([[1000, 5]]))
    rows = m.add_node("GatherBlockQuantized", table, indices, scales, block_size=32)
    m.add_node("MatMulNBits", rows, weights, scales, K=96, N=1001, block_size=32)


def add_lstm(m, input_size, hidden_size):
    weights = [
        m.add_node(
            "DequantizeLinear", m.make_integers(np.int8, 1, 4 * hidden_size, size), m.make_scales(4 * hidden_size) / 8
        )
        for size in (input_size, hidden_size)
    ]
    m.add_node("LSTM", m.add_input(m.make_floats(12, 1, input_size)), *weights, hidden_size=hidden_size)


def add_weights_on_the_left(m):
    weights = m.add_node("DequantizeLinear", m.make_integers(np.int8, 50, 37), m.make_scales())
    m.add_node("MatMul", weights, m.add_input(m.make_floats(37, 9)))


def add_sliced_weights(m):
    weights = m.add_node("DequantizeLinear", m.make_integers(np.int8, 40, 99), m.make_scales(99))
    weights = m.add_node("Slice", weights, [35], [98], [1], [2])
    m.add_node("MatMul", m.add_input(m.make_floats(3, 40)), weights)


# Extents that fill neither words, texels nor tiles.
UNEVEN_MODELS = {
    "nbits_vector": lambda m: add_nbits_product(m, 1, 200, 38),
    "nbits_matrix": lambda m: add_nbits_product(m, 7, 77, 45, has_zero_points=True),
    "nbits_2": lambda m: add_nbits_product(m, 1, 130, 21, bits=2, has_zero_points=True, block_size=16),
    "nbits_8": lambda m: add_nbits_product(m, 2, 70, 19, bits=8),
    "int8": lambda m: add_dequantized_product(m, 5, 43, 30),
    "int8_one_column": lambda m: add_dequantized_product(m, 6, 1030, 1),
    "int4": lambda m: add_dequantized_product(m, 1, 43, 30, ml_dtypes.int4),
    "uint16": lambda m: add_dequantized_product(m, 1, 43, 30, np.uint16),
    "float16": lambda m: add_cast_product(m, 3, 43, 30, np.float16),
    "float8": lambda m: add_cast_product(m, 1, 43, 30, ml_dtypes.float8_e4m3fn),
    "exact_in_floats": lambda m: add_integer_product(m, 5, 43, 30, False),
    "exact_in_integers": lambda m: add_integer_product(m, 2, 601, 7, False),
    "cast_integers": lambda m: add_integer_product(m, 2, 601, 7, True),
    "convolution": lambda m: add_convolution(m, 7, 6, (18, 7, 3, 3), pads=[1] * 4),
    "depthwise": lambda m: add_convolution(m, 130, 5, (130, 1, 3, 3), group=130),
    "patches": lambda m: add_convolution(m, 3, 8, (22, 3, 4, 4), strides=[4, 4]),
    "embedding": lambda m: add_embedding(m, 51, 27),
    "weights_on_the_left": add_weights_on_the_left,
    "sliced": add_sliced_weights,
}
LARGE_MODELS = {
    "nbits_vector": lambda m: add_nbits_product(m, 1, 576, 192),
    "nbits_matrix": lambda m: add_nbits_product(m, 9, 576, 192),
    "int8": lambda m: add_dequantized_product(m, 1, 576, 192),
    "float16": lambda m: add_cast_product(m, 9, 576, 192, np.float16),
    "bfloat16": lambda m: add_cast_product(m, 1, 576, 192, ml_dtypes.bfloat16),
    "integers": lambda m: add_integer_product(m, 9, 576, 192, True),
    "convolution": lambda m: add_convolution(m, 64, 6, (96, 64, 3, 3)),
    "embedding": lambda m: add_embedding(m, 1001, 96),
    "block_embedding": lambda m: add_block_embedding(m, 1001, 96),
    "tied_embedding": add_tied_embedding,
    "lstm": lambda m: add_lstm(m, 160, 96),
}


def save_cases(tmp_path_factory, models):
    directory = tmp_path_factory.mktemp("cases")
    cases = []
    for name, add_nodes in models.items():
        builder = ModelBuilder()
        add_nodes(builder)
        cases.append(builder.save_case(directory / name))
    return cases


@pytest.fixture(scope="module")
def uneven_cases(tmp_path_factory):
    return save_cases(tmp_path_factory, UNEVEN_MODELS)


@pytest.fixture(scope="module")
def large_cases(tmp_path_factory):
    return save_cases(tmp_path_factory, LARGE_MODELS)


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_results_match(cli, uneven_cases, large_cases, configuration):
    cli("test", *uneven_cases, *large_cases, "--poison", *CONFIGURATIONS[configuration])


def test_results_match_with_2x2_packing(cli, uneven_cases):
    cli("test", *uneven_cases, "--packing", "2x2")


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_weights_take_about_the_size_of_the_file(cli, large_cases, configuration):
    rows = cli("bench", *large_cases, "--runs", 1, "--json", *CONFIGURATIONS[configuration]).objects
    for case, row in zip(large_cases, rows, strict=True):
        assert row["weightBytes"] <= 1.2 * (case / "model.onnx").stat().st_size, case.name


@pytest.mark.parametrize("backend", ["gl", "webgpu"])
def test_every_encoding_of_a_narrow_float_is_decoded(cli, backend):
    builder = ModelBuilder(opset=28)
    indices = builder.add_input(np.arange(2**16, dtype=np.int32))
    for dtype in NARROW_FLOATS:
        encodings = np.arange(2**16) % 2 ** ml_dtypes.finfo(dtype).bits
        table = encodings.astype(f"u{np.dtype(dtype).itemsize}").view(dtype)
        builder.add_node("Gather", builder.add_node("Cast", table, to=TensorProto.FLOAT), indices)
    cli("test", builder.save_case("case"), "-b", backend, "--rtol", 0, "--atol", 1e-37)


def test_an_integer_product_is_exact_beyond_the_precision_of_float32(cli):
    builder = ModelBuilder()
    a, b = (builder.make_integers(np.uint8, *shape, low=250, high=255) for shape in ((2, 1001), (1001, 8)))
    builder.add_node("MatMulInteger", builder.add_input(a), b)
    cli("test", builder.save_case("case"))


def test_an_integer_product_is_exact_under_float16_storage(cli):
    builder = ModelBuilder()
    add_integer_product(builder, 9, 64, 192, is_cast=False)
    cli("test", builder.save_case("case"), "--fp16", "--no-fuse")


def measure_peak_bytes(model):
    """The peak resident size of a process that runs `model`, which has the software renderer's textures in it."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, BUILD / "texelrt", "run", model, "--no-cache"]
    return 1024 * int(subprocess.check_output(command))


@pytest.mark.parametrize(
    ("add_nodes", "bytes_per_weight"),
    [
        (lambda m, columns: add_nbits_product(m, 1, 4096, columns), 3.5),
        (lambda m, columns: add_dequantized_product(m, 1, 4096, columns), 3.5),
        (lambda m, columns: add_cast_product(m, 1, 4096, columns, np.float16), 5.5),
    ],
)
def test_loading_makes_no_float32_copy(add_nodes, bytes_per_weight):
    """The limit is below the file's size plus the 4 bytes per weight of a copy."""
    peaks = []
    for columns in (64, 8256):
        builder = ModelBuilder()
        add_nodes(builder, columns)
        peaks.append(measure_peak_bytes(save(builder.build_model())))
    assert peaks[1] - peaks[0] < bytes_per_weight * 4096 * 8192
