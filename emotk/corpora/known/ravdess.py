"""The speech of RAVDESS (Livingstone and Russo, PLoS ONE 2018).

Files are named like 03-01-05-01-02-01-12.wav: audio only, speech, emotion, intensity, statement,
repetition, actor.
"""

import re
from pathlib import Path

from emotk.corpora.common import Corpus, find_files
from emotk.data.directory import DataDir, Utterance, audio_of_path

_EMOTIONS = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
_STATEMENTS = ("Kids are talking by the door.", "Dogs are sitting by the door.")
_FOLD_OF_ACTOR = "154246433212625565311634"
"""The six speaker-disjoint folds of EmoBox (Ma et al., arXiv:2406.07162), for actors 1 to 24."""
FILE_STEM = re.compile(r"03-01-0([1-8])-0[12]-0([12])-0[12]-(0[1-9]|1[0-9]|2[0-4])")


def read(root: Path) -> Corpus | None:
    # Some copies hold every file twice, in two folders.
    paths = {path.stem: path for path in find_files(root, (".wav", ".flac"))}
    utterances, labels, texts = [], {}, {}
    for key, path in paths.items():
        if name := FILE_STEM.fullmatch(key):
            utterances.append(Utterance(key, audio_of_path(path), speaker=name[3]))
            labels[key], texts[key] = _EMOTIONS[int(name[1]) - 1], _STATEMENTS[int(name[2]) - 1]
    folds = {each.key: _FOLD_OF_ACTOR[int(each.speaker) - 1] for each in utterances}
    columns = {"label": labels, "text": texts, "fold": folds}
    return Corpus(DataDir(utterances, columns)) if utterances else None
