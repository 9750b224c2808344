"""Kaldi's `text`: a key and its words on each line. Entries hold the words as their symbols."""

from collections.abc import Iterable
from pathlib import Path

import xxhash

from emotk import files
from emotk.errors import EmotkError
from emotk.tables.entry import NO_VALUES, Entry, Table
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.text.lists import read_list

LINEAGE = Lineage(stated_kind=DataKind.TEXT)


def _entry(key: str, text: str) -> Entry:
    """Many utterances say just "okay", so the fingerprint covers the key as well as the words."""
    fingerprint = xxhash.xxh3_64_intdigest(" ".join([key, *text.split()]).encode())
    return Entry(key, NO_VALUES, fingerprint=fingerprint, symbols=text.split(" "))


def read_table(path: str) -> Table:
    if Path(path).is_dir():
        raise EmotkError(
            f"{path} is a folder. Transcripts are a list, such as {Path(path, 'text')}."
        )
    texts = read_list(path, allow_empty=True)
    return Table(path, LINEAGE, (_entry(*each) for each in texts.items()))


def write_table(path: str, entries: Iterable[Entry]) -> None:
    with files.publish_text(path) as file:
        file.writelines(" ".join([each.key, *each.symbols]).rstrip() + "\n" for each in entries)
