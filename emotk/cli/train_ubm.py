from dataclasses import replace
from typing import Any

import click

from emotk.cli._command import (
    command,
    keys_option,
    make_settings,
    settings_options,
    threads_option,
    utt2spk_option,
)
from emotk.models.em import EmSettings
from emotk.parallel import progress
from emotk.steps import ubm
from emotk.steps.supervision import with_speakers
from emotk.tables.io import read_table
from emotk.tables.model_file import write_model


@command("train-ubm --num-gauss 512 --keys data/train/utt2spk feats.h5 ubm.h5")
@settings_options(EmSettings)
@utt2spk_option
@keys_option
@threads_option
@click.argument("feats")
@click.argument("model", metavar="UBM")
def main(
    utt2spk: str | None, keys: set[str] | None, threads: int, feats: str, model: str, **options: Any
) -> None:
    """Train the root GMM (universal background model) by EM.

    It starts from k-means on a sample. With --num-iters 0 it stops there, ready for
    acc-gmm-stats and update-ubm.
    """
    settings = make_settings(EmSettings, options)
    table = with_speakers(read_table(feats, keys), utt2spk)
    write_model(model, ubm.train(replace(table, entries=progress(table)), settings, threads))
