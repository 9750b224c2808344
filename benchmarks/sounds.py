"""Sounds without speech that recordings of calls and meetings hold."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 16000


def read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, RATE)


def tone(hertz: list[float], seconds: float, on: float = 1.0, off: float = 0.0) -> np.ndarray:
    """The sum of sines, switched on and off for these seconds."""
    times = np.arange(int(seconds * RATE)) / RATE
    waves = np.mean([np.sin(2 * np.pi * each * times) for each in hertz], axis=0)
    return (0.3 * waves * (times % (on + off) < on)).astype(np.float32)


def melody(seconds: float, random: np.random.Generator, vibrato: float = 0.0) -> np.ndarray:
    """Notes of a major scale with decaying harmonics, in the range of a voice."""
    notes = []
    while sum(map(len, notes)) < seconds * RATE:
        times = np.arange(int(random.choice([0.25, 0.5]) * RATE)) / RATE
        hertz = 196 * 2 ** (random.choice([0, 2, 4, 5, 7, 9, 11, 12]) / 12)
        phase = 2 * np.pi * hertz * (times + vibrato * np.sin(2 * np.pi * 5.5 * times) / 35)
        notes.append(sum(np.sin(n * phase) / n for n in range(1, 9)) * np.exp(-4 * times))
    return (0.15 * np.concatenate(notes)[: int(seconds * RATE)]).astype(np.float32)


def made_sounds(seconds: float = 6) -> dict[str, np.ndarray]:
    random, times = np.random.default_rng(0), np.arange(int(seconds * RATE)) / RATE
    keys = [
        [random.choice([697, 770, 852, 941]), random.choice([1209, 1336, 1477])] for _ in range(20)
    ]
    sounds = {
        "dial tone": tone([350, 440], seconds),
        "European dial tone": tone([425], seconds),
        "ringing tone": tone([440, 480], seconds, 2, 4),
        "British ringing tone": tone([400, 450], seconds, 0.4, 0.2),
        "busy tone": tone([480, 620], seconds, 0.5, 0.5),
        "key tones": np.concatenate([tone(each, 0.25, 0.12, 0.13) for each in keys]),
        "fax tone": tone([1100], seconds, 0.5, 3),
        "200 Hz": tone([200], seconds),
        "hum, 50 Hz": tone([50, 100, 150, 250, 350], seconds),
        "hum, 60 Hz": tone([60, 120, 180, 300], seconds),
        "buzzer": 0.2 * np.sign(np.sin(2 * np.pi * 130 * times)),
        "sawtooth": 0.3 * (times * 120 % 1 - 0.5),
        "siren": 0.3 * np.sin(2 * np.pi * 700 * times + 600 * np.sin(np.pi * times)),
        "sweep": 0.3 * np.sin(2 * np.pi * (100 + 50 * times) * times),
        "white noise": random.normal(0, 0.1, len(times)),
        "clicks": 0.8 * (random.random(len(times)) < 5e-4),
        "melody": melody(seconds, random),
        "melody with vibrato": melody(seconds, random, 0.02),
    }
    return {name: each.astype(np.float32) for name, each in sounds.items()}
