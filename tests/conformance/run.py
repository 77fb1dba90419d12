"""Checks one backend against ONNX's node tests, the cases in tests/cases and the generated variants.

Fails on a wrong result that expected_failures.txt does not list, on a refusal that expected_refusals.txt does not
match, on an outdated entry in either file, and on float work that fell back to the host.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from case_files import read_arrays
from node_cases import write_node_cases
from variants import write_variant_cases

SCRIPT_DIRECTORY = Path(__file__).parent

HOST_OPERATORS = {"Compress", "Det", "NonMaxSuppression", "NonZero", "Unique"}
# Their float inputs determine only a shape, a type or a constant table.
CONSTANT_OPERATORS = {"EyeLike", "MelWeightMatrix"}
HOST_CASES = {
    # These cast to float64.
    "test_mish_expanded_ver29",
    "test_reduce_log_sum_exp_float16_large_sum_expanded",
    "test_reduce_log_sum_exp_float16_large_sum_expanded_ver29",
    "test_selu_default_expanded_ver29",
    "test_selu_example_expanded_ver29",
    "test_selu_expanded_ver29",
    "test_softplus_example_expanded_ver29",
    "test_softplus_expanded_ver29",
    "zero_size_tensors",  # The only computed output is constant padding.
}
# The nodes that a case may compute on the host although the rest of it runs on the device.
EXPECTED_HOST_NODES = {
    # These cast an unbounded float to int64.
    "exact_quotient_then_rounding": {"Cast_2"},
    "test_onehot_negative_indices": {"OneHot_0"},
    "test_onehot_out_of_range_indices": {"OneHot_0"},
    "test_onehot_with_axis": {"OneHot_0"},
    "test_onehot_with_negative_axis": {"OneHot_0"},
    "test_range_float16_type_positive_delta_expanded": {"Cast_7"},
    "test_range_float_type_positive_delta_expanded": {"Cast_6"},
    # These compute in uint64 or float64.
    "test_pow_types_float32_uint64": {"Pow_0"},
    "test_attention_local_window_gqa_rank4_mask_expanded": {"Cast_99", "Softmax_100", "Cast_101"},
}

Result = dict[str, Any]  # One object of `texelrt test --json`.


def read_list(file_name: str) -> list[str]:
    lines = (SCRIPT_DIRECTORY / file_name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def collect_cases(suite: str, scratch_directory: Path, options: argparse.Namespace) -> list[Path]:
    if suite == "node":
        return write_node_cases(scratch_directory, options.only)
    if suite == "variants":
        return write_variant_cases(scratch_directory, options.variants, options.seed, options.only)
    models = sorted((SCRIPT_DIRECTORY.parent / "cases").rglob("model.onnx"))
    return [model.parent for model in models if options.only in model.parent.name]


def requires_device(case: Path) -> bool:
    """Whether the case computes a non-empty float32 or float16 output, other than a copy, from float inputs."""
    operators = {node.op_type for node in onnx.load(case / "model.onnx").graph.node}
    if case.name in HOST_CASES or operators & (HOST_OPERATORS | CONSTANT_OPERATORS):
        return False
    inputs = [array for array in read_arrays(case, "input") if array.size > 0 and array.dtype.kind == "f"]
    if not inputs or any(array.dtype == np.float64 for array in inputs):
        return False
    return any(
        output.dtype in (np.float32, np.float16)
        and output.size > 0
        and not any(np.array_equal(output, array, equal_nan=True) for array in inputs)
        for output in read_arrays(case, "output")
    )


def check_refusals(results: list[Result], patterns: list[str], is_complete: bool) -> list[str]:
    """Every line of a refusal must match a pattern. If `is_complete`, every pattern must also match a line."""
    lines = [(r["case"], line) for r in results if r["status"] == "unsupported" for line in r["message"].splitlines()]
    failures = [
        f"{name}: unsupported: {line}"
        for name, line in lines
        if not any(re.search(pattern, line) for pattern in patterns)
    ]
    unused = [pattern for pattern in patterns if not any(re.search(pattern, line) for _, line in lines)]
    return failures + [f"expected_refusals.txt: no refusal matches '{pattern}'" for pattern in unused if is_complete]


def check_results(cases: list[Path], results: list[Result], uses_device: bool) -> list[str]:
    expected_failures = read_list("expected_failures.txt")
    failures = []
    for case, result in zip(cases, results, strict=False):
        status = result["status"]
        if case.name in expected_failures:
            if status != "wrong":
                failures.append(f"{case.name}: listed in expected_failures.txt, but the status is {status}")
        elif status not in ("pass", "unsupported"):
            failures.append(f"{case.name}: {status}: {result['message']}")
        elif status == "pass" and uses_device:
            host_nodes = set(result["hostNodes"]) - EXPECTED_HOST_NODES.get(case.name, set())
            # The length of a float Range is computed in float64.
            host_nodes = {name for name in host_nodes if not name.startswith("Range_")}
            if result["passes"] == 0 and requires_device(case):
                failures.append(f"{case.name}: ran no device pass")
            elif host_nodes and requires_device(case):
                failures.append(f"{case.name}: computed {', '.join(sorted(host_nodes))} on the host")
    return failures


def run_suite(suite: str, cases: list[Path], options: argparse.Namespace, test_options: list[str]) -> list[str]:
    """Runs `cases`, prints how many pass, and returns the failures."""
    command = [options.texelrt, "test", *test_options, "--json", "--backend", options.backend, *map(str, cases)]
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    results = [json.loads(line) for line in process.stdout.splitlines()]
    failures = check_results(cases, results, uses_device=options.backend != "cpu")
    patterns = read_list("expected_refusals.txt") if suite == "node" else []
    failures += check_refusals(results, patterns, is_complete=not options.only and len(results) == len(cases))
    if len(results) < len(cases):
        failures.append(f"{cases[len(results)].name}: texelrt exited with status {process.returncode}")

    passed = {result["case"] for result in results if result["status"] == "pass"}
    print(f"{suite} on {options.backend}: {len(passed)} of {len(cases)} pass")
    if suite == "node":
        in_scope = set(read_list("in_scope.txt")) & {case.name for case in cases}
        print(f"{suite} on {options.backend}: {len(passed & in_scope)} of the {len(in_scope)} in scope pass")
        on_device = {result["case"] for result in results if result["passes"] > 0}
        print(f"{suite} on {options.backend}: {len(passed & in_scope & on_device)} of those ran a device pass")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are passed to 'texelrt test'.")
    parser.add_argument("texelrt", help="the executable to test")
    parser.add_argument("suites", nargs="+", choices=["node", "cases", "variants"])
    parser.add_argument("--backend", default="gl")
    parser.add_argument("--only", default="", help="run the cases whose name contains this text")
    parser.add_argument("--variants", type=int, default=4, help="variants per operator (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="random seed of the variants")
    options, test_options = parser.parse_known_args()

    failures = []
    case_count = 0
    for suite in options.suites:
        with tempfile.TemporaryDirectory() as scratch_directory:
            if cases := collect_cases(suite, Path(scratch_directory), options):
                case_count += len(cases)
                failures += run_suite(suite, cases, options, test_options)
    if case_count == 0:
        failures.append(f"--only '{options.only}' matches no case in {', '.join(options.suites)}")
    for failure in failures:
        print(failure)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
