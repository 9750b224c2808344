import click

from emotk.cli._command import command
from emotk.steps import ubm
from emotk.tables.model_file import ModelKind, read_model, write_model


@command("update-ubm ubm.0.h5 stats.*.h5 ubm.1.h5")
@click.argument("ubm_path", metavar="UBM")
@click.argument("stats", nargs=-1, required=True)
@click.argument("updated")
def main(ubm_path: str, stats: tuple[str, ...], updated: str) -> None:
    """Sum the shards' statistics and finish one pass of EM.

    The result is that of train-ubm with one more iteration.
    """
    ubm_node = read_model(ubm_path, ModelKind.UBM)
    gathered = ubm.sum_statistics(stats, ubm_node)
    write_model(updated, ubm.update(ubm_node, gathered))
    gathered.log()
