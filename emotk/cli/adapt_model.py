from pathlib import Path

import click

from emotk.adapt.adaptation import adapt_file
from emotk.cli import _options
from emotk.cli._command import command
from emotk.cli._corpus import audio_dir_option, column_option, labels_option
from emotk.corpora.common import ImportOptions
from emotk.corpora.manifest.columns import parse_headings


@command(
    "adapt-model starter calls.csv adapted.h5\n"
    "adapt-model --column label=Valence starter calls.csv valence.h5"
)
@click.option(
    "--class-priors",
    metavar="equal|A=P,B=Q",
    help="The classes' shares in your audio. They become the new model's priors.  "
    "[default: mostly neutral without labels; with them, between the old priors and the labels']",
)
@labels_option
@column_option
@audio_dir_option
@_options.audio
@_options.threads
@click.argument("model")
@click.argument("corpus")
@click.argument("out")
def main(
    class_priors: str | None,
    labels: str | None,
    columns: tuple[str, ...],
    audio_folders: tuple[Path, ...],
    channel: int | None,
    skip_bad: bool,
    threads: int,
    model: str,
    corpus: str,
    out: str,
) -> None:
    """Adapt a classic or encoder model, or starter, to your own audio.

    CORPUS is a table, a folder, a data directory or a wav.scp, with or without labels. For --levels
    or --raters, run prepare-data first and give its output. With labels it prints the held-out
    recall before and after, and writes no model that is worse than the old one. OUT holds no audio,
    key or speaker.
    """
    options = ImportOptions(
        parse_headings(columns), audio_folders=audio_folders, labels=labels, channel=channel
    )
    found = adapt_file(
        model, corpus, out, options, priors=class_priors, skip_bad=skip_bad, threads=threads
    )
    click.echo(str(found))
