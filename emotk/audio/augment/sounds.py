"""Generated noises, voices, rooms and filters, so that augmentation needs no recordings."""

from functools import lru_cache

import numpy as np
from numpy.random import Generator

from emotk.arrays import Floats
from emotk.features.framing import frames_of

_NOISE_SECONDS = 2
_VOICES, _VOICE_SECONDS = 24, 4
_SYLLABLES_A_SECOND = 4.5
_FORMANTS = ((280, 850, 90), (850, 2300, 130), (2300, 3100, 200), (3300, 4300, 300))
"""Each one's lowest and highest frequency, and its bandwidth, in Hz."""
_FILTER_SECONDS = 0.032


def _white(random: Generator, count: int) -> Floats:
    return random.standard_normal(count, np.float32)


def _random_contour(random: Generator, knots: float, count: int) -> Floats:
    """`count` samples of a piecewise linear curve through `knots` standard normal values."""
    values = random.standard_normal(int(knots) + 2)
    return np.interp(np.linspace(0, knots, count), np.arange(len(values)), values).astype("f4")


@lru_cache(maxsize=16)
def _octaves(size: int, rate: int) -> Floats:
    """log2((f + 50 Hz) / 1 kHz) for each FFT bin. The 50 Hz keeps the DC bin finite."""
    return np.log2((np.fft.rfftfreq(size, 1 / rate) + 50) / 1000).astype(np.float32)


def _ripple(random: Generator, octaves: Floats) -> Floats:
    """A smooth random curve over frequency, of unit deviation, with a knot an octave."""
    knots = np.arange(-6.0, 7.0) + random.random()
    return np.interp(octaves, knots, random.standard_normal(len(knots))).astype(np.float32)


def _amplitude(decibels: Floats) -> Floats:
    return np.exp(decibels * np.float32(np.log(10) / 20))


def coloured_noise(random: Generator, count: int, rate: int) -> Floats:
    """Between white and brown, with resonances. Its level is steady, drifts or comes in bursts."""
    octaves = _octaves(_NOISE_SECONDS * rate, rate)
    shape = _amplitude(random.uniform(-7, 1) * octaves + 5 * _ripple(random, octaves))
    noise = np.resize(np.fft.irfft(shape * _white(random, 2 * len(shape)).view("c8")), count)
    depth, changes_a_second = 8 * random.random() ** 2, np.exp(random.uniform(0, 3))
    noise *= _amplitude(depth * _random_contour(random, changes_a_second * count / rate, count))
    return noise


@lru_cache(maxsize=_VOICES)
def _synthetic_talker(number: int, rate: int) -> Floats:
    """Speech-like sound from a source-filter model: glottal pulses or hiss, through formants."""
    random, hop = np.random.default_rng(number), rate // 100
    count, frames = _VOICE_SECONDS * rate, _VOICE_SECONDS * 100
    syllables = _SYLLABLES_A_SECOND * _VOICE_SECONDS
    intonation = 0.2 * _random_contour(random, syllables, count)
    pitch = 85 * 2 ** (1.5 * (number + 0.5) / _VOICES + intonation)
    periods, phase = np.divmod(np.cumsum(pitch / rate, dtype=np.float64), 1)
    # A pulse is shared between two samples, since rounding its time would sound as jitter.
    pulses, starts = np.zeros(count + hop, np.float32), np.flatnonzero(np.diff(periods)) + 1
    fractional_delay = phase[starts] * rate / pitch[starts]
    pulses[starts - 1], pulses[starts] = fractional_delay, 1 - fractional_delay
    window = np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    size = 4 * hop
    hertz = np.fft.rfftfreq(size, 1 / rate).astype(np.float32)
    tract = np.tile(1 / (1 + 1j * hertz / random.uniform(100, 300)), (frames, 1)).astype("c8")
    for low, high, bandwidth in _FORMANTS:
        movement = _random_contour(random, 2 * syllables, frames)
        centre = low + (high - low) / (1 + np.exp(-2 * movement))
        ratio = hertz / centre[:, None]
        tract /= 1 - ratio**2 + 1j * ratio * (bandwidth / centre[:, None])
    tract *= 1 + (hertz / 2500) ** 4  # stands for the higher formants
    voiced = np.fft.rfft(frames_of(pulses, 2 * hop, hop) * window, size) * tract
    voiced /= np.sqrt((np.abs(voiced) ** 2).mean(axis=1, keepdims=True)) + 1e-9
    white = _white(random, 2 * voiced.size).view("c8").reshape(voiced.shape)
    hiss = white / (1 + 3000 / (hertz + 1))
    openness = _random_contour(random, 2 * syllables, frames)[:, None]
    spectra = _amplitude(np.minimum(14 * openness, 4)) * voiced
    spectra += np.where(openness < -0.6, 0.1, 0.01).astype(np.float32) * hiss
    pieces = np.fft.irfft(spectra).reshape(frames, 4, hop)
    voice = np.sum([np.roll(pieces[:, late], late, 0) for late in range(4)], 0).ravel()
    return voice / voice.std()


def babble(random: Generator, count: int, rate: int) -> Floats:
    """Three to eight generated voices. Real ones could carry a test speaker into training."""
    total = np.zeros(count, np.float32)
    for number in random.choice(_VOICES, random.integers(3, 9), replace=False):
        voice = _synthetic_talker(int(number), rate)
        total += np.resize(np.roll(voice, random.integers(len(voice))), count)
    return total


def room_response(random: Generator, rt60: float, rate: int) -> Floats:
    """A room impulse response: the direct path, then noise that decays 60 dB in `rt60` seconds."""
    count = max(2, int(0.75 * rt60 * rate))
    decibels = np.arange(count, dtype=np.float32) * np.float32(-60 / rt60 / rate)
    white = _white(random, count)
    bass = np.convolve(white, np.hanning(rate // 2000).astype(np.float32))[:count]
    bass *= white.std() / bass.std()
    response = bass * _amplitude(decibels) + white * _amplitude(random.uniform(1, 2) * decibels)
    response /= np.linalg.norm(response)
    response[0] = 10 ** (random.uniform(-8, 8) / 20)  # the direct-to-reverberant ratio
    return response


def _minimum_phase_fir(gain: Floats) -> Floats:
    """The minimum-phase filter with this gain in each FFT bin, from the folded real cepstrum."""
    cepstrum = np.fft.irfft(np.log(np.maximum(gain, 1e-4)))
    half = len(cepstrum) // 2
    cepstrum[1:half] *= 2
    cepstrum[half + 1 :] = 0
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum))).astype(np.float32)


def equaliser(random: Generator, decibels: float, rate: int) -> Floats:
    """An FIR filter with a random gain curve, of deviation `decibels`, and a bass roll-off."""
    octaves = _octaves(int(_FILTER_SECONDS * rate), rate)
    bass_cut = np.minimum(0, octaves - random.uniform(-4.5, -1.5)) * 2 * decibels
    return _minimum_phase_fir(_amplitude(decibels * _ripple(random, octaves) + bass_cut))


def band_pass(random: Generator, low: float, high: float, rate: int) -> Floats:
    """Butterworth edges, of random steepness, at `low` and `high` Hz."""
    hertz = np.fft.rfftfreq(int(_FILTER_SECONDS * rate), 1 / rate) + 1
    lower, upper = random.uniform(2, 7), random.uniform(6, 24)
    attenuation = (1 + (low / hertz) ** (2 * lower)) * (1 + (hertz / high) ** (2 * upper))
    return _minimum_phase_fir(attenuation**-0.5)
