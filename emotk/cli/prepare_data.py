import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from emotk.cli._command import command, flag
from emotk.cli._corpus import audio_dir_option, column_option, labels_option
from emotk.corpora.combining import parse_corpus_arguments
from emotk.corpora.common import ImportOptions
from emotk.corpora.loading import LAYOUTS, prepare
from emotk.corpora.manifest.columns import named_column, parse_headings
from emotk.data.directory import write_data_dir
from emotk.data.ratings import target_names

log = logging.getLogger(__name__)


@command(
    "prepare-data emodb ~/corpora/emodb data/emodb\n"
    "prepare-data --column label=Valence --labels negative,positive table calls.csv data/calls"
)
@labels_option
@click.option(
    "--target",
    default="",
    metavar="LIST",
    help="The columns that hold ratings to predict, such as `arousal,valence`.",
)
@column_option
@click.option(
    "--raters",
    metavar="[NAME=]HEADINGS",
    multiple=True,
    help="The columns that each hold one rater's labels, as in `Ann,Bo,Cy` or `rater*`, or one "
    "rater's ratings of NAME, as in `arousal=a*,valence=v*`.",
)
@audio_dir_option
@click.option(
    "--levels",
    default="",
    metavar="LIST",
    help="What each level of folders names, from the top: `speaker,label`. `-` skips a level.",
)
@click.option(
    "--channel",
    type=click.IntRange(0),
    metavar="N",
    help="Use this channel, counted from 0.  [default: 0 for ldc, else the mean of all]",
)
@click.option(
    "--test",
    "tests",
    metavar="SOURCE",
    multiple=True,
    help="Add a corpus of kind auto, and mark it as the test set in utt2split.",
)
@flag(
    "--kaldi", "Write what Kaldi accepts: keys in the speakers' order, and 16-bit mono WAV files."
)
@click.argument("kind", type=click.Choice(list(LAYOUTS)))
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def main(
    target: str,
    columns: tuple[str, ...],
    levels: str,
    tests: tuple[str, ...],
    kaldi: bool,
    kind: str,
    sources: tuple[str, ...],
    folder: Path,
    **given: Any,
) -> None:
    """Make a data directory from one or more corpora or tables.

    Whatever the kind, a SOURCE may also be a table (CSV, TSV, .xlsx or JSON Lines), a folder with a
    corpus.tsv, or a data directory. Several sources are joined, and each may be given as
    NAME=SOURCE. Sources with the same NAME share their speakers. What was left out, and why, is
    logged and kept in DIR/notes.
    """
    targets = target_names(target)
    options = ImportOptions(
        headings=parse_headings(columns, targets),
        has_several=len(sources + tests) > 1,
        levels=[named_column(each, "--levels") for each in levels.split(",") if levels],
        targets=targets,
        partial_labels=bool(targets),
        **given,
    )
    corpus = prepare(kind, parse_corpus_arguments(sources, tests), options)
    if kaldi:
        from emotk.corpora.for_kaldi import for_kaldi

        corpus = replace(corpus, data=for_kaldi(corpus.data, folder))
    write_data_dir(folder, corpus.data, corpus.notes, corpus.layout)
    for line in (*corpus.notes, corpus.data.describe()):
        log.info("%s", line)
