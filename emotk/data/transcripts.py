"""The transcripts that a text model is given: a data directory's `text`, or a stored table."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.speakers import speakers_beside
from emotk.errors import EmotkError, some
from emotk.tables.entry import Entry, Table
from emotk.tables.formats import kaldi_text
from emotk.tables.io import read_table


def _is_location(entry: Entry) -> bool:
    text = " ".join(entry.symbols).lower()
    return ".h5:" in text or ".ark:" in text or text.endswith((*AUDIO_ENDINGS, ".htk", "|"))


def read_transcripts(source: str, keys: Collection[str] | None) -> Table:
    if source.startswith("h5:") or source.endswith((".h5", ".hdf5")):
        return read_table(source, keys)
    path = source.removeprefix("text:")
    table = kaldi_text.read_table(path)
    entries = {entry.key: entry for entry in table}
    if not entries:
        raise EmotkError(f"{path} has no transcripts.")
    if keys is not None and (missing := set(keys) - entries.keys()):
        raise EmotkError(f"{path} has no transcript for {some(missing)}.")
    if all(map(_is_location, entries.values())):
        raise EmotkError(f"{path} is a list of audio or features, but transcripts were expected.")
    if Path(path).name in ("utt2spk", "utt2label", "segments"):
        raise EmotkError(f"{path} is not transcripts. In a data directory they are in `text`.")
    speakers = {} if path == "-" else speakers_beside(Path(path), entries)
    chosen = (entry for key, entry in entries.items() if keys is None or key in keys)
    return replace(table, entries=(replace(e, speaker=speakers.get(e.key, "")) for e in chosen))
