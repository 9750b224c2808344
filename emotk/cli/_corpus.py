"""The options that say how to read a user's table of audio."""

from pathlib import Path

import click

from emotk.corpora.manifest.columns import HEADINGS

labels_option = click.option(
    "--labels",
    metavar="LIST",
    help="Keep only these labels, and perhaps rename them: `sadness,anger=hot anger`. "
    "`other=*` gives all the rest one label.",
)

column_option = click.option(
    "--column",
    "columns",
    metavar="NAME=HEADING",
    multiple=True,
    help=f"The heading of a table's column. NAME is one of {', '.join(HEADINGS)}, or your own.",
)

audio_dir_option = click.option(
    "--audio-dir",
    "audio_folders",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    multiple=True,
    help="Look for a table's files in and below DIR.  [default: the table's folder]",
)
