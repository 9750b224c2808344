import click

from emotk.cli._command import command, keys_option
from emotk.cli._writing import write_and_count
from emotk.tables.io import read_tables


@command(
    "copy-table feats.h5 ark,scp:feats.ark,feats.scp\n"
    "copy-table --keys data/test/utt2spk feats.h5 ark,t:-\n"
    "copy-table fold1/scores.tsv fold2/scores.tsv scores.tsv"
)
@keys_option
@click.argument("sources", metavar="IN...", nargs=-1, required=True)
@click.argument("target", metavar="OUT")
def main(keys: set[str] | None, sources: tuple[str, ...], target: str) -> None:
    """Convert, join or subset tables.

    Features must have been made alike. Scores are joined by class name.
    """
    table = read_tables(sources, keys)
    write_and_count(target, table.lineage, table)
