from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click
import numpy as np

from emotk.cli._command import command, make_settings, settings_options, threads_option
from emotk.cli._writing import write_and_count
from emotk.models.adaptation import AdaptedScorer, MapSettings, adapt, mean_score
from emotk.models.em import gather
from emotk.models.gmm import Statistics
from emotk.models.held_out import inner_folds
from emotk.models.scoring import ScoreSettings
from emotk.parallel import ordered_map
from emotk.tables.entry import Entry
from emotk.tables.features import frames_for
from emotk.tables.gmm_file import ubm_of
from emotk.tables.io import read_table
from emotk.tables.lists import read_labels, require_classes
from emotk.tables.model_file import Kind, read_model
from emotk.tables.spool import Spool


@command("score-held-out ubm.h5 feats.h5 data/train/utt2label held-out.tsv")
@settings_options(MapSettings)
@threads_option
@click.argument("ubm_path", metavar="UBM")
@click.argument("feats")
@click.argument("utt2label")
@click.argument("scores")
def main(
    threads: int, ubm_path: str, feats: str, utt2label: str, scores: str, **options: Any
) -> None:
    """Score training utterances with GMMs adapted without their speakers, for fuse --train.

    Models fit their own training data far better than new speech, and rare classes most of all.
    A fuser that learns from such scores seldom picks a rare class; one that learns from these
    does. They stand for the scores of map-adapt and score with the same settings.
    """
    settings, scoring = make_settings(MapSettings, options), ScoreSettings()
    ubm_file = read_model(ubm_path, [Kind.UBM])
    ubm, labels = ubm_of(ubm_file), read_labels(utt2label)
    classes = require_classes(labels.values(), utt2label)
    rows: dict[str, Entry] = {}

    def score_fold(spool: Spool, scorer: AdaptedScorer, keys: list[str]) -> Iterator[Entry]:
        def score(key: str) -> Entry:
            return replace(
                rows[key], values=mean_score(scorer(spool.read(spool.groups[None][key])))
            )

        return ordered_map(score, keys, threads)

    with Spool() as spool:
        for entry in frames_for(ubm_file, ubm.means.shape[1], read_table(feats, labels)):
            spool.add(entry.key, entry.values)
            mark = ubm_file.seen.mark(entry)
            rows[entry.key] = replace(entry, values=np.empty(0), frames=None, in_training=mark)
        keys = sorted(rows)
        folds = inner_folds([rows[key].speaker for key in keys], [labels[key] for key in keys])
        members = [[keys[at] for at in np.flatnonzero(folds == each)] for each in np.unique(folds)]
        parts = [
            [
                gather(ubm, spool.frames_of(k for k in fold if labels[k] == c), threads)
                for c in classes
            ]
            for fold in members
        ]
        for number, fold in enumerate(members):
            others = zip(*parts[:number], *parts[number + 1 :], strict=True)
            models = [adapt(ubm, sum(each, Statistics.zero(ubm)), settings) for each in others]
            scorer = AdaptedScorer(ubm, models, scoring.top_gauss)
            rows.update({each.key: each for each in score_fold(spool, scorer, fold)})
    lineage = ubm_file.lineage.then("map-adapt", settings.as_options())
    lineage = replace(lineage.then("score", scoring.as_options()), classes=classes, timing=None)
    write_and_count(scores, lineage, rows.values())
