#!/usr/bin/env python3
"""Time a CASE on ONNX Runtime's CPU or native WebGPU provider and print one JSON line."""

import argparse
import json
import os
import statistics
import sys
import time
from pathlib import Path

import onnxruntime
from cases import compute_relative_error, read_tensors

MIN_RUNS = 5


def open_webgpu(model: Path) -> onnxruntime.InferenceSession:
    import onnxruntime_ep_webgpu as plugin  # only the bundle has it

    # Containers hide their GPU from ONNX Runtime's own device search. Dawn still takes the best adapter.
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    provider = plugin.get_ep_name()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.add_provider_for_devices([d for d in onnxruntime.get_ep_devices() if d.ep_name == provider][:1], {})
    try:
        session = onnxruntime.InferenceSession(model, options, enable_fallback=0)
    except Exception as error:  # its exceptions share no narrower base
        sys.exit(f"the WebGPU provider did not start: {' '.join(str(error).split())[-200:]}")
    # A plugin provider's partition is not always recorded, but the CPU's is.
    providers = {part.ep_name for part in session.get_provider_graph_assignment_info()}
    if provider not in session.get_providers() or providers == {"CPUExecutionProvider"}:
        sys.exit("the WebGPU provider was assigned no node; the CPU would have been timed")
    return session


def list_cpu_operators(session: onnxruntime.InferenceSession) -> list[str]:
    parts = [part for part in session.get_provider_graph_assignment_info() if part.ep_name == "CPUExecutionProvider"]
    return sorted({node.op_type for part in parts for node in part.get_nodes()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("provider", choices=("cpu", "webgpu"))
    parser.add_argument("case", type=Path)
    parser.add_argument("seconds", type=float, help="how long to time; 0 stops at the first result")
    args = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)
    model, data_set = args.case / "model.onnx", args.case / "test_data_set_0"
    feeds, expected = read_tensors(data_set, "input"), read_tensors(data_set, "output")
    session = open_webgpu(model) if args.provider == "webgpu" else onnxruntime.InferenceSession(model)
    error = max(map(compute_relative_error, session.run(None, feeds), expected.values()))
    times: list[float] = []
    while args.seconds > 0 and (len(times) < MIN_RUNS or sum(times) < args.seconds):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    row = {
        "medianMs": statistics.median(times) * 1e3 if times else None,
        "relativeError": error,
        "version": onnxruntime.__version__,
        "operatorsOnCpu": list_cpu_operators(session) if args.provider == "webgpu" else [],
    }
    print(json.dumps(row))


if __name__ == "__main__":
    main()
