from collections import defaultdict

import click

from emotk.cli._command import command, threads_option
from emotk.cli._survey import survey
from emotk.corpora.splitting import label_explained_by_speaker
from emotk.errors import EmotkError, counted, some, tallied
from emotk.tables.datadir import read_data_dir
from emotk.tables.entry import SILENCE

_CONFOUNDED = 0.7


@command("validate-data data/train")
@threads_option
@click.argument("folder", metavar="DIR")
def main(threads: int, folder: str) -> None:
    """Check a data directory's lists, and decode all of its audio.

    It fails on lists that disagree and on audio that cannot be read, naming each. It reports
    silence, audio that stands under two keys, and speakers who nearly determine the label.
    """
    data = read_data_dir(folder)
    heard = survey(data.utterances, skip_bad=True, threads=threads)
    if lost := [each.key for each in data.utterances if each.key not in heard]:
        raise EmotkError(f"{folder} has audio that cannot be read: {some(lost)}.")
    alike = defaultdict(list)
    for key in sorted(heard):
        alike[heard[key].fingerprint].append(key)
    seconds = [each.seconds for each in heard.values()]
    print(data.describe())
    print(f"{sum(seconds) / 60:,.1f} minutes, from {min(seconds):.2f} to {max(seconds):.2f} s each")
    print("rates:", tallied(f"{each.rate} Hz" for each in heard.values()))
    if silent := alike.pop(SILENCE, []):
        print(f"silent or empty: {counted(len(silent), 'utterance')}: {some(silent, 20)}")
    if repeats := [" = ".join(keys) for keys in alike.values() if len(keys) > 1]:
        print(f"the same audio under several keys: {some(repeats, 20)}")
    if (share := label_explained_by_speaker(data)) >= _CONFOUNDED:
        print(
            f"speakers nearly determine the label ({share:.0%} of its entropy): a model can "
            "score by knowing voices, and speaker normalisation would erase the emotion"
        )
