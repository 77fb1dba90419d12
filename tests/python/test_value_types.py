"""Narrow element types, sequences and optionals in model files, in Python and on the command line."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
import texelrt
from models import parse, save
from onnx import TensorProto, helper, numpy_helper

NARROW_TYPES = [TensorProto.DataType.Name(code) for code in range(TensorProto.BFLOAT16, TensorProto.FLOAT6E3M2 + 1)]
APPEND = """(seq(float[n]) items, optional(float[n]) extra) => (seq(float[n]) negated, optional(float[n]) same) {
    negated = SequenceMap<body = negate (float[n] item) => (float[n] result) { result = Neg(item) }>(items)
    same = Identity(extra) }"""


def make_all_values(type_name):
    """Each of up to 255 encodings once, so that the last byte of a packed type is incomplete."""
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, type_name))
    bits = (ml_dtypes.iinfo if "INT" in type_name else ml_dtypes.finfo)(dtype).bits
    return (np.arange(1, min(2**bits, 256)) << max(bits - 8, 0)).astype(f"u{dtype.itemsize}").view(dtype)


def make_model(nodes, inputs, outputs, initializers=()):
    graph = helper.make_graph(
        nodes, "test", inputs, list(map(helper.make_empty_tensor_value_info, outputs)), initializers
    )
    return helper.make_model(graph)


def make_reversal(array):
    """Returns its input in reverse order, and as float32."""
    declared = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
    nodes = [helper.make_node("Gather", ["x", "order"], ["y"]), helper.make_node("Cast", ["x"], ["wide"], to=1)]
    order = numpy_helper.from_array(np.arange(array.size)[::-1], "order")
    return make_model(nodes, [declared], ["y", "wide"], [order])


def assert_same_values(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual.astype(np.float32), expected.astype(np.float32))


@pytest.mark.parametrize("type_name", NARROW_TYPES)
@pytest.mark.parametrize("storage", ["raw", "typed", "external"])
def test_a_narrow_initializer_is_decoded(type_name, storage):
    values = make_all_values(type_name)
    tensor = numpy_helper.from_array(values, "w")
    if storage == "typed":
        values = values[np.isfinite(values)]
        tensor = helper.make_tensor("w", tensor.data_type, values.shape, values)
        values = numpy_helper.to_array(tensor)
    model = make_model([helper.make_node("Cast", ["w"], ["y"], to=TensorProto.FLOAT)], [], ["y"], [tensor])
    onnx.save(model, "model.onnx", save_as_external_data=storage == "external", size_threshold=0)
    [actual] = texelrt.InferenceSession("model.onnx", providers=["cpu"]).run(None, {})
    assert_same_values(actual, values.astype(np.float32))


@pytest.mark.parametrize("type_name", NARROW_TYPES)
def test_a_narrow_array_passes_through_the_device(type_name):
    values = make_all_values(type_name)
    reversed_values, wide = texelrt.InferenceSession(save(make_reversal(values))).run(None, {"x": values})
    assert_same_values(reversed_values, values[::-1])
    assert_same_values(wide, values.astype(np.float32))


def test_truncated_packed_data_is_refused():
    tensor = numpy_helper.from_array(make_all_values("INT4"), "w")
    tensor.raw_data = tensor.raw_data[:-1]
    with pytest.raises(texelrt.InvalidError, match=r"7 bytes of data, but int4 \[15\] needs 8"):
        texelrt.InferenceSession(save(make_model([], [], ["w"], [tensor])))


def test_a_list_takes_a_narrow_input_type_if_its_values_fit():
    session = texelrt.InferenceSession(save(make_reversal(np.zeros(2, ml_dtypes.int4))))
    assert session.run(["wide"], {"x": [-8, 7]})[0].tolist() == [-8, 7]
    with pytest.raises(texelrt.InvalidError, match="cannot hold the value 8"):
        session.run(None, {"x": [0, 8]})


def test_npy_files_hold_a_narrow_type_widened(cli):
    save(make_reversal(np.zeros(2, ml_dtypes.int4)))
    np.save("x.npy", np.int8([-8, 7]))
    cli("run", "model.onnx", "-i", "x.npy", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), np.int8([7, -8]), strict=True)
    np.save("x.npy", np.int8([0, 8]))
    assert "cannot hold the value 8" in cli("run", "model.onnx", "-i", "x.npy", status=2).err


def test_sequences_and_optionals_may_change_between_runs():
    session = texelrt.InferenceSession(save(APPEND))
    assert [value.type for value in session.get_inputs()] == ["seq(tensor(float))", "optional(tensor(float))"]
    for lengths, extra in ([2, 5], None), ([], np.float32([1])), ([3, 0, 7], np.float32([1, 2])), ([4, 3], None):
        items = [np.arange(length, dtype=np.float32) + 1 for length in lengths]
        negated, same = session.run(None, {"items": items, "extra": extra})
        assert [item.tolist() for item in negated] == [(-item).tolist() for item in items]
        assert same is None if extra is None else same.tolist() == extra.tolist()
    assert session.run(["same"], {"items": []}) == [None]


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, "input 'items' is missing"),
        ({"items": np.float32([1])}, "input 'items': the model takes a sequence, not a tensor"),
        ({"items": [np.float32([1]), np.int32([1])]}, "input 'items': the model takes float32, not int32"),
    ],
)
def test_a_bad_sequence_is_refused(feeds, message):
    with pytest.raises(texelrt.InvalidError, match=message):
        texelrt.InferenceSession(save(APPEND)).run(None, feeds)


def test_a_sequence_cannot_stay_on_the_device():
    with pytest.raises(texelrt.InvalidError, match="output 'negated' is a sequence or an optional"):
        texelrt.InferenceSession(save(APPEND)).run_on_device(None, {"items": []})


def test_run_reads_and_writes_one_file_for_each_tensor_of_a_sequence(cli):
    save(APPEND)
    np.save("a.npy", np.float32([1, 2]))
    Path("b.pb").write_bytes(numpy_helper.from_list([np.float32([3]), np.float32([4, 5])]).SerializeToString())
    onnx.save_tensor(numpy_helper.from_array(np.float32([6])), "tensor.pb")
    cli("run", "model.onnx", "-i", "items=a.npy", "-i", "items=b.pb", "-i", "extra=tensor.pb", "-o", "out")
    saved = {file.stem: np.load(file).tolist() for file in Path("out").iterdir()}
    assert saved == {"output_0_0": [-1, -2], "output_0_1": [-3], "output_0_2": [-4, -5], "output_1": [6]}

    assert "same: empty optional" in cli("run", "model.onnx", "-i", "items=a.npy", "-o", "out").out
    assert [file.name for file in Path("out").iterdir()] == ["output_0_0.npy"]
    assert "-o DIR saves" in cli("run", "model.onnx", "-i", "items=a.npy", "-o", "first.npy", status=2).err


@pytest.mark.parametrize("command", ["check", "compare", "shaders", "bench --runs 1", "run --shape items=5"])
def test_commands_make_random_sequences(cli, command):
    assert cli(*command.split(), save(APPEND)).out


def test_a_wrong_tensor_in_a_sequence_is_reported(cli):
    save(APPEND, "case/model.onnx")
    data = Path("case/test_data_set_0")
    data.mkdir()
    for name, values in {"input_0": [[1], [2]], "output_0": [[-1], [2]]}.items():
        (data / f"{name}.pb").write_bytes(numpy_helper.from_list(list(np.float32(values))).SerializeToString())
    (data / "output_1.pb").write_bytes(numpy_helper.from_optional(None).SerializeToString())
    assert "output 'negated': tensor 1: 1 of 1 elements differ" in cli("test", "case", status=1).out


@pytest.mark.parametrize(("ir_version", "overridable_names"), [(3, []), (4, ["w"])])
def test_weights_are_overridable_from_ir_version_4(ir_version, overridable_names):
    model = parse("(float[1] x, float[1] w = {2}) => (float[1] y) { y = Mul(x, w) }")
    model.ir_version = ir_version
    session = texelrt.InferenceSession(save(model), providers=["cpu"])
    assert [value.name for value in session.get_overridable_initializers()] == overridable_names
    assert session.run(None, {"x": [3]})[0].tolist() == [6]
