"""Variants of the elementwise, shape, movement and reduction operators."""

import math

import numpy as np
from numpy.typing import DTypeLike
from onnx import helper
from sampler import Node, Sampler, Variant

ALL_TYPES = (np.float32, np.float32, np.float32, np.float16, np.int64, np.int32, np.uint8, np.bool_)
INT64 = np.iinfo(np.int64)


def make_int64_array(values: list[int]) -> np.ndarray:
    return np.array(values, np.int64)


def draw_any_type(rng: Sampler, low: int = 1, high: int = 4) -> np.ndarray:
    return rng.draw_tensor(rng.draw_shape(low, high), *ALL_TYPES)


def make_node_with_list(
    opset: int, since: int, x: np.ndarray, name: str, values: list[int], **attributes: object
) -> Node:
    """`values` is an input from opset `since` on, and an attribute before."""
    if opset >= since:
        return Node(opset, [x, make_int64_array(values)], attributes)
    return Node(opset, [x], {name: values, **attributes})


def draw_operands(rng: Sampler, count: int, *dtypes: DTypeLike) -> list[np.ndarray]:
    shape = rng.draw_shape(0, 5)
    first = rng.draw_tensor(rng.draw_broadcastable_shape(shape), *dtypes)
    return [first] + [rng.draw_tensor(rng.draw_broadcastable_shape(shape), first.dtype) for _ in range(count - 1)]


def make_quotient(rng: Sampler, fmod: bool) -> Node:
    a, b = draw_operands(rng, 2)
    attributes = {"fmod": 1 if a.dtype.kind == "f" else rng.draw_flag()} if fmod else {}
    return Node(13, [a, np.where(b == 0, b.dtype.type(3), b)], attributes)


def make_power(rng: Sampler) -> Node:
    base = rng.draw_tensor(rng.draw_shape())
    exponent = rng.draw_integers(
        rng.draw_broadcastable_shape(base.shape), 0, 4, rng.pick(np.float32, np.int32, np.int64)
    )
    return Node(15, [base, exponent])


def make_clip(rng: Sampler) -> Node:
    if rng.draw_flag():
        return Node(7, [rng.draw_floats(rng.draw_shape())], {"min": rng.pick(None, -1.5), "max": rng.pick(None, 0.25)})
    x = rng.draw_tensor(rng.draw_shape())
    return Node(13, [x, rng.pick(None, rng.draw_tensor([], x.dtype)), rng.pick(None, rng.draw_tensor([], x.dtype))])


def make_cast(rng: Sampler) -> Node:
    to = helper.np_dtype_to_tensor_dtype(np.dtype(rng.pick(*ALL_TYPES, np.int8, np.int16, np.float64)))
    x = draw_any_type(rng, 0)
    return Node(rng.pick(9, 21), [np.abs(x) if x.dtype.kind == "f" else x], {"to": to})


def make_where(rng: Sampler) -> Node:
    a, b = draw_operands(rng, 2)
    return Node(
        16, [rng.draw_tensor(rng.draw_broadcastable_shape(np.broadcast_shapes(a.shape, b.shape)), np.bool_), a, b]
    )


def make_reshape(rng: Sampler) -> Node:
    x = draw_any_type(rng)
    shape = [1] * rng.draw_int(1, 5)
    for size in x.shape:
        shape[rng.draw_int(0, len(shape) - 1)] *= size
    shape = [0 if x.shape[axis : axis + 1] == (size,) and rng.draw_flag() else size for axis, size in enumerate(shape)]
    if rng.draw_flag():
        shape[rng.draw_axis(len(shape))] = -1
    return Node(rng.pick(7, 21), [x, make_int64_array(shape)])


def make_squeeze(rng: Sampler) -> Node:
    shape = rng.draw_shape(1, 5)
    axes = rng.draw_axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return rng.pick(
        Node(13, [rng.draw_floats(shape)]),
        make_node_with_list(rng.pick(11, 13), 13, rng.draw_floats(shape), "axes", axes),
    )


def make_unsqueeze(rng: Sampler) -> Node:
    rank = rng.draw_int(1, 6)
    axes = rng.draw_axes(rank)
    return make_node_with_list(
        rng.pick(11, 13), 13, draw_any_type(rng, rank - len(axes), rank - len(axes)), "axes", axes
    )


def make_concat(rng: Sampler) -> Node:
    x = draw_any_type(rng)
    axis = rng.draw_axis(x.ndim)
    parts = [x.take(np.zeros(rng.draw_int(0, 5), int), axis) for _ in range(rng.pick(0, 1, 2, 5, 18))]
    return Node(13, [x, *(rng.draw_tensor(part.shape, x.dtype) for part in parts)], {"axis": axis})


def make_split(rng: Sampler) -> Node:
    x = rng.draw_tensor(rng.draw_shape())
    axis = rng.draw_axis(x.ndim)
    if rng.draw_flag():
        count = math.ceil(x.shape[axis] / rng.draw_int(1, x.shape[axis]))
        return Node(18, [x], {"axis": axis, "num_outputs": count}, count)
    cuts = sorted(rng.draw_int(0, x.shape[axis]) for _ in range(rng.draw_int(0, 3)))
    node = make_node_with_list(rng.pick(11, 13), 13, x, "split", np.diff([0, *cuts, x.shape[axis]]).tolist(), axis=axis)
    node.outputs = len(cuts) + 1
    return node


def make_slice(rng: Sampler) -> Node:
    x = draw_any_type(rng)
    axes = rng.draw_axes(x.ndim)
    steps = [rng.pick(1, 1, 2, 3, -1, -2, 99) for _ in axes]
    starts = [rng.pick(rng.draw_int(-6, 6), -20 if step > 0 else 20) for step in steps]
    ends = [rng.pick(rng.draw_int(-14, 14), INT64.max if step > 0 else INT64.min) for step in steps]
    if rng.draw_int(0, 3) == 0:
        return Node(9, [x], {"starts": starts, "ends": ends, "axes": [axis % x.ndim for axis in axes]})
    return Node(
        13, [x, make_int64_array(starts), make_int64_array(ends), make_int64_array(axes), make_int64_array(steps)]
    )


def make_transpose(rng: Sampler) -> Node:
    x = draw_any_type(rng, 1, 5)
    return Node(13, [x], {"perm": rng.pick(None, rng.random.permutation(x.ndim).tolist())})


def make_expand(rng: Sampler) -> Node:
    shape = rng.draw_shape()
    return Node(
        13,
        [rng.draw_tensor(rng.draw_broadcastable_shape(shape)), make_int64_array(rng.draw_broadcastable_shape(shape))],
    )


def make_tile(rng: Sampler) -> Node:
    x = rng.draw_tensor(rng.draw_shape())
    return Node(13, [x, rng.draw_integers([x.ndim], 1, 3)])


def make_pad(rng: Sampler) -> Node:
    x = rng.draw_floats(rng.draw_shape(1, 3))
    mode = rng.pick("constant", "reflect", "edge", "wrap")
    crop = mode == "constant"
    pads = [rng.draw_int(-((size - 1) // 2) * crop, size - 1) for size in x.shape * 2]
    if mode != "wrap" and rng.draw_flag():
        return Node(9, [x], {"pads": pads, "mode": mode, "value": 1.5})
    axes = rng.draw_axes(x.ndim)
    chosen = [pads[side + axis % x.ndim] for side in (0, x.ndim) for axis in axes]
    return Node(
        19, [x, make_int64_array(chosen), rng.pick(None, rng.draw_floats([])), make_int64_array(axes)], {"mode": mode}
    )


def make_center_crop_pad(rng: Sampler) -> Node:
    x = rng.draw_floats(rng.draw_shape())
    axes = rng.draw_axes(x.ndim)
    return Node(18, [x, rng.draw_integers([len(axes)], 1, 9)], {"axes": axes})


def make_depth_to_space(rng: Sampler) -> Node:
    side = rng.draw_int(1, 3)
    x = rng.draw_floats([rng.draw_int(1, 2), rng.draw_int(1, 5) * side * side, *rng.draw_shape(2, 2)])
    return Node(13, [x], {"blocksize": side, "mode": rng.pick(None, "DCR", "CRD")})


def make_space_to_depth(rng: Sampler) -> Node:
    side = rng.draw_int(1, 3)
    return Node(
        13,
        [rng.draw_floats([*rng.draw_shape(2, 2), rng.draw_int(1, 5) * side, rng.draw_int(1, 5) * side])],
        {"blocksize": side},
    )


def make_reverse_sequence(rng: Sampler) -> Node:
    x = rng.draw_floats(rng.draw_shape(2))
    time = rng.draw_flag()
    lengths = rng.draw_integers([x.shape[1 - time]], 1, x.shape[time])
    return Node(10, [x, lengths], {"time_axis": time, "batch_axis": 1 - time})


def draw_indices(rng: Sampler, size: int, shape: list[int]) -> np.ndarray:
    return rng.draw_integers(shape, -size, size - 1, rng.pick(np.int32, np.int64))


def make_gather(rng: Sampler) -> Node:
    x = draw_any_type(rng, 1, 3)
    axis = rng.draw_axis(x.ndim)
    return Node(13, [x, draw_indices(rng, x.shape[axis], rng.draw_shape(0, 2))], {"axis": axis})


def make_gather_elements(rng: Sampler) -> Node:
    x = draw_any_type(rng)
    axis = rng.draw_axis(x.ndim)
    shape = [rng.draw_int(1, size) for size in x.shape]
    shape[axis] = rng.draw_int(1, 9)
    return Node(13, [x, draw_indices(rng, x.shape[axis], shape)], {"axis": axis})


def make_gather_nd(rng: Sampler) -> Node:
    x = draw_any_type(rng)
    batch = rng.draw_int(0, x.ndim - 1)
    shape = [*x.shape[:batch], *rng.draw_shape(0, 2)]
    columns = [draw_indices(rng, size, shape) for size in x.shape[batch : rng.draw_int(batch + 1, x.ndim)]]
    return Node(13, [x, np.stack(columns, -1).astype(np.int64)], {"batch_dims": batch})


def make_reduce(rng: Sampler, axes_input_since: int = 18) -> Node:
    x = rng.draw_floats(rng.draw_shape(1, 5), 0.9, 1.1)
    opset = rng.pick(7, 11, 13, 18)
    node = make_node_with_list(
        opset, axes_input_since, x, "axes", rng.draw_axes(x.ndim, opset >= 11), keepdims=rng.draw_flag()
    )
    return rng.pick(node, node, node, Node(opset, [x[..., :2].reshape(-1, 1)[:50]], {"keepdims": rng.draw_flag()}))


def make_arg_extreme(rng: Sampler) -> Node:
    x = rng.draw_integers(rng.draw_shape(), -4, -1, rng.pick(np.float32, np.int32))
    return Node(
        13, [x], {"axis": rng.draw_axis(x.ndim), "keepdims": rng.draw_flag(), "select_last_index": rng.draw_flag()}
    )


def make_range(rng: Sampler) -> Node:
    dtype = rng.pick(np.float32, np.int32, np.int64)
    step = rng.pick(1, 3, -1, -2) / (4 if dtype is np.float32 else 1)
    return Node(11, [dtype(rng.draw_int(-9, 9)), dtype(rng.draw_int(-20, 20)), dtype(step)])


def make_one_hot(rng: Sampler) -> Node:
    indices = rng.draw_integers(rng.draw_shape(1, 3), -7, 7)
    return Node(
        11, [indices, np.int64(rng.draw_int(1, 6)), rng.draw_floats([2])], {"axis": rng.draw_axis(indices.ndim + 1)}
    )


def make_compress(rng: Sampler) -> Node:
    x = draw_any_type(rng)
    axis = rng.pick(None, rng.draw_axis(x.ndim))
    return Node(
        11, [x, rng.draw_tensor([rng.draw_int(1, x.size if axis is None else x.shape[axis])], np.bool_)], {"axis": axis}
    )


def make_unique(rng: Sampler) -> Node:
    x = rng.draw_integers(rng.draw_shape(1, 3), -1, 1, rng.pick(np.float32, np.int64))
    return Node(11, [x], {"axis": rng.pick(None, rng.draw_axis(x.ndim)), "sorted": rng.draw_flag()}, 4)


def make_unary(rng: Sampler, low: float = -9, high: float = 9, **attributes: float) -> Node:
    return Node(21, [rng.draw_floats(rng.draw_shape(0), low, high)], attributes)


VARIANTS: list[Variant] = [
    ("Abs Neg Sign", lambda rng: Node(13, [rng.draw_tensor(rng.draw_shape(0))])),
    ("Ceil Floor Round Reciprocal Exp Erf Sin Cos Atan Sinh Cosh Tanh Asinh", make_unary),
    ("Acos Asin Atanh Tan", lambda rng: make_unary(rng, -0.99, 0.99)),
    ("Log Sqrt Acosh", lambda rng: make_unary(rng, 1.01, 1e6)),
    ("Relu Sigmoid Softplus Softsign HardSwish Mish Gelu", make_unary),
    ("LeakyRelu Elu Celu ThresholdedRelu", lambda rng: make_unary(rng, alpha=rng.pick(-1.5, 0.1, 2.0))),
    ("HardSigmoid", lambda rng: make_unary(rng, alpha=rng.pick(-0.5, 0.1), beta=rng.pick(0.0, 0.6))),
    ("Selu", lambda rng: make_unary(rng, alpha=2.0, gamma=rng.pick(0.5, 3.0))),
    ("Shrink", lambda rng: make_unary(rng, bias=rng.pick(0.0, 1.5), lambd=2.0)),
    ("Add Sub Mul Less Greater Equal LessOrEqual GreaterOrEqual", lambda rng: Node(16, draw_operands(rng, 2))),
    ("Min Max", lambda rng: Node(13, draw_operands(rng, rng.draw_int(1, 4)))),
    ("Sum Mean", lambda rng: Node(13, [rng.draw_floats([3, 5]) for _ in range(rng.pick(1, 3, 20))])),
    ("And Or Xor", lambda rng: Node(7, draw_operands(rng, 2, np.bool_))),
    (
        "BitwiseAnd BitwiseOr BitwiseXor",
        lambda rng: Node(18, draw_operands(rng, 2, np.int8, np.int32, np.int64, np.uint16)),
    ),
    ("Div", lambda rng: make_quotient(rng, fmod=False)),
    ("Mod", lambda rng: make_quotient(rng, fmod=True)),
    ("Pow", make_power),
    ("Clip", make_clip),
    ("Cast", make_cast),
    ("Where", make_where),
    (
        "Shape",
        lambda rng: Node(
            15, [draw_any_type(rng, 0)], {"start": rng.draw_int(-5, 5), "end": rng.pick(None, rng.draw_int(-5, 5))}
        ),
    ),
    ("Flatten", lambda rng: Node(13, [draw_any_type(rng, 2)], {"axis": rng.draw_int(-2, 2)})),
    ("Reshape", make_reshape),
    ("Squeeze", make_squeeze),
    ("Unsqueeze", make_unsqueeze),
    ("Concat", make_concat),
    ("Split", make_split),
    ("Slice", make_slice),
    ("Transpose", make_transpose),
    ("Expand", make_expand),
    ("Tile", make_tile),
    ("Pad", make_pad),
    ("CenterCropPad", make_center_crop_pad),
    ("DepthToSpace", make_depth_to_space),
    ("SpaceToDepth", make_space_to_depth),
    ("ReverseSequence", make_reverse_sequence),
    ("Gather", make_gather),
    ("GatherElements", make_gather_elements),
    ("GatherND", make_gather_nd),
    ("ReduceSum", lambda rng: make_reduce(rng, 13)),
    (
        "ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp",
        make_reduce,
    ),
    ("ArgMax ArgMin", make_arg_extreme),
    ("Range", make_range),
    ("OneHot", make_one_hot),
    ("EyeLike", lambda rng: Node(9, [rng.draw_tensor(rng.draw_shape(2, 2))], {"k": rng.draw_int(-3, 3)})),
    (
        "Trilu",
        lambda rng: Node(
            14,
            [rng.draw_floats(rng.draw_shape(2)), rng.pick(None, rng.draw_integers([], -5, 5))],
            {"upper": rng.draw_flag()},
        ),
    ),
    (
        "NonZero",
        lambda rng: Node(13, [rng.draw_integers(rng.draw_shape(), -1, 1, rng.pick(np.float32, np.int64, np.bool_))]),
    ),
    ("Compress", make_compress),
    ("Unique", make_unique),
]
