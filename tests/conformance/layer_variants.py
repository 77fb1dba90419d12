"""Variants of the matrix, normalization, attention and quantization operators."""

import numpy as np
from sampler import Node, Sampler, Variant
from spatial_variants import draw_window


def make_mat_mul(rng: Sampler) -> Node:
    rows, inner, columns = rng.draw_ints(3, 1, 13)
    a = rng.draw_small_floats(*rng.pick([], [rows], [3, rows], [2, 1, rows]), inner)
    b = rng.draw_small_floats(*rng.pick([inner], [inner, columns], [3, inner, columns], [1, 1, inner, columns]))
    dtype = rng.pick(np.float32, np.float32, np.float64, np.int32, np.int64)
    return Node(13, [(a * 3).astype(dtype), (b * 3).astype(dtype)])


def make_gemm(rng: Sampler) -> Node:
    rows, inner, columns = rng.draw_ints(3, 1, 13)
    flips = {"transA": rng.draw_flag(), "transB": rng.draw_flag()}
    a, b = rng.draw_small_floats(rows, inner), rng.draw_small_floats(inner, columns)
    bias = rng.draw_small_floats(*rng.pick([], [columns], [rows, 1], [rows, columns]))
    operands = [a.T if flips["transA"] else a, b.T if flips["transB"] else b, bias]
    return Node(rng.pick(7, 13), operands, flips | {"alpha": rng.pick(1.0, -0.5), "beta": rng.pick(1.0, 0.0, 2.5)})


def make_einsum(rng: Sampler) -> Node:
    sizes = dict(zip("abcdE", rng.draw_ints(5, 1, 5), strict=True))
    terms = ["".join(rng.pick(*sizes) for _ in range(rng.draw_int(0, 4))) for _ in range(rng.draw_int(1, 4))]
    output = "".join(rng.random.permutation(sorted(set("".join(terms))))[: rng.draw_int(0, 3)])
    dots = rng.pick("", "...")
    operands = [
        rng.draw_small_floats(*(rng.pick([], [2], [3, 1]) if dots else []), *(sizes[k] for k in term)) for term in terms
    ]
    equation = ", ".join(dots + term for term in terms) + rng.pick("", f"->{output}{dots}")
    expected = np.asarray(np.einsum(equation, *(x.astype(np.float64) for x in operands)), np.float32)
    return Node(12, operands, {"equation": equation or "->"}, expected=[expected])


def make_det(rng: Sampler) -> Node:
    size = rng.draw_int(1, 7)
    return Node(11, [rng.draw_small_floats(*rng.draw_ints(rng.draw_int(0, 2), 1, 3), size, size)])


def draw_activations(rng: Sampler, min_rank: int = 1) -> np.ndarray:
    return rng.draw_small_floats(*rng.draw_ints(rng.draw_int(min_rank, 4), 2, 7)) * 3


def make_softmax(rng: Sampler) -> Node:
    x = draw_activations(rng) * 10
    return Node(rng.pick(11, 13), [x], {"axis": rng.draw_axis(x.ndim)})


def make_loss(rng: Sampler) -> Node:
    x = draw_activations(rng, 2)
    targets = rng.random.integers(0, x.shape[1], x.shape[:1] + x.shape[2:])
    targets.flat[0] = -100
    attributes = {"reduction": rng.pick("none", "sum", "mean"), "ignore_index": -100}
    operands = [x, targets, *rng.pick([], [rng.draw_small_floats(x.shape[1], low=0.5)])]
    return Node(13, operands, attributes)


def make_batch_normalization(rng: Sampler) -> Node:
    x = draw_activations(rng, 2)
    opset, attributes, outputs = rng.pick((7, {"spatial": 0}, 1), (9, {}, 1), (15, {"training_mode": 1}, 3))
    parameters = [rng.draw_small_floats(*x.shape[1 : None if opset == 7 else 2], low=0.1) for _ in range(4)]
    return Node(opset, [x, *parameters], attributes, outputs)


def draw_input_and_channel_parameters(rng: Sampler, channels: int) -> list[np.ndarray]:
    return [
        rng.draw_small_floats(2, channels, *rng.draw_ints(rng.draw_int(1, 3), 3, 6)),
        *rng.draw_small_floats(2, channels),
    ]


def make_group_normalization(rng: Sampler) -> Node:
    groups = rng.draw_int(1, 3)
    return Node(21, draw_input_and_channel_parameters(rng, groups * rng.draw_int(1, 5)), {"num_groups": groups})


def make_layer_normalization(rng: Sampler, subtracts_mean: bool = True) -> Node:
    x = draw_activations(rng)
    axis = rng.draw_axis(x.ndim)
    scale, bias = rng.draw_small_floats(2, *x.shape[axis:])
    if subtracts_mean:
        return Node(17, [x, scale, rng.draw_optional(bias)], {"axis": axis}, outputs=3)
    return Node(23, [x, scale], {"axis": axis})


def draw_feature_maps(rng: Sampler) -> np.ndarray:
    return rng.draw_small_floats(2, rng.draw_int(2, 9), 3, 5) * 9


def make_attention(rng: Sampler) -> Node:
    shared, length, past = rng.draw_int(1, 2), rng.draw_int(1, 6), rng.draw_int(1, 5)
    heads = shared * rng.draw_int(1, 3)
    attributes = {"is_causal": rng.draw_flag(), "softcap": rng.pick(0.0, 0.5)}
    q, k, v = (
        rng.draw_small_floats(2, heads, length, 6),
        rng.draw_small_floats(2, shared, length, 6),
        rng.draw_small_floats(2, shared, length, 5),
    )
    if rng.draw_flag():
        q, k, v = (x.swapaxes(1, 2).reshape(2, length, -1) for x in (q, k, v))
        attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
    allowed = rng.draw_small_floats(*rng.pick([], [2, 1]), length, past + length) > -0.5
    allowed[..., 0] = True
    operands = [
        q,
        k,
        v,
        rng.draw_optional(allowed),
        rng.draw_small_floats(2, shared, past, 6),
        rng.draw_small_floats(2, shared, past, 5),
    ]
    return Node(23, operands, attributes, outputs=3)


def make_masked_attention(rng: Sampler) -> Node:
    """Every combination of mask, cache, causality, softcap and score output, with rows that are fully masked."""
    kv_heads, query_count, key_count = rng.draw_int(1, 2), rng.draw_int(1, 6), rng.draw_int(2, 9)
    q, k, v = (
        rng.draw_small_floats(2, kv_heads * 2, query_count, 6) * 3,
        *rng.draw_small_floats(2, 2, kv_heads, key_count, 6),
    )
    cache = rng.pick("none", "internal", "external", "external")
    past = list(rng.draw_small_floats(2, 2, kv_heads, 3, 6)) if cache == "internal" else [None, None]
    lengths = rng.draw_integers([2], 0, key_count) if cache == "external" else None
    mask_shape = (*rng.pick([], [2, 1]), query_count, key_count + 3 * (cache == "internal"))
    allowed = (rng.draw_small_floats(*mask_shape) > -0.5) & (rng.draw_small_floats(*mask_shape[:-1], 1) > -0.5)
    mask = rng.pick(None, allowed, np.where(allowed, rng.draw_small_floats(*mask_shape), np.float32(-np.inf)))
    softcap = rng.pick(0.0, 0.5)
    # In mode 0 the reference implementation applies softcap, and the specification does not.
    attributes = {
        "is_causal": rng.draw_flag(),
        "softcap": softcap,
        "qk_matmul_output_mode": rng.draw_int(int(softcap > 0), 3),
    }
    return Node(24, [q, k, v, mask, *past, lengths], attributes, outputs=4, uses_reference=True)


def make_rotary_embedding(rng: Sampler) -> Node:
    rotated = rng.pick(4, 10)
    x = rng.pick(rng.draw_small_floats(2, 3, 5, 10), rng.draw_small_floats(2, 5, 30))
    caches = rng.pick(
        [*rng.draw_small_floats(2, 9, rotated // 2), rng.random.integers(0, 9, (2, 5))],
        [*rng.draw_small_floats(2, 2, 5, rotated // 2)],
    )
    attributes = {"interleaved": rng.draw_flag(), "num_heads": 3, "rotary_embedding_dim": rotated}
    return Node(23, [x, *caches], attributes)


def draw_exact_scales(rng: Sampler, *shape: int) -> np.ndarray:
    """Powers of two, so that no tie depends on how a product is rounded."""
    return np.asarray(2.0 ** rng.random.integers(-7, -4, shape), np.float32)


def make_linear_quantization(rng: Sampler, quantizes: bool) -> Node:
    x, dtype = np.round(draw_activations(rng, 2) * 128) / 128, rng.pick(np.uint8, np.int8, np.int16, np.uint16)
    axis, block = rng.draw_axis(x.ndim), rng.pick(0, 0, 3)
    shape = list(x.shape)
    shape[axis] = -(-shape[axis] // 3)
    shape = shape if block else rng.pick([], [x.shape[axis]])
    data = x if quantizes else rng.draw_full_range(dtype, *x.shape)
    return Node(
        21,
        [data, draw_exact_scales(rng, *shape), rng.draw_full_range(dtype, *shape)],
        {"axis": axis, "block_size": block},
    )


def make_dynamic_quantize_linear(rng: Sampler) -> Node:
    return Node(11, [draw_activations(rng) + rng.pick(-4, 0, 4)], outputs=3)


def make_quantized_product(rng: Sampler, scaled: bool, a: np.ndarray, b: np.ndarray, scales: int) -> Node:
    a_zero, b_zero, y_zero = (rng.draw_full_range(np.uint8) for _ in range(3))
    operands = [
        a,
        draw_exact_scales(rng),
        a_zero,
        b,
        draw_exact_scales(rng, scales),
        np.full(scales, b_zero),
        np.float32(1),
        y_zero,
    ]
    return Node(10, operands if scaled else [a, b, a_zero, b_zero])


def make_quantized_mat_mul(rng: Sampler, scaled: bool = True) -> Node:
    inner, columns = rng.pick(5, 700), rng.draw_int(1, 9)
    a, b = rng.draw_full_range(np.uint8, 2, 3, inner), rng.draw_full_range(np.uint8, inner, columns)
    return make_quantized_product(rng, scaled, a, b, columns)


def make_quantized_conv(rng: Sampler, scaled: bool = True) -> Node:
    attributes = draw_window(rng, 2) | {"group": rng.draw_int(1, 2)}
    weights = rng.draw_full_range(np.uint8, 6, 4 // attributes["group"], *attributes["kernel_shape"])
    node = make_quantized_product(rng, scaled, rng.draw_full_range(np.uint8, 1, 4, 8, 9), weights, 6)
    node.attributes = attributes
    return node


VARIANTS: list[Variant] = [
    ("MatMul", make_mat_mul),
    ("Gemm", make_gemm),
    ("Einsum", make_einsum),
    ("Det", make_det),
    ("Softmax LogSoftmax Hardmax", make_softmax),
    ("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", make_loss),
    ("BatchNormalization", make_batch_normalization),
    ("InstanceNormalization", lambda rng: Node(7, draw_input_and_channel_parameters(rng, rng.draw_int(1, 9)))),
    ("GroupNormalization", make_group_normalization),
    ("LayerNormalization", make_layer_normalization),
    ("RMSNormalization", lambda rng: make_layer_normalization(rng, subtracts_mean=False)),
    (
        "LRN",
        lambda rng: Node(
            13, [draw_feature_maps(rng)], {"size": rng.pick(1, 3, 5), "alpha": 0.1, "beta": 0.6, "bias": 2.0}
        ),
    ),
    (
        "LpNormalization",
        lambda rng: Node(7, [draw_feature_maps(rng)], {"axis": rng.draw_axis(4), "p": rng.draw_int(1, 2)}),
    ),
    (
        "MeanVarianceNormalization",
        lambda rng: Node(13, [draw_feature_maps(rng)], {"axes": rng.pick([0, 2, 3], [1, 3])}),
    ),
    ("Attention", make_attention),
    # Four names give four times as many variants, for the many combinations.
    ("Attention.masked Attention.masked2 Attention.masked3 Attention.masked4", make_masked_attention),
    ("RotaryEmbedding", make_rotary_embedding),
    ("QuantizeLinear", lambda rng: make_linear_quantization(rng, quantizes=True)),
    ("DequantizeLinear", lambda rng: make_linear_quantization(rng, quantizes=False)),
    ("DynamicQuantizeLinear", make_dynamic_quantize_linear),
    ("QLinearMatMul", make_quantized_mat_mul),
    ("MatMulInteger", lambda rng: make_quantized_mat_mul(rng, scaled=False)),
    ("QLinearConv", make_quantized_conv),
    ("ConvInteger", lambda rng: make_quantized_conv(rng, scaled=False)),
]
