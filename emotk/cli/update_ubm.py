from dataclasses import replace

import click

from emotk.cli._command import command
from emotk.cli._training import log_statistics, write_ubm
from emotk.errors import EmotkError
from emotk.models import em
from emotk.models.gmm import Statistics
from emotk.tables.gmm_file import sum_statistics, ubm_of
from emotk.tables.model_file import Kind, read_model


@command("update-ubm ubm.0.h5 stats.*.h5 ubm.1.h5")
@click.argument("ubm")
@click.argument("stats", nargs=-1, required=True)
@click.argument("updated")
def main(ubm: str, stats: tuple[str, ...], updated: str) -> None:
    """Sum the shards' statistics and finish one pass of EM.

    The result is that of train-ubm with one more iteration.
    """
    ubm_file = read_model(ubm, [Kind.UBM])
    gmm, gathered = ubm_of(ubm_file), sum_statistics(stats, ubm_file)
    total = sum(gathered.by_class.values(), Statistics.zero(gmm))
    if not total.frames:
        raise EmotkError("the statistics cover no frames.")
    settings = ubm_file.settings(em.EmSettings)
    lineage = replace(ubm_file.lineage, steps=ubm_file.lineage.steps[:-1])
    lineage = lineage.then(
        "train-ubm", replace(settings, num_iters=settings.num_iters + 1).as_options()
    )
    gathered.seen.update(ubm_file.seen)
    gmm = em.update(gmm, total, settings.variance_floor)
    write_ubm(updated, gmm, lineage, ubm_file.inputs[0], gathered.seen)
    log_statistics([total])
