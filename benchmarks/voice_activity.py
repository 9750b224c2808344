"""What the voice activity detector refuses, what it lets through, and how well it cuts a timeline.

Usage: python benchmarks/voice_activity.py [--every N] [--music DIR] DATA DEGRADE.py

DATA has the four corpora, timit/ and channels/. DEGRADE.py is the script with the test conditions.
The meetings are a stand-in: TIMIT's sentences, whose phone labels say where the speech is, joined
at random levels and pauses, in a measured room and a recorded noise.
"""

import argparse
import csv
import runpy
import time
from pathlib import Path

import numpy as np
from scipy import signal
from sounds import RATE, made_sounds, read

from emotk.audio.vad.endpointing import speech_segments
from emotk.audio.vad.silero import has_speech

CORPORA = ("emodb", "ravdess", "emospeech", "nemo")
MIN_PAUSE = 0.35


def segments(samples: np.ndarray) -> list[tuple[float, float]]:
    found = speech_segments([samples.astype(np.float32)[:, None]], RATE, MIN_PAUSE)
    return [(each.start, each.end) for each in found]


def whispered(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A stand-in: noise through the speech's smoothed spectrum, with its lowest band turned down."""
    hertz, _, spectra = signal.stft(samples, RATE, nperseg=128)
    _, _, noise = signal.stft(random.normal(size=len(samples)), RATE, nperseg=128)
    shaped = np.abs(spectra) * noise * (hertz / (hertz + 800))[:, None]
    return signal.istft(shaped, RATE)[1]


def refusals(data: Path, degrade: dict, every: int) -> None:
    random = np.random.default_rng(0)
    changes = {
        "clean": lambda x: x,
        "30 dB quieter": lambda x: x / 32,
        "whispered": lambda x: whispered(x, random),
    }
    for name in degrade["CONDITIONS"]:
        changes[name] = lambda x, name=name: degrade["degraded"](x, name, data / "channels", random)
    print("Clips refused (%)", *changes, "ms a clean clip", sep="\t")
    for corpus in CORPORA:
        rows = list(csv.DictReader((data / corpus / "corpus.tsv").open(), delimiter="\t"))[::every]
        clips = [read(data / corpus / row["path"]) for row in rows]
        shares = [
            np.mean([not has_speech(f(x).astype(np.float32), RATE) for x in clips])
            for f in changes.values()
        ]
        start = time.process_time()
        for clip in clips:
            has_speech(clip, RATE)
        cost = 1000 * (time.process_time() - start) / len(clips)
        print(
            f"{corpus} ({len(clips)})",
            *(f"{100 * each:.1f}" for each in shares),
            f"{cost:.1f}",
            sep="\t",
        )


def false_alarms(data: Path, music: Path | None) -> None:
    kinds = {"tones and made-up tunes": made_sounds(), "recorded noises": {}, "music": {}}
    for path in sorted((data / "channels/noises").iterdir()):
        kinds["recorded noises"] |= {
            f"{path.stem} {at}": x for at, x in enumerate(np.array_split(read(path), 2))
        }
    for path in sorted(music.iterdir()) if music else []:
        parts = read(path)[: 64 * RATE].reshape(8, -1)
        kinds["music"] |= {f"{path.stem} {at}": x for at, x in enumerate(parts)}
    for kind, sounds in kinds.items():
        if sounds:
            passed = [name for name, x in sounds.items() if has_speech(x, RATE)]
            labelled = sum(end - start for x in sounds.values() for start, end in segments(x))
            share = 100 * labelled * RATE / sum(map(len, sounds.values()))
            print(
                f"{kind}: {len(passed)} of {len(sounds)} clips pass {passed}; a timeline labels {share:.1f}% of the time"
            )


def meeting(
    data: Path, room: Path, noise: Path, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The samples, and whether each is speech."""
    parts, truth = [], []
    for path in random.choice(sorted((data / "timit").rglob("*.flac")), 20, replace=False):
        phones = [line.split() for line in path.with_suffix(".phn").read_text().splitlines()]
        speech = read(path)[int(phones[0][1]) : int(phones[-1][0])]
        pause = int(random.exponential(2) * RATE)
        parts += [
            np.zeros(pause),
            speech * 0.02 / speech.std() * 10 ** (random.uniform(-10, 5) / 20),
        ]
        truth += [np.zeros(pause, bool), np.ones(len(speech), bool)]
    dry, response, sound = np.concatenate(parts), read(room), read(noise)
    wet = signal.fftconvolve(dry, response / np.linalg.norm(response))[: len(dry)]
    return wet + np.resize(sound, len(dry)) * 0.004 / sound.std(), np.concatenate(truth)


def frame_errors(data: Path) -> None:
    random, found, truth, seconds = np.random.default_rng(0), [], [], 0.0
    rooms = sorted((data / "channels/rooms").iterdir())
    for at, noise in enumerate(sorted((data / "channels/noises").iterdir())):
        samples, is_speech = meeting(data, rooms[at % len(rooms)], noise, random)
        truth.append(is_speech)
        found.append(np.zeros(len(samples), bool))
        began = time.process_time()
        for start, end in segments(samples):
            found[-1][int(start * RATE) : int(end * RATE)] = True
        seconds += time.process_time() - began
    found, truth = np.concatenate(found), np.concatenate(truth)
    print(
        f"meetings, {len(truth) / RATE / 60:.0f} minutes: {100 * np.mean(found != truth):.1f}% of the time wrong; "
        f"{100 * np.mean(~found[truth]):.1f}% of speech missed, {100 * np.mean(found[~truth]):.1f}% of the rest labelled; "
        f"{len(truth) / RATE / seconds:.0f} times real time"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("degrade")
    parser.add_argument("--every", type=int, default=1, help="take every Nth clip of each corpus")
    parser.add_argument(
        "--music", type=Path, help="a folder of music, such as Debian's asterisk-moh-opsound-wav"
    )
    options = parser.parse_args()
    frame_errors(options.data)
    false_alarms(options.data, options.music)
    refusals(options.data, runpy.run_path(options.degrade), options.every)
