"""What the classifiers that choose on held-out speakers share."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import click
import numpy as np

from emotk.arrays import Floats, Integers
from emotk.models.held_out import balanced_weights, inner_folds
from emotk.tables.entry import Entry, InTraining
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage

log = logging.getLogger(__name__)

held_out_option = click.option(
    "--held-out-scores",
    metavar="SCORES",
    help="Also write each utterance's scores from a model without its speaker, for fuse --train.",
)


def truth_and_folds(
    entries: Sequence[Entry], labels: Mapping[str, str]
) -> tuple[Integers, Integers]:
    names = [labels[each.key] for each in entries]
    return np.unique(names, return_inverse=True)[1], inner_folds(
        [e.speaker for e in entries], names
    )


def report_held_out(
    path: str | None, lineage: Lineage, entries: Sequence[Entry], scores: Floats, truth: Integers
) -> None:
    """The scores are marked as in training: the penalty was chosen on them."""
    recall = balanced_weights(truth) @ (scores.argmax(axis=1) == truth)
    log.info("%s utterances; average recall %.3f on held-out folds", f"{len(truth):,}", recall)
    if path:
        rows = (
            replace(entry, values=row, in_training=InTraining.UTTERANCE)
            for entry, row in zip(entries, scores.astype(np.float32), strict=True)
        )
        write_table(path, lineage.then("score", {}), rows)
