import click

from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.cli._writing import write_trained
from emotk.models.linear import LinearSettings
from emotk.models.map_adaptation import SupervectorSettings
from emotk.steps.classifiers.linear import Linear
from emotk.steps.supervision import read_supervision
from emotk.steps.transforms.supervector import Supervector, place_of_frames
from emotk.systems.on_tables import run_step
from emotk.tables.model_file import ModelKind, read_model


@command("train-linear --held-out-scores held.tsv supervectors.h5 statistics.h5 utt2label model.h5")
@with_settings(LinearSettings)
@click.option(
    "--ubm",
    "ubm_paths",
    multiple=True,
    metavar="UBM",
    help="A UBM. The input that it was trained on is pooled into MAP supervectors. "
    "May be repeated.",
)
@_options.target
@_options.held_out_scores
@_options.utt2spk
@_options.threads
@click.argument("sources", metavar="VECTORS...", nargs=-1, required=True)
@click.argument("utt2label")
@click.argument("model")
def main(
    ubm_paths: tuple[str, ...],
    target: str | None,
    held_out_scores: str | None,
    utt2spk: str | None,
    threads: int,
    sources: tuple[str, ...],
    utt2label: str,
    model: str,
    settings: LinearSettings,
) -> None:
    """Train a ridge classifier or regressor on one or more vectors an utterance.

    Each table, class and corpus gets equal weight. It learns from the utterances in UTT2LABEL;
    the tables may hold others too.
    """
    truth = read_supervision(utt2label, utt2spk, target)
    tables = [truth.read(each) for each in sources]
    for ubm_node in (read_model(each, ModelKind.UBM) for each in ubm_paths):
        at = place_of_frames(tables, ubm_node)
        step = Supervector.node_for(tables[at], ubm_node, SupervectorSettings())
        tables[at] = run_step(step, [tables[at]], threads)
    write_trained(Linear.fit(tables, settings, truth), model, held_out_scores)
