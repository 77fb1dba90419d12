"""Writes single-node cases with irregular shapes, mixed attributes and older opsets, and their expected outputs."""

import itertools
import os
import zlib
from pathlib import Path

# Disables telemetry. onnxruntime reads the variable on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import layer_variants
import microsoft_variants
import numpy as np
import onnx
import onnxruntime
import recent_variants
import series_variants
import spatial_variants
import tensor_variants
from case_files import write_case
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from sampler import Node, Sampler

VARIANTS = tensor_variants.VARIANTS + layer_variants.VARIANTS + spatial_variants.VARIANTS + series_variants.VARIANTS
VARIANTS += microsoft_variants.VARIANTS + recent_variants.VARIANTS


def build_model(operator: str, node: Node, rng: Sampler) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
    """Operand 0 is a graph input. Other operands are randomly inputs or initializers; axes, static or dynamic."""
    while node.inputs[-1] is None:  # onnxruntime crashes on some empty names at the end.
        node.inputs.pop()
    names = ["" if operand is None else f"in{i}" for i, operand in enumerate(node.inputs)]
    operands = {name: np.asarray(operand) for name, operand in zip(names, node.inputs, strict=True) if name}
    feeds = {name: array for name, array in operands.items() if name == "in0" or rng.draw_flag()}
    # onnxruntime treats a list of sizes with a dynamic length as empty.
    lists = {name for name, operand in zip(names, node.inputs, strict=True) if isinstance(operand, list | tuple)}
    outputs = ["" if i in node.omitted_outputs else f"out{i}" for i in range(node.outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, outputs, domain=node.domain, **node.attributes)],
        operator,
        [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                array.shape
                if name in lists or node.has_static_shapes
                else [rng.pick(size, None) for size in array.shape],
            )
            for name, array in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs if name],
        [numpy_helper.from_array(array, name) for name, array in operands.items() if name not in feeds],
    )
    opsets = [helper.make_opsetid(*opset) for opset in ({node.domain: 1} | {"": node.opset}).items()]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets), feeds


def run_onnxruntime(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def write_variant(directory: Path, operator: str, node: Node, rng: Sampler) -> Path:
    model, feeds = build_model(operator, node, rng)
    if node.uses_reference:
        outputs = ReferenceEvaluator(model).run(None, feeds)
    else:
        outputs = node.expected or run_onnxruntime(model, feeds)
    return write_case(directory, model, [(feeds.values(), outputs)])


def write_variant_cases(directory: Path, count: int, seed: int, name_filter: str) -> list[Path]:
    """Writes `count` variants of each operator, except those whose name does not contain `name_filter`."""
    cases = []
    for operators, make_node in VARIANTS + recent_variants.SINGLE_VARIANTS:
        variant_count = count if (operators, make_node) in VARIANTS else 1
        for operator, variant in itertools.product(operators.split(), range(variant_count)):
            name = f"{operator}_{variant}"
            if name_filter in name:
                rng = Sampler([seed, zlib.crc32(operator.encode()), variant])
                cases.append(write_variant(directory / name, operator.partition(".")[0], make_node(rng), rng))
    return cases
