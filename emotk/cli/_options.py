"""The options that several commands have."""

import click

from emotk.cli._command import Function, flag
from emotk.parallel import available_cores
from emotk.tables.text.lists import read_keys

threads = click.option(
    "--num-threads",
    "threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    default=available_cores,
    help="Cores to use, by threads or processes.  [default: the cores that the process was given]",
)

class_priors = click.option(
    "--class-priors",
    metavar="equal|A=P,B=Q",
    help="The classes' shares in your audio, which the probabilities are then for.  "
    "[default: the model's]",
)

utt2spk = click.option(
    "--utt2spk",
    metavar="FILE",
    help="The speakers.  [default: those that the input carries, or an utt2spk beside the labels]",
)

in_order = flag(
    "--in-order",
    "Match the input tables to the model's by position, where lineage cannot tell them apart.",
)

keys = click.option(
    "--keys",
    metavar="LIST",
    callback=lambda _context, _option, path: None if path is None else read_keys(path),
    help="Use only the utterances in the first column of LIST, such as an utt2spk.",
)


def audio(function: Function) -> Function:
    """Add `channel` and `skip_bad`."""
    function = flag("--skip-bad", "Skip audio that cannot be read, and list it.")(function)
    return click.option(
        "--channel",
        type=click.IntRange(min=0),
        metavar="N",
        help="Read only this channel, counted from 0. Channels are otherwise mixed, unless "
        "predict splits them.",
    )(function)


held_out_scores = click.option(
    "--held-out-scores",
    metavar="SCORES",
    help="Also write each utterance's scores from a model without its speaker, for fuse --train.",
)

target = click.option(
    "--target",
    metavar="NAME,...",
    help="Learn these ratings, such as arousal,valence. UTT2LABEL is then a data directory.",
)
