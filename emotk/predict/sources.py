"""The utterances that predict and score are given, with their speakers and turns."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from emotk.corpora.common import find_files
from emotk.data.directory import Utterance, audio_of_path, read_audio_list
from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.rttm import read_rttm
from emotk.data.speakers import read_speakers
from emotk.errors import EmotkError, some
from emotk.files import StrPath
from emotk.predict.segmenters import Segment, by_turns
from emotk.tables.text.lists import check_key, read_list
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


def _cut(recording: Utterance, segments: Iterable[Segment]) -> Iterator[Utterance]:
    name = recording.recording or recording.key
    for each in segments:
        turn = replace(recording, start=each.start, end=each.end, recording=name)
        yield replace(turn, channel=each.talker.channel, speaker=each.talker.speaker)


def with_turns(
    utterances: Sequence[Utterance], rttm: StrPath, channel: int | None = None
) -> list[Utterance]:
    """Cut whole recordings into their turns. RTTM names each by its key, file name or stem."""
    turns = read_rttm(rttm)
    found: list[Utterance] = []
    owners: dict[str, str] = {}
    missing = []
    for each in utterances:
        if each.is_turn:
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
            cut = _cut(each, by_turns(turns[name], each.channel))
            found += [turn for turn in cut if channel is None or turn.channel in (None, channel)]
    if not owners:
        raise EmotkError(
            f"{rttm} has turns of {some(turns, 3)}, but none of {some(missing, 3)}.\n"
            "Its second field must be the recording's key, file name or stem."
        )
    if missing:
        log.warning("%s has no turns of %s, whose rows name no speaker", rttm, some(missing))
    return found


def utterances_to_score(
    arguments: Sequence[str], keys: Collection[str] | None, utt2spk: StrPath | None
) -> list[Utterance]:
    """Those among `keys`, if it is given. Each must have a key of its own for a table."""
    name, speakers = " ".join(arguments), read_speakers(utt2spk) if utt2spk else {}
    utterances = [each for each in utterances_in(arguments) if keys is None or each.key in keys]
    listed = {each.key for each in utterances}
    if missing := set(keys or ()) - listed:
        raise EmotkError(f"{name} has no audio for {some(missing)}.")
    if len(listed) < len(utterances):
        raise EmotkError(f"{name} name some utterances twice. Score each list by itself.")
    for key in listed:
        check_key(key, name)
    return [replace(each, speaker=speakers.get(each.key, each.speaker)) for each in utterances]
