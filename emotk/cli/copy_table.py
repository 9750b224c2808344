import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click

from emotk import files
from emotk.cli import _options
from emotk.cli._command import command
from emotk.cli._writing import write_and_count
from emotk.errors import EmotkError
from emotk.tables.entry import Entry
from emotk.tables.io import read_tables


def _looks_like_another_input(sources: Sequence[str], target: str) -> bool:
    """Whether `target` looks like one more match of the pattern that gave `sources`."""
    *patterns, own = (re.sub(r"\d+", "0", each) for each in (*sources, target))
    if len(set(patterns)) == 1:
        return own == patterns[0]
    return len({(each.count("/"), Path(each).suffix) for each in (*sources, target)}) == 1


def _refusing_if_disjoint(target: str, entries: Iterator[Entry]) -> Iterator[Entry]:
    """With the output forgotten, the last input stands in its place, and is of the same kind.

    An earlier output would share utterances with the inputs; another shard or fold shares none.
    """
    try:
        with files.tracking():
            own = {entry.key for entry in read_tables([target])}
    except EmotkError:
        own = set()
    is_input = bool(own)
    for entry in entries:
        is_input = is_input and entry.key not in own
        yield entry
    if is_input:
        raise EmotkError(
            f"{target} has other utterances than the inputs, and would be lost.\n"
            "Name an output after it, or delete it first."
        )


@command(
    "copy-table feats.h5 ark,scp:feats.ark,feats.scp\n"
    "copy-table --keys data/test/utt2spk feats.h5 ark,t:-\n"
    "copy-table fold1/scores.tsv fold2/scores.tsv scores.tsv"
)
@_options.keys
@click.argument("sources", metavar="IN...", nargs=-1, required=True)
@click.argument("target", metavar="OUT")
def main(keys: set[str] | None, sources: tuple[str, ...], target: str) -> None:
    """Convert, join or subset tables.

    Features must have been made alike. Scores are joined by class name.
    """
    table = read_tables(sources, keys)
    entries = table.entries
    if keys is None and _looks_like_another_input(sources, target) and Path(target).is_file():
        entries = _refusing_if_disjoint(target, entries)
    write_and_count(target, replace(table, entries=entries))
