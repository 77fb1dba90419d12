"""A run that cannot fit in memory is refused before any of it is computed."""

import resource
import subprocess

import models
import pytest
from conftest import BUILD

# Each output is 4 GB.
GRAPH = """(float[1] x) => (float[1000000000] y, float[1000000000] z) <int64[1] shape = {1000000000}> {
    y = Expand(x, shape)
    z = Neg(y)
}"""
DATA_LIMIT_BYTES = 6 * 10**9
CPU_LIMIT_SECONDS = 3


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_LIMIT_BYTES, DATA_LIMIT_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_SECONDS, CPU_LIMIT_SECONDS))


@pytest.mark.parametrize("backend", ["gl", "gl-compute", "webgpu", "cpu"])
def test_oversized_run_is_refused_before_it_starts(backend):
    command = [BUILD / "texelrt", "run", models.save(models.parse(GRAPH)), "--backend", backend]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=set_resource_limits)
    assert result.returncode == 3, result.stderr
    assert "out of memory: the run needs at least" in result.stderr
