"""Opening a corpus in whatever form it comes: a table, a folder, a data directory or a wav.scp."""

import importlib
import logging
import shlex
from dataclasses import replace
from pathlib import Path

from emotk.corpora import folders, table
from emotk.corpora.common import Corpus, ImportOptions
from emotk.errors import EmotkError
from emotk.files import StrPath
from emotk.tables.datadir import DataDir, Utterance, audio_of_path, read_audio_list, read_data_dir
from emotk.tables.streams import is_command

log = logging.getLogger(__name__)

LAYOUTS = {
    "auto": "corpus.tsv, corpus.csv or folders of audio, one a class",
    "table": "corpus.tsv or corpus.csv",
    "folders": "folders of audio, one a class",
    "emodb": "EmoDB audio, such as 03a01Fa.wav",
    "ravdess": "RAVDESS speech, such as 03-01-05-01-02-01-12.wav",
    "isl": "segments.tsv and votes.tsv",
    "vp": "corpus.tsv or corpus.csv",
    "ldc": "recording with its transcript, such as cc_001.sph and cc_001.txt",
}
"""What each kind of corpus must hold."""
_TABLE_KINDS = ("auto", "table", "vp")


def _anchored(utterance: Utterance) -> Utterance:
    """Keep an entry valid from any working directory."""
    if is_command(utterance.audio):
        return replace(utterance, audio=f"cd {shlex.quote(str(Path.cwd()))} && {utterance.audio}")
    return replace(utterance, audio=audio_of_path(utterance.audio))


def _from_kaldi(data: DataDir) -> Corpus:
    return Corpus(replace(data, utterances=[_anchored(each) for each in data.utterances]))


def import_corpus(kind: str, source: Path, options: ImportOptions) -> Corpus:
    """Whatever the kind, `source` may be a table, a data directory or a list of audio."""
    if source.name == "wav.scp" and source.is_file():
        source = source.parent
    if source.suffix == ".scp" and not source.is_dir():
        return _from_kaldi(DataDir(read_audio_list(source)))
    if not source.is_dir():
        return table.read(source, options.headings, options.partial_labels)
    if (source / "wav.scp").exists():
        return _from_kaldi(read_data_dir(source, partial_labels=options.partial_labels))
    corpus: Corpus | None = None
    if kind not in _TABLE_KINDS:
        corpus = importlib.import_module(f"emotk.corpora.{kind}").read(source)
    if corpus is None and (manifest := table.find_table(source, "corpus")):
        corpus = table.read(manifest, options.headings, options.partial_labels)
    if corpus is None and kind == "auto":
        corpus = folders.read(source, options.partial_labels)
    if corpus is None:
        raise EmotkError(f"{source} has no {LAYOUTS[kind]}, and is not a data directory.")
    return corpus


def load_corpus(source: StrPath) -> DataDir:
    """Read any corpus, and log its notes. `columns["label"]` may be absent, or lack some keys."""
    path = Path(str(source).removeprefix("scp:"))
    corpus = import_corpus("auto", path, ImportOptions(partial_labels=True))
    if not corpus.data.utterances:
        raise EmotkError(f"{source} has no audio.")
    for note in corpus.notes:
        log.info("%s", note)
    return corpus.data
