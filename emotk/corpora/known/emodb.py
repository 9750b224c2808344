"""The Berlin Database of Emotional Speech (Burkhardt et al., Interspeech 2005).

Files are named like 03a01Fa.wav: speaker, sentence, the initial of the emotion in German, take.
"""

import re
from pathlib import Path

from emotk.corpora.common import Corpus, by_stem, find_files
from emotk.data.directory import DataDir, Utterance, audio_of_path

_EMOTIONS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
}
FILE_STEM = re.compile(r"\d\d[ab]\d\d[WLEAFTN][a-z]")


def read(root: Path) -> Corpus | None:
    paths = by_stem(p for p in find_files(root, (".wav", ".flac")) if FILE_STEM.fullmatch(p.stem))
    utterances = [Utterance(key, audio_of_path(p), speaker=key[:2]) for key, p in paths.items()]
    labels = {key: _EMOTIONS[key[5]] for key in paths}
    return Corpus(DataDir(utterances, {"label": labels})) if paths else None
