"""Opening a corpus in whatever form it comes: a table, a folder, a data directory or a wav.scp."""

import importlib
import logging
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from emotk.corpora import folders
from emotk.corpora.combining import CorpusArgument, join
from emotk.corpora.common import Corpus, ImportOptions, find_files
from emotk.corpora.known import cremad, emodb, ravdess
from emotk.corpora.labels import choose_labels, is_emotion, keep_rated
from emotk.corpora.manifest import table
from emotk.data.directory import DataDir, Utterance, audio_of_path, read_audio_list, read_data_dir
from emotk.errors import EmotkError, counted
from emotk.files import StrPath
from emotk.tables.streams import is_command
from emotk.tables.text.lists import refuse_ratings

log = logging.getLogger(__name__)

LAYOUTS = {
    "auto": "table named corpus or metadata, and no audio",
    "table": "corpus.tsv or corpus.csv",
    "folders": "folders of audio",
    "emodb": "EmoDB audio, such as 03a01Fa.wav",
    "ravdess": "RAVDESS speech, such as 03-01-05-01-02-01-12.wav",
    "cremad": "CREMA-D audio, such as 1001_IEO_ANG_HI.wav",
    "isl": "segments.tsv and votes.tsv",
    "vp": "corpus.tsv or corpus.csv",
    "ldc": "recording with its transcript, such as cc_001.sph and cc_001.txt",
}
"""What the folder of each kind of corpus must hold, in the words of the error if it does not."""
_TABLE_KINDS = ("auto", "table", "vp")


def _with_absolute_audio(utterance: Utterance) -> Utterance:
    """Keep an entry valid from any working directory."""
    if is_command(utterance.audio):
        return replace(utterance, audio=f"cd {shlex.quote(str(Path.cwd()))} && {utterance.audio}")
    return replace(utterance, audio=audio_of_path(utterance.audio))


def _from_kaldi(data: DataDir) -> Corpus:
    utterances = [_with_absolute_audio(each) for each in data.utterances]
    return Corpus(replace(data, utterances=utterances), layout="kaldi")


def _refuse_known_corpus(folder: Path) -> None:
    """Read as plain folders, such a corpus would lose the labels in its file names."""
    paths = (path.relative_to(folder) for path in find_files(folder, (".wav", ".flac")))
    stems = [path.stem for path in paths if not any(map(is_emotion, path.parts))]
    for kind, corpus in {"cremad": cremad, "emodb": emodb, "ravdess": ravdess}.items():
        if any(map(corpus.FILE_STEM.fullmatch, stems)):
            raise EmotkError(
                f"{folder} holds {LAYOUTS[kind]}, whose names give the labels and speakers.\n"
                f"Import it with `prepare-data {kind}` (in a recipe, --layout {kind}), or give "
                "--levels to read only the folders' names."
            )


def _from_folder(kind: str, folder: Path, options: ImportOptions) -> Corpus | None:
    corpus = None
    if kind == "folders":
        corpus = folders.read(folder, options)
    elif kind not in _TABLE_KINDS:
        corpus = importlib.import_module(f"emotk.corpora.known.{kind}").read(folder)
        corpus = corpus and replace(corpus, layout=kind)
        if corpus and options.headings and not options.has_several:
            raise EmotkError(f"{folder} is read as {kind}, not as a table. Leave out --column.")
    if corpus is None and (manifest := table.find_table(folder, "corpus")):
        return table.read(manifest, options)
    if corpus is None and kind in _TABLE_KINDS and not options.levels:
        corpus = folders.read_metadata(folder, options)
    if corpus is None and kind == "auto":
        if not (options.levels or options.partial_labels):
            _refuse_known_corpus(folder)
        return folders.read(folder, options)
    return corpus


def _import(kind: str, source: Path, options: ImportOptions) -> Corpus:
    """Whatever the kind, `source` may be a table, a data directory or a list of audio."""
    if source.name == "wav.scp" and source.is_file():
        source = source.parent
    if source.suffix == ".scp" and not source.is_dir():
        return _from_kaldi(DataDir(read_audio_list(source)))
    if not source.is_dir():
        return table.read(source, options)
    if (source / "wav.scp").exists():
        return _from_kaldi(read_data_dir(source, partial_labels=options.partial_labels))
    if corpus := _from_folder(kind, source, options):
        return corpus
    raise EmotkError(f"{source} has no {LAYOUTS[kind]}, and is not a data directory.")


def _on_channel(corpus: Corpus, channel: int | None, source: Path) -> Corpus:
    if channel is None:
        return corpus
    if corpus.layout != "ldc" and any(u.channel is not None for u in corpus.data.utterances):
        raise EmotkError(f"{source} names its own channels. Leave out --channel.")
    utterances = [replace(each, channel=channel) for each in corpus.data.utterances]
    return replace(corpus, data=replace(corpus.data, utterances=utterances))


def prepare(kind: str, sources: Sequence[CorpusArgument], options: ImportOptions) -> Corpus:
    """Import corpora, choose their labels or ratings, and join them."""
    corpora = [_import("auto" if each.is_test else kind, each.path, options) for each in sources]
    if options.labels:
        corpora = choose_labels(corpora, options.labels)
    parts = {}
    for source, corpus in zip(sources, corpora, strict=True):
        if not corpus.data.utterances:
            raise EmotkError(f"{source.path} has no utterances to import. {' '.join(corpus.notes)}")
        if not options.targets:
            refuse_ratings(corpus.data.columns.get("label", {}).values(), str(source.path))
        parts[source] = _on_channel(corpus, options.channel, source.path)
    corpus = join(parts, options.partial_labels)
    if options.targets:
        corpus = keep_rated(corpus, options.targets)
    unknown = sum(not each.speaker for each in corpus.data.utterances)
    if 0 < unknown < len(corpus.data.utterances):
        corpus.notes.append(
            f"The speaker of {counted(unknown, 'utterance')} is not known (empty, `Unknown` or the "
            "like), so no test can be called speaker-independent."
        )
    return corpus


def load_corpus(source: StrPath, options: ImportOptions | None = None) -> Corpus:
    """Read any corpus, and log its notes. `columns["label"]` may be absent, or lack some keys."""
    path = Path(str(source).removeprefix("scp:"))
    corpus = _import("auto", path, replace(options or ImportOptions(), partial_labels=True))
    if not corpus.data.utterances:
        raise EmotkError(f"{source} has no audio.")
    for note in corpus.notes:
        log.info("%s", note)
    return corpus
