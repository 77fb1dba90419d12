"""`texelrt tune` and InferenceSession.tune. The search itself is tested with scripted times in tests/tuning."""

from pathlib import Path

import models
import numpy as np
import pytest
import texelrt

SQUARE = "(float[8, 8] x) => (float[8, 8] y) { y = MatMul(x, x) }"
FEEDS = {"x": np.eye(8, dtype=np.float32) * 3}


@pytest.fixture(autouse=True)
def model_file(scratch_directory):
    models.save(models.parse(SQUARE))


@pytest.mark.parametrize("backend", ["gl", "gl-compute", "webgpu"])
def test_tune_prints_progress_and_times(cli, backend):
    output = cli("tune", "model.onnx", "-b", backend, "--cache-dir", "cache", "--json")
    [result] = output.objects
    assert "compiling the untuned model" in output.err
    assert result["backend"] == backend
    assert result["complete"]
    assert result["candidates"] > 0
    assert result["discarded"] == 0
    assert min(result["beforeMs"], result["afterMs"]) > 0

    def is_tuned(*options):
        return cli("bench", "model.onnx", "-b", backend, "--runs", 1, "--json", *options).objects[0]["tuned"]

    default_profile = cli("devices", "-b", backend, "--json").objects[0]["profile"]
    assert is_tuned("--cache-dir", "cache") == (result["tunedPasses"] > 0 or result["profile"] != default_profile)
    assert not is_tuned("--cache-dir", "cache", "--no-cache")


def test_a_budget_too_short_to_measure_records_nothing(cli):
    output = cli("tune", "model.onnx", "--seconds", 1e-9, "--cache-dir", "cache", "--json")
    assert "nothing was recorded" in output.err
    assert output.objects[0]["beforeMs"] is None
    assert not list(Path("cache").glob("texelrt-tuning-*"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--no-cache", "needs a cache directory"),
        ("--cache-dir model.onnx", "model.onnx"),
        ("--seconds 0", "greater than 0"),
        ("--seconds inf", "finite"),
        ("-b cpu", "cpu backend"),
    ],
)
def test_tune_refuses(refusal, options, expected):
    assert expected in refusal("tune", "model.onnx", *options.split())


def test_a_session_tunes_random_operators_and_still_runs():
    graph = """(float[8, 8] x) => (float[8, 8] y, float[8, 8] z) {
        y = MatMul(x, x)
        noise = RandomUniformLike(x)
        z = MatMul(noise, x)
    }"""
    session = texelrt.InferenceSession(
        models.parse(graph).SerializeToString(), providers=[("gl", {"cache_dir": "cache"})]
    )
    activities = []
    result = session.tune(FEEDS, progress=lambda seconds, activity: activities.append(activity))
    assert activities[0] == "compiling the untuned model"
    assert result.candidate_count > 0
    assert result.discarded_count == 0
    np.testing.assert_array_equal(session.run(None, FEEDS)[0], np.eye(8) * 9)


def test_inputs_that_give_only_nan_are_refused():
    session = texelrt.InferenceSession("model.onnx", providers=[("gl", {"cache_dir": "cache"})])
    with pytest.raises(texelrt.InvalidError, match="every output is NaN"):
        session.tune({"x": FEEDS["x"] * np.nan})


def test_an_exception_from_progress_ends_tuning():
    def interrupt(seconds, activity):
        if activity.startswith("timing"):
            raise KeyboardInterrupt

    session = texelrt.InferenceSession("model.onnx", providers=[("gl", {"cache_dir": "cache"})])
    with pytest.raises(KeyboardInterrupt):
        session.tune(FEEDS, progress=interrupt)
    np.testing.assert_array_equal(session.run(None, FEEDS)[0], np.eye(8) * 9)
