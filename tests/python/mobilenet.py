"""MobileNetV3-Small (Howard et al., 2019) with random weights, for tests that cannot depend on PyTorch."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Kernel size, expanded channels, output channels, squeeze-and-excitation channels, activation, stride.
BLOCKS = (
    (3, 16, 16, 8, "Relu", 2),
    (3, 72, 24, 0, "Relu", 2),
    (3, 88, 24, 0, "Relu", 1),
    (5, 96, 40, 24, "HardSwish", 2),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 120, 48, 32, "HardSwish", 1),
    (5, 144, 48, 40, "HardSwish", 1),
    (5, 288, 96, 72, "HardSwish", 2),
    (5, 576, 96, 144, "HardSwish", 1),
    (5, 576, 96, 144, "HardSwish", 1),
)


def make_mobilenetv3_small():
    generator = np.random.default_rng(0)
    nodes, weights = [], []

    def add_node(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def add_weight(deviation, *shape):
        values = generator.normal(0, deviation, shape).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"weight{len(weights)}"))
        return weights[-1].name

    def add_conv(x, inputs, outputs, kernel=1, stride=1, group=1):
        weight = add_weight((2 * group / inputs) ** 0.5 / kernel, outputs, inputs // group, kernel, kernel)
        return add_node(
            "Conv", x, weight, add_weight(0.1, outputs), strides=[stride] * 2, pads=[kernel // 2] * 4, group=group
        )

    x, channels = add_node("HardSwish", add_conv("input", 3, 16, 3, 2)), 16
    for kernel, expanded, outputs, squeezed, activation, stride in BLOCKS:
        y = add_node(activation, add_conv(x, channels, expanded)) if expanded != channels else x
        y = add_node(activation, add_conv(y, expanded, expanded, kernel, stride, expanded))
        if squeezed:
            gate = add_node("Relu", add_conv(add_node("GlobalAveragePool", y), expanded, squeezed))
            y = add_node("Mul", y, add_node("HardSigmoid", add_conv(gate, squeezed, expanded), alpha=1 / 6))
        y = add_conv(y, expanded, outputs)
        x, channels = add_node("Add", x, y) if stride == 1 and outputs == channels else y, outputs
    x = add_node("GlobalAveragePool", add_node("HardSwish", add_conv(x, channels, 576)))
    x = add_node("Flatten", add_node("HardSwish", add_conv(x, 576, 1024)))
    x = add_node("Gemm", x, add_weight(1 / 32, 1024, 1000), add_weight(0.1, 1000))
    inputs = [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, 224, 224])]
    graph = helper.make_graph(
        nodes, "mobilenet", inputs, [helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 1000])], weights
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
