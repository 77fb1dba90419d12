"""Reads and writes cases in ONNX's test directory layout."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

Tensor = np.ndarray | np.generic | onnx.TensorProto
Value = Tensor | list[np.ndarray] | None  # A tensor, a sequence or an empty optional.
DataSet = tuple[Iterable[Value], Iterable[Value]]  # Inputs and expected outputs.


def serialize_value(value: Value, declared: onnx.TypeProto) -> bytes:
    if declared.HasField("optional_type"):
        return numpy_helper.from_optional(value).SerializeToString()
    if isinstance(value, list):
        return numpy_helper.from_list(value).SerializeToString()
    assert value is not None
    return (value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(value)).SerializeToString()


def write_case(directory: Path, model: onnx.ModelProto, data_sets: Iterable[DataSet]) -> Path:
    directory.mkdir(parents=True)
    onnx.save(model, directory / "model.onnx")
    for set_index, data_set in enumerate(data_sets):
        set_directory = directory / f"test_data_set_{set_index}"
        set_directory.mkdir()
        for role, values in zip(("input", "output"), data_set, strict=True):
            for index, (value, declared) in enumerate(zip(values, getattr(model.graph, role), strict=False)):
                (set_directory / f"{role}_{index}.pb").write_bytes(serialize_value(value, declared.type))
    return directory


def read_arrays(directory: Path, role: str) -> list[np.ndarray]:
    """Returns the first data set's tensors of `role`, which is "input" or "output", without other values."""
    declared = getattr(onnx.load(directory / "model.onnx").graph, role)
    indices = [index for index, value in enumerate(declared) if value.type.WhichOneof("value") in ("tensor_type", None)]
    files = [file for index in indices if (file := directory / f"test_data_set_0/{role}_{index}.pb").exists()]
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
