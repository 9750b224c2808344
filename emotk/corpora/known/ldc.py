"""Emotional Prosody Speech and Transcripts (LDC2002S28).

Each session is a two-channel SPHERE file such as cc_001.sph, whose name opens with the actor, and
a transcript of the same stem with lines such as `31.07 32.55 A: hot anger,Four thousand six`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from emotk.corpora.common import Corpus, by_stem, find_files
from emotk.data.directory import DataDir, Utterance, audio_of_path
from emotk.errors import EmotkError, counted, excerpt, some, tallied
from emotk.tables.text.lists import read_lines

EMOTIONS = (
    *("neutral", "disgust", "panic", "anxiety", "hot anger", "cold anger", "despair", "sadness"),
    *("elation", "happy", "interest", "boredom", "shame", "pride", "contempt"),
)
_LINE = re.compile(r"(\d{1,9}(?:\.\d*)?)\s+(\d{1,9}(?:\.\d*)?)\s+[A-Z]\d?:(.*)")


@dataclass(frozen=True)
class Take:
    start: float
    end: float
    label: str
    phrase: str

    def subject(self) -> tuple[str, list[str]]:
        return self.label, re.findall(r"\w+", self.phrase.casefold())


def _takes(path: Path) -> Iterator[Take]:
    for number, line in read_lines(path):
        timed = _LINE.fullmatch(line.strip())
        if not timed and line.strip()[:1].isdigit():
            raise EmotkError(f"{path}, line {number}: {excerpt(line)} is not `start end A: text`.")
        label, *rest = timed[3].replace("[MISC]", "").strip().split(",") if timed else [""]
        if timed and rest and not label.startswith(("(", "[", "Emotion category")):
            if float(timed[1]) >= float(timed[2]):
                raise EmotkError(f"{path}, line {number}: the take does not end after its start.")
            label = " ".join(label.lower().split())
            yield Take(float(timed[1]), float(timed[2]), label, " ".join(rest[-1].split()))


def read(root: Path) -> Corpus | None:
    recordings = by_stem(find_files(root, (".sph", ".wav", ".flac")))
    text_files = find_files(root, (".txt",))
    transcripts = by_stem(path for path in text_files if re.fullmatch(r"\w+_\d+", path.stem))
    # A disc may give the names of its audio in capitals.
    spelled = {name.lower(): name for name in transcripts}
    recordings = {spelled.get(name.lower(), name): path for name, path in recordings.items()}
    if not recordings.keys() & transcripts.keys():
        return None
    if missing := transcripts.keys() - recordings.keys():
        raise EmotkError(f"{root} has transcripts but no audio for {some(missing)}.")
    utterances, labels, texts, unknown, repeats = [], {}, {}, [], 0
    for name, path in transcripts.items():
        takes = sorted(_takes(path), key=lambda take: take.start)
        unknown += [take.label for take in takes if take.label not in EMOTIONS]
        # Actors repeated a phrase until they were content, so the last take of a run counts.
        for _, run in groupby((each for each in takes if each.label in EMOTIONS), Take.subject):
            *earlier, take = run
            repeats += len(earlier)
            key = f"{name}-{round(1000 * take.start):08d}"
            audio, speaker = audio_of_path(recordings[name]), name.partition("_")[0]
            utterances.append(Utterance(key, audio, take.start, take.end, 0, speaker, name))
            labels[key], texts[key] = take.label, take.phrase
    notes = [f"Kept the last take of each phrase, and dropped {counted(repeats, 'earlier take')}."]
    if unknown:
        notes.append(f"Left out takes with unknown labels: {tallied(unknown)}.")
    if untranscribed := recordings.keys() - transcripts.keys():
        notes.append(f"Left out recordings with no transcript: {some(untranscribed)}.")
    return Corpus(DataDir(utterances, {"label": labels, "text": texts}), notes)
