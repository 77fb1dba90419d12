"""The examples that need a reference to compare with."""

import subprocess

import numpy as np
import onnxruntime
from conftest import BUILD, ROOT
from PIL import Image


def test_segment_frame_matches_the_same_steps_on_the_host():
    y, x = np.mgrid[:180, :320]
    is_disk = (x - 100) ** 2 + (y - 60) ** 2 < 40**2
    frame = np.where(is_disk[..., None], np.uint8([220, 40, 30]), np.uint8([90, 160, 200]))
    Image.fromarray(frame).save("frame.png")
    model = ROOT / "examples/red_mask.onnx"
    assert subprocess.check_output([BUILD / "segment_frame", model, "frame.png", "blended.png"]).startswith(b"0 bytes")

    letterbox = np.zeros((1, 3, 128, 128), np.float32)
    for channel in range(3):
        letterbox[0, channel, 28:100] = Image.fromarray(frame[..., channel] / np.float32(255)).resize((128, 72))
    [mask] = onnxruntime.InferenceSession(model).run(None, {"frame": letterbox})
    mask = np.array(Image.fromarray(mask[0, 14:50]).resize((320, 180), Image.Resampling.BILINEAR))
    assert mask[60, 100] > 0.99 > 0.01 > mask[120, 100]
    expected = frame * (0.25 + 0.75 * mask[..., None])
    np.testing.assert_allclose(np.array(Image.open("blended.png"))[..., :3], expected, atol=2)
