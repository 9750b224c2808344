"""A folder with a subfolder of audio for each class. It says nothing of speakers."""

from pathlib import Path

from emotk import files
from emotk.corpora.columns import one_spelling
from emotk.corpora.common import AUDIO_ENDINGS, Corpus, find_files
from emotk.corpora.table import names_of_files
from emotk.errors import EmotkError
from emotk.tables.datadir import DataDir, Utterance, audio_of_path


def read(root: Path) -> Corpus | None:
    paths = find_files(root, AUDIO_ENDINGS)
    if not paths:
        return None
    if loose := [each for each in paths if each.parent == root]:
        raise EmotkError(f"{loose[0]} is in no class's folder. Move it into one.")
    names = names_of_files([files.absolute(each) for each in paths])
    utterances = [Utterance(names[files.absolute(each)], audio_of_path(each)) for each in paths]
    labels = one_spelling(each.relative_to(root).parts[0] for each in paths)
    keys = [each.key for each in utterances]
    return Corpus(DataDir(utterances, {"label": dict(zip(keys, labels, strict=True))}))
