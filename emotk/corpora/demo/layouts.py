"""Small generated corpora in the layouts of the three licensed ones."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import soundfile

from emotk.arrays import Floats
from emotk.corpora.demo.synthesiser import Manner, speak

Random = np.random.Generator

_EMOTIONS = {
    "neutral": Manner(),
    "positive": Manner(1.2, 1.9, 1.1, 1.3, 1.03),
    "negative": Manner(1.1, 0.6, 0.9, 1.8, 0.98),
    "emphatic": Manner(1.12, 1.5, 0.8, 1.4),
    "hot anger": Manner(1.35, 1.4, 1.15, 2.0, 1.02),
    "happy": Manner(1.25, 2.0, 1.05, 1.3, 1.04),
    "sadness": Manner(0.95, 0.4, 0.8, 0.55, 0.98),
    "boredom": Manner(0.85, 0.7, 0.85, 0.8),
    "pride": Manner(1.1, 1.3, 0.9, 1.2),
}
_PLAIN_WORDS = ["yes", "no", "okay", "we", "can", "meet", "two", "four", "nine", "<uhm>"]
_EMOTIVE_WORDS = {"positive": ["<Laugh>", "nice", "fun"], "negative": ["<B>", "late", "mess"]}
_PHRASES = [
    "may first",
    "four nine two",
    "six one eight",
    "ten two four",
    "nine one one",
    "may ten",
]


def _speaker(number: int, random: Random) -> Manner:
    is_high = number % 2
    pitch, formants = (1.6, 1.12) if is_high else (0.95, 1.0)
    variation = Manner(*random.lognormal(0, [0.1, 0.1, 0.06, 0.2, 0.02]))
    return Manner(pitch=pitch, formants=formants) * variation


def _say(words: Sequence[str], speaker: Manner, emotion: str, rate: int, random: Random) -> Floats:
    variation = Manner(*random.lognormal(0, [0.06, 0.25, 0.08, 0.2, 0.01]))
    return speak(words, speaker * _EMOTIONS[emotion] * variation, rate, random).samples


def _sentence(emotion: str, length: int, random: Random) -> list[str]:
    rare = [word for words in _EMOTIVE_WORDS.values() for word in words]
    pool = 4 * _PLAIN_WORDS + rare + 7 * _EMOTIVE_WORDS.get(emotion, [])
    return [pool[at] for at in random.integers(len(pool), size=length)]


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _marked_up(words: Sequence[str], random: Random) -> str:
    forms = ["{}", "{}", "{}", "{}<L>", "<P> {}", "<:<#> {}:>", "{} ,", "+/{}/+", "{}\n"]
    chosen = [forms[random.integers(len(forms)) * word.isalpha()].format(word) for word in words]
    return " ".join(chosen) + " ."


def _votes(emotion: str, random: Random) -> list[str]:
    valences = ["negative", "neutral", "positive"]
    return [emotion if random.random() < 0.85 else str(random.choice(valences)) for _ in range(3)]


def write_isl(root: Path, random: Random) -> None:
    """Six meetings of three people, a lapel microphone each, at 16 kHz."""
    rate, people = 16000, [_speaker(number, random) for number in range(8)]
    segments, votes = ["turn\tpath\tstart\tend\tspeaker\tmeeting"], ["turn\tA\tB\tC"]
    meetings = [f"m{number:03d}" for number in range(1, 7)]
    for number, meeting in enumerate(meetings):
        (root / meeting).mkdir()
        emotions = random.permutation(27 * ["neutral"] + 10 * ["positive"] + 5 * ["negative"])
        transcript, said, clock = ["; A generated meeting", ";"], [], 0
        for turn, emotion in enumerate(emotions.tolist()):
            channel, person = turn % 3, (number + turn % 3) % len(people)
            words = _sentence(emotion, int(random.integers(3, 6)), random)
            samples = _say(words, people[person], emotion, rate, random)
            key = f"{meeting}_{channel}_{turn:04d}_S{person}_00"
            path = f"{meeting}/{meeting}_{channel}.wav"
            times = f"{clock / rate:.3f}\t{(clock + len(samples)) / rate:.3f}"
            segments.append(f"{key}\t{path}\t{times}\tS{person}\t{meeting}")
            votes.append("\t".join([key, *_votes(emotion, random)]))
            transcript += [f"{key}: {_marked_up(words, random)}", ""]
            said.append(samples)
            clock += len(samples)
        for channel in range(3):
            # A lapel microphone hears the others faintly.
            heard = [each * (1 if turn % 3 == channel else 0.05) for turn, each in enumerate(said)]
            recording = root / meeting / f"{meeting}_{channel}.wav"
            soundfile.write(recording, np.concatenate(heard), rate)
        _write_lines(root / meeting / f"{meeting}.trl", [*transcript, ";EOF"])
    _write_lines(root / "segments.tsv", segments)
    _write_lines(root / "votes.tsv", votes)
    parts = map("{}\t{}".format, meetings, 2 * ["dev1", "dev2", "eval"])
    _write_lines(root / "split.tsv", ["meeting\tsplit", *parts])


def write_vp(root: Path, random: Random) -> None:
    """Forty calls of eight short commands, in 8 kHz µ-law."""
    rows = ["path\tsession\tspeaker\tlabel"]
    emotions = random.permutation(256 * ["neutral"] + 24 * ["emphatic"] + 40 * ["negative"])
    for call, turns in enumerate(emotions.reshape(40, -1).tolist()):
        caller, name = _speaker(call, random), f"call{call:02d}"
        (root / name).mkdir()
        for turn, emotion in enumerate(turns):
            words = _sentence("neutral", int(random.integers(2, 4)), random)
            path = f"{name}/{name}-{turn}.wav"
            soundfile.write(root / path, _say(words, caller, emotion, 8000, random), 8000, "ULAW")
            rows.append(f"{path}\t{name}\tcaller{call:02d}\t{emotion}")
    _write_lines(root / "corpus.tsv", rows)


def write_ldc(root: Path, random: Random) -> None:
    """Four actors' uncut sessions, with retakes and chat, in two-channel SPHERE at 22,050 Hz."""
    rate = 22050
    for folder in ("speech", "transcr"):
        (root / folder).mkdir()
    for number, name in enumerate(["aa_001", "bb_001", "cc_001", "dd_001"]):
        actor, clock, said, lines = _speaker(number, random), 0.0, [], []
        script = []
        for emotion in ("neutral", "hot anger", "happy", "sadness", "boredom", "pride"):
            script.append(("[MISC]", "okay", "neutral"))
            for phrase in _PHRASES:
                takes = 1 + int(random.random() < 0.2)
                script += takes * [(f"{emotion},{phrase.capitalize()}", phrase, emotion)]
        for description, phrase, emotion in script:
            said.append(_say(phrase.split(), actor, emotion, rate, random))
            lines.append(f"{clock:.2f} {clock + len(said[-1]) / rate:.2f} A: {description}")
            clock += len(said[-1]) / rate
        near = np.concatenate(said)
        both = np.stack([near, 0.4 * np.roll(near, 30)], axis=1)
        soundfile.write(root / "speech" / f"{name}.sph", both, rate, format="NIST")
        _write_lines(root / "transcr" / f"{name}.txt", lines)


WRITERS = {"isl": write_isl, "vp": write_vp, "ldc": write_ldc}
