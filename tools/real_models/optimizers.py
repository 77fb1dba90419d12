"""Fuse the operators of float32 models with ONNX Runtime's own optimizers."""

from pathlib import Path

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.transformers import optimizer


def save_optimized(source: Path, destination: Path) -> None:
    """At the highest level whose result does not depend on the CPU."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(destination)
    onnxruntime.InferenceSession(source, options)


def fuse_transformer(source: Path, destination: Path) -> None:
    optimizer.optimize_model(onnx.load(source), "bert", opt_level=0).save_model_to_file(str(destination))


def fuse_and_quantize(source: Path, destination: Path) -> None:
    fuse_transformer(source, destination)
    quantization.quantize_dynamic(
        onnx.load(destination),
        destination,
        weight_type=quantization.QuantType.QUInt8,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
