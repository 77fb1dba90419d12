"""Builds models with generated weights, and writes them as cases."""

import numpy as np
import onnxruntime
from models import save_case
from onnx import defs, helper, numpy_helper
from onnx.reference import ReferenceEvaluator


class ModelBuilder:
    """A node's operand is a name, None for an omitted one, or an array, which becomes an initializer."""

    def __init__(self, opset=21):
        self.opset = opset
        self.random = np.random.default_rng(0)
        self.nodes, self.initializers, self.feeds = [], [], {}

    def make_integers(self, dtype, *shape, low=None, high=None):
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if low is None else (low, high)
        return self.random.integers(low, high, shape, endpoint=True).astype(dtype)

    def make_floats(self, *shape, dtype=np.float32):
        return self.random.uniform(-1, 1, shape).astype(dtype)

    def make_scales(self, *shape, dtype=np.float32):
        return np.asarray(self.random.uniform(0.002, 0.01, shape), dtype)

    def add_input(self, array):
        self.feeds[f"input{len(self.feeds)}"] = array
        return f"input{len(self.feeds) - 1}"

    def add_operand(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        self.initializers.append(numpy_helper.from_array(np.asarray(operand), f"weight{len(self.initializers)}"))
        return self.initializers[-1].name

    def add_node(self, operator, *operands, domain=None, **attributes):
        domain = domain or ("" if defs.has(operator) else "com.microsoft")
        name = f"{operator}{len(self.nodes)}"
        inputs = [self.add_operand(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, inputs, [name], name, domain=domain, **attributes))
        return name

    def build_model(self):
        """The outputs are those that no node consumes."""
        consumed = {name for node in self.nodes for name in node.input}
        outputs = [helper.make_empty_tensor_value_info(node.name) for node in self.nodes if node.name not in consumed]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.feeds.items()
        ]
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self.nodes, "quantized", inputs, outputs, self.initializers)
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def save_case(self, directory):
        """Expected values are from onnx.reference, or from onnxruntime if an operator is in its domain."""
        model = self.build_model()
        if any(node.domain for node in self.nodes):
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            evaluator = onnxruntime.InferenceSession(model.SerializeToString(), options)
        else:
            evaluator = ReferenceEvaluator(model)
        return save_case(directory, model, self.feeds.values(), evaluator.run(None, self.feeds))
