"""Converts model, provider and input arguments to the types that the native module takes."""

import importlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from texelrt import _native
from texelrt._errors import InvalidError

ModelSource = str | os.PathLike[str] | bytes
Provider = str | tuple[str, Mapping[str, str]]
InputFeed = Mapping[str, ArrayLike | Sequence[ArrayLike] | _native.DeviceTensor | None]
NativeFeed = NDArray[Any] | _native.DeviceTensor | _native.Tensor | list[_native.Tensor]


def load_model(source: ModelSource) -> _native.Model:
    if isinstance(source, bytes | bytearray | memoryview):
        return _native.Model.from_bytes(bytes(source))
    return _native.Model.load(os.fsencode(source))


def is_foreign_provider(provider: Provider) -> bool:
    """Whether it is one of onnxruntime's that has no counterpart here."""
    name = provider if isinstance(provider, str) else provider[0]
    return name.endswith("ExecutionProvider") and name != "CPUExecutionProvider"


def open_device(provider: Provider) -> _native.Device:
    name, options = (provider, {}) if isinstance(provider, str) else provider
    return _native.Device("cpu") if name == "CPUExecutionProvider" else _native.Device(name, **options)


def get_declared_inputs(model: _native.Model) -> dict[str, _native.ValueInfo]:
    return {value.name: value for value in model.inputs + model.optional_inputs}


def is_from_ml_dtypes(dtype: np.dtype[Any]) -> bool:
    return bool(dtype.type.__module__ == "ml_dtypes")


def convert_numbers(name: str, array: NDArray[Any], declared_type: str) -> NDArray[Any]:
    """Converts to `declared_type`. A float may be rounded but must not overflow; an integer must be exact."""
    if declared_type not in np.sctypeDict:
        importlib.import_module("ml_dtypes")  # It registers the names of its types with NumPy.
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(declared_type)
    lost = np.isfinite(array) & ~np.isfinite(converted) if "float" in declared_type else converted != array
    if lost.any():
        raise InvalidError(f"input '{name}' is {declared_type} and cannot hold the value {array[lost][0]}")
    return converted


def to_array(name: str, value: ArrayLike, declared_type: str | None) -> NDArray[Any]:
    """Returns a C-contiguous, aligned array in native byte order, copying only if necessary."""
    array = np.asarray(value)
    if (array.dtype.kind not in "fiub" and not is_from_ml_dtypes(array.dtype)) or array.itemsize > 8:
        raise InvalidError(f"input '{name}' is {array.dtype}, not a float, integer or boolean type")
    # Python numbers and lists have no dtype, so they are converted to the declared type.
    if declared_type and not hasattr(value, "dtype"):
        array = convert_numbers(name, array, declared_type)
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), order="C")


def to_tensor(name: str, array: NDArray[Any]) -> _native.Tensor:
    bits = array.view(f"u{array.itemsize}") if is_from_ml_dtypes(array.dtype) else array
    return _native.view_tensor(name, bits, array.dtype.name)


def to_native_feed(name: str, value: Any, declared: _native.ValueInfo | None) -> NativeFeed:
    if isinstance(value, _native.DeviceTensor):
        return value
    if declared and declared.is_sequence and isinstance(value, list | tuple):
        return [to_tensor(name, to_array(name, element, declared.dtype)) for element in value]
    array = to_array(name, value, declared.dtype if declared else None)
    return to_tensor(name, array) if is_from_ml_dtypes(array.dtype) else array


def to_native_feeds(feeds: InputFeed, declared: Mapping[str, _native.ValueInfo]) -> dict[str, NativeFeed]:
    """None is an empty optional, which the native module takes as an omitted input."""
    return {
        name: to_native_feed(name, value, declared.get(name))
        for name, value in feeds.items()
        if value is not None or name not in declared or not declared[name].is_optional
    }
