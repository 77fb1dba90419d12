#!/usr/bin/env python3
"""Measure what an unseen input shape costs after a model's first run, with every cache off."""

import argparse
import importlib.metadata
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import texelrt
from cases import CACHES_OFF, Array
from huggingface_hub import hf_hub_download

Inputs = dict[str, Array]


@dataclass(frozen=True)
class Workload:
    find_model: Callable[[], str]
    make_inputs: Callable[[np.random.Generator], Inputs]


def make_image_inputs(name: str, low: int, high: int, step: int = 1) -> Callable[[np.random.Generator], Inputs]:
    return lambda random: {name: random.random((1, 3, *random.integers(low, high, 2) // step * step), np.float32)}


def make_text_inputs(*names: str) -> Callable[[np.random.Generator], Inputs]:
    def make_inputs(random: np.random.Generator) -> Inputs:
        ids = random.integers(1000, 20000, (1, random.integers(2, 128)))
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return {name: inputs[name] for name in names}

    return make_inputs


def make_piper_inputs(random: np.random.Generator) -> Inputs:
    ids = random.integers(1, 100, (1, random.integers(8, 40)))
    # Without noise, a repeated sentence has the same duration.
    return {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.array([0, 1, 0], np.float32)}


def find_ocr_model(stage: str) -> str:
    files = importlib.metadata.files("rapidocr") or []
    return str(next(file for file in files if file.match(f"*_{stage}_*.onnx")).locate())


WORKLOADS = {
    "upscaler": Workload(
        lambda: str(Path(__file__).resolve().parent.parent / "demo" / "upscale2x.onnx"),
        make_image_inputs("picture", 16, 200),
    ),
    "minilm": Workload(
        lambda: hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
        make_text_inputs("input_ids", "attention_mask", "token_type_ids"),
    ),
    "piper": Workload(
        lambda: hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        make_piper_inputs,
    ),
    "ocr_detection": Workload(lambda: find_ocr_model("det"), make_image_inputs("x", 64, 320, step=32)),
    "ocr_recognition": Workload(
        lambda: find_ocr_model("rec"),
        lambda random: {"x": random.random((1, 3, 48, random.integers(32, 400)), np.float32)},
    ),
}


def measure_workload(name: str, workload: Workload, args: argparse.Namespace) -> None:
    options = texelrt.SessionOptions(like=args.like)
    session = texelrt.InferenceSession(workload.find_model(), options, [(args.backend, {"cache_dir": ""})])
    random = np.random.default_rng(args.seed)

    def time_run(inputs: Inputs) -> float:
        start = args.clock()
        session.run(None, inputs)
        return float(args.clock() - start) * 1e3

    first_ms = time_run(workload.make_inputs(random))
    first_plans, first_programs = session.get_compile_counts()
    times = [
        (time_run(inputs), time_run(inputs)) for inputs in (workload.make_inputs(random) for _ in range(args.count))
    ]
    plans, programs = session.get_compile_counts()
    unseen_ms, repeated_ms = (statistics.median(column) for column in zip(*times, strict=True))
    worst = max(times, key=lambda pair: pair[0] - pair[1])
    print(
        f"| {name} | {first_ms:.0f} | {first_programs} | {plans - first_plans} | {programs - first_programs} "
        f"| {unseen_ms:.1f} | {repeated_ms:.1f} | {worst[0]:.1f} / {worst[1]:.1f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", choices=list(WORKLOADS), help="default: all")
    parser.add_argument("--backend", default="gl")
    parser.add_argument("--like", default="", help="schedule for this GPU profile")
    parser.add_argument("--count", type=int, default=20, help="unseen shapes for each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="measure the process's CPU time instead of elapsed time",
    )
    args = parser.parse_args()
    os.environ.update(CACHES_OFF)
    print("| Model | First run | Its programs | Later plans | Later programs | Unseen | Repeated | Worst pair |")
    print("| --- |" + " ---: |" * 7)
    for name in args.models or WORKLOADS:
        measure_workload(name, WORKLOADS[name], args)


if __name__ == "__main__":
    main()
