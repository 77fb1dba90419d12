"""Parity between providers."""

import os
from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from texelrt import _native
from texelrt._arguments import ModelSource, Provider, get_declared_inputs, load_model, open_device, to_native_feeds
from texelrt._options import SessionOptions, to_native


def compare(
    path_or_bytes: ModelSource,
    input_feed: Mapping[str, ArrayLike] | None = None,
    providers: Sequence[Provider] = ("gl", "webgpu"),
    sess_options: SessionOptions | None = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    relative_l2: float | None = None,
    extract: str | os.PathLike[str] | None = None,
) -> _native.Comparison:
    """Runs a model on two or more providers, by default on seeded random inputs, and finds the first divergence.

    If `extract` is given, the mismatching nodes are written as a test case into that directory.
    """
    model = load_model(path_or_bytes)
    return _native.compare(
        model,
        None if input_feed is None else to_native_feeds(input_feed, get_declared_inputs(model)),
        [open_device(provider) for provider in providers],
        to_native(sess_options),
        rtol,
        atol,
        relative_l2,
        os.fsencode(extract or ""),
    )
