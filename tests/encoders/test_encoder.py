import json
import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xxhash
from helpers import assert_same, front_end_of, values, voice, write, write_voices

from emotk.encoders import whisper_graph
from emotk.errors import EmotkError
from emotk.features.encoder import Encoder, EncoderSettings
from emotk.tables.io import read_table
from emotk.tables.lineage import Lineage

NO_ENCODER, NO_TORCH = "the encoder extra is not installed", "the torch extra is not installed"
onnx = pytest.importorskip("onnx", reason=NO_ENCODER)
safetensors = pytest.importorskip("safetensors.numpy", reason=NO_ENCODER)
hub = pytest.importorskip("huggingface_hub", reason=NO_ENCODER)
TINY = "openai/whisper-tiny"
EXTRACT = ("extract-feats", "--type", "encoder", "--model", "model", "data")


@pytest.fixture(autouse=True)
def _own_graph_cache(emotk, monkeypatch):
    monkeypatch.setenv("EMOTK_CACHE", "cache")


@pytest.fixture
def transformers():
    pytest.importorskip("torch", reason=NO_TORCH)
    return pytest.importorskip("transformers", reason=NO_TORCH)


@pytest.fixture
def uncut(monkeypatch):
    monkeypatch.setattr(Encoder, "_spoken_part", lambda _, window: window)


def write_whisper(seed=0, mel_bins=80):
    """A Whisper encoder of three layers with random weights, in the folder `model`."""
    random, sizes = np.random.default_rng(seed), whisper_graph.Sizes(mel_bins, 48, 6, 96)
    shapes = sizes.stem_shapes() | {"layer_norm.weight": (48,), "layer_norm.bias": (48,)}
    for layer in range(3):
        shapes |= {f"layers.{layer}.{name}": each for name, each in sizes.layer_shapes().items()}
    weights = {
        f"encoder.{name}": (random.normal(size=shape) / np.prod(shape[1:]) ** 0.5).astype("f4")
        for name, shape in shapes.items()
    }
    config = {
        "model_type": "whisper",
        "num_mel_bins": mel_bins,
        "d_model": 48,
        "encoder_attention_heads": 6,
        "encoder_ffn_dim": 96,
        "encoder_layers": 3,
    }
    write("model/config.json", json.dumps(config))
    safetensors.save_file(weights, "model/model.safetensors")
    return weights


def vector(samples=None, **settings):
    plain = {"model": "model", "normalise_frames": False, "deviation_step": 1}
    encoder = Encoder(EncoderSettings(**plain | settings))
    return encoder.extract([voice() if samples is None else samples]).values


def pooled(layers):
    return np.concatenate(
        [f(each[0].numpy(), axis=0) for each in layers for f in (np.mean, np.std)]
    )


def error_of(ours, exact):
    return np.linalg.norm(ours - exact) / np.linalg.norm(exact)


@pytest.mark.slow
@pytest.mark.parametrize("model", [TINY, "model"])
def test_float32_whisper_is_transformers_own_pass(transformers, uncut, model):
    write_whisper(mel_bins=128)
    samples = np.resize(voice(), 30 * 16000)
    theirs = transformers.WhisperModel.from_pretrained(model).encoder.requires_grad_(False)
    mel = transformers.WhisperFeatureExtractor(theirs.config.num_mel_bins)(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    layers = theirs(mel.input_features, output_hidden_states=True).hidden_states[1:-1]
    ours = vector(samples, model=model, precision="float32")
    np.testing.assert_allclose(ours, pooled(layers), atol=1e-3)


@pytest.mark.slow
def test_a_lineage_of_the_release_means_float32_and_knows_its_folder(transformers):
    """The release took a folder's digest from transformers' parameters, up to the last layer."""
    write_whisper()
    theirs = transformers.WhisperModel.from_pretrained("model").encoder
    del theirs.layers[2:]
    digest = xxhash.xxh3_64_hexdigest(b"".join(p.detach().numpy() for p in theirs.parameters()))
    stored = {"type": "encoder", "model": "model", "revision": digest, "last-layer": 2}
    old = {
        "steps": [{"command": "extract-feats", "settings": stored}],
        "timing": None,
        "classes": [],
    }
    stored = Lineage.from_json(json.dumps({"format": 1, **old}), "old").operations[0].settings
    assert_same({"u": front_end_of(stored).extract([voice()]).values}, {"u": vector(precision="float32")})  # fmt: skip
    write_whisper(seed=1)
    with pytest.raises(EmotkError, match=f"no longer holds the weights {digest}"):
        front_end_of(stored)


@pytest.mark.slow
def test_int8_is_close_to_float32_with_published_weights():
    encoder = Encoder(EncoderSettings(model=TINY, normalise_frames=False, deviation_step=1))
    assert len(encoder.resolved["revision"]) == 40
    ours = encoder.extract([voice()]).values
    assert 0 < error_of(ours, vector(model=TINY, precision="float32")) < 0.08
    assert len(encoder.columns) == len(ours)


def test_a_neuron_that_fires_hard_does_not_drown_the_others():
    weights = write_whisper()
    weights["encoder.layers.0.fc1.weight"][:4] *= 300
    weights["encoder.layers.0.fc2.weight"][:, :4] /= 300
    safetensors.save_file(weights, "model/model.safetensors")
    assert error_of(vector(), vector(precision="float32")) < 0.015


def test_int8_weights_cannot_saturate_avx2s_16_bit_sums():
    write_whisper()
    vector()
    graph = onnx.load(next(Path("cache").glob("*/*/graph.onnx"))).graph
    arrays = [onnx.numpy_helper.to_array(each) for each in graph.initializer]
    peak = max(np.abs(each.astype(int)).max() for each in arrays if each.dtype == np.int8)
    assert 2**14 < 2 * 255 * peak < 2**15


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_a_clip_does_not_depend_on_its_company_or_threads(emotk, monkeypatch, precision):
    for name in ("torch", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)
    write_whisper(), write_voices(count=4)
    emotk(*EXTRACT, "all.h5", "--precision", precision, "--num-threads", 2)
    emotk(*EXTRACT[:-1], write("one.scp", "u2 data/u2.wav"), "one.h5", "--precision", precision)
    assert_same("one.h5", {"u2": values("all.h5")["u2"]})
    assert read_table("one.h5").lineage.operations[0].settings["precision"] == precision


def test_gain_and_padding_do_not_matter_and_any_length_works():
    write_whisper()
    encoder = Encoder(EncoderSettings(model="model", precision="float32"))
    plain, changed = (
        encoder.extract([np.zeros(n * 16000, "f4"), voice() / n**2]).values for n in (1, 2)
    )
    np.testing.assert_allclose(plain, changed, atol=1e-3)
    assert not encoder.extract([np.zeros(16000, "f4")]).values.size
    assert encoder.extract([np.resize(voice(), 31 * 16000)]).values.shape == plain.shape


def test_normalised_frames_and_fewer_deviations():
    write_whisper()
    settings = EncoderSettings(model="model", last_layer=3, deviation_step=1)
    whole, fewer = Encoder(settings), Encoder(replace(settings, deviation_step=2))
    statistics = whole.extract([voice()]).values
    # The mean square is the squared mean plus the variance.
    np.testing.assert_allclose((statistics.reshape(3, -1) ** 2).sum(axis=1), 48, rtol=1e-4)
    assert {name[:10] for name in set(whole.columns) - set(fewer.columns)} == {"layer2_std"}
    kept = statistics[np.isin(whole.columns, fewer.columns)]
    np.testing.assert_array_equal(fewer.extract([voice()]).values, kept)


def test_a_telephone_sample_rate_takes_the_upper_band_away(emotk):
    import soundfile

    write_whisper(), write_voices(count=2)
    whistle = np.sin(np.arange(len(voice())) * 2 * np.pi * 6000 / 16000) * np.hanning(len(voice()))
    for number in (0, 1):
        soundfile.write(f"data/u{number}.wav", voice() + 0.05 * number * whistle, 16000, "FLOAT")
    errors = {}
    for rate in (8000, 16000):
        emotk(*EXTRACT, "f.h5", "--sample-rate", rate, "--precision", "float32")
        errors[rate] = error_of(*values("f.h5").values())
    assert errors[8000] < 1e-3 < 1e-2 < errors[16000]


def test_shards_prefixes_and_half_precision_give_the_same_vector():
    import ml_dtypes

    halves = {name: each.astype(ml_dtypes.bfloat16) for name, each in write_whisper().items()}
    safetensors.save_file({k: v.astype("f4") for k, v in halves.items()}, "model/model.safetensors")
    whole = vector()
    Path("model/model.safetensors").unlink(), shutil.rmtree("cache")
    files = {f"model.{name}": f"{at % 2}.safetensors" for at, name in enumerate(halves)}
    for file in set(files.values()):
        shard = {name: halves[name[6:]] for name in files if files[name] == file}
        safetensors.save_file(shard, f"model/{file}")
    files["model.decoder.embed_tokens.weight"] = "absent.safetensors"
    write("model/model.safetensors.index.json", json.dumps({"weight_map": files}))
    np.testing.assert_array_equal(vector(), whole)


def test_changed_weights_make_run_step_redo_the_features(emotk):
    write_whisper(), write_voices(count=1)
    step = ("run-step", *EXTRACT, "f.h5")
    emotk(*step)
    first = values("f.h5")["u0"]
    assert "up to date" in emotk(*step).err
    write_whisper(seed=1)
    emotk(*step)
    assert error_of(values("f.h5")["u0"], first) > 0.1


def test_the_graph_is_built_once_by_racing_jobs_and_again_if_damaged(emotk):
    write_whisper(), write_voices(count=1)
    with ThreadPoolExecutor(4) as pool:
        vectors = list(pool.map(lambda _: vector(), range(4)))
    assert np.ptp(vectors, axis=0).max() == 0
    (folder,) = Path("cache/encoders").iterdir()
    assert "building" not in emotk(*EXTRACT, "f.h5").err
    for name in ("weights.bin", "graph.onnx"):
        write(folder / name, (folder / name).read_bytes()[:5000])
        assert "building" in emotk(*EXTRACT, "again.h5").err
        assert_same("again.h5", "f.h5")


def test_a_cache_that_cannot_be_written_costs_only_time(emotk):
    write_whisper(), write_voices(count=1), write("cache", "a file")
    assert "EMOTK_CACHE" in emotk(*EXTRACT, "f.h5").err
    assert values("f.h5")["u0"].shape == (3 * 48,)


def test_a_node_without_a_network_uses_the_cache_or_says_what_to_do(emotk, monkeypatch):
    from huggingface_hub.errors import LocalEntryNotFoundError

    write_whisper(), write_voices(count=1)
    shutil.copytree("model", f"hub/models--some--whisper/snapshots/{'a' * 40}")
    write("hub/models--some--whisper/refs/main", "a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").resolve()))

    def unreachable(*_, **__):
        raise LocalEntryNotFoundError("no network")

    monkeypatch.setattr(hub, "hf_hub_download", unreachable)
    emotk(*EXTRACT, "f.h5", "--model", "some/whisper")
    assert read_table("f.h5").lineage.operations[0].settings["revision"] == "a" * 40
    message = emotk.fails(*EXTRACT, "g.h5", "--model", "some/other")
    assert "cannot download some/other" in message
    assert "--system classic" in message


def _changed(name, value):
    def change(weights):
        weights[f"encoder.{name}"] = value
        kept = {name: each for name, each in weights.items() if each is not None}
        safetensors.save_file(kept, "model/model.safetensors")

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (_changed("layers.1.fc1.bias", None), "lack encoder.layers.1.fc1.bias"),
        (_changed("conv1.bias", np.full(48, np.nan, "f4")), "finite"),
        (_changed("conv1.bias", np.zeros(47, "f4")), "shaped (47,)"),
        (lambda _: write("model/model.safetensors", "version https://git-lfs"), "damaged"),
        (lambda _: Path("model/model.safetensors").unlink(), "no model.safetensors"),
        (lambda _: write("model/config.json", "[1"), "config.json is damaged"),
        (lambda _: write("model/config.json", '{"model_type": "bert"}'), "bert"),
        (lambda _: write("model/config.json", '{"model_type": "whisper"}'), "encoder_layers"),
        (lambda _: Path("model/config.json").unlink(), "no config.json"),
    ],
)
def test_unfit_weights_are_refused(emotk, spoil, cause):
    write_voices(count=1), spoil(write_whisper())
    message = emotk.fails(*EXTRACT, "f.h5")
    assert cause in message
    assert "--system classic" in message


def test_a_missing_extra_is_named(emotk, monkeypatch):
    write_whisper(), write_voices(count=1)
    for name in ("onnxruntime", "torch"):
        monkeypatch.setitem(sys.modules, name, None)
    assert 'pip install ".[encoder]"' in emotk.fails(*EXTRACT, "f.h5")
    write("model/config.json", '{"model_type": "wavlm", "num_hidden_layers": 6, "hidden_size": 8}')
    assert 'pip install ".[torch]"' in emotk.fails(*EXTRACT, "f.h5")


def write_wav2vec2(transformers, family="Wav2Vec2", stable=False):
    config = getattr(transformers, f"{family}Config")(
        num_hidden_layers=6,
        do_stable_layer_norm=stable,
        hidden_size=16,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=(8,) * 7,
    )
    transformers.set_seed(0)
    network = getattr(transformers, f"{family}Model")(config).eval().requires_grad_(False)
    network.save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained("model")
    return network


def wav2vec2_layers(transformers, network):
    wave = transformers.Wav2Vec2FeatureExtractor()(voice(), sampling_rate=16000, return_tensors="pt")  # fmt: skip
    return network(wave.input_values, output_hidden_states=True).hidden_states


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "stable"),
    [("Wav2Vec2", False), ("Wav2Vec2", True), ("Hubert", False), ("WavLM", True)],
)
def test_the_wav2vec2_family_from_a_folder(transformers, uncut, family, stable):
    layers = wav2vec2_layers(transformers, write_wav2vec2(transformers, family, stable))
    np.testing.assert_allclose(vector(), pooled(layers[2:5]), atol=1e-4)


@pytest.mark.slow
def test_published_wav2vec2_weights(transformers, uncut):
    name = "facebook/wav2vec2-base-960h"
    ours = vector(model=name)
    theirs = transformers.AutoModel.from_pretrained(name).requires_grad_(False)
    np.testing.assert_allclose(ours, pooled(wav2vec2_layers(transformers, theirs)[3:9]), atol=1e-4)


@pytest.mark.slow
def test_bin_files_load_as_plain_weights_with_a_steady_revision(emotk, transformers):
    import torch

    weights = write_wav2vec2(transformers).state_dict()
    write_voices(count=1), emotk(*EXTRACT, "safe.h5")
    Path("model/model.safetensors").unlink()
    del weights["masked_spec_embed"]
    torch.save(weights, "model/pytorch_model.bin")
    emotk(*EXTRACT, "f.h5")
    assert_same("f.h5", "safe.h5")
    settings = read_table("f.h5").lineage.operations[0].settings
    assert settings["precision"] == "float32"
    assert front_end_of(settings).resolved["revision"] == settings["revision"]

    del weights["encoder.layers.1.attention.q_proj.weight"]
    torch.save(weights, "model/pytorch_model.bin")
    assert "lack encoder.layers.1.attention.q_proj.weight" in emotk.fails(*EXTRACT, "f.h5")
    torch.save(weights | {"code": platform.system}, "model/pytorch_model.bin")
    assert "more than plain weights" in emotk.fails(*EXTRACT, "f.h5")
