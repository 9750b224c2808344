import click

from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.models.map_adaptation import MapSettings
from emotk.steps import ubm
from emotk.steps.classifiers import adapted_gmms
from emotk.steps.supervision import read_supervision
from emotk.tables.model_file import ModelKind, read_model, write_model


@command("map-adapt ubm.h5 feats.h5 data/train/utt2label model.h5")
@with_settings(MapSettings)
@_options.utt2spk
@_options.threads
@click.argument("ubm_path", metavar="UBM")
@click.argument("feats")
@click.argument("utt2label")
@click.argument("model")
def main(
    utt2spk: str | None,
    threads: int,
    ubm_path: str,
    feats: str,
    utt2label: str,
    model: str,
    settings: MapSettings,
) -> None:
    """Adapt one GMM a class from the UBM, by MAP.

    It learns from the utterances in UTT2LABEL; FEATS may hold others too.
    """
    ubm_node, truth = read_model(ubm_path, ModelKind.UBM), read_supervision(utt2label, utt2spk)
    stats = ubm.accumulate(ubm_node, truth.read(feats), truth.labels, threads)
    write_model(model, adapted_gmms.train(ubm_node, stats, settings, "map-adapt"))
    stats.log()
