"""Writes ONNX's node tests, which the onnx package ships as generators and not as files."""

import re
import warnings
from pathlib import Path

from case_files import write_case
from onnx.backend.test.loader import load_model_tests

# Their expected outputs are samples from NumPy's generator, which the specification does not prescribe.
RANDOM_TESTS = re.compile(r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?")


def write_node_cases(directory: Path, name_filter: str = "") -> list[Path]:
    """Writes the tests whose name contains `name_filter`."""
    with warnings.catch_warnings(action="ignore"):  # The generators overflow on purpose.
        tests = load_model_tests(kind="node")
    cases = []
    for test in tests:
        if name_filter in test.name and not RANDOM_TESTS.fullmatch(test.name):
            cases.append(write_case(directory / test.name, test.model, test.data_sets))
    return cases
