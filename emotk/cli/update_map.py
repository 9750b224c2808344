import click

from emotk.cli._command import command, with_settings
from emotk.errors import EmotkError
from emotk.models.map_adaptation import MapSettings
from emotk.steps import ubm
from emotk.steps.classifiers import adapted_gmms
from emotk.tables.model_file import ModelKind, read_model, write_model


@command("update-map ubm.h5 stats.*.h5 model.h5")
@with_settings(MapSettings)
@click.argument("ubm_path", metavar="UBM")
@click.argument("stats", nargs=-1, required=True)
@click.argument("model")
def main(ubm_path: str, stats: tuple[str, ...], model: str, settings: MapSettings) -> None:
    """Sum the shards' statistics and adapt one GMM a class, as map-adapt does."""
    ubm_node = read_model(ubm_path, ModelKind.UBM)
    gathered = ubm.sum_statistics(stats, ubm_node)
    if "" in gathered.by_class:
        raise EmotkError("some statistics have no classes. Run acc-gmm-stats with --utt2label.")
    write_model(model, adapted_gmms.train(ubm_node, gathered, settings, "update-map"))
    gathered.log()
