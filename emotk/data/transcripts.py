"""A Kaldi `text` as a table, whose entries hold their words as symbols."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import xxhash

from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.speakers import speakers_beside
from emotk.errors import EmotkError, some
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import Lineage
from emotk.tables.text.lists import read_list


def _is_location(text: str) -> bool:
    return ".h5:" in text or ".ark:" in text or text.lower().endswith((*AUDIO_ENDINGS, ".htk", "|"))


def read_transcripts(path: str, keys: Collection[str] | None) -> Table:
    """Many utterances say just "okay", so a fingerprint covers the key as well as the words."""
    if Path(path).is_dir():
        raise EmotkError(
            f"{path} is a folder. Transcripts are a list, such as {Path(path, 'text')}."
        )
    texts = read_list(path, allow_empty=True)
    if not texts:
        raise EmotkError(f"{path} has no transcripts.")
    if keys is not None and (missing := set(keys) - texts.keys()):
        raise EmotkError(f"{path} has no transcript for {some(missing)}.")
    if all(map(_is_location, texts.values())):
        raise EmotkError(f"{path} is a list of audio or features, but transcripts were expected.")
    if Path(path).name in ("utt2spk", "utt2label", "segments"):
        raise EmotkError(f"{path} is not transcripts. In a data directory they are in `text`.")
    speakers = {} if path == "-" else speakers_beside(Path(path), texts)
    nothing = np.empty(0, np.float32)

    def entry(key: str) -> Entry:
        fingerprint = xxhash.xxh3_64_intdigest(" ".join([key, *texts[key].split()]).encode())
        return Entry(
            key, nothing, speakers.get(key, ""), fingerprint, symbols=texts[key].split(" ")
        )

    return Table(path, Lineage(), (entry(key) for key in texts if keys is None or key in keys))
