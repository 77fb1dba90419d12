"""Small models for the tests, from ONNX's text syntax."""

from pathlib import Path

import onnx
from conftest import ROOT

DEMO = ROOT / "demo"
CASES = ROOT / "tests/cases"
ADD = """(float[n, 3] left, float[n, 3] right) => (float[n, 3] sum, float[n, 3] gap) {
    sum = Add(left, right)
    gap = Sub(left, right) }"""


def parse(graph, functions="", opsets='"": 21, "local": 1'):
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> model {graph} {functions}")


def save(model, path="model.onnx"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((parse(model) if isinstance(model, str) else model).SerializeToString())
    return path


def identity(declaration):
    """Takes such as "float[1, 3, h, w]"."""
    return parse(f"({declaration} x) => ({declaration} y) {{ y = Identity(x) }}")


def save_case(directory, model, inputs, outputs, data_set=0):
    save(model, Path(directory, "model.onnx"))
    data = Path(directory, f"test_data_set_{data_set}")
    data.mkdir()
    for role, arrays in (("input", inputs), ("output", outputs)):
        for index, array in enumerate(arrays):
            onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"{role}_{index}.pb")
    return directory
