from typing import Any

import click

from emotk.cli._command import command, make_settings, settings_options
from emotk.cli._training import write_adapted
from emotk.errors import EmotkError
from emotk.models.adaptation import MapSettings
from emotk.tables.gmm_file import sum_statistics
from emotk.tables.model_file import Kind, read_model


@command("update-map ubm.h5 stats.*.h5 model.h5")
@settings_options(MapSettings)
@click.argument("ubm")
@click.argument("stats", nargs=-1, required=True)
@click.argument("model")
def main(ubm: str, stats: tuple[str, ...], model: str, **options: Any) -> None:
    """Sum the shards' statistics and adapt one GMM a class, as map-adapt does."""
    settings = make_settings(MapSettings, options)
    ubm_file = read_model(ubm, [Kind.UBM])
    gathered = sum_statistics(stats, ubm_file)
    if "" in gathered.by_class:
        raise EmotkError("some statistics have no classes. Run acc-gmm-stats with --utt2label.")
    write_adapted(model, ubm_file, gathered, settings)
