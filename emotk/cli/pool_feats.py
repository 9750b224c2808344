from dataclasses import replace
from typing import Any

import click

from emotk.cli._command import command, keys_option, make_settings, settings_options, threads_option
from emotk.cli._writing import map_entries, write_and_count
from emotk.features.pooling import PoolSettings, statistics
from emotk.models.adaptation import SupervectorSettings, supervector
from emotk.models.gmm import accumulate
from emotk.tables.entry import Entry
from emotk.tables.features import as_frames, frames_for
from emotk.tables.gmm_file import identity_of, ubm_of
from emotk.tables.io import read_table
from emotk.tables.model_file import Kind, read_model


@command("pool-feats voice.h5 statistics.h5\npool-feats --ubm ubm.h5 mfcc.h5 supervectors.h5")
@click.option("--ubm", "ubm_path", metavar="UBM", help="Make MAP supervectors, not statistics.")
@settings_options({"statistics": PoolSettings, "supervectors": SupervectorSettings})
@keys_option
@threads_option
@click.argument("feats")
@click.argument("vectors")
def main(
    ubm_path: str | None,
    keys: set[str] | None,
    threads: int,
    feats: str,
    vectors: str,
    **options: Any,
) -> None:
    """Make one vector of each utterance's frames, for train-linear.

    The statistics are each dimension's mean, deviation, percentiles and contour, the dimensions'
    correlations, and the rhythm of the frames that were kept. No frames give an empty vector.
    """
    table = read_table(feats, keys)
    if ubm_path:
        adapting = make_settings(SupervectorSettings, options, "with --ubm")
        ubm_file = read_model(ubm_path, [Kind.UBM])
        ubm = ubm_of(ubm_file)
        entries = frames_for(ubm_file, ubm.means.shape[1], table)
        lineage = ubm_file.lineage.then(
            "pool-feats", {**adapting.as_options(), "ubm": identity_of(ubm)}
        )
    else:
        pooling = make_settings(PoolSettings, options, "without --ubm")
        entries, lineage = as_frames(table), table.lineage.then("pool-feats", pooling.as_options())

    def pool(entry: Entry) -> Entry:
        if not ubm_path:
            return replace(
                entry, values=statistics(entry.values, entry.frames, pooling), frames=None
            )
        values = supervector(ubm, accumulate(ubm, entry.values), adapting)
        return replace(entry, values=values, frames=None, in_training=ubm_file.seen.mark(entry))

    write_and_count(vectors, replace(lineage, timing=None), map_entries(pool, entries, threads))
