import logging
from collections.abc import Iterator
from pathlib import Path

import click

from emotk import files
from emotk.cli._command import command, flag, threads_option
from emotk.cli._survey import survey
from emotk.corpora import splitting
from emotk.errors import EmotkError, counted, some
from emotk.tables.datadir import DataDir, read_data_dir, write_data_dir
from emotk.tables.entry import SILENCE

log = logging.getLogger(__name__)


def _trials(
    data: DataDir, folds: str | None, share: float | None, by: str, seed: int
) -> Iterator[tuple[DataDir, list[str]]]:
    """Each trial's data, and its test keys."""
    if share is not None:
        yield data, splitting.held_out(data, share, by, seed)
        return
    if folds not in ("auto", "each") and not (str(folds).isdecimal() and int(str(folds)) > 1):
        raise EmotkError(f"--folds is {folds}, but must be 2 or more, `each` or `auto`.")
    count = None if folds == "auto" else 0 if folds == "each" else int(str(folds))
    yield from ((data, keys) for keys in splitting.folds(data, count, by, seed))


def _write_trials(
    data: DataDir, trials: list[tuple[DataDir, list[str]]], out: Path, threads: int
) -> None:
    heard = survey(data.utterances, threads=threads)
    repeated, unlearned = set(), set()
    for number, (part, test) in enumerate(trials, 1):
        tested = {heard[key].fingerprint for key in test} - {SILENCE}
        training = {each.key for each in part.utterances}.difference(test)
        leaks = {key for key in training if heard[key].fingerprint in tested}
        leaks |= splitting.overlapping(part, set(test))
        repeated |= leaks
        labels = part.columns.get("label", {})
        learned = {labels[key] for key in training - leaks if labels}
        if len(learned) < min(2, len(set(labels.values()))):
            raise EmotkError(
                f"part {number} would train on {counted(len(learned), 'class', 'classes')}: the "
                "others are all in its test set. Each class needs two or more speakers."
            )
        unlearned |= set(labels.values()) - learned
        write_data_dir(out / str(number) / "train", part.subset(training - leaks))
        write_data_dir(out / str(number) / "test", part.subset(test))
    if unlearned:
        log.warning("some training sets lack a class of their test set: %s", some(unlearned))
    if repeated:
        log.warning(
            "kept %s out of training where the test has the same audio: %s",
            *(counted(len(repeated), "utterance"), some(repeated)),
        )


@command(
    "split-data --shards 8 data/all split\n"
    "split-data --folds each data/all folds\n"
    "split-data --test-share 0.4 --by session data/all sets"
)
@click.option(
    "--shards", type=click.IntRange(1), metavar="N", help="Write OUT/1 to OUT/N, for jobs."
)
@click.option(
    "--folds",
    metavar="[N|each|auto]",
    help="Write OUT/K/train and OUT/K/test: N folds, one a group, or one a group but at most "
    f"{splitting.MOST_SINGLE_FOLDS}. An utt2fold is followed by auto, and by an N that fits it.",
)
@click.option(
    "--test-share",
    "share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Write OUT/1/train and OUT/1/test. An utt2split is followed.",
)
@click.option(
    "--by",
    type=click.Choice(["speaker", "session", "utterance"]),
    default="speaker",
    show_default=True,
    help="The groups that stay whole. speaker keeps sessions whole too; session falls back on "
    "speakers.",
)
@flag("--per-speaker", "Split each speaker's utterances apart, for speaker-dependent trials.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Breaks ties.")
@threads_option
@click.argument("folder", metavar="DIR")
@click.argument("out", type=click.Path(path_type=Path))
def main(
    shards: int | None,
    folds: str | None,
    share: float | None,
    by: str,
    per_speaker: bool,
    seed: int,
    threads: int,
    folder: str,
    out: Path,
) -> None:
    """Cut a data directory into shards, folds, or training and test sets.

    Folds and sets are balanced by class, and audio that is in a test set is kept out of its
    training set. OUT/count says how many parts there are.
    """
    if [shards, folds, share].count(None) != 2:
        raise click.UsageError("give one of --shards, --folds and --test-share.")
    data = read_data_dir(folder)
    if shards:
        for number, keys in enumerate(splitting.shards(data, shards), 1):
            write_data_dir(out / str(number), data.subset(keys))
        count = shards
    else:
        parts = [data]
        if per_speaker:
            labelled = DataDir(
                data.utterances,
                {k: v for k, v in data.columns.items() if k not in ("fold", "split")},
            )
            parts = [labelled.subset(keys) for keys in splitting.speakers(data)]
            by = "utterance"
        trials = [trial for part in parts for trial in _trials(part, folds, share, by, seed)]
        _write_trials(data, trials, out, threads)
        count = len(trials)
    with files.publish_text(out / "count") as file:
        print(count, file=file)
    log.info("%s of %s", counted(count, "part"), counted(len(data.utterances), "utterance"))
