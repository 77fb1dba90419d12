#!/usr/bin/env python3
"""Train the 2x super-resolution network and write it as ONNX."""

import argparse
import random
from pathlib import Path

import images
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageOps
from torch import Tensor, nn

CHANNEL_COUNT = 16
CELU_ALPHA = 0.05
PATCH_SIZE = 40
BATCH_SIZE = 8
BORDER_WEIGHT = 0.15  # border pixels are overrepresented in a patch

Pair = tuple[Tensor, Tensor]  # half-size and full-size, channels first


class Upscaler(nn.Module):
    """Adds a learned residual to four copies of each pixel, then shuffles them into a 2x2 block."""

    def __init__(self) -> None:
        super().__init__()
        first = nn.Conv2d(3, CHANNEL_COUNT, 3, padding=1)
        last = nn.Conv2d(CHANNEL_COUNT, 12, 3, padding=1)
        layers = [first, nn.CELU(CELU_ALPHA)]
        for _ in range(3):
            layers += [nn.Conv2d(CHANNEL_COUNT, CHANNEL_COUNT, 3, padding=1), nn.CELU(CELU_ALPHA)]
        self.detail = nn.Sequential(*layers, last)
        self.copies = nn.Conv2d(3, 12, 1, bias=False).requires_grad_(False)
        with torch.no_grad():
            self.copies.weight.copy_(torch.eye(3).repeat_interleave(4, 0)[..., None, None])
            # Zero-mean initial filters ignore constant regions, and converge to edge detectors sooner.
            first.weight.sub_(first.weight.mean((2, 3), keepdim=True)).mul_(4)
            last.weight.mul_(0.1)
            for name, parameter in self.detail.named_parameters():
                if name.endswith("bias"):
                    parameter.zero_()

    def forward(self, image: Tensor) -> Tensor:
        return nn.functional.pixel_shuffle(self.detail(image) + self.copies(image), 2)


def sample_colour() -> tuple[int, int, int]:
    grey = random.uniform(0, 255)
    red, green, blue = (int(np.clip(random.gauss(grey, 30), 0, 255)) for _ in range(3))
    return red, green, blue


def draw_random_shapes() -> Image.Image:
    """Overlapping ellipses, triangles and strokes: the clean edges that the photographs lack."""
    side = 1536
    canvas = Image.new("RGB", (side, side), sample_colour())
    draw = ImageDraw.Draw(canvas)
    for _ in range(500):
        x, y = random.uniform(0, side), random.uniform(0, side)
        radius = 12 * 25 ** random.random()
        points = [(x + random.gauss(0, radius), y + random.gauss(0, radius)) for _ in range(3)]
        draw.ellipse((x, y, x + radius, y + radius * random.uniform(0.4, 2)), sample_colour())
        if random.random() < 0.5:
            draw.polygon(points, sample_colour())
        else:
            draw.line(points, sample_colour(), random.randint(2, 12))
    return images.scale_image(canvas, random.uniform(0.22, 0.35))


def augment_image(image: Image.Image) -> Image.Image:
    """A rescaled copy; grey images are tinted so that colour edges are learned too."""
    if np.ptp(np.asarray(image), axis=2).max() == 0:
        image = ImageOps.colorize(image.convert("L"), sample_colour(), sample_colour())
    largest = min(1, 700 / image.width)
    return images.scale_image(image, largest * random.choice((1, 1, 0.8, 0.65, 0.5)))


def make_training_pair(image: Image.Image) -> Pair:
    full = images.crop_to_even_size(image)
    low, high = (torch.from_numpy(np.array(p)).permute(2, 0, 1) for p in (images.scale_image(full, 0.5), full))
    return low, high


def sample_patch(pair: Pair) -> Pair:
    low, high = pair
    y, x = (random.randint(0, side - PATCH_SIZE) for side in low.shape[1:])
    low = low[:, y : y + PATCH_SIZE, x : x + PATCH_SIZE]
    high = high[:, 2 * y : 2 * (y + PATCH_SIZE), 2 * x : 2 * (x + PATCH_SIZE)]
    flips = [axis for axis in range(3) if random.random() < 0.5]  # axis 0 swaps red and blue
    rows = random.choice((1, 2))
    return low.flip(flips).transpose(1, rows), high.flip(flips).transpose(1, rows)


def train_network(steps: int) -> Upscaler:
    photographs = [images.load_image(name) for name in images.TRAINING]
    pairs = [make_training_pair(augment_image(p)) for p in photographs for _ in range(10)]
    pairs += [make_training_pair(draw_random_shapes()) for _ in range(24)]
    network = Upscaler()
    optimizer = torch.optim.Adam(network.detail.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps, pct_start=0.05)
    weights = torch.full((2 * PATCH_SIZE, 2 * PATCH_SIZE), BORDER_WEIGHT)
    weights[4:-4, 4:-4] = 1
    for step in range(steps):
        patches = [sample_patch(pair) for pair in random.choices(pairs, k=BATCH_SIZE)]
        low, high = (torch.stack(side) / 255 for side in zip(*patches, strict=True))
        error = network(low.contiguous(memory_format=torch.channels_last)) - high
        loss = (error.square() * weights).mean((1, 2, 3)).add(1e-6).sqrt().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 2000 == 0:
            print(f"step {step}: RMS error {loss.item():.4f}", flush=True)
    network.eval()
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20000)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("upscale2x.onnx"))
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the batches are too small to parallelize
    torch.set_flush_denormal(True)  # Celu's tail underflows, and denormals are slow
    torch.onnx.export(
        train_network(args.steps),
        (torch.rand(1, 3, 32, 32),),
        args.output,
        input_names=["picture"],
        output_names=["upscaled"],
        dynamic_axes={"picture": {2: "height", 3: "width"}, "upscaled": {2: "twice_height", 3: "twice_width"}},
        opset_version=13,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
