"""A frozen speech encoder, pooled over time. It needs the `encoder` extra."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.cepstra import Mfcc, MfccSettings
from emotk.features.framing import even_blocks
from emotk.features.front_end import AudioSettings, Features, FrontEnd
from emotk.settings import setting

_RATE = 16000
_WINDOW_SECONDS = 30
_MARGIN_SECONDS = 0.1
_LEAST_SAMPLES = 800
_PEAK = 0.5
_FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")


@dataclass(frozen=True)
class EncoderSettings(AudioSettings):
    model: str = setting(
        "openai/whisper-small", "A Whisper, wav2vec2, HuBERT or WavLM model: hub name or folder."
    )
    revision: str = setting("main", "Its revision on the hub. Lineage records the commit.")
    first_layer: int = setting(
        0, "First layer to pool, from 1; 0 is the first past a sixth.", low=0
    )
    last_layer: int = setting(
        0, "Last layer to run and pool; 0 is two thirds of the way up.", low=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sample_rate != _RATE:
            raise EmotkError(f"encoders take --sample-rate {_RATE}, not {self.sample_rate}.")


def _load(settings: EncoderSettings) -> tuple[Any, Any]:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        import torch
        import transformers
    except ImportError:
        raise EmotkError(
            'encoders need the encoder extra. In emotk\'s folder, run: pip install ".[encoder]"'
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)  # utterances run side by side instead
    source: dict[str, Any] = {"revision": settings.revision, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(settings.model, **source)
        if config.model_type not in _FAMILIES:
            raise ValueError(f"it is a {config.model_type} model, not {' or '.join(_FAMILIES)}")
        model = transformers.AutoModel.from_pretrained(
            settings.model, use_safetensors=True, dtype=torch.float32, **source
        )
        inputs = transformers.AutoFeatureExtractor.from_pretrained(settings.model, **source)
    except (OSError, ValueError) as error:
        raise EmotkError(f"cannot load {settings.model}: {str(error).splitlines()[0]}") from None
    encoder = model.encoder if config.model_type == "whisper" else model
    return encoder.eval().to("cuda" if torch.cuda.is_available() else "cpu"), inputs


def _commit(settings: EncoderSettings) -> str:
    """The hub's cache keeps a model's files in a folder that is named by their commit."""
    from transformers.utils import cached_file

    config = cached_file(
        settings.model, "config.json", revision=settings.revision, local_files_only=True
    )
    return str(config).split(os.sep)[-2]  # noqa: PTH206


class Encoder(FrontEnd):
    """One vector an utterance: the mean and deviation over time of each middle layer.

    Each window of up to 30 s goes through alone, cut to its speech and set to one level, so no
    padding or batch can touch the result. Silence gives an empty vector.
    """

    rate, top_frequency, shift, length = _RATE, _RATE / 2, 0.0, 0.0
    forks = False  # CUDA does not survive it

    def __init__(self, settings: EncoderSettings) -> None:
        self._network, self._inputs = _load(settings)
        self._speech = Mfcc(MfccSettings(low_freq=50, rasta=False, delta_order=0, speech_only=True))
        is_folder = os.path.isdir(settings.model)  # noqa: PTH112
        stack = getattr(self._network, "encoder", self._network)
        depth = len(stack.layers)
        self._first = settings.first_layer or depth // 6 + 1
        last = settings.last_layer or max(self._first, math.ceil(2 * depth / 3))
        if not self._first <= last <= depth:
            raise EmotkError(
                f"layers {self._first} to {last} are not among the {depth} of {settings.model}."
            )
        # Some of the wav2vec2 family normalise their top layer, so one more is left above.
        del stack.layers[last + (stack is not self._network) :]
        self._last = last
        revision = self._digest_of_weights() if is_folder else _commit(settings)
        self.resolved = {"revision": revision, "first-layer": self._first, "last-layer": last}
        if is_folder and settings.revision not in ("main", revision):
            raise EmotkError(f"{settings.model} no longer holds the weights {settings.revision}.")

    def _digest_of_weights(self) -> str:
        """A folder has no revision, but other weights in it must not pass for the same."""
        import xxhash

        digest = xxhash.xxh3_64()
        for weights in self._network.parameters():
            digest.update(weights.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def _whisper_layers(self, samples: Floats) -> Iterator[Any]:
        """transformers' own forward pass insists on 30 s."""
        from torch.nn.functional import gelu

        network = self._network
        mel = self._inputs(samples, sampling_rate=_RATE, padding="longest", return_tensors="pt")
        states = gelu(network.conv2(gelu(network.conv1(mel.input_features.to(network.device))))).mT
        states = states + network.embed_positions.weight[: states.shape[1]]
        for layer in network.layers:
            states = layer(states, None)
            yield states

    def _sums(self, samples: Floats) -> Floats:
        """Shaped (layers, 3, width): the sums of 1, x and x² over time."""
        import torch

        with torch.inference_mode():
            if self._network.config.model_type == "whisper":
                layers = list(self._whisper_layers(samples))
            else:
                wave = self._inputs(samples, sampling_rate=_RATE, return_tensors="pt").input_values
                found = self._network(wave.to(self._network.device), output_hidden_states=True)
                layers = found.hidden_states[1:]
            states = torch.cat(list(layers[self._first - 1 : self._last])).cpu().double()
            powers = [(states**power).sum(dim=1) for power in range(3)]
            sums: Floats = torch.stack(powers, dim=1).numpy()
            return sums

    def _spoken_part(self, window: Floats) -> Floats:
        frames = self._speech.extract([window]).frames
        if frames is None or not len(frames):
            return window[:0]
        first = frames[0] * self._speech.shift - _MARGIN_SECONDS
        last = frames[-1] * self._speech.shift + self._speech.length + _MARGIN_SECONDS
        part = window[max(0, round(first * _RATE)) : round(last * _RATE)]
        part = part - part.mean()
        scaled: Floats = part * (_PEAK / np.abs(part).max())
        return scaled

    def extract(self, blocks: Iterable[Floats]) -> Features:
        parts = map(self._spoken_part, even_blocks(blocks, _WINDOW_SECONDS * _RATE))
        sums = [self._sums(part) for part in parts if len(part) >= _LEAST_SAMPLES]
        if not sums:
            return Features(np.empty(0, np.float32))
        count, first, second = np.sum(sums, axis=0).transpose(1, 0, 2)
        deviation = np.sqrt(np.maximum(second / count - (first / count) ** 2, 0))
        return Features(np.hstack([first / count, deviation]).ravel().astype(np.float32))
