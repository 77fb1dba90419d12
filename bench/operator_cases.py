"""One-node models that represent the operator families, at any size."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from cases import Array
from onnx import helper, numpy_helper

OPSET = 23
IR_VERSION = 11
RANDOM = np.random.default_rng(0)


@dataclass
class Weight:
    """An operand that is stored in the model; a bare array is fed on each run."""

    values: Array


@dataclass
class Node:
    op: str
    operands: list[Array | Weight | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    multiply_adds: int = 0
    outputs: int = 1

    def get_feeds(self) -> dict[str, Array]:
        return {f"x{i}": x for i, x in enumerate(self.operands) if isinstance(x, np.ndarray)}

    def make_model_proto(self) -> onnx.ModelProto:
        inputs = ["" if x is None else f"x{i}" for i, x in enumerate(self.operands)]
        outputs = [f"y{i}" for i in range(self.outputs)]
        graph = helper.make_graph(
            [helper.make_node(self.op, inputs, outputs, **self.attributes)],
            self.op,
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
                for name, x in self.get_feeds().items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(x.values, f"x{i}") for i, x in enumerate(self.operands) if isinstance(x, Weight)],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        return onnx.shape_inference.infer_shapes(model)


def make_floats(*shape: int) -> Array:
    return RANDOM.standard_normal(shape, np.float32)


def make_weights(*shape: int) -> Weight:
    return Weight(make_floats(*shape) * 0.05)


def make_indices(limit: int, *shape: int) -> Array:
    return RANDOM.integers(0, limit, shape)


def make_constant(values: object, dtype: type = np.int64) -> Weight:
    return Weight(np.array(values, dtype))


def make_families(side: int) -> dict[str, dict[str, Node]]:
    """Images are side/2 channels of side x side pixels; matrices have 8 x side rows and columns."""
    c, n, pixels = side // 2, 8 * side, side * side
    image, matrix = make_floats(1, c, side, side), make_floats(n, n)
    codes = RANDOM.integers(0, 256, (n, n), np.uint8)
    scale, zero = make_constant(0.05, np.float32), make_constant(128, np.uint8)
    per_channel = [Weight(np.abs(make_floats(c)) + 0.5) for _ in range(4)]
    same, window = {"pads": [1] * 4}, {"kernel_shape": [3, 3], "strides": [2, 2]}
    doubled = make_constant([1, 1, 2, 2], np.float32)
    permutations = RANDOM.permuted(np.tile(np.arange(n), (n, 1)), axis=1)
    boxes: list[Array | Weight | None] = [
        make_floats(1, n, 4),
        make_floats(1, 4, n),
        make_constant([100]),
        make_constant([0.5], np.float32),
    ]

    def make_recurrent_node(op: str, gates: int) -> Node:
        operands = [make_weights(1, gates * side, side), make_weights(1, gates * side, side)]
        return Node(op, [make_floats(c, 4, side), *operands], {"hidden_size": side}, c * 8 * gates * pixels)

    return {
        "pointwise": {
            "Relu": Node("Relu", [image]),
            "Gelu": Node("Gelu", [matrix]),
            "Celu": Node("Celu", [matrix]),
            "Add broadcast": Node("Add", [image, make_floats(c, 1, 1)]),
            "Where": Node("Where", [matrix > 0, matrix, matrix]),
            "Cast": Node("Cast", [matrix], {"to": onnx.TensorProto.INT32}),
            "Mod int64": Node("Mod", [make_indices(1000, n, n), make_constant(7)]),
        },
        "movement": {
            "Transpose matrix": Node("Transpose", [matrix]),
            "Transpose to NHWC": Node("Transpose", [image], {"perm": [0, 2, 3, 1]}),
            "Reshape": Node("Reshape", [make_floats(n - 1, n + 1), make_constant([n + 1, n - 1])]),
            "Concat": Node("Concat", [image, make_floats(1, 3, side, side), image], {"axis": 1}),
            "Slice": Node(
                "Slice", [matrix, make_constant([1]), make_constant([n]), make_constant([1]), make_constant([2])]
            ),
            "Pad reflect": Node("Pad", [image, make_constant([0, 0, 3, 3] * 2)], {"mode": "reflect"}),
            "Tile": Node("Tile", [make_floats(c, n), make_constant([16, 1])]),
            "DepthToSpace": Node("DepthToSpace", [image], {"blocksize": 2}),
        },
        "indexing": {
            "Gather": Node("Gather", [make_weights(4 * n, n), make_indices(4 * n, n)]),
            "GatherElements": Node("GatherElements", [matrix, permutations], {"axis": 1}),
            "GatherND": Node("GatherND", [matrix, make_indices(n, pixels, 2)]),
            "ScatterElements": Node("ScatterElements", [matrix, permutations, matrix], {"axis": 1}),
            "ScatterND": Node("ScatterND", [matrix, permutations[0, :side, None], make_floats(side, n)]),
            "OneHot": Node("OneHot", [make_indices(n, n), make_constant(n), make_constant([0, 1], np.float32)]),
        },
        "reduction": {
            "ReduceSum all": Node("ReduceSum", [abs(matrix)]),  # a sum that cancels has no float32 reference
            "ReduceMean rows": Node("ReduceMean", [matrix, make_constant([1])]),
            "ReduceMax columns": Node("ReduceMax", [matrix, make_constant([0])]),
            "ArgMax": Node("ArgMax", [matrix], {"axis": 1}),
            "CumSum": Node("CumSum", [matrix, make_constant(1)]),
            "TopK": Node("TopK", [matrix, make_constant([10])], outputs=2),
        },
        "normalization": {
            "Softmax": Node("Softmax", [matrix]),
            "LayerNormalization": Node("LayerNormalization", [matrix, make_weights(n), make_weights(n)]),
            "BatchNormalization": Node("BatchNormalization", [image, *per_channel]),
            "InstanceNormalization": Node("InstanceNormalization", [image, *per_channel[:2]]),
            "GroupNormalization": Node("GroupNormalization", [image, *per_channel[:2]], {"num_groups": 4}),
            "LRN": Node("LRN", [image], {"size": 5}),
        },
        "pooling": {
            "MaxPool": Node("MaxPool", [image], window),
            "AveragePool": Node("AveragePool", [image], window),
            "GlobalAveragePool": Node("GlobalAveragePool", [image]),
        },
        "resampling": {
            **{
                f"Resize {m}": Node("Resize", [image, None, doubled], {"mode": m})
                for m in ("nearest", "linear", "cubic")
            },
            "GridSample": Node("GridSample", [image, np.tanh(make_floats(1, side, side, 2))]),
        },
        "product": {
            "MatMul": Node("MatMul", [matrix, matrix], {}, n**3),
            "MatMul vector": Node("MatMul", [make_floats(1, n), make_weights(n, n)], {}, n * n),
            "Gemm": Node("Gemm", [matrix, make_weights(n, n), make_weights(n)], {"transB": 1}, n**3),
            "Einsum": Node("Einsum", [image, image], {"equation": "bhqd,bhkd->bhqk"}, c * side**3),
            "Attention": Node("Attention", [make_floats(1, 8, 4 * side, c)] * 3, {}, 256 * pixels * c),
        },
        "convolution": {
            "Conv 1x1": Node("Conv", [image, make_weights(c, c, 1, 1)], {}, pixels * c * c),
            "Conv 3x3": Node("Conv", [image, make_weights(c, c, 3, 3)], same, pixels * c * c * 9),
            "Conv grouped": Node(
                "Conv", [image, make_weights(c, c // 4, 3, 3)], same | {"group": 4}, pixels * c * c * 9 // 4
            ),
            "Conv depthwise": Node("Conv", [image, make_weights(c, 1, 3, 3)], same | {"group": c}, pixels * c * 9),
            "Conv 1-D": Node(
                "Conv", [make_floats(1, c, pixels), make_weights(c, c, 7)], {"pads": [3, 3]}, pixels * c * c * 7
            ),
            "ConvTranspose": Node(
                "ConvTranspose", [image, make_weights(c, 8, 4, 4)], {"strides": [2, 2]}, pixels * c * 128
            ),
        },
        "recurrent": {"GRU": make_recurrent_node("GRU", 3), "LSTM": make_recurrent_node("LSTM", 4)},
        "quantized": {
            "QuantizeLinear": Node("QuantizeLinear", [matrix, scale, zero]),
            "DequantizeLinear": Node("DequantizeLinear", [codes, scale, zero]),
            "DynamicQuantizeLinear": Node("DynamicQuantizeLinear", [matrix], outputs=3),
            "MatMulInteger": Node("MatMulInteger", [codes, Weight(codes), zero, zero], {}, n**3),
        },
        "signal": {
            "DFT": Node("DFT", [make_floats(side, n, 1)], {}, side * n * n.bit_length()),
            "STFT": Node(
                "STFT",
                [make_floats(1, 4 * pixels, 1), make_constant(side), make_weights(4 * side)],
                {"onesided": 1},
                8 * pixels * n.bit_length(),
            ),
        },
        "selection": {
            "NonZero": Node("NonZero", [matrix > 1]),
            "NonMaxSuppression": Node("NonMaxSuppression", boxes),
        },
    }
