"""A small source-filter voice, whose pitch and phones are known exactly.

It makes the demonstration corpora. It is a caricature of emotional speech, and no score on it says
anything about accuracy.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from emotk.arrays import Floats
from emotk.phones.intervals import Interval

_VOWELS = {
    "iy": (270, 2290, 3010),
    "ih": (390, 1990, 2550),
    "eh": (530, 1840, 2480),
    "ey": (450, 2100, 2700),
    "ae": (660, 1720, 2410),
    "aa": (730, 1090, 2440),
    "ay": (680, 1450, 2500),
    "ah": (640, 1190, 2390),
    "ow": (500, 880, 2400),
    "uw": (300, 870, 2240),
    "er": (490, 1350, 1690),
}
_SONORANTS = {
    "m": (260, 1000, 2200),
    "n": (260, 1500, 2500),
    "l": (360, 1100, 2800),
    "r": (330, 1060, 1380),
    "w": (300, 650, 2200),
    "y": (260, 2100, 3000),
}
_NOISES = {"s": 5500, "f": 4000, "t": 3800, "k": 2000, "hh": 1200}
_BANDWIDTHS = (80, 110, 160)

LEXICON = {
    "one": "w ah n",
    "two": "t uw",
    "four": "f aa r",
    "six": "s ih k s",
    "eight": "ey t",
    "nine": "n ay n",
    "ten": "t eh n",
    "may": "m ey",
    "first": "f er s t",
    "yes": "y eh s",
    "no": "n ow",
    "okay": "ow k ey",
    "we": "w iy",
    "can": "k ae n",
    "meet": "m iy t",
    "nice": "n ay s",
    "fun": "f ah n",
    "late": "l ey t",
    "mess": "m eh s",
    "<Laugh>": "hh aa hh aa",
    "<B>": "hh",
    "<uhm>": "ah m",
}


@dataclass(frozen=True)
class Manner:
    """Factors on a plain voice. A speaker is one manner, an emotion another, and they multiply."""

    pitch: float = 1.0
    melody: float = 1.0
    tempo: float = 1.0
    effort: float = 1.0
    formants: float = 1.0

    def __mul__(self, other: "Manner") -> "Manner":
        return Manner(*np.multiply(astuple(self), astuple(other)))


@dataclass(frozen=True)
class Speech:
    samples: Floats
    pitch: Floats
    """Hz at each sample; 0 where it is unvoiced."""
    phones: list[Interval]


def _response(phone: str, hertz: Floats, manner: Manner) -> Floats:
    if phone in _NOISES:
        return np.exp(-0.5 * ((hertz - _NOISES[phone]) / 1200) ** 2)
    response = 1 / (1 + 1j * hertz / (150 * manner.effort))  # effort flattens the glottal slope
    for formant, width in zip((_VOWELS | _SONORANTS)[phone], _BANDWIDTHS, strict=True):
        centre = formant * manner.formants
        response *= centre**2 / (centre**2 - hertz**2 + 1j * width * hertz)
    return response * (1 + 1j * hertz / 1500)  # stands in for the higher formants


def speak(words: Sequence[str], manner: Manner, rate: int, random: np.random.Generator) -> Speech:
    phones = [phone for word in words for phone in LEXICON[word].split()]
    lengths = [0.13 if phone in _VOWELS else 0.07 for phone in phones]
    spread = random.uniform(0.8, 1.2, len(phones)) / manner.tempo
    edges = np.rint(rate * np.cumsum([0.1, *lengths * spread])).astype(int)
    times = np.arange(edges[-1] + rate // 10) / rate
    tune = np.sin(2 * np.pi * (random.uniform(1, 2.5) * times + random.random()))
    contour = 120 * manner.pitch * np.exp(0.08 * manner.melody * tune - 0.06 * times)
    # Each pulse is shared between two samples, so that periods are not whole numbers of them.
    cycles = np.cumsum(contour / rate)
    instants = np.interp(np.arange(1, cycles[-1]), cycles, np.arange(len(times)))
    whole, part = instants.astype(int), instants % 1
    impulses = np.bincount([*whole, *whole + 1], [*1 - part, *part], len(times) + 1)[:-1]
    pulses = impulses - contour / rate
    hiss = random.standard_normal(len(times))
    samples, pitch, fade = np.zeros(len(times)), np.zeros(len(times)), rate // 100
    for phone, first, last in zip(phones, edges, edges[1:], strict=False):
        span = slice(first - 4 * fade, last + 4 * fade)
        source = hiss[span] if phone in _NOISES else pulses[span] + 0.002 * hiss[span]
        size = 2 ** len(source).bit_length()
        response = _response(phone, np.fft.rfftfreq(size, 1 / rate), manner)
        sound = np.fft.irfft(np.fft.rfft(source, size) * response)[: len(source)]
        level = 0.01 if phone in _NOISES else 0.04 if phone in _VOWELS else 0.02
        position = np.arange(span.start, span.stop)
        envelope = np.clip(0.5 + np.minimum(position - first, last - position) / fade, 0, 1)
        samples[span] += level * manner.effort * envelope * sound / sound.std()
        pitch[first:last] = 0 if phone in _NOISES else contour[first:last]
    segments = list(map(Interval, edges[:-1] / rate, edges[1:] / rate, phones))
    return Speech(np.clip(samples + 3e-4 * hiss[::-1], -1, 1), pitch, segments)
