"""Writes matmul.onnx, the model of docs/export.md: Relu(MatMul(x, w) + b)."""

from pathlib import Path

import numpy as np
import onnx

model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
    matmul (float[6, 7] x) => (float[6, 8] y) {
        [product] p = MatMul(x, w)
        [bias] s = Add(p, b)
        [activation] y = Relu(s) }""")
generator = np.random.default_rng(0)
for name, shape in (("w", (7, 8)), ("b", (8,))):
    model.graph.initializer.append(
        onnx.numpy_helper.from_array(generator.uniform(-1, 1, shape).astype(np.float32), name)
    )
onnx.save(model, Path(__file__).with_name("matmul.onnx"))
