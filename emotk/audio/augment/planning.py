"""Drawing each augmented copy's perturbation, and the data directory that lists the copies."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.random import Generator

from emotk import files
from emotk.audio.augment.perturbation import CODECS, Perturbation, read_excerpt, read_room
from emotk.audio.clips import open_clip
from emotk.data.directory import DataDir, Utterance
from emotk.data.endings import AUDIO_ENDINGS
from emotk.errors import EmotkError

CONDITIONS = ("noise", "babble", "room", "equaliser", "telephone", "codec")
_CONDITION_SNR = 10.0
_MIN_NOISE_SECONDS = 5.0
_SHORT_TURN_SECONDS = (0.35, 1.6)

Options = dict[str, Any]


def _recordings_in(folder: str | None) -> list[str]:
    if not folder:
        return []
    if not Path(folder).is_dir():
        raise EmotkError(f"{folder} is not a folder. Name a folder of recordings.")
    paths = sorted(
        files.absolute(path)
        for path in Path(folder).rglob("[!.]*")
        if path.suffix.lower() in AUDIO_ENDINGS and path.is_file()
    )
    if not paths:
        raise EmotkError(f"{folder} holds no audio files, such as .wav or .flac.")
    for path in [folder, *paths]:
        files.note_input(path)
    return paths


def _seconds_of_noise(path: str) -> float:
    with open_clip(Utterance("--noises", path)) as clip:
        seconds = clip.seconds
    if seconds <= _MIN_NOISE_SECONDS and not read_excerpt(path, 0, _MIN_NOISE_SECONDS, 8000).any():
        raise EmotkError(f"{path} is silent, and so would add no noise. Remove it.")
    return seconds


def _uniform(random: Generator, low: float, high: float, decimals: int = 2) -> float:
    return round(random.uniform(low, high), decimals)


class Augmenter:
    """Draws perturbations. Each depends only on the seed, the key and the copy's number."""

    def __init__(self, seed: int, noises: str | None, rooms: str | None) -> None:
        """Every file in the folders is opened now, so that a bad one does not stop a job later."""
        self.seed = seed
        self.noises = [(path, _seconds_of_noise(path)) for path in _recordings_in(noises)]
        self.rooms = _recordings_in(rooms)
        for path in self.rooms:
            read_room(path, 8000)

    def _noise(self, random: Generator, file_probability: float) -> Options:
        if not self.noises or random.random() >= file_probability:
            return {"noise": "coloured"}
        path, seconds = self.noises[int(random.integers(len(self.noises)))]
        start = _uniform(random, 0, max(0, seconds - _MIN_NOISE_SECONDS))
        return {"noise": "file", "noise_file": path, "noise_start": start}

    def _room(self, random: Generator, file_probability: float) -> Options:
        if not self.rooms or random.random() >= file_probability:
            return {"rt60": _uniform(random, 0.15, 0.9)}
        return {"room_file": self.rooms[int(random.integers(len(self.rooms)))]}

    @staticmethod
    def _telephone(random: Generator) -> Options:
        return {
            "low_freq": _uniform(random, 100, 450, 0),
            "high_freq": _uniform(random, 3000, 3900, 0),
            "codec": str(random.choice(CODECS)),
        }

    def _for_training(self, random: Generator) -> Options:
        options: Options = {"speed": _uniform(random, 0.92, 1.08)}
        options["equaliser"] = _uniform(random, 0, 6, 1)
        if random.random() < 0.35:
            options |= self._room(random, 0.75)
        if random.random() < 0.65:
            options |= {"noise": "babble"} if random.random() < 0.45 else self._noise(random, 0.75)
            options["snr"] = _uniform(random, 3, 28, 1)
        if random.random() < 0.25:
            options |= self._telephone(random)
        elif random.random() < 0.15:
            options["codec"] = str(random.choice(CODECS))
        return options

    def _random(self, key: str, purpose: int | str) -> tuple[int, Generator]:
        seed = xxhash.xxh32_intdigest(f"{self.seed} {purpose} {key}".encode(errors="replace"))
        return seed, np.random.default_rng([seed, 1])

    def copy(self, utterance: Utterance, number: int) -> Utterance:
        seed, random = self._random(utterance.key, number)
        perturbation = str(Perturbation(seed, **self._for_training(random)))
        return replace(utterance, key=f"{utterance.key}-aug{number}", perturbation=perturbation)

    def short_turn(self, utterance: Utterance, number: int) -> Utterance:
        """An excerpt as short as a backchannel or a one-word answer. Half are perturbed too."""
        seed, random = self._random(utterance.key, f"short{number}")
        seconds = round(float(np.exp(random.uniform(*np.log(_SHORT_TURN_SECONDS)))), 2)
        options = self._for_training(random) if random.random() < 0.5 else {}
        perturbation = str(Perturbation(seed, excerpt=seconds, **options))
        return replace(utterance, key=f"{utterance.key}-short{number}", perturbation=perturbation)

    def degraded(self, utterance: Utterance, condition: str) -> Utterance:
        """The same key, with the one degradation that `condition` names."""
        seed, random = self._random(utterance.key, condition)
        draws: dict[str, Callable[[], Options]] = {
            "noise": lambda: self._noise(random, 1) | {"snr": _CONDITION_SNR},
            "babble": lambda: {"noise": "babble", "snr": _CONDITION_SNR},
            "room": lambda: self._room(random, 1),
            "equaliser": lambda: {"equaliser": 6.0},
            "telephone": lambda: self._telephone(random),
            "codec": lambda: {"codec": str(random.choice(CODECS))},
        }
        return replace(utterance, perturbation=str(Perturbation(seed, **draws[condition]())))


def with_copies(data: DataDir, augmenter: Augmenter, count: int, excerpts: int) -> DataDir:
    """The originals, and copies and excerpts of each that share its speaker and columns."""
    utterances = list(data.utterances)
    original_of = {each.key: each.key for each in utterances}
    for original in data.utterances:
        copies = [augmenter.copy(original, at + 1) for at in range(count)]
        copies += [augmenter.short_turn(original, at + 1) for at in range(excerpts)]
        utterances += copies
        for copy in copies:
            if original_of.setdefault(copy.key, original.key) != original.key:
                raise EmotkError(
                    f"a copy of {original.key} would have the key of the utterance {copy.key}. "
                    "Rename that one."
                )
    columns = {"uniq": {each.key: each.key for each in data.utterances}} | data.columns
    copied = {
        name: {key: column[of] for key, of in original_of.items() if of in column}
        for name, column in columns.items()
    }
    return DataDir(utterances, copied)
