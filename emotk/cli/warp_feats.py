from typing import Any

import click

from emotk.cli import _options
from emotk.cli._command import command, make_settings, settings_options
from emotk.cli._writing import write_and_count
from emotk.errors import EmotkError
from emotk.steps.supervision import with_speakers
from emotk.steps.transforms.warp_feats import Warp, WarpSettings, warped_by_speaker
from emotk.systems.on_tables import run_step
from emotk.tables.io import read_table
from emotk.tables.text.lists import read_keys


@command(
    "warp-feats prosody.h5 warped.h5\n"
    "warp-feats --stats warp.h5 --population data/train/spk2utt prosody.h5 warped.h5"
)
@settings_options(WarpSettings)
@_options.utt2spk
@click.option("--stats", metavar="TABLE", help="Take the distributions from compute-warp-stats.")
@click.option(
    "--population",
    metavar="LIST",
    help="The speakers of that population, such as the training set's spk2utt.  [default: all]",
)
@_options.keys
@_options.threads
@click.argument("feats")
@click.argument("out")
def main(
    utt2spk: str | None,
    stats: str | None,
    population: str | None,
    keys: set[str] | None,
    threads: int,
    feats: str,
    out: str,
    **options: Any,
) -> None:
    """Map each dimension to a standard normal distribution, by rank.

    By speaker, all of a speaker's frames share one distribution, whatever their emotion. Warping
    by utterance or window also erases the level of pitch and energy, which carries emotion.
    """
    settings = make_settings(WarpSettings, options)
    if settings.by != "speaker" and (utt2spk or stats or population):
        raise EmotkError("--utt2spk, --stats and --population go with --by speaker.")
    if settings.by != "window" and options["window"]:
        raise EmotkError("--window goes with --by window.")
    table = with_speakers(read_table(feats, keys), utt2spk)
    if settings.by != "speaker":
        warped = run_step(Warp.node_for(table, settings), [table], threads)
        write_and_count(out, warped)
        return
    stored = read_table(stats) if stats else None
    members = read_keys(population) if population else None
    with warped_by_speaker(table, settings, stored, members, threads) as warped:
        write_and_count(out, warped)
