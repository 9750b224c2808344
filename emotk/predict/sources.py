"""The utterances that predict is given, with their speakers and turns."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import soundfile

from emotk.corpora.common import find_files
from emotk.data.directory import Utterance, audio_of_path, read_audio_list
from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.rttm import Turn, read_rttm
from emotk.errors import EmotkError, some
from emotk.files import StrPath
from emotk.tables.text.lists import read_list
from emotk.tables.text.workbooks import TABLE_ENDINGS

log = logging.getLogger(__name__)


def _listed_in(argument: str) -> list[Utterance]:
    path = Path(argument)
    if argument.startswith("scp:") or path.suffix == ".scp" or (path / "wav.scp").is_file():
        return read_audio_list(argument)
    if path.suffix.lower() in TABLE_ENDINGS:
        from emotk.corpora.loading import load_corpus

        return load_corpus(path).data.utterances
    paths = find_files(path, AUDIO_ENDINGS) if path.is_dir() else [path]
    return [Utterance(str(each), audio_of_path(each)) for each in paths]


def utterances_in(arguments: Sequence[str]) -> list[Utterance]:
    """From files, folders, lists and tables. A file's key is its path as it was given."""
    found: list[Utterance] = []
    for argument in arguments:
        if not (listed := _listed_in(argument)):
            raise EmotkError(f"{argument} has no audio.")
        found += listed
    return found


def with_speakers(utterances: Sequence[Utterance], utt2spk: StrPath) -> list[Utterance]:
    """Name speakers from a list of keys, paths or file stems."""
    named = read_list(utt2spk)
    return [
        replace(u, speaker=named.get(u.key) or named.get(Path(u.key).stem, u.speaker))
        for u in utterances
    ]


def _turns_of(recording: Utterance, turns: Sequence[Turn], channel: int | None) -> list[Utterance]:
    # Most diarisers write one channel number whatever they read, so that alone means nothing.
    numbers = {turn.channel for turn in turns}
    first = min(1, *numbers)
    found = [
        replace(
            recording,
            start=turn.start,
            end=turn.end,
            speaker=turn.speaker,
            channel=turn.channel - first if len(numbers) > 1 else recording.channel,
            recording=recording.recording or recording.key,
        )
        for turn in turns
    ]
    return [each for each in found if channel is None or each.channel in (None, channel)]


def with_turns(
    utterances: Sequence[Utterance], rttm: StrPath, channel: int | None = None
) -> list[Utterance]:
    """Cut whole recordings into their turns. RTTM names each by its key, file name or stem."""
    turns = read_rttm(rttm)
    found: list[Utterance] = []
    owners: dict[str, str] = {}
    missing = []
    for each in utterances:
        if each.start or each.end is not None:
            raise EmotkError(f"{each.key} is a segment already. Give --rttm whole recordings.")
        names = [each.key, Path(each.key).name, Path(each.key).stem, Path(each.audio).stem]
        name = next((name for name in names if name in turns), None)
        if name is None:
            missing.append(each.key)
            found.append(each)
        elif owners.setdefault(name, each.key) != each.key:
            raise EmotkError(
                f"{name} in {rttm} could be {owners[name]} or {each.key}. Name it by its path."
            )
        else:
            found += _turns_of(each, turns[name], channel)
    if not owners:
        raise EmotkError(
            f"{rttm} has turns of {some(turns, 3)}, but none of {some(missing, 3)}.\n"
            "Its second field must be the recording's key, file name or stem."
        )
    if missing:
        log.warning("%s has no turns of %s, whose rows name no speaker", rttm, some(missing))
    return found


def _is_mono(audio: str) -> bool:
    """False if only decoding could tell, as for a command, a pipe or an MP4."""
    try:
        if not Path(audio).is_file():
            return False
        with soundfile.SoundFile(os.fsencode(audio)) as sound:
            return bool(sound.channels == 1)
    except (soundfile.LibsndfileError, OSError, TypeError):
        return False


def has_talkers(utterances: Sequence[Utterance], splits_channels: bool) -> bool | None:
    """Whether rows will be turns or channels of a recording. None if labelling must tell."""
    if any(each.recording for each in utterances):
        return True
    return None if splits_channels and not all(_is_mono(u.audio) for u in utterances) else False
