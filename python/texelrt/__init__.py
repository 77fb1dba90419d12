"""ONNX models on OpenGL ES 3.0 fragment shaders and WebGPU, with onnxruntime's interface."""

from texelrt import _native, onnxruntime_ep
from texelrt._compare import compare
from texelrt._errors import CancelledError, DeviceError, Error, InvalidError, UnsupportedError
from texelrt._native import Comparison, DeviceTensor, ModelMetadata, TuneResult
from texelrt._options import GraphOptimizationLevel, RunOptions, SessionOptions
from texelrt._preparation import Preparation
from texelrt._session import InferenceSession, NodeArg, get_all_providers, get_available_providers

__version__ = _native.VERSION
__all__ = [
    "CancelledError",
    "Comparison",
    "DeviceError",
    "DeviceTensor",
    "Error",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidError",
    "ModelMetadata",
    "NodeArg",
    "Preparation",
    "RunOptions",
    "SessionOptions",
    "TuneResult",
    "UnsupportedError",
    "compare",
    "get_all_providers",
    "get_available_providers",
    "onnxruntime_ep",
]
