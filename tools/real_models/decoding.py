"""Greedy decoding with a key-value cache, on any runtime."""

from collections.abc import Callable, Sequence

import numpy as np
from cases import Array

NEW_TOKENS = 20


def decode_greedily(run: Callable[[dict[str, Array]], Sequence[Array]], first_feeds: dict[str, Array]) -> list[int]:
    """The model takes ids, mask, optional positions and the cache, in order, and gives logits and the longer cache."""
    feeds, tokens = first_feeds, []
    for _ in range(NEW_TOKENS):
        logits, *cache = run(feeds)
        tokens.append(int(logits[0, -1].argmax()))
        past_length = feeds["attention_mask"].shape[1]
        step = [
            np.array([[tokens[-1]]], np.int64),
            np.ones((1, past_length + 1), np.int64),
        ]
        if "position_ids" in feeds:
            step.append(np.array([[past_length]], np.int64))
        feeds = dict(zip(feeds, [*step, *cache], strict=True))
    return tokens
