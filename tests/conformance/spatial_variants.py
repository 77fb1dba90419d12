"""Variants of the convolution, pooling and resampling operators."""

from typing import Any

import numpy as np
from sampler import Node, Sampler, Variant


def draw_window(rng: Sampler, rank: int, automatic: bool = True) -> dict[str, Any]:
    kernel = rng.draw_ints(rank, 1, 4)
    strides = rng.draw_ints(rank, 1, 3)
    if automatic and rng.draw_int(0, 3) == 0:
        strides = [min(pair) for pair in zip(strides, kernel, strict=True)]
        return {"kernel_shape": kernel, "strides": strides, "auto_pad": rng.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    attributes = {"kernel_shape": kernel, "strides": strides, "pads": [rng.draw_int(0, k - 1) for k in kernel * 2]}
    return attributes | {"dilations": rng.draw_ints(rank, 1, 2)}


def draw_images(rng: Sampler, channels: int, rank: int) -> np.ndarray:
    return rng.draw_small_floats(rng.draw_int(1, 2), channels, *rng.draw_ints(rank, 7, 11))


def make_conv(rng: Sampler) -> Node:
    rank, groups, inputs, outputs = rng.pick(1, 2, 2, 3), rng.pick(1, 1, 2, 5), rng.draw_int(1, 5), rng.draw_int(1, 5)
    attributes = draw_window(rng, rank) | {"group": groups}
    weights = rng.draw_small_floats(outputs * groups, inputs, *attributes["kernel_shape"])
    operands = [
        draw_images(rng, inputs * groups, rank),
        weights,
        rng.draw_optional(rng.draw_small_floats(outputs * groups)),
    ]
    return Node(rng.pick(7, 11, 22), operands, attributes)


def make_transposed(rng: Sampler, attributes: dict[str, Any]) -> Node:
    kernel, groups, inputs, outputs = (
        attributes["kernel_shape"],
        rng.pick(1, 1, 3),
        rng.draw_int(1, 5),
        rng.draw_int(1, 5),
    )
    attributes |= {"group": groups, "output_padding": [rng.draw_int(0, s - 1) for s in attributes["strides"]]}
    x = draw_images(rng, inputs * groups, len(kernel))
    if "pads" in attributes and rng.draw_int(0, 3) == 0:
        del attributes["pads"]
        attributes["output_shape"] = [(n - 1) * s + 1 for n, s in zip(x.shape[2:], attributes["strides"], strict=True)]
    operands = [
        x,
        rng.draw_small_floats(inputs * groups, outputs, *kernel),
        rng.draw_optional(rng.draw_small_floats(outputs * groups)),
    ]
    return Node(rng.pick(11, 22), operands, attributes)


def make_conv_transpose(rng: Sampler) -> Node:
    return make_transposed(rng, draw_window(rng, rng.draw_int(1, 3)))


def make_conv_transpose_whole_phases(rng: Sampler) -> Node:
    strides = rng.draw_ints(rng.draw_int(1, 2), 1, 4)
    kernel = [s * rng.draw_int(1, 3) for s in strides]
    return make_transposed(
        rng, {"kernel_shape": kernel, "strides": strides, "pads": [rng.draw_int(0, k // 2) for k in kernel * 2]}
    )


def count_windows(image: tuple[int, ...], attributes: dict[str, Any]) -> list[int]:
    kernel, pads, strides, dilations = (attributes[k] for k in ("kernel_shape", "pads", "strides", "dilations"))
    return [
        (n + pads[a] + pads[a + len(image)] - (kernel[a] - 1) * dilations[a] - 1) // strides[a] + 1
        for a, n in enumerate(image)
    ]


def make_col2im(rng: Sampler) -> Node:
    image = tuple(rng.draw_ints(rng.draw_int(2, 3), 7, 9))
    attributes = draw_window(rng, len(image), automatic=False)
    blocks, kernel, pads = count_windows(image, attributes), attributes.pop("kernel_shape"), attributes["pads"]
    x = rng.draw_small_floats(2, 3, *kernel, *blocks)
    padded = np.zeros((2, 3, *(n + 8 for n in image)), np.float32)
    for tap in np.ndindex(*kernel):
        starts = np.multiply(tap, attributes["dilations"])
        tap_slices = (slice(at, at + n * s, s) for at, n, s in zip(starts, blocks, attributes["strides"], strict=True))
        padded[(..., *tap_slices)] += x[(slice(None), slice(None), *tap)]
    expected = padded[(..., *(slice(pads[a], pads[a] + n) for a, n in enumerate(image)))]
    return Node(18, [x.reshape(2, -1, np.prod(blocks)), image, kernel], attributes, expected=[expected])


def make_deform_conv(rng: Sampler) -> Node:
    attributes = draw_window(rng, 2, automatic=False) | {"group": rng.pick(1, 2), "offset_group": rng.pick(1, 3)}
    x, kernel = draw_images(rng, 6, 2), attributes["kernel_shape"]
    slots, size = attributes["offset_group"] * kernel[0] * kernel[1], count_windows(x.shape[2:], attributes)
    offsets, mask = (
        rng.draw_small_floats(len(x), 2 * slots, *size) * 3,
        rng.draw_optional(rng.draw_small_floats(len(x), slots, *size)),
    )
    operands = [
        x,
        rng.draw_small_floats(4, 6 // attributes["group"], *kernel),
        offsets,
        rng.draw_optional(rng.draw_small_floats(4)),
        mask,
    ]
    return Node(22, operands, attributes)


def make_pool(rng: Sampler, outputs: int = 1, **attributes: int) -> Node:
    rank = rng.draw_int(1, 3)
    shape = draw_window(rng, rank) | {"ceil_mode": rng.draw_flag()}
    return Node(22, [np.round(draw_images(rng, rng.draw_int(1, 5), rank), 1)], shape | attributes, outputs)


def make_max_pool(rng: Sampler) -> Node:
    return make_pool(rng, outputs=2, storage_order=rng.draw_flag())


def make_average_pool(rng: Sampler) -> Node:
    return make_pool(rng, count_include_pad=rng.draw_flag())


def make_lp_pool(rng: Sampler) -> Node:
    return make_pool(rng, p=rng.draw_int(1, 3))


def make_global_pool(rng: Sampler) -> Node:
    return Node(7, [draw_images(rng, 5, rng.draw_int(1, 3))])


def make_max_unpool(rng: Sampler) -> Node:
    kernel, x = rng.draw_int(2, 3), rng.draw_small_floats(2, 3, 5, 6)
    shape = (2, 3, 8 + kernel + rng.draw_flag(), 10 + kernel + rng.draw_flag())
    batch, channel, row, column = np.indices(x.shape)
    inside = rng.random.integers(0, kernel, (2, *x.shape))
    indices = np.ravel_multi_index((batch, channel, row * 2 + inside[0], column * 2 + inside[1]), shape)
    anywhere = rng.random.integers(0, np.prod(shape), x.shape)
    attributes = {"kernel_shape": [kernel] * 2, "strides": [2, 2]}
    return Node(11, [x, rng.pick(indices, indices, anywhere), shape], attributes)


def make_resize(rng: Sampler, modes: tuple[str, ...], **attributes: Any) -> Node:
    x = draw_images(rng, 3, 2)
    attributes["coordinate_transformation_mode"] = rng.pick(*modes)
    scales = np.float32([1, 1, *(rng.pick(0.5, 0.6, 1, 1.5, 1.7, 2, 3) for _ in range(2))])
    sizes = [*x.shape[:2], *rng.draw_ints(2, 2, 20)]
    roi = np.float32(
        [0, 0, *rng.draw_small_floats(2, low=-0.2, high=0.4), 1, 1, *rng.draw_small_floats(2, low=0.6, high=1.2)]
    )
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        return Node(18, [x, roi, None, sizes], attributes | {"extrapolation_value": 7.0})
    opset = 19 if "symmetric" in attributes["coordinate_transformation_mode"].split("_") else rng.pick(18, 19)
    return Node(opset, rng.pick([x, None, scales], [x, None, None, sizes]), attributes)


ALIGNMENTS = ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric")


def make_resize_nearest(rng: Sampler) -> Node:
    return make_resize(
        rng, ALIGNMENTS, nearest_mode=rng.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    )


def make_resize_linear(rng: Sampler) -> Node:
    return make_resize(rng, (*ALIGNMENTS, "tf_crop_and_resize"), mode="linear")


def make_resize_cubic(rng: Sampler) -> Node:
    return make_resize(
        rng, ALIGNMENTS, mode="cubic", cubic_coeff_a=rng.pick(-0.5, -0.75), exclude_outside=rng.draw_flag()
    )


def make_resize_antialias(rng: Sampler) -> Node:
    return make_resize(
        rng, ALIGNMENTS[:2], mode=rng.pick("linear", "cubic"), antialias=1, exclude_outside=rng.draw_flag()
    )


def make_upsample(rng: Sampler) -> Node:
    x, scales = draw_images(rng, 3, 2), [1.0, 1.0, rng.pick(1.0, 1.5, 2.0), rng.pick(1.5, 2.0, 3.0)]
    mode = {"mode": rng.pick("nearest", "linear")}
    return rng.pick(Node(7, [x], mode | {"scales": scales}), Node(9, [x, np.array(scales, np.float32)], mode))


def make_resize_opset_10(rng: Sampler) -> Node:
    scales = np.array([1, 1, rng.pick(0.5, 0.75, 2), rng.pick(0.5, 1.5, 3)], np.float32)
    return Node(10, [draw_images(rng, 3, 2), scales], {"mode": rng.pick("nearest", "linear")})


def make_grid_sample(rng: Sampler) -> Node:
    mode = rng.pick("nearest", "linear", "cubic")
    rank = 2 if mode == "cubic" else rng.draw_int(2, 3)
    x = draw_images(rng, 3, rank)
    attributes = {
        "mode": mode,
        "padding_mode": rng.pick("zeros", "border", "reflection"),
        "align_corners": rng.draw_flag(),
    }
    grid = rng.draw_small_floats(len(x), *rng.draw_ints(rank, 3, 6), rank) * rng.pick(1.3, 4)
    return Node(20, [x, grid], attributes)


def make_affine_grid(rng: Sampler) -> Node:
    rank = rng.draw_int(2, 3)
    operands = [rng.draw_small_floats(2, rank, rank + 1), [2, 3, *rng.draw_ints(rank, 2, 6)]]
    return Node(20, operands, {"align_corners": rng.draw_flag()})


def draw_boxes(rng: Sampler, count: int, extent: float) -> np.ndarray:
    corners = rng.draw_small_floats(count, 2, low=-0.1, high=0.8)
    return np.hstack([corners, corners + rng.draw_small_floats(count, 2, low=0.01, high=0.6)]) * extent


def make_roi_align(rng: Sampler) -> Node:
    attributes = {
        "mode": rng.pick("avg", "max"),
        "output_height": rng.draw_int(1, 4),
        "output_width": rng.draw_int(1, 4),
        "sampling_ratio": rng.pick(0, 2),
        "spatial_scale": 0.5,
    }
    operands = [rng.draw_small_floats(2, 5, 12, 14), draw_boxes(rng, 7, 24), rng.draw_ints(7, 0, 1)]
    return Node(rng.pick(10, 16), operands, attributes)


def make_max_roi_pool(rng: Sampler) -> Node:
    regions = np.hstack([np.float32(rng.draw_ints(7, 0, 1))[:, None], draw_boxes(rng, 7, 24)])
    attributes = {"pooled_shape": rng.draw_ints(2, 1, 4), "spatial_scale": 0.5}
    return Node(7, [rng.draw_small_floats(2, 5, 12, 14), regions], attributes)


def make_non_max_suppression(rng: Sampler) -> Node:
    limits = [
        [rng.pick(3, 2**62)],
        rng.draw_small_floats(1, low=0.1, high=0.6),
        rng.draw_optional(rng.draw_small_floats(1, low=0)),
    ]
    operands = [draw_boxes(rng, 120, 1).reshape(2, 60, 4), rng.draw_small_floats(2, 3, 60), *limits]
    return Node(11, operands, {"center_point_box": rng.draw_flag()})


VARIANTS: list[Variant] = [
    ("Conv", make_conv),
    ("ConvTranspose", make_conv_transpose),
    ("ConvTranspose.phases", make_conv_transpose_whole_phases),
    ("Col2Im", make_col2im),
    ("DeformConv", make_deform_conv),
    ("MaxPool", make_max_pool),
    ("AveragePool", make_average_pool),
    ("LpPool", make_lp_pool),
    ("GlobalAveragePool GlobalMaxPool GlobalLpPool", make_global_pool),
    ("MaxUnpool", make_max_unpool),
    ("Resize.nearest", make_resize_nearest),
    ("Resize.linear", make_resize_linear),
    ("Resize.cubic", make_resize_cubic),
    ("Resize.antialias", make_resize_antialias),
    ("Resize.opset10", make_resize_opset_10),
    ("Upsample", make_upsample),
    ("GridSample", make_grid_sample),
    ("AffineGrid", make_affine_grid),
    ("RoiAlign", make_roi_align),
    ("MaxRoiPool", make_max_roi_pool),
    ("NonMaxSuppression", make_non_max_suppression),
]
