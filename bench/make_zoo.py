#!/usr/bin/env python3
"""Export benchmark models as CASE directories.

The architectures are the public ones; the weights are seeded random numbers, and the expected
outputs are PyTorch's own, computed in float64.
"""

import argparse
import multiprocessing
import os
import warnings
from functools import partial
from pathlib import Path

import torch
from architectures import ARCHITECTURES
from cases import MODEL_SETS, expand_sets, write_tensors
from torch import Tensor, nn


def calibrate_batch_norms(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    """Fit batch-norm statistics so that an untrained network's activations neither vanish nor explode."""
    norms = [m for m in module.modules() if isinstance(m, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        nn.init.uniform_(norm.weight, 0.3, 0.7)
        nn.init.uniform_(norm.bias, -0.1, 0.5)
    if norms:
        module.train()(*(torch.cat([x] + [torch.randn_like(x) * s for s in (0.5, 1, 2)]) for x in inputs))
    module.eval()


def export_model(root: Path, dynamic_shapes: bool, name: str) -> None:
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    module, inputs, opset = ARCHITECTURES[name]()
    calibrate_batch_norms(module, inputs)
    feeds = {f"input{i}": x.numpy() for i, x in enumerate(inputs)}
    axes = {0: "batch", 2: "height", 3: "width"} if inputs[0].dim() == 4 else {0: "batch"}
    data_set = root / name / "test_data_set_0"
    write_tensors(data_set, "input", feeds)
    torch.onnx.export(
        module,
        inputs,
        root / name / "model.onnx",
        opset_version=opset,
        input_names=list(feeds),
        output_names=["output"],
        dynamic_axes={"input0": axes} if dynamic_shapes else None,
        dynamo=False,
    )
    expected = module.double()(*(x.double() for x in inputs))
    write_tensors(data_set, "output", {"output": expected.float().numpy()})
    print(name, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("models", nargs="*", help=f"{', '.join([*MODEL_SETS, *ARCHITECTURES])} (default: zoo)")
    parser.add_argument("--dynamic-shapes", action="store_true", help="make the batch, height and width dynamic")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    names = expand_sets(args.models or ["zoo"])
    if unknown := set(names) - set(ARCHITECTURES):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")  # the tracer's warnings about timm's shape assertions
    torch.set_num_threads(1)
    torch.backends.mha.set_fastpath_enabled(False)  # the fused attention kernel cannot be exported
    with multiprocessing.get_context("fork").Pool(min(args.jobs, len(names))) as pool:
        pool.map(partial(export_model, args.directory, args.dynamic_shapes), names, chunksize=1)


if __name__ == "__main__":
    main()
