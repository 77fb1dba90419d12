#!/usr/bin/env python3
"""Times warm runs through ONNX Runtime's provider against texelrt's own session, alternating between the two.

Exits with 1 if the provider adds more than both 10% and 0.1 ms to any model.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import onnx
import onnxruntime
import texelrt
from texelrt import onnxruntime_ep

ROUND_COUNT = 5


def measure_case(case: Path, backend: str, seconds: float, uses_cpu_time: bool) -> tuple[float, float]:
    """The median milliseconds of the own session and of the provider."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_provider_for_devices(onnxruntime_ep.register(), {"backend": backend})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    own_session = texelrt.InferenceSession(case / "model.onnx", providers=[backend])
    sessions = [own_session, onnxruntime.InferenceSession(case / "model.onnx", options, enable_fallback=False)]
    feed = {
        value.name: onnx.numpy_helper.to_array(onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb"))
        for index, value in enumerate(own_session.get_inputs())
    }
    read_clock = time.process_time if uses_cpu_time else time.perf_counter
    samples: tuple[list[float], list[float]] = ([], [])
    for _ in range(ROUND_COUNT):
        for session, times in zip(sessions, samples, strict=True):
            session.run(None, feed)  # It also wakes the device's threads.
            deadline = time.perf_counter() + seconds / (2 * ROUND_COUNT)
            while True:
                start = read_clock()
                session.run(None, feed)
                times.append(1000 * (read_clock() - start))
                if time.perf_counter() > deadline:
                    break
    return statistics.median(samples[0]), statistics.median(samples[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path, help="directories in ONNX's test layout")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--seconds", type=float, default=1, help="for each case")
    parser.add_argument("--cpu-time", action="store_true", help="for a software renderer on a busy host")
    arguments = parser.parse_args()
    print("| Model | Own session, ms | Provider, ms | Ratio |\n| --- | ---: | ---: | ---: |")
    exceeds_limit = False
    for case in arguments.cases:
        own_ms, provider_ms = measure_case(case, arguments.backend, arguments.seconds, arguments.cpu_time)
        print(f"| {case.name} | {own_ms:.3f} | {provider_ms:.3f} | {provider_ms / own_ms:.2f} |", flush=True)
        exceeds_limit |= provider_ms - own_ms > max(0.1 * own_ms, 0.1)
    return int(exceeds_limit)


if __name__ == "__main__":
    sys.exit(main())
