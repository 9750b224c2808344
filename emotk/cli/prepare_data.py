import logging
from dataclasses import replace
from pathlib import Path

import click

from emotk.cli._command import command
from emotk.corpora.columns import HEADINGS
from emotk.corpora.common import ImportOptions, choose_labels, with_test
from emotk.corpora.loading import LAYOUTS, import_corpus
from emotk.errors import EmotkError, excerpt
from emotk.tables.datadir import write_data_dir

log = logging.getLogger(__name__)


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
    corpus = import_corpus(kind, source, ImportOptions(chosen))
    if test:
        corpus = with_test(corpus, import_corpus("auto", test, ImportOptions(chosen)))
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
