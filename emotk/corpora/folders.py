"""A folder with a subfolder of audio for each class, perhaps under train/ and test/."""

from pathlib import Path

from emotk import files
from emotk.corpora.common import AUDIO_ENDINGS, Corpus, find_files
from emotk.corpora.splitting import SPLIT_NAMES
from emotk.corpora.table import names_of_files
from emotk.errors import EmotkError
from emotk.tables.datadir import DataDir, Utterance, audio_of_path
from emotk.tables.names import one_spelling


def read(root: Path, partial_labels: bool = False) -> Corpus | None:
    paths = find_files(root, AUDIO_ENDINGS)
    if not paths:
        return None
    below = [each.relative_to(root).parts for each in paths]
    is_split = {parts[0].lower() for parts in below} <= SPLIT_NAMES
    loose = [path for path, parts in zip(paths, below, strict=True) if len(parts) < 2 + is_split]
    if loose and not partial_labels:
        raise EmotkError(f"{loose[0]} is in no class's folder. Move it into one.")
    names = names_of_files([files.absolute(each) for each in paths])
    utterances = [Utterance(names[files.absolute(each)], audio_of_path(each)) for each in paths]
    keys = [each.key for each in utterances]
    columns = {
        name: dict(zip(keys, one_spelling(parts[depth] for parts in below), strict=True))
        for depth, name in enumerate(["split", "label"] if is_split else ["label"])
    }
    for path in loose:
        del columns["label"][names[files.absolute(path)]]
    return Corpus(DataDir(utterances, columns))
