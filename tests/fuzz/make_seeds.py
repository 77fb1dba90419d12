"""Writes the fuzzers' seed corpus: DIRECTORY/npy, and DIRECTORY/onnx from ONNX's node tests."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

MAX_SEED_BYTES = 4096


def serialize_with_small_inputs_as_initializers(test: TestCase) -> bytes:
    """Most tests feed shapes, axes and indices as inputs, and the fuzzer can mutate only what is inside the model."""
    model = test.model
    for declared, value in zip(model.graph.input, test.data_sets[0][0], strict=False):
        if isinstance(value, np.ndarray | np.generic):
            tensor = onnx.numpy_helper.from_array(value, declared.name)
            if tensor.ByteSize() < 64 or tensor.data_type == onnx.TensorProto.INT64:
                model.graph.initializer.append(tensor)
    for declared in model.graph.output:
        declared.ClearField("type")
    model.producer_name = model.graph.name = ""
    return model.SerializeToString()


def main(output_directory: Path) -> None:
    for file_format in ("npy", "onnx"):
        (output_directory / file_format).mkdir(parents=True, exist_ok=True)
    for index, dtype in enumerate(["<f4", ">f8", "<f2", ">i2", "u1", "?"]):
        for order in "CF":
            np.save(output_directory / f"npy/{index}{order}", np.arange(12).reshape(2, 3, 2).astype(dtype, order))
    for test in load_model_tests(kind="node"):
        seed = serialize_with_small_inputs_as_initializers(test)
        if len(seed) <= MAX_SEED_BYTES:
            (output_directory / "onnx" / test.name).write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
