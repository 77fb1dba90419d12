#!/usr/bin/env python3
"""Print the network's PSNR beside bicubic's on the held-out images; exit 1 if the mean gain is under 1 dB."""

import argparse
import sys
from pathlib import Path

import images
import numpy as np
import onnxruntime
from PIL import Image, ImageDraw
from skimage.metrics import peak_signal_noise_ratio

DEMO = Path(__file__).parent
BUNDLED_CROP = (64, 0, 480, 288)
DETAIL_CROP = (96, 56, 226, 186)
DETAIL_ZOOM = 2


def upscale_image(session: onnxruntime.InferenceSession, image: Image.Image) -> Image.Image:
    planes = np.asarray(image, np.float32).transpose(2, 0, 1)[None] / 255
    result = session.run(None, {"picture": planes})[0][0].transpose(1, 2, 0)
    return Image.fromarray((result.clip(0, 1) * 255).round().astype(np.uint8))


def compute_psnr(original: Image.Image, image: Image.Image) -> float:
    return float(peak_signal_noise_ratio(np.asarray(original), np.asarray(image)))


def make_comparison_sheet(panels: dict[str, Image.Image]) -> Image.Image:
    side, gap, caption = (DETAIL_CROP[2] - DETAIL_CROP[0]) * DETAIL_ZOOM, 6, 28
    sheet = Image.new("RGB", (len(panels) * (side + gap) - gap, side + caption), "white")
    for index, (title, image) in enumerate(panels.items()):
        left = index * (side + gap)
        sheet.paste(image.crop(DETAIL_CROP).resize((side, side), Image.Resampling.NEAREST), (left, 0))
        ImageDraw.Draw(sheet).text((left + side / 2, side + caption / 2), title, "black", anchor="mm", font_size=16)
    return sheet


def write_images(session: onnxruntime.InferenceSession) -> None:
    original = images.load_image("astronaut").crop(BUNDLED_CROP)
    half = images.scale_image(original, 0.5)
    bicubic, network = images.scale_image(half, 2), upscale_image(session, half)
    panels = {
        f"Bicubic, {compute_psnr(original, bicubic):.1f} dB": bicubic,
        f"Network, {compute_psnr(original, network):.1f} dB": network,
        "Original": original,
    }
    half.save(DEMO / "picture.png", optimize=True)
    original.save(DEMO / "picture_original.png", optimize=True)
    bicubic.save(DEMO / "picture_bicubic.png", optimize=True)
    make_comparison_sheet(panels).save(DEMO.parent / "docs/images/upscale2x.png", optimize=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=DEMO / "upscale2x.onnx")
    parser.add_argument("--write-pictures", action="store_true", help="also rewrite the bundled images")
    args = parser.parse_args()
    session = onnxruntime.InferenceSession(args.model)
    gains = []
    for name in images.HELD_OUT:
        original = images.crop_to_even_size(images.load_image(name))
        half = images.scale_image(original, 0.5)
        bicubic, network = (
            compute_psnr(original, images.scale_image(half, 2)),
            compute_psnr(original, upscale_image(session, half)),
        )
        gains.append(network - bicubic)
        print(f"{name:10} bicubic {bicubic:.2f} dB, network {network:.2f} dB, gain {gains[-1]:+.2f} dB")
    print(f"mean gain {np.mean(gains):+.2f} dB")
    if args.write_pictures:
        write_images(session)
    return 0 if np.mean(gains) >= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
