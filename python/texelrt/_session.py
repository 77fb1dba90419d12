"""InferenceSession and its providers, named as in onnxruntime."""

import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from texelrt import _native
from texelrt._arguments import (
    InputFeed,
    ModelSource,
    Provider,
    get_declared_inputs,
    is_foreign_provider,
    load_model,
    open_device,
    to_native_feeds,
)
from texelrt._errors import CancelledError, DeviceError, InvalidError
from texelrt._options import RunOptions, SessionOptions, Shapes, to_native, to_ranges
from texelrt._preparation import Preparation


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A dynamic dimension is represented by its name, or by None."""

    name: str
    type: str
    shape: list[int | str | None]


def _make_node_arg(value: _native.ValueInfo) -> NodeArg:
    element = {"float32": "float", "float64": "double", "": "undefined"}.get(value.type, value.type)
    shape = [(axis.name or None) if axis.size is None else axis.size for axis in value.shape or []]
    type_name = f"seq(tensor({element}))" if value.is_sequence else f"tensor({element})"
    return NodeArg(value.name, f"optional({type_name})" if value.is_optional else type_name, shape)


def get_all_providers() -> list[str]:
    return list(_native.BACKENDS)


def get_available_providers() -> list[str]:
    """The providers whose device opens on this machine."""

    def can_open(provider: str) -> bool:
        try:
            open_device(provider)
        except DeviceError:
            return False
        return True

    return [provider for provider in get_all_providers() if can_open(provider)]


def _open_first_device(providers: Sequence[Provider]) -> _native.Device:
    for provider in filter(is_foreign_provider, providers):
        warnings.warn(f"skipping provider {provider!r}, which texelrt does not have", RuntimeWarning, stacklevel=3)
    providers = [provider for provider in providers if not is_foreign_provider(provider)] or ["gl"]
    for provider in providers[:-1]:
        try:
            return open_device(provider)
        except DeviceError as error:
            warnings.warn(f"skipping provider {provider!r}: {error}", RuntimeWarning, stacklevel=3)
    return open_device(providers[-1])


def _check_not_terminated(run_options: RunOptions | None) -> None:
    if run_options is not None and run_options.terminate:
        raise CancelledError("the run was cancelled, since RunOptions.terminate is set")


class InferenceSession:
    """A model ready to run on the first of `providers` whose device opens; by default "gl", or an export's own.

    Thread-safe: calls are serialized, and release the GIL while they run.
    """

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, str]] | None = None,
    ) -> None:
        self._model = load_model(path_or_bytes)
        default = self._model.get_default_backend()
        chosen: Sequence[Provider] = [providers] if isinstance(providers, str) else providers or [default]
        if provider_options:
            names = [provider for provider in chosen if isinstance(provider, str)]
            if not len(names) == len(chosen) == len(provider_options):
                raise InvalidError(
                    f"provider_options has {len(provider_options)} entries, but needs one for each of providers, "
                    f"which must all be names: {list(chosen)}"
                )
            chosen = list(zip(names, provider_options, strict=True))
        self._declared_inputs = get_declared_inputs(self._model)
        self._device = _open_first_device(chosen)
        self._session = _native.Session(self._model, self._device, to_native(sess_options))

    def run(
        self, output_names: Sequence[str] | None, input_feed: InputFeed, run_options: RunOptions | None = None
    ) -> list[Any]:
        """Computes the named outputs, or all of them for None. A sequence is a list, and an empty optional is None."""
        _check_not_terminated(run_options)
        return self._session.run(output_names or (), to_native_feeds(input_feed, self._declared_inputs), run_options)

    def run_on_device(
        self, output_names: Sequence[str] | None, input_feed: InputFeed, run_options: RunOptions | None = None
    ) -> list[_native.DeviceTensor]:
        """As `run`, but the outputs stay on the device, where they can be inputs of this session's later runs."""
        _check_not_terminated(run_options)
        names = output_names or [output.name for output in self._model.outputs]
        return self._session.run_on_device(names, to_native_feeds(input_feed, self._declared_inputs), run_options)

    def prepare(
        self,
        shapes: Shapes | None = None,
        *,
        input_feed: InputFeed | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        """Compiles and allocates before the first run, for `shapes` or for the example inputs `input_feed`.

        `progress` receives a fraction that rises from 0 to 1.
        """
        self._session.prepare(*self._convert_preparation_arguments(shapes, input_feed), progress)

    def prepare_async(self, shapes: Shapes | None = None, *, input_feed: InputFeed | None = None) -> Preparation:
        """As `prepare`, on a background thread. Any later run completes the preparation first."""
        preparation = self._session.prepare_async(*self._convert_preparation_arguments(shapes, input_feed))
        # The thread must not be inside the driver when the interpreter exits.
        weakref.finalize(self, preparation.cancel)
        return Preparation(preparation)

    def _convert_preparation_arguments(
        self, shapes: Shapes | None, input_feed: InputFeed | None
    ) -> tuple[dict[str, list[tuple[int, int]]], Mapping[str, Any] | None]:
        if shapes and input_feed is not None:
            raise InvalidError("pass either shapes or input_feed, not both")
        return to_ranges(shapes or {}), None if input_feed is None else to_native_feeds(
            input_feed, self._declared_inputs
        )

    def tune(
        self,
        input_feed: InputFeed,
        *,
        seconds: float = 60,
        progress: Callable[[float, str], object] | None = None,
    ) -> _native.TuneResult:
        """Times candidate schedules for up to `seconds`, and records the fastest in the provider's cache directory.

        This session and later ones use them for inputs of the same shapes. `progress` receives the elapsed seconds
        and a description of the next step.
        """
        return self._session.tune(to_native_feeds(input_feed, self._declared_inputs), seconds, progress)

    def get_inputs(self) -> list[NodeArg]:
        return [_make_node_arg(value) for value in self._model.inputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [_make_node_arg(value) for value in self._model.optional_inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_make_node_arg(value) for value in self._model.outputs]

    def get_modelmeta(self) -> _native.ModelMetadata:
        return self._model.metadata

    def get_providers(self) -> list[str]:
        """The one provider in use."""
        return [self._device.backend]

    @property
    def renderer(self) -> str:
        """The device's name."""
        return self._device.renderer

    def get_compile_counts(self) -> tuple[int, int]:
        """The numbers of plans and of shader programs that the session's device has compiled."""
        return self._device.plans_compiled, self._device.programs_compiled
