"""Variants of ONNX Runtime's own float operators, and of the removed experimental ones that it still runs."""

from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
from sampler import Node, Sampler, Variant

make_microsoft_node = partial(Node, 17, domain="com.microsoft")


def make_bias_activation(rng: Sampler, requires_bias: bool) -> Node:
    shape = rng.draw_shape()
    bias = rng.draw_floats(shape[-1:])
    return make_microsoft_node([rng.draw_floats(shape), bias if requires_bias else rng.draw_optional(bias)])


def make_fused_conv(rng: Sampler) -> Node:
    activation, parameters = rng.pick(
        ("Relu", None), ("Sigmoid", None), ("LeakyRelu", [0.3]), ("Clip", [-0.5, 0.7]), ("HardSigmoid", [0.3, 0.4])
    )
    channels, filters, image = rng.draw_int(1, 6), rng.draw_int(1, 6), rng.draw_shape(2, 2)
    operands = [
        rng.draw_small_floats(2, channels, *image),
        rng.draw_small_floats(filters, channels, 3, 3),
        rng.draw_optional(rng.draw_small_floats(filters)),
        rng.draw_optional(rng.draw_small_floats(2, filters, *image)),
    ]
    return make_microsoft_node(operands, {"activation": activation, "activation_params": parameters, "pads": [1] * 4})


def make_fused_gemm(rng: Sampler) -> Node:
    rows, depth, columns = rng.draw_shape(3, 3)
    attributes: dict[str, Any] = rng.pick(
        {"activation": "Tanh"},
        {"activation": "LeakyRelu", "activation_alpha": 0.3},
        {"activation": "HardSigmoid", "activation_alpha": 0.3, "activation_beta": 0.4},
        {"activation": "Selu", "activation_alpha": 1.5, "activation_gamma": 0.9},
    )
    operands = [rng.draw_small_floats(*shape) for shape in ([rows, depth], [columns, depth], [columns])]
    return make_microsoft_node(operands, attributes | {"transB": 1, "alpha": rng.draw_optional(0.5)})


def make_fused_matmul(rng: Sampler) -> Node:
    rows, depth, columns = rng.draw_shape(3, 3)
    attributes: dict[str, Any] = {"alpha": rng.draw_optional(0.3)}
    operands = []
    for name, shape in (("A", [2, 3, rows, depth]), ("B", [2, 3, depth, columns])):
        operand = rng.draw_small_floats(*shape)
        attributes |= {f"trans{name}": rng.draw_flag(), f"transBatch{name}": rng.draw_flag()}
        operand = operand.swapaxes(2, 3) if attributes[f"trans{name}"] else operand
        operands.append(np.moveaxis(operand, 2, 0) if attributes[f"transBatch{name}"] else operand)
    return make_microsoft_node(operands, attributes)


def make_skip_normalization(rng: Sampler, parameter_count: int) -> Node:
    shape = [*rng.draw_shape(2, 2), rng.draw_int(3, 13)]
    operands = [rng.draw_floats(shape), rng.draw_floats(rng.pick(shape, shape[1:])), rng.draw_floats(shape[2:])]
    parameters = [rng.draw_optional(rng.draw_floats(shape[2:])) for _ in range(parameter_count)]
    attributes = {"epsilon": rng.draw_optional(0.01)}
    return make_microsoft_node([*operands, *parameters], attributes, rng.pick(1, 4), omitted_outputs=(1, 2))


def make_embed_normalization(rng: Sampler, is_quantized: bool) -> Node:
    batch, length = rng.draw_shape(2, 2)
    hidden = rng.draw_int(3, 13)
    has_segments = rng.draw_flag()
    mask = (np.arange(length) < rng.draw_integers([batch, 1], 1, length)).astype(np.int32)
    shapes = [[9, hidden], [length + 2, hidden], [2, hidden] if has_segments else None, [hidden], [hidden]]
    draw_table = partial(rng.draw_full_range, np.uint8) if is_quantized else rng.draw_small_floats
    operands = [
        rng.draw_integers([batch, length], 0, 8, np.int32),
        rng.draw_integers([batch, length], 0, 1, np.int32) if has_segments else None,
        *(shape and draw_table(*shape) for shape in shapes),
        rng.draw_optional(mask),
    ]
    if is_quantized:
        operands += [shape and rng.draw_floats([], 0.005, 0.01) for shape in shapes]
        operands += [shape and draw_table() for shape in shapes]
        return make_microsoft_node(operands, {"epsilon": 1e-5}, 2, has_static_shapes=True)
    position_ids = rng.draw_integers([rng.pick(1, batch), length], 0, length + 1, np.int32)
    return make_microsoft_node([*operands, rng.draw_optional(position_ids)], {}, rng.pick(2, 3), has_static_shapes=True)


def draw_padding_mask(rng: Sampler, batch: int, query_count: int, key_count: int) -> np.ndarray | None:
    """Key 0 stays visible: in a fully masked row, the scores are rounded by the sum with mask_filter_value."""
    is_first_key = np.arange(key_count) == 0
    return rng.pick(
        None,
        rng.draw_integers([batch], 1, key_count, np.int32),
        rng.draw_integers([batch, key_count], 0, 1, np.int32) | is_first_key,
        rng.draw_integers([batch, query_count, key_count], 0, 1, np.int32) | is_first_key,
    )


def draw_attention_attributes(rng: Sampler, heads: int) -> dict[str, Any]:
    return {"num_heads": heads, "unidirectional": rng.draw_flag(), "scale": rng.draw_optional(0.3)}


def make_attention(rng: Sampler, is_quantized: bool) -> Node:
    batch, length, features = rng.draw_int(1, 3), rng.draw_int(1, 7), rng.draw_int(1, 9)
    heads, head_size, past_length = rng.draw_int(1, 3), rng.draw_int(1, 6), rng.pick(0, 0, 1, 5)
    attributes = draw_attention_attributes(rng, heads)
    sizes = [heads * head_size] * 3
    if not past_length and not is_quantized and rng.draw_flag():
        sizes[2] = heads * rng.draw_int(1, 6)
        attributes["qkv_hidden_sizes"] = sizes
    bias = rng.draw_small_floats(sum(sizes))
    mask = draw_padding_mask(rng, batch, length, past_length + length)
    past = rng.draw_small_floats(2, batch, heads, past_length, head_size) if past_length else None
    if is_quantized:
        column_shape = rng.pick([], [sum(sizes)])
        operands = [
            rng.draw_full_range(np.uint8, batch, length, features),
            rng.draw_full_range(np.uint8, features, sum(sizes)),
            bias,
            *(rng.draw_floats(shape, 0.002, 0.006) for shape in ([], column_shape)),
            mask,
            *(rng.draw_full_range(np.uint8, *shape) for shape in ([], column_shape)),
            past,
        ]
    else:
        score_bias = None if past_length else rng.draw_optional(rng.draw_floats([1, heads, length, length]))
        weights = rng.draw_small_floats(features, sum(sizes))
        operands = [rng.draw_small_floats(batch, length, features), weights, bias, mask, past, score_bias]
    return make_microsoft_node(operands, attributes, 2 if past_length else 1)


def make_multi_head_attention(rng: Sampler) -> Node:
    batch, length, heads, head_size = rng.draw_int(1, 3), rng.draw_int(1, 7), rng.draw_int(1, 3), rng.draw_int(1, 6)
    attributes = draw_attention_attributes(rng, heads)
    key_count = length if attributes["unidirectional"] else rng.draw_int(1, 7)
    is_cached = not attributes["unidirectional"] and rng.draw_flag()
    past_length = 0 if is_cached else rng.pick(0, 3)
    key_shape = [batch, heads, key_count, head_size] if is_cached else [batch, key_count, heads * head_size]
    operands = [
        rng.draw_small_floats(batch, length, heads * head_size),
        *(rng.draw_small_floats(*key_shape) for _ in range(2)),
        rng.draw_optional(rng.draw_small_floats(3 * heads * head_size)),
        draw_padding_mask(rng, batch, length, past_length + key_count),
        rng.draw_optional(rng.draw_floats([batch, 1, length, past_length + key_count])),
        *(rng.draw_small_floats(batch, heads, past_length, head_size) for _ in range(2 if past_length else 0)),
    ]
    return make_microsoft_node(operands, attributes, 3 if past_length else 1)


def draw_rotary_caches(rng: Sampler, position_count: int, pair_count: int) -> list[np.ndarray]:
    angles = rng.draw_floats([position_count, pair_count])
    return [np.cos(angles), np.sin(angles)]


def make_group_query_attention(rng: Sampler, past_length: int, length: int) -> Node:
    """The batch is padded on the right. onnxruntime takes one sequence if several tokens follow a cache."""
    batch = 1 if past_length and length > 1 else rng.draw_int(1, 3)
    kv_heads, head_size, total = rng.draw_int(1, 2), rng.pick(16, 32), past_length + length
    heads = kv_heads * rng.draw_int(1, 3)
    attributes = {
        "num_heads": heads,
        "kv_num_heads": kv_heads,
        "scale": rng.draw_optional(0.3),
        "softcap": rng.pick(None, None, 1.5),
        "local_window_size": rng.pick(None, -1, 3),
        "smooth_softmax": rng.pick(None, None, 1),
        "do_rotary": rng.draw_flag(),
        "rotary_interleaved": rng.draw_flag(),
    }
    projections = [rng.draw_small_floats(batch, length, count * head_size) for count in (heads, kv_heads, kv_heads)]
    last_indices = rng.draw_integers([batch], length - 1 if past_length else 0, total - 1, np.int32)
    last_indices[0] = total - 1
    capacity = rng.pick(past_length, past_length, total + 2)
    caches = [rng.draw_small_floats(batch, kv_heads, capacity, head_size) for _ in range(2)]
    position_ids = np.tile(np.arange(past_length + 1, total + 1), (batch, 1))
    operands = [
        *rng.pick(projections, [np.concatenate(projections, 2), None, None]),
        *(caches if capacity or rng.draw_flag() else [None, None]),
        last_indices,
        np.int32(total),
        *(draw_rotary_caches(rng, total + 2, rng.pick(8, head_size // 2)) if attributes["do_rotary"] else [None, None]),
        rng.draw_optional(position_ids) if attributes["do_rotary"] else None,
        rng.pick(None, None, rng.draw_floats([rng.pick(1, batch), rng.pick(1, heads), length, total])),
        rng.pick(None, None, rng.draw_floats([heads])),
    ]
    return make_microsoft_node(operands, attributes, 3)


def make_rotary_embedding(rng: Sampler) -> Node:
    batch, length, heads, pair_count = rng.draw_shape(4, 4)
    extra_features = rng.pick(0, 0, 4)
    head_size = 2 * pair_count + extra_features
    attributes = {"interleaved": rng.draw_flag()}
    if extra_features or rng.draw_flag():
        attributes |= {"num_heads": heads, "rotary_embedding_dim": 2 * pair_count}
    operands = [
        rng.draw_floats(rng.pick([batch, length, heads * head_size], [batch, heads, length, head_size])),
        rng.pick(rng.draw_integers([1], 0, 3), rng.draw_integers([batch, length], 0, length + 2)),
        *draw_rotary_caches(rng, length + 3, pair_count),
    ]
    return make_microsoft_node(operands, attributes)


def make_quantized_lstm(rng: Sampler) -> Node:
    steps, batch, features, hidden = rng.draw_int(1, 5), rng.draw_int(1, 2), rng.draw_int(1, 6), rng.draw_int(1, 6)
    direction = rng.pick("forward", "reverse", "bidirectional")
    count = 2 if direction == "bidirectional" else 1
    shape = rng.pick([count], [count, 4 * hidden])
    operands = [
        rng.draw_small_floats(steps, batch, features),
        *(rng.draw_full_range(np.uint8, count, depth, 4 * hidden) for depth in (features, hidden)),
        rng.draw_optional(rng.draw_small_floats(count, 8 * hidden)),
        None,
        *(rng.draw_optional(rng.draw_small_floats(count, batch, hidden)) for _ in range(2)),
        None,
    ]
    for zero_point in rng.draw_ints(2, 100, 150):  # onnxruntime takes one zero point for all columns.
        operands += [rng.draw_floats(shape, 0.004, 0.008), np.full(shape, zero_point, np.uint8)]
    return make_microsoft_node(operands, {"direction": direction, "hidden_size": hidden}, 3)


# onnxruntime has no CPU kernel for the next operators, so NumPy computes their expected outputs.


def approximate_gelu(x: np.ndarray) -> np.ndarray:
    return (x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x.astype(float) ** 3)))).astype(np.float32)


def make_gemm_fast_gelu(rng: Sampler) -> Node:
    batch, rows, depth, columns = rng.draw_shape(4, 4)
    x, weights, bias = (rng.draw_small_floats(*s) for s in ([batch, rows, depth], [depth, columns], [columns]))
    return make_microsoft_node([x, weights, bias], expected=[approximate_gelu(x @ weights + bias)])


def make_bias_add(rng: Sampler) -> Node:
    shape = rng.draw_shape(3, 3)
    x, bias, skip = rng.draw_floats(shape), rng.draw_floats(shape[2:]), rng.draw_floats(shape)
    return make_microsoft_node([x, bias, skip], expected=[x + bias + skip])


def make_bias_split_gelu(rng: Sampler) -> Node:
    batch, length, half = rng.draw_shape(3, 3)
    x, bias = rng.draw_small_floats(batch, length, 2 * half), rng.draw_small_floats(2 * half)
    value, gate = np.split(x + bias, 2, axis=2)
    probability = np.vectorize(NormalDist().cdf, otypes=[np.float32])(gate)
    return make_microsoft_node([x, bias], expected=[value * gate * probability])


def make_nhwc_conv(rng: Sampler) -> Node:
    channels, filters = rng.draw_shape(2, 2)
    x, weights, bias = (rng.draw_small_floats(*s) for s in ([2, 5, 6, channels], [filters, 2, 3, channels], [filters]))
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), (1, 2))
    return make_microsoft_node([x, weights, bias], expected=[np.einsum("nhwcij,fijc->nhwf", windows, weights) + bias])


def make_group_norm(rng: Sampler, has_skip: bool) -> Node:
    groups, activation = rng.draw_int(1, 3), rng.draw_flag()
    shape = [2, 3, 5, groups * rng.draw_int(1, 4)]
    x, gamma, beta, bias = (rng.draw_floats(s) for s in (shape, shape[3:], shape[3:], shape[3:]))
    skip = rng.draw_floats(rng.pick(shape, [2, 1, 1, shape[3]]))
    total = x + skip + bias if has_skip else x
    grouped = total.reshape(2, 15, groups, -1)
    normalized = (grouped - grouped.mean((1, 3), keepdims=True)) / np.sqrt(grouped.var((1, 3), keepdims=True) + 1e-5)
    y = normalized.reshape(shape) * gamma + beta
    y = y / (1 + np.exp(-y)) if activation else y
    operands, expected = ([x, gamma, beta, skip, bias], [y, total]) if has_skip else ([x, gamma, beta], [y])
    return make_microsoft_node(operands, {"groups": groups, "activation": activation}, len(expected), expected)


def make_image_scaler(rng: Sampler) -> Node:
    shape = rng.draw_shape(4, 4)
    return Node(7, [rng.draw_floats(shape)], {"scale": 0.3, "bias": rng.draw_floats(shape[1:2]).tolist()})


def make_crop(rng: Sampler) -> Node:
    attributes = {"border": rng.draw_ints(4, 0, 3), "scale": rng.draw_optional(rng.draw_ints(2, 1, 4))}
    return Node(7, [rng.draw_floats([2, 3, 7, 9])], attributes)


def make_simplified_normalization(rng: Sampler) -> Node:
    shape = rng.draw_shape(2, 4)
    axis = rng.draw_axis(len(shape))
    return Node(17, [rng.draw_floats(shape), rng.draw_floats(shape[axis:])], {"axis": axis}, rng.pick(1, 2))


VARIANTS: list[Variant] = [
    ("Gelu.microsoft", lambda rng: make_microsoft_node([rng.draw_floats(rng.draw_shape())])),
    ("QuickGelu", lambda rng: make_microsoft_node([rng.draw_floats([3, 5])], {"alpha": rng.draw_optional(0.8)})),
    ("BiasGelu", partial(make_bias_activation, requires_bias=True)),
    ("FastGelu", partial(make_bias_activation, requires_bias=False)),
    ("FusedConv", make_fused_conv),
    ("FusedGemm", make_fused_gemm),
    ("FusedMatMul", make_fused_matmul),
    ("SkipLayerNormalization", partial(make_skip_normalization, parameter_count=2)),
    ("SkipSimplifiedLayerNormalization", partial(make_skip_normalization, parameter_count=1)),
    ("SimplifiedLayerNormalization", make_simplified_normalization),
    ("EmbedLayerNormalization", partial(make_embed_normalization, is_quantized=False)),
    ("QEmbedLayerNormalization", partial(make_embed_normalization, is_quantized=True)),
    ("Attention.microsoft", partial(make_attention, is_quantized=False)),
    ("QAttention", partial(make_attention, is_quantized=True)),
    ("MultiHeadAttention", make_multi_head_attention),
    ("GroupQueryAttention.prompt", lambda rng: make_group_query_attention(rng, 0, rng.draw_int(1, 7))),
    ("GroupQueryAttention.token", lambda rng: make_group_query_attention(rng, rng.draw_int(1, 7), 1)),
    ("GroupQueryAttention.chunk", lambda rng: make_group_query_attention(rng, rng.draw_int(1, 7), rng.draw_int(2, 5))),
    ("RotaryEmbedding.microsoft", make_rotary_embedding),
    ("DynamicQuantizeLSTM", make_quantized_lstm),
    ("GemmFastGelu", make_gemm_fast_gelu),
    ("BiasAdd", make_bias_add),
    ("BiasSplitGelu", make_bias_split_gelu),
    ("NhwcConv", make_nhwc_conv),
    ("GroupNorm", partial(make_group_norm, has_skip=False)),
    ("SkipGroupNorm", partial(make_group_norm, has_skip=True)),
    ("ImageScaler", make_image_scaler),
    ("Crop", make_crop),
    ("Scale", lambda rng: Node(7, [rng.draw_floats([3, 5])], {"scale": 0.3})),
    ("DynamicSlice", lambda rng: Node(9, [rng.draw_floats([4, 5]), [rng.draw_int(0, 3)], [-1], [rng.draw_flag()]])),
    (
        "Affine ScaledTanh ParametricSoftplus",
        lambda rng: Node(7, [rng.draw_floats([3, 5])], {"alpha": 0.7, "beta": 1.3}),
    ),
]
