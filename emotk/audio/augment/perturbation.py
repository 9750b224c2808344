"""What is done to an augmented copy's audio as it is read: a line of utt2aug, and its effect."""

import io
import math
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import numpy as np
import soundfile
from numpy.random import Generator

from emotk.arrays import Floats
from emotk.audio.augment import sounds
from emotk.audio.clips import Clip, open_clip
from emotk.data.directory import Utterance
from emotk.errors import EmotkError, excerpt
from emotk.features.framing import even_blocks
from emotk.features.pauses import speech_spans
from emotk.features.samples import resampled
from emotk.settings import Settings, setting, typed

_LEAST_RATE = 16000
_TELEPHONE_RATE = 8000
_BLOCK_SECONDS = 30
_LONGEST_RESPONSE = 2.0
_ACTIVE_RANGE_DB = 20
_EXCERPT_PAUSE = 0.1
_SOUNDFILE_CODECS = {"mu-law": ("WAV", "ULAW"), "adpcm": ("WAV", "IMA_ADPCM")}
CODECS = (*_SOUNDFILE_CODECS, "mnru", "transform")


@dataclass(frozen=True)
class Perturbation(Settings):
    """The effects apply in this order. With the defaults, each does nothing."""

    seed: int = setting(0, "Fixes all that the other settings leave to chance.", low=0)
    speed: float = setting(1.0, "Play this many times as fast.", low=0.5, high=2)
    excerpt: float = setting(0.0, "Keep only this many seconds of the speech.", low=0, high=30)
    rt60: float = setting(0.0, "A generated room's reverberation time, s.", low=0, high=4)
    room_file: str = setting("", "A recorded room's impulse response.")
    equaliser: float = setting(0.0, "How far the gain varies with frequency, dB.", low=0, high=20)
    noise: str = setting("none", "What is added.", choices=["none", "coloured", "babble", "file"])
    noise_file: str = setting("", "The recorded noise.")
    noise_start: float = setting(0.0, "Where its excerpt starts, s.", low=0)
    snr: float = setting(20.0, "Active speech over the noise, dB.", low=-20, high=100)
    low_freq: float = setting(0.0, "A telephone band's lower edge, Hz.", low=0, high=1000)
    high_freq: float = setting(0.0, "Its upper edge, Hz; 0 is no telephone.", low=0, high=4000)
    codec: str = setting("none", "The audio is coded and decoded.", choices=["none", *CODECS])

    def __str__(self) -> str:
        defaults = _DEFAULTS | {"seed": None}
        changed = {name: v for name, v in self.as_options().items() if v != defaults[name]}
        return shlex.join(f"--{name}={typed(value)}" for name, value in changed.items())

    @staticmethod
    def parse(line: str) -> "Perturbation":
        try:
            words = shlex.split(line) if "-file=" in line else line.split()  # shlex is slow
            given = [word.removeprefix("--").split("=", 1) for word in words]
            return Perturbation.from_options({name: type(_DEFAULTS[name])(v) for name, v in given})
        except (KeyError, ValueError):
            raise EmotkError(
                f"its line of utt2aug, {excerpt(line)}, is not a list of options such as "
                "--speed=1.1 --rt60=0.4. Run augment-data again."
            ) from None


_DEFAULTS = Perturbation().as_options()


def read_excerpt(path: str, start: float, seconds: float, rate: int) -> Floats:
    """At most `seconds` of a recording, from `start` on."""
    with open_clip(Utterance("noise or room", path, start)) as clip:
        return next(even_blocks(clip.blocks(rate), round(seconds * rate)), np.empty(0, np.float32))


def read_room(path: str, rate: int) -> Floats:
    """An impulse response, from its onset on."""
    response = read_excerpt(path, 0, 2 * _LONGEST_RESPONSE, rate)
    if not response.any():
        raise EmotkError(f"{path} is silent, and so is no room's impulse response. Remove it.")
    onset = np.argmax(np.abs(response) >= 0.1 * np.abs(response).max())
    return response[onset : onset + round(_LONGEST_RESPONSE * rate)]


def _convolve(signal: Floats, response: Floats) -> Floats:
    # scipy.signal would do this, but importing it takes as long as perturbing a few hundred clips.
    count = len(signal) + len(response) - 1
    size = min(odd << ((count - 1) // odd).bit_length() for odd in (1, 3, 5))
    first, second = (np.fft.rfft(each, size, norm="ortho") for each in (signal, response))
    return np.fft.irfft(first * second, size, norm="ortho")[:count] * size**0.5


def _filtered(blocks: Iterable[Floats], response: Floats) -> Iterator[Floats]:
    """Overlap-add. The tail past the last block is dropped, so that the length stays."""
    tail = np.zeros(0, np.float32)
    for block in blocks:
        full = _convolve(block, response)
        full[: len(tail)] += tail
        tail = full[len(block) :].copy()
        yield full[: len(block)]


def _active_power(samples: Floats, rate: int) -> float:
    """The mean power of the frames that are near the loudest, so that pauses do not count."""
    size = min(rate // 40, len(samples))
    powers = samples[: len(samples) // size * size].reshape(-1, size).var(axis=1)
    return float(powers[powers >= powers.max() * 10 ** (-_ACTIVE_RANGE_DB / 10)].mean())


def _noisy(
    blocks: Iterable[Floats], how: Perturbation, random: Generator, rate: int
) -> Iterator[Floats]:
    recorded, speech_power = np.empty(0, np.float32), 0.0
    for block in blocks:
        if how.noise == "file":
            if not len(recorded):
                recorded = read_excerpt(how.noise_file, how.noise_start, len(block) / rate, rate)
            noise = np.resize(recorded, len(block))
        else:
            generate = sounds.babble if how.noise == "babble" else sounds.coloured_noise
            noise = generate(random, len(block), rate)
        # In a long recording, the noise goes on through blocks that hold no speech.
        speech_power = max(speech_power, _active_power(block, rate))
        gain = (speech_power / (float(noise.var()) or np.inf)) ** 0.5 * 10 ** (-how.snr / 20)
        yield block + gain * noise


def _transform_coded(samples: Floats, random: Generator, rate: int) -> Floats:
    """Like a perceptual codec at a low bit rate: each frame's spectrum is rounded in steps that
    follow its envelope, which leaves holes where it is weak."""
    hop = rate // 64
    padded = np.pad(samples, (hop, hop + -len(samples) % hop)).reshape(-1, hop)
    window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    spectra = np.fft.rfft(np.hstack([padded[:-1], padded[1:]]) * window, norm="ortho")
    magnitudes = np.abs(spectra)
    edges = np.unique(np.geomspace(4, hop, 16).astype(int) - 4)
    widths = np.diff(edges, append=hop + 1)
    band_means = np.add.reduceat(magnitudes, edges, axis=1) / widths.astype("f4")
    envelope = np.repeat(band_means, widths, axis=1)
    step = random.uniform(0.3, 1) * np.sqrt(envelope * magnitudes.mean(axis=1, keepdims=True))
    step += 1e-12
    frames = np.fft.irfft(np.round(spectra / step) * step, norm="ortho") * window
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)]


def _coded(samples: Floats, codec: str, random: Generator, rate: int) -> Floats:
    if codec == "transform":
        return _transform_coded(samples, random, rate)
    if codec == "mnru":  # ITU-T P.810's model of waveform codecs: noise that follows the signal
        ratio = 10 ** (-random.uniform(12, 30) / 20)
        return samples * (1 + ratio * random.standard_normal(len(samples), np.float32))
    container, subtype = _SOUNDFILE_CODECS[codec]
    scale, coded = (float(np.abs(samples).max()) or 1) / random.uniform(0.1, 0.9), io.BytesIO()
    soundfile.write(coded, samples / scale, rate, subtype, format=container)
    coded.seek(0)
    return soundfile.read(coded, len(samples), dtype="float32")[0] * scale


def _response(how: Perturbation, random: Generator, rate: int) -> Floats:
    """The room's and the equaliser's in one, with unit energy."""
    parts = [sounds.room_response(random, how.rt60, rate)] if how.rt60 else []
    parts += [read_room(how.room_file, rate)] if how.room_file else []
    parts += [sounds.equaliser(random, how.equaliser, rate)] if how.equaliser else []
    response = reduce(_convolve, parts)
    return response / np.linalg.norm(response)


def _excerpt_of(samples: Floats, seconds: float, random: Generator, rate: int) -> Floats:
    """Taken once the pauses are out, so that it is never only silence."""
    spans = speech_spans(samples, rate, _EXCERPT_PAUSE)
    speech, count = np.concatenate([samples[a:b] for a, b in spans]), math.ceil(seconds * rate)
    first = random.integers(max(1, len(speech) - count))
    return speech[first : first + count]


def perturb(blocks: Iterable[Floats], how: Perturbation, rate: int) -> Iterator[Floats]:
    """Apply all but the speed to samples at `rate`."""
    random, given_rate = np.random.default_rng(how.seed), rate
    blocks = even_blocks(blocks, _BLOCK_SECONDS * rate)
    if how.excerpt:
        blocks = [_excerpt_of(each, how.excerpt, random, rate) for each in islice(blocks, 1)]
    if how.rt60 or how.room_file or how.equaliser:
        blocks = _filtered(blocks, _response(how, random, rate))
    if how.noise != "none":
        blocks = _noisy(blocks, how, random, rate)
    if how.high_freq:
        blocks, rate = resampled(blocks, rate, _TELEPHONE_RATE), _TELEPHONE_RATE
        band = sounds.band_pass(random, how.low_freq, how.high_freq, rate)
        blocks = _filtered(filter(len, blocks), band)
    if how.codec != "none":
        blocks = (_coded(block, how.codec, random, rate) for block in blocks)
    return resampled(blocks, rate, given_rate)


class PerturbedClip(Clip):
    """A clip as its copy sounds. All else, the fingerprint too, is the original's."""

    def __init__(self, original: Clip, how: Perturbation) -> None:
        self._original, self._how = original, how
        self.seconds = min(original.seconds / how.speed, how.excerpt or math.inf)
        self.channels, self.channel = 1, None
        self.source_rate = original.source_rate

    def native_rate(self, wanted: int) -> int:
        """Front ends that want a low rate get the same sound as the others, resampled."""
        return max(wanted, _LEAST_RATE)

    def _native_blocks(self, rate: int) -> Iterator[Floats]:
        # Fewer samples a second, played at the full rate, are faster speech.
        faster = self._original.blocks(round(rate / self._how.speed))
        return perturb(faster, self._how, rate)

    def channel_blocks(self, rate: int) -> Iterator[Floats]:
        return (block[:, None] for block in self.blocks(rate))

    @property
    def fingerprint(self) -> int:
        return self._original.fingerprint
