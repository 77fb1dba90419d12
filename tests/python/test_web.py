"""The WebGL2 runner and its example page, in headless Chromium."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from conftest import ROOT
from mobilenet import make_mobilenetv3_small
from models import DEMO, save
from PIL import Image
from test_export import CACHE, LOOP, MATMUL, STORED, break_matmul, make_floats

sys.path.insert(0, str(ROOT / "web/tools"))
from browser_cases import Case, drive_browser, run_cases


def make_case(directory, model, feeds):
    session = onnxruntime.InferenceSession(str(model))
    names = [output.name for output in session.get_outputs()]
    return Case(directory, feeds, dict(zip(names, session.run(None, feeds), strict=True)))


def test_the_runner_matches_onnxruntime(cli):
    demo, picture = DEMO / "upscale2x.onnx", {"picture": make_floats(1, 3, 67, 45)}
    decoding_step = {"ids": np.array([[2]]), "cache": make_floats(1, 5, 4), "mask": make_floats(1, 6, 1)}
    jobs = [
        (demo, "--like generic", picture),
        (demo, "--like desktop --shape 1x3x67x45", picture),
        (demo, "--limits es3-min --shape 1x3x67x45", picture),
        (save(make_mobilenetv3_small(), "mobilenet.onnx"), "", {"input": make_floats(1, 3, 224, 224)}),
        (save(LOOP, "loop.onnx"), "", {"x": make_floats(5, 8)}),
        (save(CACHE, "cache.onnx"), "", decoding_step),
    ]
    Path("stored").symlink_to(STORED / "gl")
    cases = [make_case("stored", STORED / "model.onnx", {"x": make_floats(3, 8)})]
    for index, (model, options, feeds) in enumerate(jobs):
        cli("export", model, *options.split(), "-o", f"export{index}")
        cases.append(make_case(f"export{index}", model, feeds))
    for result in run_cases(Path.cwd(), cases):
        assert result.get("relativeError", 1) < 1e-4, result


def test_the_runner_reports_errors(cli):
    cli("export", MATMUL, "-b", "webgpu", "-o", "webgpu")
    cli("export", MATMUL, "-o", "broken")
    path, line = break_matmul("broken")
    path.write_text(path.read_text().replace("sum0 -=", "undeclared -="))
    feeds = {"x": make_floats(6, 7)}
    Path("stored").symlink_to(STORED / "gl")
    expected = [
        (Case("webgpu", feeds, {}), "needs -b gl"),
        (Case("broken", feeds, {}), f"{path.name}:{line}: "),
        (Case("missing", feeds, {}), "status 404"),
        (Case("stored", {"x": make_floats(3, 9)}, {}), "not [3,9]"),
        (Case("stored", {"x": make_floats(1, 8)}, {}), "no plan for 'x' of shape [1,8]"),
    ]
    for result, (_, message) in zip(run_cases(Path.cwd(), [case for case, _ in expected]), expected, strict=True):
        assert message in result["error"]


def test_the_example_page_and_texture_inputs(cli):
    cli("export", DEMO / "upscale2x.onnx", "-o", "upscale2x")
    cli("run", DEMO / "upscale2x.onnx", "-i", DEMO / "picture.png", "-o", "expected.png")
    result = drive_browser(Path.cwd(), ROOT / "web/tools/use_page.js", str(DEMO / "picture.png"), "screenshot.png")
    expected = np.asarray(Image.open("expected.png").convert("RGBA")).astype(int).ravel()
    for source in ("pagePixels", "texturePixels"):
        assert np.abs(np.array(result[source]) - expected).max() <= 1
    assert result["split"] == "35%"
