import logging
from dataclasses import replace
from typing import Any

import click

from emotk.cli._command import command, make_settings, settings_options
from emotk.cli._held_out import held_out_option, report_held_out, truth_and_folds
from emotk.errors import EmotkError
from emotk.models import ridge
from emotk.models.linear import LinearSettings, Moments, Scaler
from emotk.tables.io import read_table
from emotk.tables.lineage import Lineage, Step
from emotk.tables.lists import read_labels, require_classes
from emotk.tables.model_file import Kind, ModelFile, write_model
from emotk.tables.seen import Seen
from emotk.tables.vectors import LinearModel, Vectors, is_supervector

log = logging.getLogger(__name__)


@command("train-linear --held-out-scores held.tsv supervectors.h5 statistics.h5 utt2label model.h5")
@settings_options(LinearSettings)
@held_out_option
@click.argument("sources", metavar="VECTORS...", nargs=-1, required=True)
@click.argument("utt2label")
@click.argument("model")
def main(
    held_out_scores: str | None,
    sources: tuple[str, ...],
    utt2label: str,
    model: str,
    **options: Any,
) -> None:
    """Train a class-balanced ridge classifier on one or more vectors an utterance.

    Each table of vectors weighs the same. It learns from the utterances in UTT2LABEL; the tables
    may hold others too.
    """
    settings = make_settings(LinearSettings, options)
    labels = read_labels(utt2label)
    classes = require_classes(labels.values(), utt2label)
    tables, keys, seen = [read_table(each, labels) for each in sources], sorted(labels), Seen()
    with Vectors([replace(each, entries=seen.adding(each)) for each in tables]) as vectors:
        for table, width in zip(tables, vectors.widths, strict=True):
            if not width:
                raise EmotkError(f"all vectors in {table.name} are empty. Check the audio.")
        moments = Moments.of(map(vectors.read, vectors.in_chunks(keys)))
        scaler = Scaler.fit(moments, vectors.widths, [is_supervector(t.lineage) for t in tables])
        norms = vectors.speaker_norms(scaler) if settings.speaker_norm else {}
        entries = [vectors.entries[key] for key in keys]
        truth, folds = truth_and_folds(entries, labels)
        fit = ridge.fit(
            lambda numbers: vectors.scaled([keys[at] for at in numbers], scaler, norms),
            sum(vectors.widths),
            truth,
            folds,
            [settings.penalty] if settings.penalty else ridge.PENALTIES,
        )
    # Which UBM it was is left out here, so that a fuser takes the scores of a retrained system.
    steps = tuple(
        Step(step.command, {name: value for name, value in step.settings.items() if name != "ubm"})
        for table in tables
        for step in table.lineage.steps
    )
    lineage = Lineage(steps, classes=classes).then("train-linear", settings.as_options())
    arrays = LinearModel(vectors.widths, scaler, fit.weights, settings.speaker_norm).arrays()
    log.info("%s dimensions, penalty %g", f"{sum(vectors.widths):,}", fit.penalty)
    report_held_out(held_out_scores, lineage, entries, fit.held_out, truth)
    write_model(model, ModelFile(Kind.LINEAR, lineage, [t.lineage for t in tables], seen, arrays))
