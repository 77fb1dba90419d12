"""The auto backend, and what plain onnxruntime scripts use besides `run`."""

import numpy as np
import onnx
import onnxruntime
import pytest
import texelrt
from models import ADD, CASES, parse, save

VALUES = np.arange(12, dtype=np.float32).reshape(4, 3)
FEED = {"left": VALUES, "right": VALUES}


def test_auto_prefers_hardware_and_reports_its_choice(cli):
    devices = [device for device in cli("devices", "--json").objects if device["available"]]
    hardware = [device["backend"] for device in devices if not device["software"]]
    expected = next((backend for backend in ("webgpu", "gl-compute") if backend in hardware), "gl")
    assert cli("devices", "-b", "auto", "--json").objects[0]["backend"] == expected
    assert cli("run", CASES / "core/celu", "-b", "auto", "--json").objects[0]["backend"] == expected
    assert texelrt.InferenceSession(save(ADD), providers=["auto"]).get_providers() == [expected]


def test_auto_falls_back_unless_an_option_would_be_ignored(cli, monkeypatch):
    assert "no adapter matches" in cli("run", CASES / "core/celu", "-b", "auto", "--adapter", "absent", status=3).err
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    for variable in ("__EGL_VENDOR_LIBRARY_FILENAMES", "TEXELRT_ANGLE_DIR"):
        monkeypatch.setenv(variable, "absent")
    assert cli("devices", "-b", "auto", "--json").objects[0]["backend"] != "cpu"
    cli("devices", "-b", "auto", "--context", "egl", status=3)


def test_foreign_providers_are_skipped_with_a_warning():
    path = save(ADD)
    for providers, expected in [(["CPUExecutionProvider"], "cpu"), (["webgpu"], "webgpu"), ([], "gl")]:
        with pytest.warns(RuntimeWarning, match="CUDAExecutionProvider"):
            session = texelrt.InferenceSession(
                path, providers=[("CUDAExecutionProvider", {"device_id": 0}), *providers]
            )
        assert session.get_providers() == [expected]


def test_metadata_matches_onnxruntime():
    model = parse(ADD)
    model.producer_name, model.domain, model.doc_string, model.model_version = "exporter", "example", "Adds", 7
    model.graph.doc_string = "Two nodes"
    onnx.helper.set_model_props(model, {"labels": "猫\ndog"})
    actual, expected = (runtime.InferenceSession(save(model)).get_modelmeta() for runtime in (texelrt, onnxruntime))
    fields = [name for name in dir(expected) if not name.startswith("_")]
    assert [getattr(actual, name) for name in fields] == [getattr(expected, name) for name in fields]
    assert actual.custom_metadata_map == {"labels": "猫\ndog"}


def test_run_options():
    session, options = texelrt.InferenceSession(save(ADD)), texelrt.RunOptions()
    options.log_severity_level = 3
    options.terminate = True
    with pytest.raises(texelrt.Error, match="terminate"):
        session.run(None, FEED, options)
    options.terminate = False
    np.testing.assert_array_equal(session.run(["sum"], FEED, run_options=options)[0], 2 * VALUES)


@pytest.mark.parametrize("provider", ["gl", "webgpu", "cpu"])
def test_outputs_stay_on_the_device_and_feed_later_runs(provider):
    session = texelrt.InferenceSession(save(ADD), providers=[provider])
    total, _ = session.run_on_device(None, FEED)
    [later] = session.run_on_device(["sum"], {"left": total, "right": VALUES})
    np.testing.assert_array_equal(session.run(["gap"], {"left": later, "right": total})[0], VALUES)
    del session
    assert (total.type, total.shape) == ("float32", (4, 3))
    np.testing.assert_array_equal(total.numpy(), 2 * VALUES, strict=True)
