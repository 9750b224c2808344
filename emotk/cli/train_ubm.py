from dataclasses import replace

import click

from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.models.em import EmSettings
from emotk.parallel import progress
from emotk.steps import ubm
from emotk.steps.supervision import with_speakers
from emotk.tables.io import read_table
from emotk.tables.model_file import write_model


@command("train-ubm --num-gauss 512 --keys data/train/utt2spk feats.h5 ubm.h5")
@with_settings(EmSettings)
@_options.utt2spk
@_options.keys
@_options.threads
@click.argument("feats")
@click.argument("model", metavar="UBM")
def main(
    utt2spk: str | None,
    keys: set[str] | None,
    threads: int,
    feats: str,
    model: str,
    settings: EmSettings,
) -> None:
    """Train the root GMM (universal background model) by EM.

    It starts from k-means on a sample. With --num-iters 0 it stops there, ready for
    acc-gmm-stats and update-ubm.
    """
    table = with_speakers(read_table(feats, keys), utt2spk)
    write_model(model, ubm.train(replace(table, entries=progress(table)), settings, threads))
