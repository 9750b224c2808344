import click

from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.cli._writing import write_and_count
from emotk.models.map_adaptation import MapSettings
from emotk.steps.classifiers import adapted_gmms
from emotk.steps.supervision import read_supervision
from emotk.tables.model_file import ModelKind, read_model


@command("score-held-out ubm.h5 feats.h5 data/train/utt2label held-out.tsv")
@with_settings(MapSettings)
@_options.utt2spk
@_options.threads
@click.argument("ubm_path", metavar="UBM")
@click.argument("feats")
@click.argument("utt2label")
@click.argument("scores")
def main(
    utt2spk: str | None,
    threads: int,
    ubm_path: str,
    feats: str,
    utt2label: str,
    scores: str,
    settings: MapSettings,
) -> None:
    """Score training utterances with GMMs adapted without their speakers, for fuse --train.

    Models fit their own training data far better than new speech, and rare classes most of all.
    A fuser that learns from such scores seldom picks a rare class; one that learns from these
    does. That fuser then accepts the scores of map-adapt and score with the same settings.
    """
    ubm_node, truth = read_model(ubm_path, ModelKind.UBM), read_supervision(utt2label, utt2spk)
    table = adapted_gmms.held_out_scores(ubm_node, truth.read(feats), truth, settings, threads)
    write_and_count(scores, table)
