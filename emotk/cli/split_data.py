import logging
from dataclasses import replace
from pathlib import Path

import click

from emotk.cli import _options
from emotk.cli._command import command, flag
from emotk.data.directory import DataDir, read_data_dir, write_data_dir
from emotk.errors import counted, some
from emotk.splits import cautions, splitting
from emotk.splits.leaks import SharedAudio
from emotk.splits.survey import survey
from emotk.tables.text.lists import write_lines

log = logging.getLogger(__name__)


def _write_splits(
    data: DataDir, originals: DataDir, planned: list[splitting.Split], out: Path, threads: int
) -> list[str]:
    """Write the splits without their leaks, and give the cautions about the corpus."""
    clips = survey(originals.utterances, threads=threads)
    shared = SharedAudio(originals, clips)
    leaks = [shared.leaks(split) for split in planned]
    splits = [replace(s, train=s.train - leaked) for s, leaked in zip(planned, leaks, strict=True)]
    if removed := set().union(*leaks):
        log.warning(
            "kept %s out of training where the test has the same audio: %s",
            *(counted(len(removed), "utterance"), some(removed)),
        )
    if untrained := splitting.untrained_classes(originals, splits):
        log.warning("some training sets lack a class of their test set: %s", some(untrained))
    original = splitting.original_keys(data)
    for number, split in enumerate(splits, 1):
        train = (key for key in original if original[key] in split.train)
        write_data_dir(out / str(number) / "train", data.subset(train))
        write_data_dir(out / str(number) / "test", data.subset(split.test))
    write_lines(out / "names", (split.name for split in splits))
    return cautions.about_corpus(originals, clips)


@command(
    "split-data --shards 8 data/all split\n"
    "split-data --folds each data/all folds\n"
    "split-data --test-share 0.4 --by session data/all sets"
)
@click.option(
    "--shards",
    type=click.IntRange(1),
    metavar="N",
    help="Write N shards, OUT/1 to OUT/N, for parallel jobs.",
)
@click.option(
    "--folds",
    metavar="[N|each|auto|corpus]",
    help="Write OUT/K/train and OUT/K/test for each fold K. `each` leaves out one speaker at a "
    f"time, `auto` does so with at most {splitting.MAX_AUTO_FOLDS} folds, and `corpus` leaves out "
    "one corpus at a time. `auto` uses the folds of an utt2fold, and so does N if it has N.",
)
@click.option(
    "--test-share",
    "share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Write OUT/1/train and OUT/1/test, with this share of each class in the test, "
    "or with the sets that an utt2split names.",
)
@click.option(
    "--by",
    type=click.Choice(["speaker", "session", "utterance"]),
    default="speaker",
    show_default=True,
    help="What must not be divided between training and test. `speaker` also keeps sessions "
    "together. `session` uses speakers if there is no utt2session.",
)
@flag("--per-speaker", "Split within each speaker, for speaker-dependent tests.")
@flag("--speaker-norm", "Add a caution if normalising by speaker would erase the emotion.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Random seed, which breaks ties.",
)
@_options.threads
@click.argument("folder", metavar="DIR")
@click.argument("out", type=click.Path(path_type=Path))
def main(
    shards: int | None,
    folds: str | None,
    share: float | None,
    by: str,
    per_speaker: bool,
    speaker_norm: bool,
    seed: int,
    threads: int,
    folder: str,
    out: Path,
) -> None:
    """Cut a data directory into shards, folds, or training and test sets.

    Folds and sets are balanced by class. Audio that is in a test set is kept out of its training
    set, also where it was recoded, resampled, scaled, trimmed or padded. Augmented copies follow
    their originals into training, and are never tested.

    OUT/count says how many parts there are, and OUT/names what each tests. OUT/cautions lists
    whatever else could make a result on these parts look better than it is.
    """
    if [shards, folds, share].count(None) != 2:
        raise click.UsageError("give one of --shards, --folds and --test-share.")
    data = read_data_dir(folder)
    if shards:
        for number, keys in enumerate(splitting.shards(data, shards), 1):
            write_data_dir(out / str(number), data.subset(keys))
        count = shards
    else:
        originals, plan = splitting.without_copies(data), share or str(folds)
        if per_speaker:
            splits, found = splitting.splits_per_speaker(originals, plan, seed), []
        else:
            splits = splitting.splits(originals, plan, by, seed)
            found = cautions.about_speakers(originals, splits)
        found += _write_splits(data, originals, splits, out, threads)
        found += cautions.about_speaker_norm(originals) if speaker_norm else []
        for caution in found:
            log.warning("%s", caution)
        write_lines(out / "cautions", found)
        count = len(splits)
    write_lines(out / "count", [count])
    log.info("%s of %s", counted(count, "part"), counted(len(data.utterances), "utterance"))
