#!/usr/bin/env python3
"""Writes red_mask.onnx, a color key with the interface of a segmentation network. It is not trained."""

from pathlib import Path

import onnx

MODEL = """<ir_version: 10, opset_import: ["": 21]>
red_mask (float[1, 3, 128, 128] frame) => (float[1, 64, 64] mask)
    <float[1, 3, 1, 1] weights = {40, -30, -10}, float[1] bias = {-8}, int64[1] channel_axis = {1}> {
    scores = Conv(frame, weights, bias)
    smoothed = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (scores)
    probabilities = Sigmoid(smoothed)
    mask = Squeeze(probabilities, channel_axis)
}"""

if __name__ == "__main__":
    onnx.save(onnx.parser.parse_model(MODEL), Path(__file__).with_name("red_mask.onnx"))
