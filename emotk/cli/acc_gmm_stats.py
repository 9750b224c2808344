import click

from emotk.cli._command import command, keys_option, threads_option
from emotk.cli._training import accumulate_table, log_statistics
from emotk.errors import EmotkError
from emotk.tables.gmm_file import write_statistics
from emotk.tables.io import read_table
from emotk.tables.lists import read_labels
from emotk.tables.model_file import Kind, read_model


@command("run-jobs JOB=1:8 log/acc.JOB.log acc-gmm-stats ubm.0.h5 feats.JOB.h5 stats.JOB.h5")
@click.option("--utt2label", metavar="FILE", help="Gather its utterances, class by class.")
@keys_option
@threads_option
@click.argument("ubm")
@click.argument("feats")
@click.argument("stats")
def main(
    utt2label: str | None, keys: set[str] | None, threads: int, ubm: str, feats: str, stats: str
) -> None:
    """Gather one shard's statistics, for update-ubm or update-map."""
    if utt2label and keys:
        raise EmotkError("--utt2label already chooses the utterances. Leave out --keys.")
    ubm_file = read_model(ubm, [Kind.UBM])
    labels = read_labels(utt2label) if utt2label else None
    gathered = accumulate_table(ubm_file, read_table(feats, labels or keys), labels, threads)
    write_statistics(stats, gathered, ubm_file)
    log_statistics(gathered.by_class.values())
