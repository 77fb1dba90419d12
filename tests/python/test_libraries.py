"""Published libraries, unchanged, after set_as_default().

Two of them are in requirements.txt. The others run after `pip install piper-tts rapidocr fastembed nudenet`, and two of
those download a model from Hugging Face.
"""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from conftest import ROOT
from models import DEMO
from PIL import Image, ImageDraw, ImageFont
from texelrt import onnxruntime_ep

CPU = "CPUExecutionProvider"
# ONNX Runtime runs these itself, and they do no arithmetic.
CONTROL_OPERATORS = {"If", "Loop", "Scan"}


def download_files(repository, names):
    from huggingface_hub import hf_hub_download

    return [Path(hf_hub_download(repository, name)) for name in names]


def run_magika():
    from magika import Magika

    paths = [ROOT / name for name in ("README.md", "python/module.cpp", "scripts/setup.sh", "demo/picture.png")]
    results = Magika().identify_paths(paths)
    return [str(result.output.label) for result in results], [result.score for result in results]


def run_openwakeword():
    from openwakeword.model import Model

    seconds = np.arange(16000) / 16000
    chirp = 8000 * np.sin(2 * np.pi * (200 + 900 * seconds) * seconds) + np.random.default_rng(0).normal(0, 500, 16000)
    model = Model(vad_threshold=1e-6)
    frames = [model.predict(chirp[start : start + 1280].astype(np.int16)) for start in range(0, 8960, 1280)]
    return sorted(frames[0]), [score for frame in frames for score in frame.values()]


def run_nudenet():
    detections = pytest.importorskip("nudenet").NudeDetector().detect(str(DEMO / "picture_original.png"))
    return [detection["class"] for detection in detections], [detection["score"] for detection in detections]


def run_rapidocr():
    image = Image.new("RGB", (320, 64), "white")
    ImageDraw.Draw(image).text((10, 10), "Shader 2048", "black", ImageFont.load_default(36))
    result = pytest.importorskip("rapidocr").RapidOCR()(np.array(image))
    assert "".join(result.txts).replace(" ", "") == "Shader2048"
    return result.txts, result.scores


def run_fastembed():
    embedding = pytest.importorskip("fastembed").TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    if name not in [model["model"] for model in embedding.list_supported_models()]:
        embedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    files = ["onnx/model.onnx", "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
    model = embedding(name, specific_model_path=str(download_files(name, files)[-1].parent))
    return [], list(model.embed(["A fragment shader writes one texel.", "Hello"]))


def run_piper():
    piper = pytest.importorskip("piper")
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    voice = piper.PiperVoice.load(*download_files("rhasspy/piper-voices", [name, name + ".json"]))
    # Each provider has its own random numbers, so the noise is turned off.
    [chunk] = voice.synthesize("Hello there.", piper.SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return chunk.phonemes, chunk.audio_float_array


def run_and_record(run_library, monkeypatch):
    """Returns the library's labels and numbers, each session that it created, and the outputs of each run."""
    sessions, outputs = [], []
    initialize, run = onnxruntime.InferenceSession.__init__, onnxruntime.InferenceSession.run

    def initialize_and_record(session, model, sess_options=None, *arguments, **keywords):
        sess_options = sess_options or onnxruntime.SessionOptions()
        sess_options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        initialize(session, model, sess_options, *arguments, enable_fallback=False, **keywords)
        sessions.append(session)

    def run_and_record_outputs(*arguments, **keywords):
        results = run(*arguments, **keywords)
        outputs.extend(map(np.copy, results))
        return results

    with monkeypatch.context() as patch:
        patch.setattr(onnxruntime.InferenceSession, "__init__", initialize_and_record)
        patch.setattr(onnxruntime.InferenceSession, "run", run_and_record_outputs)
        np.random.seed(0)
        return *run_library(), sessions, outputs


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize(
    "run_library", [run_magika, run_openwakeword, run_nudenet, run_rapidocr, run_fastembed, run_piper]
)
def test_a_library_runs_unchanged(run_library, monkeypatch):
    expected_labels, expected_numbers, _, expected_outputs = run_and_record(run_library, monkeypatch)
    monkeypatch.setattr(
        onnxruntime.InferenceSession, "__init__", onnxruntime.InferenceSession.__init__
    )  # Restored later.
    onnxruntime_ep.set_as_default()
    labels, numbers, sessions, outputs = run_and_record(run_library, monkeypatch)

    assert labels == expected_labels
    np.testing.assert_allclose(numbers, expected_numbers, atol=1e-3)
    assert outputs
    errors = [
        np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), 1e-2)
        for actual, expected in zip(outputs, expected_outputs, strict=True)
    ]
    print(f"{len(sessions)} sessions, {len(outputs)} outputs, largest relative L2 error {max(errors):.1e}")
    assert max(errors) < 1e-3
    for session in sessions:
        assert session.get_providers()[0] == onnxruntime_ep.get_ep_name()
        groups = session.get_provider_graph_assignment_info()
        cpu_operators = {node.op_type for group in groups if group.ep_name == CPU for node in group.get_nodes()}
        assert cpu_operators <= CONTROL_OPERATORS
