"""GroupQueryAttention over the steps of a generation."""

import numpy as np
import onnxruntime
import pytest
import texelrt
from models import parse, save

SIGNATURE = """(float[1, n, 64] packed, float[1, 1, past, 16] keys, float[1, 1, past, 16] values, {lengths},
                float[64, 8] cosines, float[64, 8] sines) => (float[] y, float[] new_keys, float[] new_values)"""
ATTENTION = """y, new_keys, new_values =
    com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1, do_rotary = 1>(
        packed, "", "", keys, values, last, total, cosines, sines)"""
# The GenAI model builder derives the lengths from the mask.
LENGTHS_FROM_MASK = """
    one = Constant<value = int64[1] {1}>()
    count = ReduceSum<keepdims = 0>(mask, one)
    last64 = Sub(count, one)
    last = Cast<to = 6>(last64)
    shape = Shape(mask)
    axis = Constant<value = int64 {1}>()
    total64 = Gather(shape, axis)
    total = Cast<to = 6>(total64)"""


def save_decoder(uses_mask):
    signature = SIGNATURE.format(lengths="int64[1, length] mask" if uses_mask else "int32[1] last, int32 total")
    body = (LENGTHS_FROM_MASK if uses_mask else "") + "\n" + ATTENTION
    return str(save(parse(f"{signature} {{ {body} }}", opsets='"": 21, "com.microsoft": 1')))


def make_feeds(rng, token_count, total, caches, uses_mask):
    angles = np.outer(np.arange(64), np.geomspace(1, 0.01, 8)).astype(np.float32)
    feeds = {"packed": rng.random((1, token_count, 64), np.float32), "keys": caches[0], "values": caches[1]}
    feeds |= {"cosines": np.cos(angles), "sines": np.sin(angles)}
    if uses_mask:
        return feeds | {"mask": np.ones((1, total), np.int64)}
    return feeds | {"last": np.int32([total - 1]), "total": np.array(total, np.int32)}


@pytest.mark.parametrize("uses_mask", [True, False])
@pytest.mark.parametrize("capacity", [0, 48])
def test_later_tokens_need_no_new_plan(uses_mask, capacity):
    path = save_decoder(uses_mask)
    session, reference = texelrt.InferenceSession(path), onnxruntime.InferenceSession(path)
    rng = np.random.default_rng(0)
    caches = [np.zeros((1, 1, capacity, 16), np.float32)] * 2
    compile_counts = []
    for total in range(5, 40):
        feeds = make_feeds(rng, 1 if compile_counts else total, total, caches, uses_mask)
        outputs = session.run(None, feeds)
        for actual, expected in zip(outputs, reference.run(None, feeds), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)
        caches = outputs[1:]
        compile_counts.append(session.get_compile_counts())
    assert compile_counts[-1] == compile_counts[1]


def test_a_length_past_the_cache_is_an_error():
    caches = [np.zeros((1, 1, 3, 16), np.float32)] * 2
    feeds = make_feeds(np.random.default_rng(0), 1, 9, caches, uses_mask=False)
    with pytest.raises(texelrt.InvalidError, match=r"GroupQueryAttention.*seqlens_k \+ 1 must be"):
        texelrt.InferenceSession(save_decoder(uses_mask=False)).run(None, feeds)
