"""Checks the opsets that each operator is accepted in against the schemas of the installed onnx."""

import re

import onnx
from conftest import ROOT
from models import save
from onnx import defs, helper

NEWEST_OPSET = defs.onnx_opset_version()


def find_accepted(cli, operators, opset):
    nodes = [helper.make_node(operator, [], [operator], f"node_{operator}") for operator in operators]
    graph = helper.make_graph(nodes, "all", [], [helper.make_empty_tensor_value_info(name) for name in operators])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    refusals = cli("check", save(model), "--json", status=2).objects[0]["unsupported"]
    return operators - {refusal["node"].removeprefix("node_") for refusal in refusals}


def read_documented_operators():
    """Maps each of ONNX's operators in the documentation to its first opset and its attributes."""
    rows = re.findall(r"^\| (\w+) \| (\d+) to \d+ \|([^|]*)\|", (ROOT / "docs/operators.md").read_text(), re.MULTILINE)
    return {name: (int(first), set(attributes.split())) for name, first, attributes in rows if defs.has(name)}


def test_an_operator_is_accepted_from_its_first_opset_to_the_newest(cli):
    operators = {schema.name for schema in defs.get_all_schemas() if schema.domain == ""}
    documented = read_documented_operators()
    for opset in range(24, NEWEST_OPSET + 1):
        assert find_accepted(cli, operators, opset) == {name for name, row in documented.items() if row[0] <= opset}
    assert not find_accepted(cli, operators, NEWEST_OPSET + 1)


def test_only_string_attributes_of_the_newest_definitions_are_refused():
    documented = read_documented_operators()
    missing = {
        f"{name}.{a}" for name, row in documented.items() for a in set(defs.get_schema(name).attributes) - row[1]
    }
    assert missing == {"Constant.value_string", "Constant.value_strings"}


def test_a_model_with_the_default_opset_and_ir_version_runs(cli):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [3]) for name in "xy")
    model = helper.make_model(helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y]))
    assert cli("check", save(model), "--json").objects[0]["passes"] > 0
