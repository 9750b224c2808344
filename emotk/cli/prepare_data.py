import importlib
import logging
import shlex
from dataclasses import replace
from pathlib import Path

import click

from emotk.cli._command import command
from emotk.corpora import folders, table
from emotk.corpora.columns import HEADINGS
from emotk.corpora.common import Corpus, choose_labels, with_test
from emotk.errors import EmotkError, excerpt
from emotk.tables.datadir import Utterance, audio_of_path, read_data_dir, write_data_dir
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
_TABLE_KINDS = ("auto", "table", "vp")


def _anchored(utterance: Utterance) -> Utterance:
    """Keep an entry valid from any working directory."""
    if is_command(utterance.audio):
        return replace(utterance, audio=f"cd {shlex.quote(str(Path.cwd()))} && {utterance.audio}")
    return replace(utterance, audio=audio_of_path(utterance.audio))


def _import(kind: str, source: Path, chosen: dict[str, str]) -> Corpus:
    if not source.is_dir():
        return table.read(source, chosen)
    if (source / "wav.scp").exists():
        data = read_data_dir(source)
        return Corpus(replace(data, utterances=[_anchored(each) for each in data.utterances]))
    corpus: Corpus | None = None
    if kind not in _TABLE_KINDS:
        corpus = importlib.import_module(f"emotk.corpora.{kind}").read(source)
    if corpus is None and (manifest := table.find_table(source, "corpus")):
        corpus = table.read(manifest, chosen)
    if corpus is None and kind == "auto":
        corpus = folders.read(source)
    if corpus is None:
        raise EmotkError(f"{source} has no {LAYOUTS[kind]}, and is not a data directory.")
    return corpus


@command(
    "prepare-data emodb ~/corpora/emodb data/emodb\n"
    "prepare-data --column label=Valence --labels negative,positive table calls.csv data/calls"
)
@click.option(
    "--labels",
    metavar="LIST",
    help="Keep only these labels, and perhaps rename them: `sadness,anger=hot anger`.",
)
@click.option(
    "--column",
    "columns",
    metavar="NAME=HEADING",
    multiple=True,
    help=f"The heading of a table's column; NAME is one of {', '.join(HEADINGS)}.",
)
@click.option(
    "--channel",
    type=click.IntRange(0),
    metavar="N",
    help="Use this channel, counted from 0.  [default: 0 for ldc, else the mean of all]",
)
@click.option(
    "--test",
    type=click.Path(path_type=Path),
    metavar="SOURCE",
    help="Add another corpus, of kind auto, as the test side of utt2split.",
)
@click.argument("kind", type=click.Choice(list(LAYOUTS)))
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("folder", metavar="DIR")
def main(
    labels: str | None,
    columns: tuple[str, ...],
    channel: int | None,
    test: Path | None,
    kind: str,
    source: Path,
    folder: str,
) -> None:
    """Make a data directory from a corpus or a table.

    Whatever the kind, SOURCE may also be a CSV or TSV table, a folder with a corpus.tsv, or a data
    directory. What was left out, and why, is logged and kept in DIR/notes.
    """
    chosen = dict(each.partition("=")[::2] for each in columns)
    for name, heading in chosen.items():
        if name not in HEADINGS or not heading:
            raise EmotkError(f"--column {excerpt(name)} must read NAME=HEADING, as in label=Mood.")
    corpus = _import(kind, source, chosen)
    if test:
        corpus = with_test(corpus, _import("auto", test, chosen))
    if labels:
        corpus = choose_labels(corpus, labels)
    data = corpus.data
    if not data.utterances:
        raise EmotkError(f"{source} has no utterances to import.")
    if channel is not None:
        if kind != "ldc" and any(each.channel is not None for each in data.utterances):
            raise EmotkError(f"{source} names its own channels. Leave out --channel.")
        data = replace(data, utterances=[replace(u, channel=channel) for u in data.utterances])
    write_data_dir(folder, data, corpus.notes)
    for line in (*corpus.notes, data.describe()):
        log.info("%s", line)
