from dataclasses import replace
from itertools import chain
from typing import Any

import click

from emotk.cli import _options
from emotk.cli._command import command, make_settings, settings_options
from emotk.cli._writing import write_and_count
from emotk.features.pooling import PoolSettings
from emotk.models.map_adaptation import SupervectorSettings
from emotk.steps.transforms.pool_feats import PoolStatistics
from emotk.steps.transforms.supervector import Supervector
from emotk.systems.on_tables import run_step
from emotk.tables.io import read_table
from emotk.tables.model_file import ModelKind, read_model


@command("pool-feats voice.h5 statistics.h5\npool-feats --ubm ubm.h5 mfcc.h5 supervectors.h5")
@click.option("--ubm", "ubm_path", metavar="UBM", help="Make MAP supervectors, not statistics.")
@settings_options({"statistics": PoolSettings, "supervectors": SupervectorSettings})
@_options.keys
@_options.threads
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
        step = Supervector.node_for(table, read_model(ubm_path, ModelKind.UBM), adapting)
    else:
        pooling, first = make_settings(PoolSettings, options, "without --ubm"), next(iter(table))
        table = replace(table, entries=chain([first], table))
        step = PoolStatistics.node_for(table, first.frames is not None, pooling)
    pooled = run_step(step, [table], threads)
    write_and_count(vectors, pooled)
