"""Model files: those that must load, and those that must be refused with their cause."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import texelrt
from models import ADD, DEMO, identity, parse, save
from onnx import TensorProto, helper, numpy_helper

X = np.array([1, -2], np.float32)
SIGNATURE = "(float[2] x) => (float[2] y)"


def load_session(model):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return texelrt.InferenceSession(source, providers=["cpu"])


def run_model(model, **feeds):
    return load_session(model).run(None, feeds)[0]


def format_function(name, rest):
    return f'<domain: "local", opset_import: ["": 21, "local": 1]> {name} {rest} '


def make_constant_model(tensor):
    """A model whose output is its initializer "w"."""
    sparse = isinstance(tensor, onnx.SparseTensorProto)
    graph = helper.make_graph(
        [helper.make_node("Identity", ["w"], ["y"])],
        "constant",
        [],
        [helper.make_empty_tensor_value_info("y")],
        [] if sparse else [tensor],
        sparse_initializer=[tensor] if sparse else [],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def make_external_model(location, **entries):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return make_constant_model(tensor)


def make_sparse_model(indices, shape=(2, 3)):
    values = numpy_helper.from_array(X, "w")
    return make_constant_model(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices, np.int64)), shape)
    )


def make_nested_ifs(depth):
    model = parse("(float[2] x, bool c) => (float[2] y0) { y0 = Neg(x) }")
    graph = model.graph
    for level in range(1, depth + 1):
        node = graph.node[0]
        node.op_type, node.input[0] = "If", "c"
        for branch in ("else_branch", "then_branch"):
            graph = node.attribute.add(name=branch, type=onnx.AttributeProto.GRAPH).g
            graph.node.add(op_type="Neg", input=["x"], output=[f"y{level}"])
            graph.output.add(name=f"y{level}")
    return model


def test_nodes_in_any_order_are_sorted_with_what_their_subgraphs_capture():
    model = parse("""(float[2] x, bool c) => (float[2] y) {
        y = If(c) <then_branch = t () => (float[2] r) { r = Add(b, x) },
                   else_branch = e () => (float[2] s) { s = Neg(x) }>
        b = Mul(a, a)
        a = Neg(x) }""")
    np.testing.assert_array_equal(run_model(model, x=X, c=True), X * X + X)


def test_a_long_chain_in_reverse_order_loads():
    model = parse("(float[2] v0) => (float[2] v100000) { v1 = Neg(v0) }")
    for index in range(100_000, 1, -1):
        model.graph.node.add(op_type="Neg", input=[f"v{index - 1}"], output=[f"v{index}"])
    assert load_session(model).get_outputs()[0].name == "v100000"


def test_functions_take_arguments_and_defaults_and_have_unique_local_names():
    functions = format_function(
        "Leak", "<slope: float = 0.5> (a) => (b) { x = LeakyRelu <alpha: float = @slope> (a) b = Add(x, a) }"
    )
    functions += format_function("Outer", "<s> (a) => (b) { b = local.Leak <slope: float = @s> (a) }")
    model = parse(SIGNATURE + "{ t = local.Outer <s = 0.25> (x) y = local.Outer(t) }", functions)
    np.testing.assert_array_equal(run_model(model, x=X), [4, -3.75])


def test_a_function_may_return_its_input_and_omit_another():
    functions = format_function("Both", "(a, low) => (a, b) { b = Clip(a, low) }")
    np.testing.assert_array_equal(
        run_model(parse(SIGNATURE + "{ p, q = local.Both(x) y = Add(p, q) }", functions), x=X), 2 * X
    )


def test_overloads_are_distinguished():
    functions = format_function("F", "(a) => (b) { b = Abs(a) }") + format_function("F", "(a) => (b) { b = Neg(a) }")
    model = parse(SIGNATURE + "{ y = local.F(x) }", functions)
    model.functions[1].overload = model.graph.node[0].overload = "second"
    np.testing.assert_array_equal(run_model(model, x=X), -X)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("code", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
def test_every_type_of_initializer(code, raw):
    values = np.array([[3, 0, -100]]).astype(code)
    onnx_type = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = helper.make_tensor("w", onnx_type, values.shape, values.tobytes() if raw else values, raw=raw)
    np.testing.assert_array_equal(run_model(make_constant_model(tensor)), values, strict=True)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(indices):
    np.testing.assert_array_equal(run_model(make_sparse_model(indices)), [[0, 1, 0], [0, 0, -2]])


def test_external_data_at_an_offset():
    path = save(make_external_model("data/é w.bin", offset=3, length=8), "my modèl/model.onnx")
    Path("my modèl/data").mkdir()
    Path("my modèl/data/é w.bin").write_bytes(b"abc" + X.tobytes() + b"rest")
    np.testing.assert_array_equal(run_model(path), X)


def test_external_data_linked_into_a_download_cache():
    save(make_external_model("weights"), "blobs/1")
    X.tofile("blobs/2")
    Path("snapshot").mkdir()
    Path("snapshot/model.onnx").symlink_to("../blobs/1")
    Path("snapshot/weights").symlink_to("../blobs/2")
    np.testing.assert_array_equal(run_model("snapshot/model.onnx"), X)


def add_to_hub_cache(name, contents, shared_prefix):
    """Stores a file as huggingface_hub 2 does: in the repository's blobs, or linked from there to the shared ones."""
    snapshot, blob = Path("hub/repository/snapshots/main", name), Path("hub/repository/blobs", f"hash_{name}")
    store = Path("hub/blobs", shared_prefix, blob.name) if shared_prefix else blob
    for path in (snapshot, blob, store):
        path.parent.mkdir(parents=True, exist_ok=True)
    store.write_bytes(contents)
    if shared_prefix:
        blob.symlink_to(f"../../blobs/{shared_prefix}/{blob.name}")
    snapshot.symlink_to(f"../../blobs/{blob.name}")
    return snapshot


@pytest.mark.parametrize("data_prefix", [None, "cd"])
@pytest.mark.parametrize("model_prefix", [None, "ab"])
def test_external_data_in_a_hub_cache(model_prefix, data_prefix):
    path = add_to_hub_cache("model.onnx", make_external_model("weights").SerializeToString(), model_prefix)
    add_to_hub_cache("weights", X.tobytes(), data_prefix)
    np.testing.assert_array_equal(run_model(path), X)


@pytest.mark.parametrize("location", ["../../blobs/hash_weights", "escape", "linked_store"])
def test_external_data_leaving_a_hub_cache_is_refused(location):
    path = add_to_hub_cache("model.onnx", make_external_model(location).SerializeToString(), None)
    add_to_hub_cache("weights", X.tobytes(), None)
    Path("private").mkdir()
    X.tofile("private/w")
    Path("hub/blobs").symlink_to("../private")
    for name, target in (("escape", "../../../private/w"), ("linked_store", "../../blobs/w")):
        Path("hub/repository/blobs", name).symlink_to(target)
        path.with_name(name).symlink_to(f"../../blobs/{name}")
    with pytest.raises(texelrt.InvalidError, match="outside the model's directory"):
        load_session(path)


@pytest.mark.parametrize(
    "location", ["../other/w", "sub/../../other/w", "{absolute}", "link", "linked_directory/w", ""]
)
def test_external_data_outside_the_directory_is_refused(location):
    Path("other").mkdir()
    X.tofile("other/w")
    path = save(make_external_model(location.format(absolute=Path("other/w").resolve())), "own/model.onnx")
    Path("own/link").symlink_to("../other/w")
    Path("own/linked_directory").symlink_to("../other")
    with pytest.raises(texelrt.InvalidError, match="outside the model's directory"):
        load_session(path)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (make_external_model("missing"), "cannot read .*missing"),
        (make_external_model("w", offset=4), "'w' is truncated"),
        (make_external_model("w", offset=2**64 - 4), "'w' is truncated"),
        (make_external_model("w", offset=-1), "offset '-1'"),
        (make_external_model("w", length=4), "4 bytes of data"),
    ],
)
def test_bad_external_data(model, cause):
    X.tofile("w")
    with pytest.raises(texelrt.InvalidError, match=cause):
        load_session(save(model))


def make_float_model(dims, **fields):
    return make_constant_model(TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims, **fields))


def make_doubling_functions(depth):
    body = "(a) => (b) {{ t = local.F{0}(a) b = local.F{0}(t) }}"
    return "".join(format_function(f"F{level}", body.format(level + 1)) for level in range(depth))


REFUSED = {
    "cycle": (parse(SIGNATURE + "{ a = Add(x, y) y = Neg(a) }"), "node '.*' is part of a cycle"),
    "dangling input": (parse(SIGNATURE + "{ y = Neg(z) }"), "node 'Neg_0' reads 'z', which nothing defines"),
    "dangling output": (parse(SIGNATURE + "{ z = Neg(x) }"), "graph output reads 'y'"),
    "defined twice": (parse(SIGNATURE + "{ y = Neg(x) y = Abs(x) }"), "node 'Abs_1' defines 'y'"),
    "no opset": (parse(SIGNATURE + "{ y = Neg(x) }", opsets='"local": 1'), "needs an opset"),
    "string input": (identity("string[2]"), "input 'x': element type string"),
    "nested sequence input": (identity("seq(seq(float[2]))"), "input 'x': maps, sparse tensors and sequences of"),
    "short raw data": (
        make_float_model([3], raw_data=bytes(8)),
        r"initializer 'w': the tensor has 8 bytes .* needs 12",
    ),
    "long typed data": (make_float_model([1], float_data=[1, 2]), "the tensor has 2 elements"),
    "no data": (make_float_model([2**29]), "the tensor has 0 elements"),
    "negative size": (make_float_model([-1]), "negative extent"),
    "overflowing size": (make_float_model([2**32, 2**32]), "past the limit"),
    "sparse index": (make_sparse_model([1, 6]), "index 6 is out of range"),
    "sparse count": (make_sparse_model([1]), "do not match the 2 values"),
    "sparse size": (make_sparse_model([1, 2], [2**30]), "sparse tensors expand past"),
    "external in bytes": (make_external_model("w"), "loaded from its path"),
    "deep subgraphs": (make_nested_ifs(33), "nest past the limit of 32"),
    "recursion": (
        parse(SIGNATURE + "{ y = local.F(x) }", format_function("F", "(a) => (b) { b = local.F(a) }")),
        "nest past",
    ),
    "exponential calls": (
        parse(SIGNATURE + "{ y = local.F0(x) }", make_doubling_functions(30)),
        "limit of 1000000 nodes",
    ),
    "empty": (b"", "not an ONNX model"),
    "text": (b"<html>Not found</html>", "not an ONNX model"),
    "large file pointer": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
    "image": ((DEMO / "picture.png").read_bytes(), "not an ONNX model"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    model, cause = REFUSED[name]
    with pytest.raises(texelrt.Error, match=cause):
        load_session(model)


def test_subgraphs_at_the_depth_limit_run():
    np.testing.assert_array_equal(run_model(make_nested_ifs(32), x=X, c=True), -X)


def test_no_truncation_loads():
    whole = parse(ADD, opsets='"": 21').SerializeToString()
    for length in range(len(whole)):
        with pytest.raises(texelrt.InvalidError, match="truncated"):
            load_session(whole[:length])
