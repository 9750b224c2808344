from dataclasses import replace

import click

from emotk.cli import _options
from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.features.warping import Distribution
from emotk.steps.inputs import as_frames
from emotk.steps.supervision import with_speakers
from emotk.steps.transforms.warp_statistics import WarpStats, speaker_of
from emotk.tables.io import read_table


def _by_speaker(feats: str, utt2spk: str | None, column: int) -> dict[str, Distribution]:
    table = with_speakers(read_table(feats), utt2spk)
    with WarpStats() as stats:
        for entry in as_frames(table):
            if entry.values.size and column >= entry.values.shape[1]:
                raise EmotkError(f"{feats} has columns 0 to {entry.values.shape[1] - 1} only.")
            feature = replace(entry, values=entry.values[:, column : column + 1])
            stats.add_frames(feature, speaker_of(entry, table))
        found = {name: own[0] for name in stats.speakers() if (own := stats.of(name))}
    if not found:
        raise EmotkError(f"{feats} has no frames.")
    return found


@command("plot-speakers --column 0 'Pitch=prosody.h5' 'Warped pitch=warped.h5' pitch.png")
@click.option(
    "--column", type=click.IntRange(0), default=0, show_default=True, help="The feature, from 0."
)
@_options.utt2spk
@click.argument("tables", metavar="TITLE=FEATS...", nargs=-1, required=True)
@click.argument("picture")
def main(column: int, utt2spk: str | None, tables: tuple[str, ...], picture: str) -> None:
    """Draw each speaker's distribution of one feature, a panel a table."""
    from emotk.reports.plots import distributions, save

    named = [each.rpartition("=") for each in tables]
    panels = [(title or feats, _by_speaker(feats, utt2spk, column)) for title, _, feats in named]
    save(distributions(panels), picture)
