import logging

import click

from emotk.audio.augment import planning
from emotk.cli._command import command
from emotk.data.directory import DataDir, read_data_dir, write_data_dir
from emotk.errors import EmotkError, some

log = logging.getLogger(__name__)

_COPIES = 2


@command(
    "augment-data --copies 2 data/train data/train-augmented\n"
    "augment-data --condition telephone data/test data/test-telephone"
)
@click.option(
    "--copies",
    type=click.IntRange(0, 100),
    metavar="N",
    help=f"Copies of each utterance, beside the original.  [default: {_COPIES}]",
)
@click.option(
    "--excerpts",
    type=click.IntRange(0, 100),
    default=0,
    show_default=True,
    metavar="N",
    help="Further copies of each utterance that hold only a second or so of its speech, as the "
    "short turns of conversation do.",
)
@click.option(
    "--condition",
    type=click.Choice(planning.CONDITIONS),
    help="Make a test set instead: the same keys, each degraded in one way. noise, babble: added "
    "at 10 dB SNR. room: reverberation. equaliser: a random frequency response. telephone: a "
    "band-pass filter and a codec. codec: a codec alone.",
)
@click.option(
    "--noises",
    metavar="DIR",
    help="Noise recordings to use too. They must not contain test speakers.",
)
@click.option("--rooms", metavar="DIR", help="Room impulse responses to use too.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Random seed.")
@click.argument("folder", metavar="DATA")
@click.argument("out")
def main(
    copies: int | None,
    excerpts: int,
    condition: str | None,
    noises: str | None,
    rooms: str | None,
    seed: int,
    folder: str,
    out: str,
) -> None:
    """Add copies with other speeds, rooms, equalisers, noise, babble, telephones and codecs.

    No audio is stored. OUT/utt2aug lists each copy's perturbation, which is applied as it is read.
    OUT/utt2uniq maps each copy to its original, so that splits keep them together.
    """
    if condition and (copies is not None or excerpts):
        raise click.UsageError("give --copies or --condition, not both. --excerpts are copies too.")
    data = read_data_dir(folder)
    if keys := [each.key for each in data.utterances if each.perturbation]:
        raise EmotkError(
            f"{folder} is already augmented: {some(keys)}. Name the directory of the originals."
        )
    augmenter = planning.Augmenter(seed, noises, rooms)
    if condition:
        degraded = [augmenter.degraded(each, condition) for each in data.utterances]
        data = DataDir(degraded, data.columns)
    else:
        count = _COPIES if copies is None else copies
        data = planning.with_copies(data, augmenter, count, excerpts)
    write_data_dir(out, data)
    log.info("%s", data.describe())
