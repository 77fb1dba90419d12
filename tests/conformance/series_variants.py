"""Variants of the recurrent, sorting, scan, scatter and Fourier operators, on short and long axes."""

from typing import Any

import numpy as np
from sampler import Node, Sampler, Variant


def make_recurrent(rng: Sampler, gates: int, activations: int, **attributes: Any) -> Node:
    steps, batch, features, hidden = rng.draw_int(1, 9), rng.draw_int(1, 3), rng.draw_int(1, 6), rng.draw_int(1, 9)
    direction = rng.pick("forward", "reverse", "bidirectional")
    direction_count = 2 if direction == "bidirectional" else 1
    attributes |= {"hidden_size": hidden, "direction": direction, "clip": rng.draw_optional(0.7)}
    if rng.draw_flag():
        attributes["activations"] = [
            rng.pick("Tanh", "Sigmoid", "Softsign") for _ in range(activations * direction_count)
        ]
    operands = [
        rng.draw_small_floats(steps, batch, features),
        rng.draw_small_floats(direction_count, gates * hidden, features),
        rng.draw_small_floats(direction_count, gates * hidden, hidden) / 2,
        rng.draw_optional(rng.draw_small_floats(direction_count, 2 * gates * hidden)),
        rng.draw_optional(np.int32(rng.draw_ints(batch, 1, steps))),
        rng.draw_optional(rng.draw_small_floats(direction_count, batch, hidden)),
    ]
    if gates == 4:
        operands += [
            rng.draw_optional(rng.draw_small_floats(direction_count, batch, hidden)),
            rng.draw_optional(rng.draw_small_floats(direction_count, 3 * hidden)),
        ]
    return Node(rng.pick(7, 14), operands, attributes, outputs=3 if gates == 4 else 2)


def make_rnn(rng: Sampler) -> Node:
    return make_recurrent(rng, 1, 1)


def make_gru(rng: Sampler) -> Node:
    return make_recurrent(rng, 3, 2, linear_before_reset=rng.draw_flag())


def make_lstm(rng: Sampler) -> Node:
    return make_recurrent(rng, 4, 3, input_forget=rng.draw_flag())


def draw_shape_with_axis(rng: Sampler, length: int) -> tuple[list[int], int]:
    """A shape with one axis of `length`, and that axis."""
    shape = rng.draw_ints(rng.draw_int(1, 3), 1, 3)
    axis = rng.draw_int(0, len(shape) - 1)
    shape[axis] = length
    return shape, axis


def make_top_k(rng: Sampler, length: int) -> Node:
    shape, axis = draw_shape_with_axis(rng, length)
    x = np.round(rng.draw_small_floats(*shape) * length / 4).astype(
        rng.pick(np.float32, np.int32, np.int64)
    )  # With many ties.
    count = rng.pick(length, rng.draw_int(1, length), rng.draw_int(1, min(length, 5)))
    return Node(11, [x, [count]], {"axis": axis, "largest": rng.draw_flag()}, outputs=2)


def make_top_k_short(rng: Sampler) -> Node:
    return make_top_k(rng, rng.draw_int(1, 70))


def make_top_k_long(rng: Sampler) -> Node:
    return make_top_k(rng, rng.draw_int(200, 3000))


def make_cum_sum(rng: Sampler) -> Node:
    shape, axis = draw_shape_with_axis(rng, rng.pick(7, 129, 5001))
    x = np.round(rng.draw_small_floats(*shape) * 9).astype(rng.pick(np.float32, np.int32, np.int64))
    return Node(rng.pick(11, 14), [x, axis], {"exclusive": rng.draw_flag(), "reverse": rng.draw_flag()})


def make_cum_prod(rng: Sampler) -> Node:
    shape, axis = draw_shape_with_axis(rng, rng.pick(7, 300))
    x = rng.draw_small_floats(*shape, low=0.9, high=1.1)
    return Node(26, [x, axis], expected=[np.cumprod(x, axis)])


def draw_updates(rng: Sampler, reduction: str, *shape: int) -> np.ndarray:
    return (
        rng.draw_small_floats(*shape, low=0.9, high=1.1)
        if reduction == "mul"
        else np.round(rng.draw_small_floats(*shape) * 99)
    )


def make_scatter_elements(rng: Sampler) -> Node:
    shape, axis = draw_shape_with_axis(rng, rng.pick(5, 400))
    written = [rng.pick(3, 900) if a == axis else rng.draw_int(1, n) for a, n in enumerate(shape)]
    reduction = rng.pick("none", "none", "add", "mul", "max", "min")
    operands = [
        rng.draw_small_floats(*shape),
        rng.random.integers(-shape[axis], shape[axis], written),
        draw_updates(rng, reduction, *written),
    ]
    return Node(18, operands, {"axis": axis, "reduction": reduction})


def make_scatter_nd(rng: Sampler) -> Node:
    indexed, rest, listed = (
        rng.draw_ints(rng.draw_int(1, 2), 2, 30),
        rng.draw_ints(rng.draw_int(0, 2), 1, 5),
        rng.pick([4], [20, 31]),
    )
    indices = np.stack([rng.random.integers(-n, n, listed) for n in indexed], -1)
    reduction = rng.pick("none", "none", "add", "mul", "max", "min")
    operands = [rng.draw_small_floats(*indexed, *rest), indices, draw_updates(rng, reduction, *listed, *rest)]
    return Node(18, operands, {"reduction": reduction})


def make_tensor_scatter(rng: Sampler) -> Node:
    mode = rng.pick("linear", "circular")
    operands = [
        rng.draw_small_floats(3, 2, 9, 5),
        rng.draw_small_floats(3, 2, 4, 5),
        rng.draw_ints(3, 0, 5 if mode == "linear" else 30),
    ]
    return Node(24, operands, {"mode": mode})


def convert_to_complex(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float64) @ np.array([1, 1j] if x.shape[-1] == 2 else [1])


def convert_to_components(x: np.ndarray) -> np.ndarray:
    return np.stack([x.real, x.imag] if np.iscomplexobj(x) else [x], -1).astype(np.float32)


def make_dft(rng: Sampler, length: int) -> Node:
    inverse, one_sided = rng.draw_flag(), rng.draw_flag()
    shape, axis = draw_shape_with_axis(rng, rng.pick(length, length // 2 + 1, length + 3))
    component_count = 1 + inverse if one_sided else rng.draw_int(1, 2)
    x = rng.draw_small_floats(*shape, component_count) * np.float32(
        length ** (inverse - 0.5)
    )  # So that the results are near 1.
    reference = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][one_sided]
    expected = convert_to_components(reference(convert_to_complex(x), length, axis))
    return Node(20, [x, length, axis], {"inverse": inverse, "onesided": one_sided}, expected=[expected])


def make_dft_short(rng: Sampler) -> Node:
    return make_dft(rng, rng.draw_int(1, 70))


def make_dft_long(rng: Sampler) -> Node:
    return make_dft(rng, rng.pick(1024, 4410, 37 * 41, 2 * 521, 2003))


def make_stft(rng: Sampler) -> Node:
    length, hop = rng.pick((400, 160), (1024, 256), (15, 4))
    signal, taper = rng.draw_small_floats(2, length * 3 + 1, 1) / 16, rng.draw_small_floats(length)
    frames = np.lib.stride_tricks.sliding_window_view(convert_to_complex(signal), length, 1)[:, ::hop]
    return Node(17, [signal, hop, taper], expected=[convert_to_components(np.fft.rfft(frames * taper))])


def make_mel_weight_matrix(rng: Sampler) -> Node:
    operands = [
        rng.draw_int(4, 80),
        rng.pick(64, 400),
        16000,
        np.float32(rng.pick(0, 125)),
        np.float32(rng.pick(3800, 8000)),
    ]
    return Node(17, operands)


VARIANTS: list[Variant] = [
    ("RNN", make_rnn),
    ("GRU", make_gru),
    ("LSTM", make_lstm),
    ("TopK", make_top_k_short),
    ("TopK.long", make_top_k_long),
    ("CumSum", make_cum_sum),
    ("CumProd", make_cum_prod),
    ("ScatterElements", make_scatter_elements),
    ("ScatterND", make_scatter_nd),
    ("TensorScatter", make_tensor_scatter),
    ("DFT", make_dft_short),
    ("DFT.long", make_dft_long),
    ("STFT", make_stft),
    ("MelWeightMatrix", make_mel_weight_matrix),
]
