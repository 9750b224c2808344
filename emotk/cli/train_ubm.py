import logging
from typing import Any

import click

from emotk.cli._command import command, keys_option, make_settings, settings_options, threads_option
from emotk.cli._training import spool_by_class, write_ubm
from emotk.errors import counted
from emotk.models import em
from emotk.tables.features import as_frames
from emotk.tables.io import read_table
from emotk.tables.spool import Spool

log = logging.getLogger(__name__)


@command("train-ubm --num-gauss 512 --keys data/train/utt2spk feats.h5 ubm.h5")
@settings_options(em.EmSettings)
@keys_option
@threads_option
@click.argument("feats")
@click.argument("ubm")
def main(keys: set[str] | None, threads: int, feats: str, ubm: str, **options: Any) -> None:
    """Train the root GMM (universal background model) by EM.

    It starts from k-means on a sample. With --num-iters 0 it stops there, ready for
    acc-gmm-stats and update-ubm.
    """
    settings = make_settings(em.EmSettings, options)
    table = read_table(feats, keys)
    with Spool() as spool:
        seen = spool_by_class(spool, as_frames(table), None)
        frames = spool.frames("")
        gmm = em.train(frames, settings, threads, verbose=True)
    write_ubm(ubm, gmm, table.lineage.then("train-ubm", settings.as_options()), table.lineage, seen)
    log.info("%s, %s", counted(len(spool.groups[""]), "utterance"), counted(frames.count, "frame"))
