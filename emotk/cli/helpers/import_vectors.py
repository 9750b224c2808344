from collections import deque
from dataclasses import replace
from typing import Any

import click

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.cli import _options
from emotk.cli._command import command, flag
from emotk.cli._writing import write_and_count
from emotk.corpora.vectors.matching import (
    lineage_of,
    match_rows,
    unperturbed,
    without_missing_values,
)
from emotk.corpora.vectors.vector_files import TableOptions, read_vectors
from emotk.data.directory import DataDir, Utterance, read_data_dir
from emotk.tables.entry import Table


def _fingerprints(data: DataDir, threads: int) -> dict[str, int]:
    def fingerprint(utterance: Utterance, clip: Clip) -> tuple[Utterance, int]:
        deque(clip.blocks(clip.source_rate), maxlen=0)
        return unperturbed(utterance), clip.fingerprint

    distinct = {unperturbed(each): replace(each, perturbation="") for each in data.utterances}
    ordered = sorted(distinct.values(), key=lambda each: (each.audio, each.start))
    found = dict(map_clips(fingerprint, ordered, threads=threads))
    return {each.key: found[unperturbed(each)] for each in data.utterances}


@command("emotk import-vectors --name own data/all statistics.h5 own.h5")
@click.option("--name", default="", help="A name for these features, which models check.")
@click.option("--key-column", metavar="HEADING", help="The column that names a table's rows.")
@click.option("--ignore", metavar="HEADINGS", help="Columns that are not features: `y,rater*`.")
@flag("--no-header", "The table has no headings. Each row is a name and then the features.")
@flag("--no-audio", "Do not read the audio for its fingerprints. Leaks are then marked `unknown`.")
@_options.threads
@click.argument("folder", metavar="DATA")
@click.argument("source", metavar="FILE")
@click.argument("out")
def main(
    name: str, no_audio: bool, threads: int, folder: str, source: str, out: str, **options: Any
) -> None:
    """Make a table of another tool's vectors, with the speakers of a data directory.

    FILE is a table such as openSMILE's CSV or ARFF, an .npz, a Kaldi archive or an HDF5 file. Its
    rows are named by key, or by file and perhaps start and end. An augmented copy takes its
    original's vector. A model of such vectors cannot be run from audio.
    """
    data = read_data_dir(folder, partial_labels=True)
    vectors = read_vectors(source, data.columns, TableOptions(**options))
    matched = without_missing_values(match_rows(vectors, data), vectors)
    fingerprints = {} if no_audio else _fingerprints(data, threads)
    entries = (
        replace(
            matched[each.key],
            key=each.key,
            speaker=each.speaker,
            fingerprint=fingerprints.get(each.key, matched[each.key].fingerprint),
        )
        for each in data.utterances
    )
    write_and_count(out, Table(source, lineage_of(vectors, name), entries))
