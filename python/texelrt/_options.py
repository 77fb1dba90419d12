"""Session and run options."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from texelrt import _native

# By input name, a size or a (min, max) range for each axis.
Shapes = Mapping[str, Sequence[int | tuple[int, int]]]


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_ALL = 99


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    packing: Literal["auto", "2x2", "1x4"] = "auto"
    fp16: bool = False
    fast_math: bool = False
    like: str = ""
    tuning: str = ""
    shapes: Shapes = field(default_factory=dict)
    # ORT_DISABLE_ALL disables fusion; the other levels are equivalent.
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL

    # Scripts for onnxruntime often set these. They have no effect here.
    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    log_severity_level: int = 2
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True


@dataclass(slots=True, kw_only=True)
class RunOptions:
    terminate: bool = False  # While it is set, runs are cancelled, including those that have started.

    # As in onnxruntime; they have no effect here.
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0


def to_ranges(shapes: Shapes) -> dict[str, list[tuple[int, int]]]:
    return {
        name: [axis if isinstance(axis, tuple) else (axis, axis) for axis in shape] for name, shape in shapes.items()
    }


def to_native(options: SessionOptions | None) -> _native.SessionOptions:
    options = options or SessionOptions()
    fuse = options.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL
    return _native.SessionOptions(
        options.packing, options.fp16, fuse, options.tuning, options.fast_math, options.like, to_ranges(options.shapes)
    )
