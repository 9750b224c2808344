"""The audio that predict is given: files, folders, lists, or a live stream."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile

from emotk.arrays import Floats
from emotk.corpora.common import AUDIO_ENDINGS, find_files
from emotk.errors import EmotkError
from emotk.features.samples import mono
from emotk.tables.datadir import Utterance, audio_of_path, read_audio_list

_LIVE_READS_A_SECOND = 50


def utterances_in(arguments: Sequence[str]) -> list[Utterance]:
    """A file's key is its path as it was given."""
    found: list[Utterance] = []
    for argument in arguments:
        path = Path(argument)
        if argument.startswith("scp:") or path.suffix == ".scp" or (path / "wav.scp").is_file():
            listed = read_audio_list(argument)
        elif path.suffix.lower() in (".csv", ".tsv"):
            raise EmotkError(f"{path} is a table. Make a data directory of it with prepare-data.")
        else:
            paths = find_files(path, AUDIO_ENDINGS) if path.is_dir() else [path]
            listed = [Utterance(str(each), audio_of_path(each)) for each in paths]
        if not listed:
            raise EmotkError(f"{argument} has no audio.")
        found += listed
    return found


def live_audio(raw_rate: int | None, channel: int | None) -> tuple[Iterator[Floats], int]:
    """Standard input in short blocks, and its rate: WAV, or else mono 16-bit samples."""
    raw = {
        "format": "RAW",
        "subtype": "PCM_16",
        "endian": "LITTLE",
        "channels": 1,
        "samplerate": raw_rate,
    }
    try:
        sound = soundfile.SoundFile(sys.stdin.fileno(), closefd=False, **(raw if raw_rate else {}))
    except soundfile.LibsndfileError:
        raise EmotkError(
            "standard input is not WAV. For raw 16-bit samples, give --raw-rate."
        ) from None
    if not sound.frames or (channel or 0) >= sound.channels:
        raise EmotkError(
            f"standard input's header claims {sound.frames} samples of {sound.channels} channels. "
            "Check --channel, or send raw samples with --raw-rate."
        )

    def blocks() -> Iterator[Floats]:
        with sound:
            while len(
                block := sound.read(sound.samplerate // _LIVE_READS_A_SECOND, "float32", True)
            ):
                yield mono(block, channel)

    return blocks(), sound.samplerate
