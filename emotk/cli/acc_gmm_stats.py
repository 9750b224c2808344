import click

from emotk.cli import _options
from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.steps import ubm
from emotk.steps.supervision import with_speakers
from emotk.tables.io import read_table
from emotk.tables.model_file import ModelKind, read_model
from emotk.tables.text.lists import read_labels


@command("run-jobs JOB=1:8 log/acc.JOB.log acc-gmm-stats ubm.0.h5 feats.JOB.h5 stats.JOB.h5")
@click.option(
    "--utt2label",
    metavar="FILE",
    help="Accumulate statistics for each class, from the utterances in FILE.",
)
@_options.utt2spk
@_options.keys
@_options.threads
@click.argument("ubm_path", metavar="UBM")
@click.argument("feats")
@click.argument("stats")
def main(
    utt2label: str | None,
    utt2spk: str | None,
    keys: set[str] | None,
    threads: int,
    ubm_path: str,
    feats: str,
    stats: str,
) -> None:
    """Gather one shard's statistics, for update-ubm or update-map."""
    if utt2label and keys:
        raise EmotkError("--utt2label already chooses the utterances. Leave out --keys.")
    ubm_node = read_model(ubm_path, ModelKind.UBM)
    labels = read_labels(utt2label) if utt2label else None
    table = with_speakers(read_table(feats, labels or keys), utt2spk)
    gathered = ubm.accumulate(ubm_node, table, labels, threads)
    ubm.write_statistics(stats, gathered, ubm_node)
    gathered.log()
