"""The conformance runner fails when it should."""

import subprocess
import sys

from conftest import BUILD, ROOT


def run_conformance(executable, *arguments):
    command = [sys.executable, ROOT / "tests/conformance/run.py", executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_a_filter_that_matches_no_case_fails():
    process = run_conformance(BUILD / "texelrt", "cases", "variants", "--only", "no_such_case")
    assert process.returncode == 1
    assert "--only 'no_such_case' matches no case" in process.stdout


def test_a_fallback_to_the_host_fails_in_every_suite(tmp_path):
    host_only = tmp_path / "texelrt"
    host_only.write_text(f"#!/bin/bash\nexec '{BUILD}/texelrt' \"${{@/#gl/cpu}}\"\n")
    host_only.chmod(0o755)
    for suite, name in (("node", "test_relu"), ("cases", "matmul_bias_activation"), ("variants", "Relu_0")):
        process = run_conformance(host_only, suite, "--backend", "gl", "--only", name)
        assert process.returncode == 1
        assert f"{name}: ran no device pass" in process.stdout


def test_a_host_node_fails_even_if_other_nodes_ran_on_the_device(tmp_path):
    wrapper = tmp_path / "texelrt"
    wrapper.write_text(f"""#!/bin/bash\n'{BUILD}/texelrt' "$@" | sed 's/"hostNodes":\\[/&"Celu_0"/'\n""")
    wrapper.chmod(0o755)
    assert run_conformance(BUILD / "texelrt", "cases", "--only", "celu").returncode == 0
    process = run_conformance(wrapper, "cases", "--only", "celu")
    assert process.returncode == 1
    assert "celu: computed Celu_0 on the host" in process.stdout
