"""The child of a fork exits cleanly, and gets an error instead of a deadlock when it needs a driver."""

import os
import signal
import subprocess
import sys

import models
import pytest

TIMEOUT_SECONDS = 60

PARENT_SCRIPT = """
import os, sys, threading
import numpy as np
import texelrt

backend, child_code, is_busy = sys.argv[1], sys.argv[2], sys.argv[3] == "True"
inputs = {"x": np.array([-1, 2], np.float32)}

def create_session(provider):
    return texelrt.InferenceSession("model.onnx", providers=[provider])

def check_run(session):
    assert session.run(None, inputs)[0].tolist() == [0, 2]

def check_refused(function, *arguments):
    try:
        function(*arguments)
    except texelrt.DeviceError as error:
        assert "fork" in str(error) and backend in str(error), error
    else:
        sys.exit("expected a DeviceError")

def run_until_stopped():
    while not stop_event.is_set():
        check_run(session)

cpu_session = create_session("cpu")
session = create_session(backend)
check_run(session)
stop_event = threading.Event()
if is_busy:
    threading.Thread(target=run_until_stopped).start()
for _ in range(5 if is_busy else 1):
    if os.fork() == 0:
        exec(child_code)
        sys.exit(0)
    exit_code = os.waitstatus_to_exitcode(os.wait()[1])
    if exit_code != 0:
        break
stop_event.set()
check_run(session)
sys.exit(exit_code)
"""

CHILD_CODE = {
    "exit": "pass",
    "delete": "del session",
    "run": "check_refused(check_run, session)",
    "open": "check_refused(create_session, backend)",
    "cpu": "check_run(cpu_session); check_run(create_session('cpu'))",
}

all_gpu_backends = pytest.mark.parametrize("backend", ["gl", "gl-compute", "webgpu"])


def run_parent(backend, child_code, is_busy=False):
    models.save(models.parse("(float[2] x) => (float[2] y) { y = Relu(x) }"))
    command = [sys.executable, "-c", PARENT_SCRIPT, backend, child_code, str(is_busy)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as parent:
        try:
            error_output = parent.communicate(timeout=TIMEOUT_SECONDS)[1]
        except subprocess.TimeoutExpired:
            os.killpg(parent.pid, signal.SIGKILL)
            pytest.fail(f"no exit within {TIMEOUT_SECONDS} s")
    assert parent.returncode == 0, error_output


@all_gpu_backends
@pytest.mark.parametrize("action", CHILD_CODE)
def test_child_does_not_hang(backend, action):
    run_parent(backend, CHILD_CODE[action])


def test_child_skips_the_exit_handlers_of_the_driver():
    """Mesa's crashes in a few children out of a hundred, so a handler from before the device stands in for it."""
    models.save(models.parse("(float[2] x) => (float[2] y) { y = Relu(x) }"))
    script = """
import ctypes, os, sys, texelrt
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.abort, None, None)
session = texelrt.InferenceSession("model.onnx", providers=["gl"])
if os.fork() == 0:
    libc.printf(b"buffered")
    sys.exit(7)
os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    parent = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=TIMEOUT_SECONDS)
    assert (parent.returncode, parent.stdout) == (7, b"buffered")


@all_gpu_backends
def test_child_does_not_hang_when_forked_during_a_run(backend):
    run_parent(backend, CHILD_CODE["run"], is_busy=True)
