"""ONNX's backend interface. This module can be given to `onnx.backend.test.BackendTest`.

The device "CPU", which ONNX's tools ask for by default, selects the "gl" provider, whose inputs and outputs are in
host memory. Any other device string is a provider name.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from texelrt._arguments import load_model
from texelrt._errors import InvalidError, UnsupportedError
from texelrt._session import InferenceSession, get_all_providers


def _get_provider(device: str) -> str:
    return "gl" if device == "CPU" else device


class BackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._names = [value.name for value in session.get_inputs() + session.get_overridable_initializers()]
        self._outputs = base.namedtupledict("Outputs", [value.name for value in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a mapping by name, a sequence in the model's order, or one array."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, Sequence) else [inputs]
            if len(values) > len(self._names):
                raise InvalidError(f"{len(values)} inputs were given, but the model takes {len(self._names)}")
            inputs = dict(zip(self._names, values, strict=False))
        return self._outputs(*self._session.run(None, inputs))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return _get_provider(device) in [*get_all_providers(), "auto"]

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            return cls.supports_device(device) and load_model(model.SerializeToString()).is_supported()
        except UnsupportedError:
            return False

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        return BackendRep(
            InferenceSession(model.SerializeToString(), kwargs.get("sess_options"), [_get_provider(device)])
        )

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        feeds = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [
                onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
                for name, array in feeds.items()
            ],
            [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = onnx.helper.make_opsetid(node.domain, kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        return cls.prepare(onnx.helper.make_model(graph, opset_imports=[opset]), device, **kwargs).run(feeds)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
