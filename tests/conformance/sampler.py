"""Seeded random operands for the variants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

T = TypeVar("T")
Shape = Sequence[int]


@dataclass
class Node:
    opset: int
    inputs: list[Any]  # None is an omitted input.
    attributes: dict[str, Any] = field(default_factory=dict)  # None is an omitted attribute.
    outputs: int = 1
    expected: list[np.ndarray] | None = None  # From NumPy, where onnxruntime lacks the form or is not exact enough.
    uses_reference: bool = False  # Whether onnx.reference, and not onnxruntime, computes the expected outputs.
    domain: str = ""  # `opset` is the default domain's; any other has version 1.
    has_static_shapes: bool = False  # onnxruntime needs them for some operators.
    omitted_outputs: tuple[int, ...] = ()


class Sampler:
    def __init__(self, seed: list[int]) -> None:
        self.random = np.random.default_rng(seed)

    def draw_int(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high, endpoint=True))

    def pick(self, *choices: T) -> T:
        return choices[self.draw_int(0, len(choices) - 1)]

    def draw_ints(self, count: int, low: int, high: int) -> list[int]:
        return [self.draw_int(low, high) for _ in range(count)]

    def draw_optional(self, value: T) -> T | None:
        return self.pick(value, None)

    def draw_flag(self) -> int:
        return self.draw_int(0, 1)

    def draw_shape(self, low: int = 1, high: int = 4) -> list[int]:
        """The rank is from `low` to `high`, and the sizes are around the four components of a texel."""
        return [self.pick(1, 2, 3, 4, 5, 7, 13) for _ in range(self.draw_int(low, high))]

    def draw_broadcastable_shape(self, shape: Shape) -> list[int]:
        return [self.pick(1, size, size) for size in shape[self.pick(0, self.draw_int(0, len(shape))) :]]

    def draw_axis(self, rank: int) -> int:
        return self.draw_int(-rank, rank - 1)

    def draw_axes(self, rank: int, negative: bool = True) -> list[int]:
        chosen = self.random.permutation(rank)[: self.draw_int(1, rank)]
        return [int(axis) - rank * (negative and self.draw_flag()) for axis in chosen]

    def draw_floats(self, shape: Shape, low: float = -4, high: float = 4) -> np.ndarray:
        return np.asarray(self.random.uniform(low, high, shape), np.float32)

    def draw_integers(self, shape: Shape, low: int, high: int, dtype: DTypeLike = np.int64) -> np.ndarray:
        return np.asarray(self.random.integers(low, high, shape, endpoint=True), dtype)

    def draw_small_floats(self, *shape: int, low: float = -1, high: float = 1) -> np.ndarray:
        """Small floats, so that long sums of their products stay within the tolerance."""
        return self.draw_floats(shape, low, high)

    def draw_full_range(self, dtype: type[np.integer], *shape: int) -> np.ndarray:
        return self.draw_integers(shape, np.iinfo(dtype).min, np.iinfo(dtype).max, dtype)

    def draw_tensor(self, shape: Shape, *dtypes: DTypeLike) -> np.ndarray:
        """The type is one of `dtypes`, or by default mostly float32."""
        dtype = np.dtype(self.pick(*(dtypes or (np.float32, np.float32, np.int32, np.int64))))
        if dtype.kind == "f":
            return self.draw_floats(shape).astype(dtype)
        return self.draw_integers(shape, *{"b": (0, 1), "u": (0, 200), "i": (-9, 9)}[dtype.kind], dtype)


# The operators, separated by spaces, and a function that draws a node for any of them. An operator with several
# entries distinguishes them by a suffix after a dot.
Variant = tuple[str, Callable[[Sampler], Node]]
