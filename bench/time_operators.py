#!/usr/bin/env python3
"""Time each operator family through the command line, small and large, against its lower bound on this device."""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnxruntime
from cases import Row, add_texelrt_options, is_within_tolerance, run_texelrt_bench, write_tensors
from operator_cases import Node, make_constant, make_families, make_floats, make_weights
from report import format_number, print_table

SIDES = {"small": 16, "large": 128}


def time_node(args: argparse.Namespace, node: Node) -> Row:
    model, feeds = node.make_model_proto(), node.get_feeds()
    outputs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    with tempfile.TemporaryDirectory() as temporary_directory:
        case = Path(temporary_directory)
        onnx.save(model, case / "model.onnx")
        write_tensors(case / "test_data_set_0", "input", feeds)
        write_tensors(case / "test_data_set_0", "output", {f"y{i}": y for i, y in enumerate(outputs)})
        return run_texelrt_bench(args, case, args.backend) | {
            "bytesIn": sum(x.nbytes for x in feeds.values()),
            "bytesOut": sum(y.nbytes for y in outputs),
            "multiplyAdds": node.multiply_adds,
        }


@dataclass
class LowerBound:
    """Unit costs in milliseconds: the round trip, each byte uploaded and downloaded, and each multiply-add."""

    round_trip: float
    byte_in: float = 0
    byte_out: float = 0
    multiply_add: float = 0

    def estimate_ms(self, row: Row) -> float:
        transfer_ms = row["bytesIn"] * self.byte_in + row["bytesOut"] * self.byte_out
        return float(self.round_trip + transfer_ms + row["multiplyAdds"] * self.multiply_add)


def measure_lower_bound(args: argparse.Namespace) -> LowerBound:
    """Each probe adds one kind of cost to those already known."""

    def measure_unit_cost(node: Node, per: str) -> float:
        row = time_node(args, node)
        if "error" in row:
            sys.exit(f"The {node.op} probe failed: {row['error']}")
        return float(max(row["medianMs"] - bound.estimate_ms(row), 0) / row.get(per, 1))

    n = 8 * SIDES["large"]
    bound = LowerBound(0)
    bound.round_trip = measure_unit_cost(Node("Neg", [make_floats(4)]), "run")
    bound.byte_out = measure_unit_cost(Node("Expand", [make_floats(1), make_constant([n, n])]), "bytesOut")
    bound.byte_in = measure_unit_cost(Node("Neg", [make_floats(n, n)]), "bytesIn")
    product = Node("MatMul", [make_floats(n, 2 * n), make_weights(2 * n, n)], multiply_adds=2 * n**3)
    bound.multiply_add = 2e-6 / args.gflops if args.gflops else measure_unit_cost(product, "multiplyAdds")
    return bound


def main() -> int:
    cases = {size: make_families(side) for size, side in SIDES.items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="gl")
    parser.add_argument("--families", nargs="+", choices=cases["small"], default=list(cases["small"]))
    parser.add_argument("--sizes", nargs="+", choices=SIDES, default=list(SIDES))
    parser.add_argument("--gflops", type=float, help="the device's peak (default: what a large MatMul reaches)")
    add_texelrt_options(parser, seconds=0.1)
    args = parser.parse_args()
    bound = measure_lower_bound(args)
    print(
        f"Lower bound: {bound.round_trip:.3f} ms a run, {bound.byte_in * 1e6:.3f} ms a megabyte up, "
        f"{bound.byte_out * 1e6:.3f} ms a megabyte down, {bound.multiply_add * 1e9 / 2:.3f} ms a GFLOP"
    )
    rows, failures = [], 0
    for family in args.families:
        for name in cases["small"][family]:
            cells = [name, family]
            for size in args.sizes:
                row = time_node(args, cases[size][family][name])
                if "error" not in row and not is_within_tolerance(row):
                    row = row | {"error": f"wrong result (relative error {row['relativeError']})", "medianMs": None}
                if "error" in row:
                    failures += 1
                    print(f"{name}, {size}: {row['error']}", file=sys.stderr)
                ms, bound_ms = row.get("medianMs"), bound.estimate_ms(row)
                cells += [
                    format_number(ms),
                    format_number(bound_ms),
                    format_number(ms and ms / bound_ms, "x"),
                    format_number(row.get("passMs")),
                ]
                cells.append(str(row.get("passes", "-")))
            rows.append(cells)
    columns = (title for size in args.sizes for title in (f"{size} ms", "bound", "ratio", "in passes", "passes"))
    print_table([f"operator on {args.backend}", "family", *columns], rows)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
