"""texelrt as a plug-in execution provider of ONNX Runtime 1.23 and later."""

import functools
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from texelrt._errors import UnsupportedError

__all__ = ["get_ep_name", "get_ep_names", "get_library_path", "register", "set_as_default"]

_registration_lock = threading.Lock()


def get_library_path() -> str:
    """The path for `onnxruntime.register_execution_provider_library`."""
    path = (Path(__file__).parent / "lib/libtexelrt_onnxruntime_ep.so").resolve()
    if not path.is_file():
        raise UnsupportedError(
            "texelrt was built without the execution provider; install it again with TEXELRT_ONNXRUNTIME_DIR set to "
            "a directory that has ONNX Runtime's headers"
        )
    return str(path)


def get_ep_name() -> str:
    return "TexelrtExecutionProvider"


def get_ep_names() -> list[str]:
    return [get_ep_name()]


def register() -> list[Any]:
    """Registers the provider unless it is already, and returns its devices for `add_provider_for_devices`."""
    import onnxruntime

    if tuple(int(part) for part in onnxruntime.__version__.split(".")[:2]) < (1, 23):
        raise UnsupportedError(f"the provider needs onnxruntime 1.23 or later, not {onnxruntime.__version__}")

    def list_devices() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == get_ep_name()]

    with _registration_lock:
        if not list_devices():
            onnxruntime.register_execution_provider_library(get_ep_name(), get_library_path())
        return list_devices()


def _map_options_by_name(providers: Sequence[Any] | None, options: Sequence[Any] | None) -> dict[str, Any]:
    if providers and options is not None:
        return dict(zip(providers, options, strict=True))
    return dict((provider, {}) if isinstance(provider, str) else provider for provider in providers or [])


def set_as_default(provider_options: Mapping[str, object] | None = None, **options: object) -> None:
    """Puts the provider first in every `onnxruntime.InferenceSession` created afterwards.

    The provider's options, such as `backend="gl"` or `fp16=True`, replace those of an earlier call.
    """
    import onnxruntime

    devices = register()
    default_options = {**(provider_options or {}), **options}
    # The class itself is changed, since a library may have imported it by name already.
    current = onnxruntime.InferenceSession.__init__
    initialize = getattr(current, "texelrt_original", current)

    @functools.wraps(initialize)
    def initialize_with_provider(
        self: Any,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> None:
        others = _map_options_by_name(providers, provider_options)
        merged = {name: str(value) for name, value in (default_options | others.pop(get_ep_name(), {})).items()}
        if get_ep_name() in onnxruntime.get_available_providers():
            initialize(self, path_or_bytes, sess_options, [(get_ep_name(), merged), *others.items()], **kwargs)
            return
        # Older releases select a plug-in only through the session options, which a list of providers would override.
        sess_options = sess_options or onnxruntime.SessionOptions()
        if not sess_options.has_providers():
            sess_options.add_provider_for_devices(devices, merged)
        initialize(self, path_or_bytes, sess_options, **kwargs)

    initialize_with_provider.texelrt_original = initialize  # type: ignore[attr-defined]
    onnxruntime.InferenceSession.__init__ = initialize_with_provider
