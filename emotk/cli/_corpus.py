"""The options that say how to read a user's table of audio."""

from pathlib import Path

import click

from emotk.corpora.manifest.columns import HEADINGS

labels_option = click.option(
    "--labels",
    metavar="LIST",
    help="Keep only these labels. NEW=OLD renames one, as in `sadness,anger=hot anger`, "
    "and `other=*` gives all the rest the label `other`.",
)

column_option = click.option(
    "--column",
    "columns",
    metavar="NAME=HEADING",
    multiple=True,
    help="Read the column with this heading as NAME, which is one of "
    f"{', '.join(HEADINGS)}. Any other NAME only keeps it, as utt2NAME.",
)

audio_dir_option = click.option(
    "--audio-dir",
    "audio_folders",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    multiple=True,
    help="Look for a table's files in and below DIR.  [default: the table's folder]",
)
