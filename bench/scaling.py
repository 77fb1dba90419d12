#!/usr/bin/env python3
"""Check that ten times the batch or the pixels costs at most eleven times the time; exit 1 if it costs more."""

import argparse
import sys
from pathlib import Path

from cases import Row, add_texelrt_options, export_missing, run_texelrt_bench
from report import format_number, print_table

LIMIT = 11

# The model, what grows, and its input before and after. Ten times the pixels is twice by five times the sides.
GROWTH = (
    ("matmul_1024", "batch", "256x1024", "2560x1024"),
    ("mobilenetv3_small", "batch", "1x3x224x224", "10x3x224x224"),
    ("mobilenetv2", "batch", "1x3x224x224", "10x3x224x224"),
    ("resnet18", "batch", "1x3x224x224", "10x3x224x224"),
    ("vit_tiny", "batch", "1x3x224x224", "10x3x224x224"),
    ("text_encoder", "batch", "3x77x312", "30x77x312"),
    ("mobilenetv2", "pixels", "1x3x224x224", "1x3x448x1120"),
    ("resnet18", "pixels", "1x3x224x224", "1x3x448x1120"),
    ("espcn", "pixels", "1x1x224x224", "1x1x448x1120"),
    ("unet", "pixels", "1x3x184x248", "1x3x920x496"),
)


def compute_growth(before: Row, after: Row, field: str) -> float | None:
    return after[field] / before[field] if before.get(field) and after.get(field) else None


def main() -> int:
    names = list(dict.fromkeys(model for model, *_ in GROWTH))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, required=True, help="directory for the dynamic-shape models")
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--backends", nargs="+", default=["gl"])
    add_texelrt_options(parser)
    args = parser.parse_args()
    export_missing(args.cases, args.models, "--dynamic-shapes")
    rows, failures = [], 0
    for backend in args.backends:
        for model, scaled_quantity, *shapes in (entry for entry in GROWTH if entry[0] in args.models):
            file = args.cases / model / "model.onnx"
            before, after = (run_texelrt_bench(args, file, backend, "--shape", f"input0={shape}") for shape in shapes)
            cost = compute_growth(before, after, "medianMs")
            failures += cost is None or cost > LIMIT
            if error := before.get("error") or after.get("error"):
                print(f"{model} on {backend}: {error}", file=sys.stderr)
            times = (format_number(row.get("medianMs")) for row in (before, after))
            memory = compute_growth(before, after, "peakDeviceBytes")
            rows.append([model, backend, scaled_quantity, *times, format_number(cost, "x"), format_number(memory, "x")])
    print_table(["model", "backend", "ten times the", "ms before", "ms after", "time", "device memory"], rows)
    print(f"\n{len(rows) - failures} of {len(rows)} cost at most {LIMIT} times the time.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
