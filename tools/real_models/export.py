#!/usr/bin/env python3
"""Fetch trained models from Hugging Face and write them as CASE directories with onnxruntime's CPU results."""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from scipy.signal import resample_poly
from skimage import data as photographs
from tokenizers import Tokenizer
from torch import Tensor, nn

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from cases import TOLERANCE, Array, write_tensors
from decoding import decode_greedily
from optimizers import fuse_and_quantize, fuse_transformer, save_optimized
from quantizers import build_genai_decoder, convert_to_float16, quantize_statically, quantize_to_4_bits

Feeds = dict[str, Array]
Criteria = dict[str, Any]  # the acceptance criteria that check.py applies

MINILM = "Xenova/all-MiniLM-L6-v2"
VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
PHONEMES = "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ."
SENTENCES = (
    "A cat sleeps.",
    "Fragment shaders were made to colour triangles, but they multiply matrices too.",
    "Where is the nearest railway station?",
    "The ferry leaves at dawn, calls at each of the seven islands, and is back in the harbour before dark. " * 4,
)


def write_results(case: Path, data_sets: Sequence[Feeds], criteria: Criteria | None = None) -> None:
    session = onnxruntime.InferenceSession(case / "model.onnx")
    names = [output.name for output in session.get_outputs()]
    for index, feeds in enumerate(data_sets):
        directory = case / f"test_data_set_{index}"
        write_tensors(directory, "input", {i.name: feeds[i.name] for i in session.get_inputs()})
        write_tensors(directory, "output", dict(zip(names, session.run(None, feeds), strict=True)))
    (case / "rule.json").write_text(json.dumps(criteria or {"maxRelativeError": TOLERANCE}))


def export_module(
    case: Path,
    module: nn.Module,
    feeds: Feeds,
    outputs: Sequence[str],
    dynamo: bool,
    dynamic_axes: dict[str, dict[int, str]] | None = None,
) -> None:
    """Export with one of PyTorch's two exporters, at its default settings."""
    shapes: dict[str, Any] = {"dynamic_axes": dynamic_axes}
    if dynamo and dynamic_axes:  # for a forward() that takes *inputs
        shapes = {"dynamic_shapes": (tuple(dynamic_axes[name] for name in feeds),)}
    inputs = tuple(torch.from_numpy(values) for values in feeds.values())
    torch.onnx.export(
        module.eval(),
        inputs,
        case / "model.onnx",
        input_names=list(feeds),
        output_names=list(outputs),
        dynamo=dynamo,
        verbose=False,
        **shapes,
    )


def export_minilm(
    file: str, criteria: Criteria | None, case: Path, convert: Callable[[Path, Path], object] = shutil.copyfile
) -> None:
    convert(Path(hf_hub_download(MINILM, f"onnx/{file}")), case / "model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.enable_padding()  # to the longest of each batch
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    batches = [tokenizer.encode_batch(list(b)) for b in (SENTENCES[:1], SENTENCES[:3], SENTENCES[2:], SENTENCES[1:2])]
    data_sets = [
        {name: np.array([getattr(text, field) for text in batch], np.int64) for name, field in fields.items()}
        for batch in batches
    ]
    write_results(case, data_sets, criteria)


def make_piper_feeds() -> Feeds:
    """Piper's inputs for one sentence, with both noise scales at zero."""
    ids = json.loads(Path(hf_hub_download(VOICE[0], f"{VOICE[1]}.json")).read_text("utf-8"))["phoneme_id_map"]
    sequence = [i for symbol in f"^{PHONEMES}" for i in ids[symbol] + ids["_"]] + ids["$"]
    return {
        "input": np.array([sequence], np.int64),
        "input_lengths": np.array([len(sequence)], np.int64),
        "scales": np.array([0, 1, 0], np.float32),
    }


def export_piper(case: Path) -> None:
    shutil.copyfile(hf_hub_download(*VOICE), case / "model.onnx")
    write_results(case, [make_piper_feeds()], {"maxRelativeError": 1e-2})


def fetch_kokoro_voice() -> Array:
    """One style vector for each phoneme count, from the npm package of Kokoro's authors."""
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["npm", "pack", "--silent", "kokoro-js"], cwd=directory, check=True)
        with tarfile.open(next(Path(directory).glob("*.tgz"))) as archive:
            archive.extract("package/voices/af_heart.bin", directory, filter="data")
        return np.fromfile(Path(directory, "package/voices/af_heart.bin"), np.float32).reshape(-1, 1, 256)


def export_kokoro(case: Path) -> None:
    name = "onnx-community/Kokoro-82M-v1.0-ONNX"
    shutil.copyfile(hf_hub_download(name, "onnx/model_quantized.onnx"), case / "model.onnx")
    vocabulary = json.loads(Path(hf_hub_download(name, "tokenizer.json")).read_text())["model"]["vocab"]
    ids = [vocabulary[phoneme] for phoneme in " ".join(PHONEMES.split()[:4]) + "."]
    feeds: Feeds = {
        "input_ids": np.array([[0, *ids, 0]], np.int64),
        "style": fetch_kokoro_voice()[len(ids) - 1],
        "speed": np.ones(1, np.float32),
    }
    write_results(case, [feeds], {"maxSpectralError": 0.3})


def export_resnet18(case: Path, dynamo: bool) -> None:
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    feeds = {"pixel_values": transform(Image.fromarray(photographs.chelsea()))[None].numpy()}
    export_module(case, model, feeds, ["logits"], dynamo)
    write_results(case, [feeds])


def export_quantized_mobilenet(case: Path, uses_qlinear_operators: bool) -> None:
    model = timm.create_model("hf_hub:timm/mobilenetv2_100.ra_in1k", pretrained=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    images = (photographs.chelsea(), photographs.coffee(), photographs.rocket())
    data_sets = [{"pixel_values": transform(Image.fromarray(image))[None].numpy()} for image in images]
    export_module(case, model, data_sets[0], ["logits"], dynamo=False)
    quantize_statically(case / "model.onnx", data_sets, uses_qlinear_operators)
    write_results(case, data_sets, {"minCosine": 0.99, "sameClass": True})


class OutputSelector(nn.Module):
    """A one-input Transformers model that returns the named fields of its result."""

    def __init__(self, model: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        result = self.model(x)
        return tuple(result[name] for name in self.names)


def export_detr(case: Path, dynamo: bool) -> None:
    name, outputs = "facebook/detr-resnet-50", ["logits", "pred_boxes"]
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    pixels = processor(photographs.coffee(), do_resize=False, return_tensors="pt")["pixel_values"]
    feeds = {"pixel_values": pixels.contiguous().numpy()}
    model = transformers.DetrForObjectDetection.from_pretrained(name)
    export_module(case, OutputSelector(model, outputs), feeds, outputs, dynamo)
    write_results(case, [feeds])


def export_whisper_encoder(case: Path, dynamo: bool) -> None:
    name, outputs = "openai/whisper-tiny", ["last_hidden_state"]
    speech = onnxruntime.InferenceSession(hf_hub_download(*VOICE)).run(None, make_piper_feeds())[0].ravel()
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name)
    features = extractor(resample_poly(speech, 16000, 22050), sampling_rate=16000, return_tensors="np")
    feeds = {"input_features": features["input_features"]}
    export_module(
        case, OutputSelector(transformers.WhisperModel.from_pretrained(name).encoder, outputs), feeds, outputs, dynamo
    )
    write_results(case, [feeds])


class CachedDecoder(nn.Module):
    """A language model whose key-value cache is passed in and out as plain tensors."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        ids, mask, positions, *past = inputs
        cache = transformers.DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        result = self.model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True)
        return result.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def export_distilgpt2(case: Path, dynamo: bool) -> None:
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    config = model.config
    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]

    def make_feeds(ids: Array, past: int) -> Feeds:
        batch, length = ids.shape
        cache_shape = (batch, config.n_head, past, config.n_embd // config.n_head)
        return {
            "input_ids": ids,
            "attention_mask": np.ones((batch, past + length), np.int64),
            "position_ids": np.tile(np.arange(past, past + length), (batch, 1)),
        } | {f"past.{part}": np.zeros(cache_shape, np.float32) for part in parts}

    axes = {name: {0: "batch", 1: "length"} for name in ("input_ids", "position_ids", "logits")}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    axes |= {f"past.{part}": {0: "batch", 2: "past"} for part in parts}
    axes |= {f"present.{part}": {0: "batch", 2: "total"} for part in parts}
    outputs = ["logits", *(f"present.{part}" for part in parts)]
    export_module(case, CachedDecoder(model), make_feeds(np.ones((2, 3), np.int64), 5), outputs, dynamo, axes)

    write_decoding_results(case, name, lambda prompt: make_feeds(prompt, 0))


def export_smollm2(case: Path) -> None:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    build_genai_decoder(name, case)
    config = transformers.AutoConfig.from_pretrained(name)
    empty_cache = np.zeros((1, config.num_key_value_heads, 0, config.head_dim), np.float32)
    graph = onnx.load(case / "model.onnx", load_external_data=False).graph
    caches = {value.name: empty_cache for value in graph.input[2:]}
    write_decoding_results(case, name, lambda ids: {"input_ids": ids, "attention_mask": np.ones_like(ids)} | caches)


def write_decoding_results(case: Path, name: str, make_prompt_feeds: Callable[[Array], Feeds]) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompt = np.array([tokenizer.encode("Scientists at the university have discovered that")], np.int64)
    session = onnxruntime.InferenceSession(case / "model.onnx")
    steps: list[Feeds] = []

    def run(feeds: Feeds) -> list[Array]:
        steps.append(feeds)
        return list(session.run(None, feeds))

    tokens = decode_greedily(run, make_prompt_feeds(prompt))
    print(f"{case.name} continues with {tokenizer.decode(tokens)!r}")
    write_results(case, steps[:3], {"maxRelativeError": TOLERANCE, "tokens": tokens})


CASES: dict[str, Callable[[Path], None]] = {
    "minilm": partial(export_minilm, "model.onnx", None),
    "minilm_quantized": partial(export_minilm, "model_quantized.onnx", {"minCosine": 0.99}),
    "minilm_float16": partial(export_minilm, "model.onnx", {"maxRelativeError": 1e-2}, convert=convert_to_float16),
    "minilm_4bit": partial(export_minilm, "model.onnx", None, convert=quantize_to_4_bits),
    "minilm_optimized": partial(export_minilm, "model.onnx", None, convert=save_optimized),
    "minilm_fused": partial(export_minilm, "model.onnx", None, convert=fuse_transformer),
    "minilm_fused_quantized": partial(export_minilm, "model.onnx", {"minCosine": 0.99}, convert=fuse_and_quantize),
    "kokoro_quantized": export_kokoro,
    "mobilenet_qdq": partial(export_quantized_mobilenet, uses_qlinear_operators=False),
    "mobilenet_qlinear": partial(export_quantized_mobilenet, uses_qlinear_operators=True),
    "smollm2_4bit": export_smollm2,
    "piper": export_piper,
}
CASES |= {
    f"{write.__name__.removeprefix('export_')}_{exporter}": partial(write, dynamo=exporter == "dynamo")
    for write in (export_resnet18, export_detr, export_whisper_encoder, export_distilgpt2)
    for exporter in ("torchscript", "dynamo")
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="existing cases are kept")
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help=f"of: {', '.join(CASES)}")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the exporters warn about the models' own code
    for name, write in CASES.items():
        case = args.directory / name
        if name.startswith(tuple(args.only)) and not (case / "rule.json").exists():
            print(f"Writing {name}", flush=True)
            case.mkdir(parents=True, exist_ok=True)
            with torch.no_grad():
                write(case)


if __name__ == "__main__":
    main()
