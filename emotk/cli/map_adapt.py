from typing import Any

import click

from emotk.cli._command import command, make_settings, settings_options, threads_option
from emotk.cli._training import accumulate_table, write_adapted
from emotk.models.adaptation import MapSettings
from emotk.tables.io import read_table
from emotk.tables.lists import read_labels, require_classes
from emotk.tables.model_file import Kind, read_model


@command("map-adapt ubm.h5 feats.h5 data/train/utt2label model.h5")
@settings_options(MapSettings)
@threads_option
@click.argument("ubm")
@click.argument("feats")
@click.argument("utt2label")
@click.argument("model")
def main(threads: int, ubm: str, feats: str, utt2label: str, model: str, **options: Any) -> None:
    """Adapt one GMM a class from the UBM, by MAP.

    It learns from the utterances in UTT2LABEL; FEATS may hold others too.
    """
    settings = make_settings(MapSettings, options)
    ubm_file = read_model(ubm, [Kind.UBM])
    labels = read_labels(utt2label)
    require_classes(labels.values(), utt2label)
    stats = accumulate_table(ubm_file, read_table(feats, labels), labels, threads)
    write_adapted(model, ubm_file, stats, settings)
