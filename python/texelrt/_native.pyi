from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

VERSION: str
BACKENDS: list[str]

class Dimension:
    size: int | None
    name: str

class ValueInfo:
    name: str
    dtype: str
    is_sequence: bool
    is_optional: bool
    type: str
    shape: list[Dimension] | None

class ModelMetadata:
    producer_name: str
    domain: str
    description: str
    graph_name: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]

class Model:
    metadata: ModelMetadata
    inputs: list[ValueInfo]
    optional_inputs: list[ValueInfo]
    outputs: list[ValueInfo]
    @staticmethod
    def load(path: bytes, /) -> Model: ...
    @staticmethod
    def from_bytes(contents: bytes, /) -> Model: ...
    def get_default_backend(self) -> str: ...
    def is_supported(self) -> bool: ...

class Device:
    backend: str
    renderer: str
    plans_compiled: int
    programs_compiled: int
    def __init__(
        self,
        backend: str,
        adapter: str = "",
        context: str = "auto",
        api: str = "auto",
        limits: str = "native",
        cache_dir: str | None = None,
    ) -> None: ...

class DeviceTensor:
    type: str
    shape: tuple[int, ...]
    def numpy(self) -> NDArray[Any]: ...

class Tensor: ...

def view_tensor(name: str, array: NDArray[Any], dtype_name: str, /) -> Tensor: ...

_Feeds = Mapping[str, NDArray[Any] | DeviceTensor | Tensor | list[Tensor]]
_Ranges = dict[str, list[tuple[int, int]]]

class SessionOptions:
    def __init__(
        self,
        packing: str,
        fp16: bool,
        fuse: bool,
        tuning: str,
        fast_math: bool,
        like: str,
        shapes: _Ranges,
        /,
    ) -> None: ...

class TuneResult:
    untuned_ms: float | None
    tuned_ms: float | None
    profile: str
    tuned_pass_count: int
    candidate_count: int
    discarded_count: int
    is_complete: bool
    elapsed_seconds: float

class Preparation:
    @property
    def progress(self) -> float: ...
    def advance(self) -> bool: ...
    def cancel(self) -> None: ...

class Session:
    def __init__(self, model: Model, device: Device, options: SessionOptions, /) -> None: ...
    def run(self, output_names: Sequence[str], feeds: _Feeds, run_options: object, /) -> list[Any]: ...
    def run_on_device(
        self, output_names: Sequence[str], feeds: _Feeds, run_options: object, /
    ) -> list[DeviceTensor]: ...
    def prepare(self, shapes: _Ranges, feeds: _Feeds | None, progress: Callable[[float], object] | None, /) -> None: ...
    def prepare_async(self, shapes: _Ranges, feeds: _Feeds | None, /) -> Preparation: ...
    def tune(self, feeds: _Feeds, seconds: float, progress: Callable[[float, str], object] | None) -> TuneResult: ...

class TensorComparison:
    name: str
    node: str
    side: int
    match: bool
    max_absolute: float
    max_relative: float
    max_ulp: int
    relative_l2: float

class Finding:
    node: str
    nodes: list[str]
    cause: str
    blamed: list[str]
    explanation: str

class Comparison:
    match: bool
    summary: str
    first_mismatch: str | None
    labels: list[str]
    outputs: list[TensorComparison]
    intermediates: list[TensorComparison]
    findings: list[Finding]
    def html(self, title: str = "texelrt") -> str: ...

def compare(
    model: Model,
    feeds: _Feeds | None,
    devices: Sequence[Device],
    options: SessionOptions,
    rtol: float | None,
    atol: float | None,
    relative_l2: float | None,
    extract: bytes,
) -> Comparison: ...
