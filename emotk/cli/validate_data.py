import click

from emotk.cli import _options
from emotk.cli._command import command
from emotk.data.directory import read_data_dir
from emotk.errors import EmotkError, counted, some, tallied
from emotk.splits import cautions
from emotk.splits.leaks import SharedAudio
from emotk.splits.splitting import original_keys, without_copies
from emotk.splits.survey import survey
from emotk.tables.entry import SILENCE


@command("validate-data data/train")
@_options.threads
@click.argument("folder", metavar="DIR")
def main(threads: int, folder: str) -> None:
    """Check a data directory's lists, and decode all of its audio.

    It fails on lists that disagree and on audio that cannot be read, naming each. It reports
    silence, exact and near copies of audio under several keys, and speakers or bandwidths that
    are confounded with the label.
    """
    data = read_data_dir(folder)
    original = original_keys(data)
    # An augmented copy has no audio of its own.
    stored = [u for u in data.utterances if not u.perturbation or original[u.key] == u.key]
    clips = survey(stored, skip_bad=True, threads=threads)
    if lost := [each.key for each in stored if each.key not in clips]:
        raise EmotkError(f"{folder} has audio that cannot be read: {some(lost)}.")
    seconds = [each.seconds for each in clips.values()]
    print(data.describe())
    print(f"{sum(seconds) / 60:,.1f} minutes, from {min(seconds):.2f} to {max(seconds):.2f} s each")
    print("rates:", tallied(f"{each.rate} Hz" for each in clips.values()))
    if silent := [key for key, each in clips.items() if each.fingerprint == SILENCE]:
        print(f"silent or empty: {counted(len(silent), 'utterance')}: {some(silent, 20)}")
    originals = without_copies(data)
    shared = SharedAudio(originals, clips)
    if copies := shared.copies():
        print(f"the same audio under several keys: {some(map(' = '.join, copies), 20)}")
    if pairs := shared.partial_copies():
        print(f"partly the same audio: {some(map(' ~ '.join, pairs), 20)}")
    for caution in cautions.about_corpus(originals, clips):
        print(caution)
