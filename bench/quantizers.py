#!/usr/bin/env python3
"""Narrow the weights of float32 models with ONNX Runtime's own tools."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
from cases import Array
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.onnx_model import OnnxModel


def convert_to_float16(source: Path, destination: Path) -> None:
    model = OnnxModel(onnx.load(source))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.save_model_to_file(str(destination))


def quantize_to_4_bits(source: Path, destination: Path) -> None:
    """MatMul's weights only, in symmetric blocks of 32."""
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(destination))


class CalibrationReader:
    def __init__(self, data_sets: Sequence[dict[str, Array]]) -> None:
        self.iterator = iter(data_sets)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.iterator, None)


def quantize_statically(model: Path, data_sets: Sequence[dict[str, Array]], uses_qlinear_operators: bool) -> None:
    """Replaces `model`. The weights get 7 bits, since onnxruntime's uint8 x int8 products saturate on some CPUs."""
    quantization.quantize_static(
        onnx.load(model),
        model,
        CalibrationReader(data_sets),
        quantization.QuantFormat.QOperator if uses_qlinear_operators else quantization.QuantFormat.QDQ,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def build_genai_decoder(name: str, directory: Path) -> None:
    """The GenAI model builder's 4-bit model. At its default accuracy level, onnxruntime would round activations too."""
    with tempfile.TemporaryDirectory() as cache_directory:
        paths = ["-m", name, "-o", str(directory), "-c", cache_directory]
        options = ["-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false", "accuracy_level=1"]
        subprocess.run([sys.executable, "-m", "onnxruntime_genai.models.builder", *paths, *options], check=True)


def main() -> None:
    converters = {"4bit": quantize_to_4_bits, "float16": convert_to_float16}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=converters)
    parser.add_argument("source", type=Path)
    parser.add_argument("destination", type=Path)
    args = parser.parse_args()
    converters[args.format](args.source, args.destination)


if __name__ == "__main__":
    main()
