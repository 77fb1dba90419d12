"""Generate text with a decoder-only language model, whose cache stays on the device.

The directory holds model.onnx and the tokenizer's files. For SmolLM2 with 4-bit weights:

    pip install onnxruntime-genai onnx-ir torch transformers
    python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct -p int4 -e cpu -o smollm2
    python examples/generate_text.py smollm2 "The capital of France is"
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import texelrt
from transformers import AutoTokenizer

PAST_PREFIX = "past_key_values."


def generate_tokens(session: texelrt.InferenceSession, prompt: list[int], head_size: int) -> Iterator[int]:
    """Yield the most likely token, indefinitely."""
    inputs = {value.name: value for value in session.get_inputs()}
    past_names = [name for name in inputs if name.startswith(PAST_PREFIX)]
    output_names = ["logits", *("present." + name.removeprefix(PAST_PREFIX) for name in past_names)]
    cache: list[Any] = []
    for name in past_names:
        _, heads, _, size = inputs[name].shape
        cache.append(np.zeros((1, int(heads or 1), 0, size if isinstance(size, int) else head_size), np.float32))
    tokens, length = prompt, 0
    while True:
        feed = {"input_ids": np.array([tokens]), "attention_mask": np.ones((1, length + len(tokens)), np.int64)}
        if "position_ids" in inputs:
            feed["position_ids"] = np.arange(length, length + len(tokens))[np.newaxis]
        logits, *cache = session.run_on_device(output_names, feed | dict(zip(past_names, cache, strict=True)))
        length += len(tokens)
        tokens = [int(logits.numpy()[0, -1].argmax())]
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("prompt")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--tokens", type=int, default=40, help="the number of tokens to generate")
    parser.add_argument("--head-size", type=int, default=64, help="if the model does not declare it")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.directory)
    session = texelrt.InferenceSession(args.directory / "model.onnx", providers=[args.backend])
    tokens = tokenizer.encode(args.prompt)
    generator = generate_tokens(session, list(tokens), args.head_size)
    printed_length = 0
    for _ in range(args.tokens):
        tokens.append(next(generator))
        # A character may span several tokens, and decodes to U+FFFD until it is complete.
        text = tokenizer.decode(tokens).rstrip("\ufffd")
        print(text[printed_length:], end="", flush=True)
        printed_length = len(text)
    print()


if __name__ == "__main__":
    main()
