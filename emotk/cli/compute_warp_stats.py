import click

from emotk.cli import _options
from emotk.cli._command import command
from emotk.cli._writing import write_and_count
from emotk.features.warping import to_matrix
from emotk.parallel import ordered_map
from emotk.steps.inputs import as_frames
from emotk.steps.supervision import with_speakers
from emotk.steps.transforms.warp_statistics import STATS_COMMAND, WarpStats, speaker_of
from emotk.tables.concatenation import common_lineage
from emotk.tables.entry import Entry, Table
from emotk.tables.io import read_table
from emotk.tables.lineage import DataKind, Lineage


@command("compute-warp-stats feats.1.h5 warp.1.h5\ncompute-warp-stats warp.1.h5 warp.2.h5 warp.h5")
@_options.utt2spk
@_options.keys
@_options.threads
@click.argument("sources", metavar="IN...", nargs=-1, required=True)
@click.argument("out", metavar="STATS")
def main(
    utt2spk: str | None, keys: set[str] | None, threads: int, sources: tuple[str, ...], out: str
) -> None:
    """Gather each speaker's distributions, for warp-feats --stats.

    Each IN is features or earlier statistics, and all are added up. STATS is a table keyed by
    speaker.
    """
    lineages: dict[str, Lineage] = {}
    with WarpStats() as stats:
        for source in sources:
            table = read_table(source, keys)
            if table.lineage.kind == DataKind.STATISTICS:
                lineages[table.name] = stats.add_stats(table)
            else:
                lineages[table.name] = table.lineage
                for entry in as_frames(with_speakers(table, utt2spk)):
                    stats.add_frames(entry, speaker_of(entry, table))
        history = common_lineage(lineages).operations
        lineage = Lineage(history, stated_kind=DataKind.STATISTICS).then(STATS_COMMAND, {})

        def entry_of(speaker: str) -> Entry:
            return Entry(speaker, to_matrix(stats.of(speaker)), speaker)

        write_and_count(out, Table(out, lineage, ordered_map(entry_of, stats.speakers(), threads)))
