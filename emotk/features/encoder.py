"""A frozen speech encoder, pooled over time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats
from emotk.encoders import RATE
from emotk.errors import EmotkError
from emotk.features.cepstra import Mfcc, MfccSettings
from emotk.features.framing import even_blocks
from emotk.features.front_end import AudioSettings, Features, FrontEnd
from emotk.features.samples import resampled
from emotk.settings import setting

_PIECE_SECONDS = 30
_MARGIN_SECONDS = 0.1
_LEAST_SAMPLES = 800
_PEAK = 0.5
# As lineage would have them, so that a new default of MFCCs cannot move stored models' vectors.
_SPEECH_FINDER = {"low-freq": 50.0, "rasta": False, "delta-order": 0, "speech-only": True}


@dataclass(frozen=True)
class EncoderSettings(AudioSettings):
    model: str = setting(
        "openai/whisper-small", "A Whisper, wav2vec2, HuBERT or WavLM model: hub name or folder."
    )
    revision: str = setting("main", "Its revision on the hub. Lineage records the commit.")
    first_layer: int = setting(0, "First layer to pool, from 1; 0 means depth // 6 + 1.", low=0)
    last_layer: int = setting(
        0, "Last layer to run and pool; 0 means two thirds of the depth, rounded up.", low=0
    )
    precision: str = setting(
        "int8",
        "Whisper's arithmetic. The other encoders always use float32.",
        choices=("int8", "float32"),
    )
    normalise_frames: bool = setting(
        True, "Scale each frame of each layer to a mean square of 1 before pooling."
    )
    deviation_step: int = setting(
        3, "Keep the standard deviation of every Nth layer, counting down from the last.", low=1
    )
    window: float = setting(
        30.0,
        "Run longer speech through the encoder in equal parts of at most this many seconds.",
        low=1,
        high=_PIECE_SECONDS,
        implied=30.0,
    )


def _moments(states: Floats, normalises: bool) -> Floats:
    """The sums of 1, x and x² over time, shaped (3, width)."""
    if normalises:
        mean_squares = np.einsum("td,td->t", states, states) / states.shape[1]
        states = states / np.sqrt(mean_squares + 1e-12)[:, None]
    mean = states.mean(axis=0)
    centred = states - mean  # so that float32 is enough for the long sums
    squares = np.einsum("td,td->d", centred, centred)
    first = mean.astype(np.float64) * len(states)
    return np.stack([np.full_like(first, len(states)), first, squares + first * mean])


class Encoder(FrontEnd):
    """One vector an utterance: the mean and deviation over time of each middle layer.

    Each piece of up to 30 s is cut to its speech and set to one level. Its windows go through
    alone, so no padding or batch can touch the result. Silence gives an empty vector.
    """

    shift, length = 0.0, 0.0
    forks = False  # CUDA does not survive it

    def __init__(self, settings: EncoderSettings) -> None:
        from emotk.encoders.checkpoint import Checkpoint
        from emotk.encoders.wav2vec2 import Wav2Vec2
        from emotk.encoders.whisper import Whisper

        # Audio passes through a lower --sample-rate on its way, and so loses its upper band.
        self.rate = min(settings.sample_rate, RATE)
        self.top_frequency = self.rate / 2
        checkpoint = Checkpoint(settings.model, settings.revision)
        depth = checkpoint.depth
        self._first = first = settings.first_layer or depth // 6 + 1
        last = settings.last_layer or max(first, math.ceil(2 * depth / 3))
        if not first <= last <= depth:
            raise EmotkError(
                f"layers {first} to {last} are not among the {depth} of {settings.model}."
            )
        family = Whisper if checkpoint.is_whisper else Wav2Vec2
        self._network = network = family(checkpoint, last, settings.precision)
        if checkpoint.is_folder and settings.revision not in ("main", network.revision):
            raise EmotkError(
                f"{settings.model} no longer holds the weights {settings.revision}.\n"
                "Put them back, or train again with the new ones."
            )
        self._window_samples = settings.window * RATE
        self._speech = Mfcc(MfccSettings.from_options(_SPEECH_FINDER))
        self.resolved = {
            "revision": network.revision,
            "first-layer": first,
            "last-layer": last,
            "precision": network.precision,
        }
        self._normalises, layers = settings.normalise_frames, range(first, last + 1)
        names = np.array([[f"layer{each}_mean", f"layer{each}_std"] for each in layers])
        step = settings.deviation_step
        self._is_kept = np.array([[True, (last - each) % step == 0] for each in layers])
        self.columns = tuple(
            f"{name}_{unit}" for name in names[self._is_kept] for unit in range(network.width)
        )

    def _spoken_part(self, piece: Floats) -> Floats:
        frames = self._speech.extract([piece]).frames
        if frames is None or not len(frames):
            return piece[:0]
        first = frames[0] * self._speech.shift - _MARGIN_SECONDS
        last = frames[-1] * self._speech.shift + self._speech.length + _MARGIN_SECONDS
        part = piece[max(0, round(first * RATE)) : round(last * RATE)]
        part = part - part.mean()
        return part * (_PEAK / np.abs(part).max())

    def _sums(self, samples: Floats) -> Floats:
        layers = self._network.layers(samples)[self._first - 1 :]
        return np.stack([_moments(each, self._normalises) for each in layers])

    def extract(self, blocks: Iterable[Floats]) -> Features:
        pieces = even_blocks(resampled(blocks, self.rate, RATE), _PIECE_SECONDS * RATE)
        sums = sum(
            self._sums(window)
            for part in map(self._spoken_part, pieces)
            if len(part) >= _LEAST_SAMPLES
            for window in np.array_split(part, math.ceil(len(part) / self._window_samples))
        )
        if not isinstance(sums, np.ndarray):
            return Features(np.empty(0, np.float32))
        count, first, second = sums.transpose(1, 0, 2)
        deviation = np.sqrt(np.maximum(second / count - (first / count) ** 2, 0))
        statistics = np.stack([first / count, deviation], axis=1)
        return Features(statistics[self._is_kept].ravel().astype(np.float32))
