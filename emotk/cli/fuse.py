import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import click
import numpy as np

from emotk.arrays import Floats
from emotk.cli._command import (
    class_priors_option,
    command,
    keys_option,
    make_settings,
    settings_options,
)
from emotk.cli._writing import write_and_count
from emotk.errors import EmotkError, counted, some
from emotk.models import fusion
from emotk.tables.entry import Entry
from emotk.tables.features import in_order_of
from emotk.tables.fuser_file import apply_fuser
from emotk.tables.io import read_scores
from emotk.tables.lineage import Lineage
from emotk.tables.lists import read_labels
from emotk.tables.model_file import Kind, ModelFile, read_model, write_model
from emotk.tables.seen import Seen

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stream:
    name: str
    lineage: Lineage
    rows: dict[str, Entry]


def _read_stream(specifier: str, keys: Collection[str] | None) -> Stream:
    table = read_scores(specifier, keys)
    rows = {}
    for entry in table:
        if entry.values.ndim != 1 or not np.isfinite(entry.values).all():
            raise EmotkError(
                f"{table.name}: {entry.key} needs one finite score a class to be fused."
            )
        rows[entry.key] = entry
    return Stream(table.name, table.lineage, rows)


def _side_by_side(streams: Sequence[Stream], keys: Sequence[str], classes: Sequence[str]) -> Floats:
    for stream in streams:
        if stream.lineage.classes != classes:
            raise EmotkError(
                f"{stream.name} scores {some(stream.lineage.classes, 20)}, but the fusion is of "
                f"{some(classes, 20)}."
            )
        if missing := {key for each in streams for key in each.rows} - stream.rows.keys():
            raise EmotkError(f"{stream.name} has no score for {some(missing)}, as the others do.")
    return np.array([[each.rows[key].values for each in streams] for key in keys], np.float64)


def _train(
    utt2label: str, sources: Sequence[str], path: str, settings: fusion.FusionSettings
) -> None:
    labels = read_labels(utt2label)
    streams = [_read_stream(each, labels) for each in sources]
    keys, classes = sorted(labels), streams[0].lineage.classes
    if odd := set(labels.values()) ^ set(classes):
        raise EmotkError(f"{utt2label} and {streams[0].name} do not both have {some(odd)}.")
    truth = np.array([classes.index(labels[key]) for key in keys])
    scores = _side_by_side(streams, keys, classes)
    matrix = fusion.fit(scores, truth, settings)
    decisions = fusion.combine(matrix, scores, settings.method).argmax(axis=1)
    if settings.method == "logistic" and np.array_equal(decisions, truth):
        log.warning(
            "the training scores are never wrong, so probabilities will be too sure. "
            "Are they of held-out speakers?"
        )
    arrays = {"matrix": matrix, "priors": np.bincount(truth, fusion.class_weights(truth, settings))}
    seen = Seen()
    for stream in streams:
        for entry in stream.rows.values():
            seen.add(entry)
    lineage = Lineage(classes=classes).then("fuse", settings.as_options())
    inputs = [each.lineage for each in streams]
    write_model(path, ModelFile(Kind.FUSER, lineage, inputs, seen, arrays))
    log.info("%s, %s", counted(len(streams), "stream"), counted(len(keys), "utterance"))


def _apply(
    path: str, sources: Sequence[str], output: str, keys: set[str] | None, priors: str | None
) -> None:
    fuser = read_model(path, [Kind.FUSER])
    given = [_read_stream(each, keys) for each in sources]
    streams, order, classes = in_order_of(fuser, given), list(given[0].rows), fuser.lineage.classes
    scores = _side_by_side(streams, order, classes)
    fused = apply_fuser(fuser, scores, priors)

    def entry(key: str, values: Floats) -> Entry:
        rows = [stream.rows[key] for stream in streams]
        mark = max(max(row.in_training, fuser.seen.mark(row)) for row in rows)
        return replace(rows[0], values=values.astype(np.float32), in_training=mark)

    write_and_count(output, fuser.lineage, map(entry, order, fused))


@command(
    "fuse --train data/dev/utt2label dev/mfcc.tsv dev/pitch.tsv fuser.h5\n"
    "fuse --apply fuser.h5 test/mfcc.tsv test/pitch.tsv test/fused.tsv"
)
@click.option(
    "--train", "utt2label", metavar="UTT2LABEL", help="Learn a fuser, and write it to OUT."
)
@click.option(
    "--apply", "fuser", metavar="FUSER", help="Combine the scores, and write them to OUT."
)
@settings_options(fusion.FusionSettings)
@class_priors_option
@keys_option
@click.argument("scores", nargs=-1, required=True)
@click.argument("out")
def main(
    utt2label: str | None,
    fuser: str | None,
    class_priors: str | None,
    keys: set[str] | None,
    scores: tuple[str, ...],
    out: str,
    **options: Any,
) -> None:
    """Learn or apply a combination of classifiers.

    Streams are joined by key and class name. A fuser knows its streams by their settings, so it
    takes them in any order, and from retrained models.
    """
    if utt2label and not fuser and keys is None and not class_priors:
        _train(utt2label, scores, out, make_settings(fusion.FusionSettings, options))
    elif fuser and not utt2label and set(options.values()) == {None}:
        _apply(fuser, scores, out, keys, class_priors)
    else:
        raise click.UsageError(
            "give either --train and its settings, or --apply, --keys and --class-priors."
        )
