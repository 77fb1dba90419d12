"""Preparing a session, cancelling its work, and checking a model without compiling it."""

import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import texelrt
from models import DEMO, save

UPSCALER = DEMO / "upscale2x.onnx"
IMAGE = np.random.default_rng(0).random((1, 3, 20, 28), np.float32)
SINE_LOOP = """(int64 count, float[4] x) => (float[4] y) {
    y = Loop(count, "", x) <body = body(int64 i, bool condition, float[4] v) => (bool again, float[4] next) {
        again = Identity(condition)
        next = Sin(v) }> }"""
ENDLESS_FEED = {"count": 2_000_000_000, "x": np.ones(4, np.float32)}


@pytest.mark.parametrize("provider", ["gl", "webgpu"])
def test_a_run_within_the_prepared_ranges_compiles_nothing(provider):
    session = texelrt.InferenceSession(UPSCALER, providers=[provider])
    fractions = []
    session.prepare({"picture": [1, 3, (16, 40), (16, 40)]}, progress=fractions.append)
    assert len(fractions) > 3
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    counts = session.get_compile_counts()
    session.run(None, {"picture": IMAGE})
    assert session.get_compile_counts() == counts


def test_a_background_preparation_completes_before_a_run():
    session = texelrt.InferenceSession(UPSCALER)
    preparation = session.prepare_async(input_feed={"picture": IMAGE})
    [upscaled] = session.run(None, {"picture": IMAGE})
    assert preparation.is_complete()
    assert preparation.progress == 1
    assert session.get_compile_counts()[0] == 1
    [expected] = texelrt.InferenceSession(UPSCALER, providers=["cpu"]).run(None, {"picture": IMAGE})
    np.testing.assert_allclose(upscaled, expected, atol=1e-4)


def test_the_errors_of_a_preparation_reach_the_caller():
    session = texelrt.InferenceSession(UPSCALER)
    with pytest.raises(texelrt.InvalidError, match="did you mean 'picture'"):
        session.prepare({"pitcure": [1, 3, 8, 8]})
    with pytest.raises(texelrt.InvalidError, match="the model takes shape"):
        session.prepare_async(input_feed={"picture": IMAGE[0]}).wait()


def assert_session_is_usable(session):
    [y] = session.run(None, ENDLESS_FEED | {"count": 2})
    np.testing.assert_allclose(y, np.sin(np.sin(ENDLESS_FEED["x"])), rtol=1e-5)


@pytest.mark.parametrize("provider", ["cpu", "gl", "webgpu"])
def test_cancelling_leaves_the_session_usable(provider):
    session = texelrt.InferenceSession(save(SINE_LOOP), providers=[provider])
    preparation = session.prepare_async(input_feed=ENDLESS_FEED)
    time.sleep(0.3)
    preparation.cancel()
    with pytest.raises(texelrt.CancelledError):
        preparation.wait()
    assert_session_is_usable(session)

    options = texelrt.RunOptions()
    threading.Timer(0.3, setattr, (options, "terminate", True)).start()
    with pytest.raises(texelrt.CancelledError):
        session.run(None, ENDLESS_FEED, options)
    assert_session_is_usable(session)


def make_script(call):
    return f"""import numpy as np, texelrt
session = texelrt.InferenceSession("{save(SINE_LOOP)}")
feed = {{"count": 2_000_000_000, "x": np.ones(4, np.float32)}}
print(flush=True)
session.{call}"""


@pytest.mark.parametrize(
    "call", ["run(None, feed)", "prepare(input_feed=feed)", "prepare_async(input_feed=feed).wait()"]
)
def test_ctrl_c_interrupts(call):
    command = [sys.executable, "-c", make_script(call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=10)[1]
        finally:
            process.kill()


def test_the_interpreter_exits_during_a_preparation():
    subprocess.run([sys.executable, "-c", make_script("prepare_async(input_feed=feed)")], check=True, timeout=30)


@pytest.mark.parametrize("backend", ["gl", "webgpu"])
def test_check_reports_what_a_run_does(cli, backend):
    arguments = ("check", UPSCALER, "-b", backend, "--json")
    assert cli(*arguments).objects == cli(*arguments, "--run").objects


COMPUTED_SHAPE = """(float[n, n] x) => (int64[2, ?] positions) {
    product = MatMul(x, x)
    positions = NonZero(product) }"""


def test_check_assumes_a_shape_only_if_it_takes_long_to_compute(cli):
    for side, is_estimated in ((8, False), (512, True)):
        [report] = cli("check", save(COMPUTED_SHAPE), f"--shape=x={side}x{side}", "--json").objects
        assert report["estimated"] == is_estimated
        assert report["hostNodes"] == ["NonZero_1"]


def test_check_groups_unsupported_nodes(cli):
    nodes = "\n".join(f"x{index + 1} = local.Frobnicate(x{index})" for index in range(5))
    listing = cli("check", save(f"(float[2] x0) => (float[2] x5) {{ {nodes} }}"), status=2).out
    [line] = [line for line in listing.splitlines() if line.startswith("unsupported")]
    assert "5 nodes" in line
