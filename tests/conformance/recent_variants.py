"""Variants of the operators and types of opsets 25 to 29. onnx.reference computes their expected outputs."""

from dataclasses import replace
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from sampler import Node, Sampler, Variant

make_reference_node = partial(Node, 29, uses_reference=True)

# Elements and bytes in a block.
GGUF_FORMATS = {
    "q4_0": (32, 18),
    "q4_1": (32, 20),
    "q5_0": (32, 22),
    "q5_1": (32, 24),
    "q8_0": (32, 34),
    "q8_1": (32, 36),
    "q2_k": (256, 84),
    "q3_k": (256, 110),
    "q4_k": (256, 144),
    "q5_k": (256, 176),
    "q6_k": (256, 210),
    "iq4_nl": (32, 18),
    "iq4_xs": (256, 136),
    "mxfp4": (32, 17),
}
NARROW_FLOATS = "BFLOAT16 FLOAT8E4M3FN FLOAT8E4M3FNUZ FLOAT8E5M2 FLOAT8E5M2FNUZ FLOAT6E2M3 FLOAT6E3M2 FLOAT4E2M1"


def make_narrow_cast(rng: Sampler, type_name: str) -> Node:
    """Casts every float16 with four mantissa bits, which includes all ties of the 8-bit types, and bfloat16's ties."""
    halves = (np.arange(1024, dtype=np.uint16) << 6).view(np.float16).astype(np.float32)
    ties = (rng.draw_integers([256], 0x4000, 0x9000, np.uint32) << 15).view(np.float32)
    attributes = {"to": getattr(onnx.TensorProto, type_name), "saturate": rng.draw_flag()}
    return make_reference_node([np.concatenate([halves, ties, rng.draw_floats([256])])], attributes)


def make_widening_cast(rng: Sampler, type_name: str) -> Node:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, type_name))
    codes = rng.draw_integers([255], 0, 2 ** ml_dtypes.finfo(dtype).bits - 1, f"u{dtype.itemsize}")
    return make_reference_node([codes.view(dtype)], {"to": onnx.TensorProto.FLOAT})


def make_dequantize_packed(rng: Sampler, name: str) -> Node:
    elements, size = GGUF_FORMATS[name]
    # Clearing bit 6 of each odd byte keeps every float16 field below 2.
    blocks = rng.draw_full_range(np.uint8, 6, size) & np.where(np.arange(size) % 2, 0xBF, 0xFF).astype(np.uint8)
    if name == "mxfp4":
        blocks[:, 0] = rng.draw_integers([6], 120, 135)
    return make_reference_node([blocks.ravel()], {"format": f"gguf:{name}", "shape": [3, 2 * elements]})


def make_packing(rng: Sampler, unpacks: bool) -> Node:
    bits = rng.draw_int(1, 8)
    radix, group_size = rng.pick((2**bits, 1), (3, 5), (rng.draw_int(2, 200), rng.draw_int(1, 7)))
    shape = rng.draw_shape(1, 3)
    attributes = {"axis": rng.draw_axis(len(shape))}
    attributes |= {"bits": bits} if (radix, group_size) == (2**bits, 1) else {"radix": radix, "group_size": group_size}
    word_type = {"output_type": rng.pick(onnx.TensorProto.UINT8, onnx.TensorProto.UINT32)}
    codes = rng.draw_integers(shape, 0, radix - 1, np.uint8)
    if not unpacks:
        return make_reference_node([codes], attributes | word_type)
    packer = ReferenceEvaluator(onnx.helper.make_node("Pack", ["x"], ["y"], **attributes, **word_type))
    return make_reference_node([*packer.run(None, {"x": codes}), np.int64(shape[attributes["axis"]])], attributes)


def make_log_cum_sum_exp(rng: Sampler) -> Node:
    return make_reference_node([rng.draw_floats([2, rng.pick(1, 16, 17, 300), 3], -200, 200)], {"axis": 1})


def make_mean_scatter(rng: Sampler) -> Node:
    count = rng.pick(5, 200)
    data = rng.draw_tensor([7, 3], np.float32, np.int32)
    operands = [data, rng.draw_integers([count, 1], -7, 5), rng.draw_tensor([count, 3], data.dtype)]
    return make_reference_node(operands, {"reduction": "mean"})


def make_causal_conv(rng: Sampler) -> Node:
    batch, channels, length = rng.draw_shape(3, 3)
    size, dilation = rng.draw_int(1, 4), rng.draw_int(1, 3)
    operands = [
        rng.draw_small_floats(batch, channels, length),
        rng.draw_small_floats(channels, 1, size),
        rng.draw_optional(rng.draw_small_floats(channels)),
        rng.draw_optional(rng.draw_small_floats(batch, channels, (size - 1) * dilation)),
    ]
    return Node(29, operands, {"dilation": dilation, "activation": rng.pick("none", "silu")}, 2)


def make_linear_attention(rng: Sampler) -> Node:
    batch, length, key_size, value_size = rng.draw_int(1, 2), rng.draw_int(1, 6), *rng.draw_ints(2, 1, 6)
    heads, rule = rng.draw_int(1, 3), rng.pick("linear", "gated", "delta", "gated_delta")
    attributes: dict[str, Any] = {"q_num_heads": heads * rng.draw_int(1, 2), "kv_num_heads": heads, "update_rule": rule}
    widths = [attributes["q_num_heads"] * key_size, heads * key_size, heads * value_size]
    operands = [
        *(rng.draw_small_floats(batch, length, width) for width in widths),
        rng.draw_optional(rng.draw_small_floats(batch, heads, key_size, value_size)),
        rng.draw_floats([batch, length, heads * rng.pick(1, key_size)], -1, 0) if "gated" in rule else None,
        rng.draw_floats([batch, length, rng.pick(1, heads)], 0, 1) if "delta" in rule else None,
    ]
    return Node(29, operands, attributes, 2)


def move_to_microsoft_domain(node: Node) -> Node:
    return replace(node, opset=17, domain="com.microsoft")


# One node covers each of these formats.
SINGLE_VARIANTS: list[Variant] = [
    *((f"Cast.to_{name}", partial(make_narrow_cast, type_name=name)) for name in NARROW_FLOATS.split()),
    *((f"Cast.from_{name}", partial(make_widening_cast, type_name=name)) for name in NARROW_FLOATS.split()),
    *((f"DequantizePacked.{name}", partial(make_dequantize_packed, name=name)) for name in GGUF_FORMATS),
]
VARIANTS: list[Variant] = [
    ("Pack", partial(make_packing, unpacks=False)),
    ("Unpack", partial(make_packing, unpacks=True)),
    ("LogCumSumExp", make_log_cum_sum_exp),
    ("ScatterND.mean", make_mean_scatter),
    ("CausalConvWithState", lambda rng: replace(make_causal_conv(rng), uses_reference=True)),
    ("CausalConvWithState.microsoft", lambda rng: move_to_microsoft_domain(make_causal_conv(rng))),
    ("LinearAttention", lambda rng: replace(make_linear_attention(rng), uses_reference=True)),
    ("LinearAttention.microsoft", lambda rng: move_to_microsoft_domain(make_linear_attention(rng))),
]
