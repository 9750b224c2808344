import sys

import numpy as np
import pytest
from helpers import assert_same, values, voice, write, write_voices

from emotk.features.encoder import Encoder, EncoderSettings
from emotk.tables.io import read_table

torch = pytest.importorskip("torch", reason="the encoder extra is not installed")
transformers = pytest.importorskip("transformers", reason="the encoder extra is not installed")
TINY = "openai/whisper-tiny"


def pooled(layers):
    return np.concatenate(
        [f(each[0].numpy(), axis=0) for each in layers for f in (np.mean, np.std)]
    )


def test_whisper_layers_are_those_of_transformers_own_pass(monkeypatch):
    samples = np.resize(voice(), 30 * 16000)
    monkeypatch.setattr(Encoder, "_spoken_part", lambda _, window: window)
    ours = Encoder(EncoderSettings(model=TINY)).extract([samples]).values
    mel = transformers.AutoFeatureExtractor.from_pretrained(TINY)(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    with torch.inference_mode():
        theirs = transformers.AutoModel.from_pretrained(TINY).encoder(
            mel.input_features, output_hidden_states=True
        )
    np.testing.assert_allclose(ours, pooled(theirs.hidden_states[1:4]), atol=1e-3)


def test_a_clip_does_not_depend_on_its_company_gain_or_padding(emotk):
    write_voices(count=4)
    emotk("extract-feats", "--type", "encoder", "--model", TINY, "data", "all.h5")
    emotk(
        "extract-feats",
        "--type",
        "encoder",
        "--model",
        TINY,
        write("one.scp", "u2 data/u2.wav"),
        "one.h5",
    )
    assert_same("one.h5", {"u2": values("all.h5")["u2"]})
    assert len(read_table("one.h5").lineage.steps[0].settings["revision"]) == 40
    encoder = Encoder(EncoderSettings(model=TINY))
    plain, changed = (
        encoder.extract([np.zeros(n * 16000, "f4"), voice() / n**2]).values for n in (1, 2)
    )
    np.testing.assert_allclose(plain, changed, atol=1e-3)
    assert not encoder.extract([np.zeros(16000, "f4")]).values.size
    assert encoder.extract([np.resize(voice(), 31 * 16000)]).values.shape == plain.shape


@pytest.mark.parametrize(
    ("family", "stable"),
    [("Wav2Vec2", False), ("Wav2Vec2", True), ("Hubert", False), ("WavLM", True)],
)
def test_the_wav2vec2_family_from_a_folder(emotk, monkeypatch, family, stable):
    sizes = {
        "hidden_size": 16,
        "num_attention_heads": 2,
        "intermediate_size": 16,
        "conv_dim": (8,) * 7,
    }
    config = getattr(transformers, f"{family}Config")(
        num_hidden_layers=6, do_stable_layer_norm=stable, **sizes
    )
    torch.manual_seed(0)
    network, inputs = (
        getattr(transformers, f"{family}Model")(config).eval(),
        transformers.Wav2Vec2FeatureExtractor(),
    )
    network.save_pretrained("model"), inputs.save_pretrained("model")
    monkeypatch.setattr(Encoder, "_spoken_part", lambda _, window: window)
    with torch.inference_mode():
        theirs = network(
            inputs(voice(), sampling_rate=16000, return_tensors="pt").input_values,
            output_hidden_states=True,
        )
    ours = Encoder(EncoderSettings(model="model")).extract([voice()]).values
    np.testing.assert_allclose(ours, pooled(theirs.hidden_states[2:5]), atol=1e-4)


def test_pickled_weights_and_a_missing_extra_are_refused(emotk, monkeypatch):
    write_voices(count=1)
    transformers.Wav2Vec2Config().save_pretrained("model")
    torch.save({}, "model/pytorch_model.bin")
    arguments = ("extract-feats", "--type", "encoder", "--model", "model", "data", "f.h5")
    assert "safetensors" in emotk.fails(*arguments)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[encoder]"' in emotk.fails(*arguments)
