"""Kaldi data directories: wav.scp, segments, and lists keyed by utterance."""

import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from emotk import files
from emotk.data.speakers import UNKNOWN, originals_beside, read_speakers, speakers_beside
from emotk.errors import EmotkError, counted, excerpt, some, tallied
from emotk.files import StrPath
from emotk.tables.streams import is_command
from emotk.tables.text.lists import (
    is_present,
    looks_like_ratings,
    read_labels,
    read_list,
    write_lines,
    write_list,
)
from emotk.tables.text.names import column_name

_WRITTEN = ".written"
"""Names the lists that emotk wrote in a folder, and so may replace."""
COMPLETE_COLUMNS = ("label", "text", "session", "fold", "split")
"""These have a line for every utterance. Any other column may lack some."""
RESERVED_COLUMNS = (*COMPLETE_COLUMNS, "spk", "aug", "uniq")


@dataclass(frozen=True, slots=True)
class Utterance:
    key: str
    audio: str
    """The value in wav.scp: a path, or a command that ends in `|`."""
    start: float = 0.0
    end: float | None = None
    """Seconds; None runs to the end of the recording."""
    channel: int | None = None
    speaker: str = ""
    """Empty if it is not known."""
    recording: str = ""
    """The key in wav.scp, if the utterance is a segment."""
    perturbation: str = ""
    """Its line in utt2aug, if it is an augmented copy: what is done to its audio as it is read."""

    @property
    def is_turn(self) -> bool:
        return self.start > 0 or self.end is not None


@dataclass(frozen=True)
class DataDir:
    utterances: list[Utterance]
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """`text`, and each list utt2NAME under its NAME, but for utt2spk and utt2aug."""

    def describe(self) -> str:
        speakers = {each.speaker for each in self.utterances} - {""}
        labels = self.columns.get("label", {}).values()
        who = counted(len(speakers), "speaker") if speakers else "speakers not known"
        classes = "rated" if looks_like_ratings(labels) else tallied(labels) or "no labels"
        return f"{counted(len(self.utterances), 'utterance')}; {who}; {classes}"

    @cached_property
    def _by_key(self) -> dict[str, Utterance]:
        return {each.key: each for each in self.utterances}

    def subset(self, keys: Iterable[str]) -> "DataDir":
        chosen = sorted(keys)
        columns = {
            name: {key: column[key] for key in chosen if key in column}
            for name, column in self.columns.items()
        }
        return DataDir([self._by_key[key] for key in chosen], columns)


def audio_of_path(path: StrPath) -> str:
    """The wav.scp value that reads this file from any folder, whatever its name looks like."""
    name = files.absolute(path)
    if len(name.splitlines()) > 1:
        raise EmotkError(f"{excerpt(name)} has a line break in its name. Rename the file.")
    return f"cat {shlex.quote(name)} |" if is_command(name) or name != name.strip() else name


def _file_name(column: str) -> str:
    return "text" if column == "text" else f"utt2{column}"


def _segment(key: str, line: str, recordings: Mapping[str, str], path: Path) -> Utterance:
    recording, *numbers = line.split()
    try:
        start, end = map(float, numbers[:2])
        channel = int(" ".join(numbers[2:])) if numbers[2:] else None
    except ValueError:
        raise EmotkError(
            f"{path}, key {key}: {excerpt(line)} is not `recording start end [channel]`, "
            "with times in seconds such as 3.25."
        ) from None
    if not (0 <= start < math.inf and (end == -1 or start < end < math.inf)) or (channel or 0) < 0:
        raise EmotkError(
            f"{path}, key {key}: {excerpt(line)} needs a start of 0 or more, an end after it "
            "(or -1), and a channel counted from 0."
        )
    if recording not in recordings:
        raise EmotkError(f"{path}, key {key}: recording {recording} is not in wav.scp.")
    audio = recordings[recording]
    return Utterance(key, audio, start, None if end == -1 else end, channel, recording=recording)


def read_audio_list(path: StrPath) -> list[Utterance]:
    """Read AUDIO, a data directory or a wav.scp, in the order of its lines."""
    given = Path(str(path).removeprefix("scp:").removeprefix("scp,p:"))
    is_folder = given.is_dir()
    wav_scp = given / "wav.scp" if is_folder else given
    if is_folder and not is_present(wav_scp):
        raise EmotkError(f"{given} has no wav.scp. Make a data directory with prepare-data.")
    recordings = read_list("-" if str(wav_scp) == "-" else wav_scp)
    if is_folder and is_present(segments := given / "segments"):
        lines = read_list(segments)
        utterances = [_segment(key, line, recordings, segments) for key, line in lines.items()]
    else:
        utterances = [Utterance(key, audio) for key, audio in recordings.items()]
    if is_folder and is_present(utt2spk := given / "utt2spk"):
        speakers = read_speakers(utt2spk)
        if missing := [each.key for each in utterances if each.key not in speakers]:
            raise EmotkError(f"{utt2spk} has no speaker for {some(missing)}.")
    else:
        speakers = speakers_beside(wav_scp, recordings) if wav_scp.name == "wav.scp" else {}
    utt2aug = wav_scp.with_name("utt2aug")
    perturbations = read_list(utt2aug) if wav_scp.name == "wav.scp" and is_present(utt2aug) else {}
    return [
        replace(u, speaker=speakers.get(u.key, ""), perturbation=perturbations.get(u.key, ""))
        for u in utterances
    ]


def _other_columns(root: Path, keys: set[str]) -> dict[str, dict[str, str]]:
    """Lines for other utterances are passed over, as Kaldi's scripts leave them in such lists."""
    is_present(root / _WRITTEN)  # it changes when an import adds a column
    columns = {}
    for path in sorted(root.glob("utt2?*")):
        name = path.name.removeprefix("utt2")
        if name == column_name(name) and name not in RESERVED_COLUMNS and path.is_file():
            listed = read_list(path, allow_empty=True)
            columns[name] = {key: value for key, value in listed.items() if value and key in keys}
    return columns


def read_data_dir(folder: StrPath, *, partial_labels: bool = False) -> DataDir:
    """Read a data directory, and check that its lists have the same keys.

    With `partial_labels`, utt2label may lack some of them.
    """
    root = Path(folder)
    if not root.is_dir():
        raise EmotkError(f"{folder} is not a data directory: no such folder.")
    utterances = read_audio_list(root)
    if not utterances:
        raise EmotkError(f"{folder} has no utterances.")
    keys = {each.key for each in utterances}
    columns = {}
    for name in COMPLETE_COLUMNS:
        if not is_present(path := root / _file_name(name)):
            continue
        may_lack = name == "label" and partial_labels
        if name == "label":
            column = read_labels(path, partial=may_lack)
        else:
            column = read_list(path, allow_empty=True)
        if extra := column.keys() - keys:
            raise EmotkError(f"{path} lists utterances that have no audio: {some(extra)}.")
        if not may_lack and (missing := keys - column.keys()):
            raise EmotkError(f"{path} has no line for {some(missing)}.")
        if column:
            columns[name] = column
    if originals := originals_beside(root / "wav.scp", (each.key for each in utterances)):
        columns["uniq"] = originals
    return DataDir(utterances, columns | _other_columns(root, keys))


def _segment_line(utterance: Utterance) -> str:
    end = -1 if utterance.end is None else utterance.end
    channel = "" if utterance.channel is None else utterance.channel
    return f"{utterance.recording or utterance.key} {utterance.start} {end} {channel}"


def listed_speakers(utterances: Sequence[Utterance]) -> dict[str, str]:
    """The lines of utt2spk. If no speaker is known, each key stands for its own, as in Kaldi."""
    knows_some = any(each.speaker for each in utterances)
    return {u.key: u.speaker or (UNKNOWN if knows_some else u.key) for u in utterances}


def write_data_dir(
    folder: StrPath, data: DataDir, notes: Iterable[str] | None = None, layout: str = ""
) -> None:
    """wav.scp is deleted first and written last, so that a partial directory is never read."""
    root = Path(folder)
    utterances = sorted(data.utterances, key=lambda each: each.key)
    speakers = listed_speakers(utterances)
    by_speaker: dict[str, list[str]] = {}
    for key, speaker in speakers.items():
        by_speaker.setdefault(speaker, []).append(key)
    lists = {
        _file_name(name): column
        for name, column in data.columns.items()
        if column or name not in COMPLETE_COLUMNS
    }
    lists["utt2spk"] = speakers
    lists["spk2utt"] = {speaker: " ".join(keys) for speaker, keys in by_speaker.items()}
    if any(each.recording or each.channel is not None for each in utterances):
        lists["segments"] = {each.key: _segment_line(each) for each in utterances}
    if perturbations := {each.key: each.perturbation for each in utterances if each.perturbation}:
        lists["utt2aug"] = perturbations
    lists["wav.scp"] = {each.recording or each.key: each.audio for each in utterances}
    texts = ({} if notes is None else {"notes": notes}) | ({"layout": [layout]} if layout else {})
    record = root / _WRITTEN
    ours = record.read_text("utf-8").split() if record.exists() else []
    names = ["wav.scp", "segments", "spk2utt", "notes", *map(_file_name, RESERVED_COLUMNS), *lists]
    names += [*texts, *(path.name for path in root.glob("*") if path.name in ours)]
    for name in names:
        files.refuse_to_overwrite_input(root / name)
        if (root / name).exists() and name not in ours:
            raise EmotkError(f"{root / name} is not emotk's, and would be lost. Name a new folder.")
    for name in names:
        (root / name).unlink(missing_ok=True)
    write_lines(record, [" ".join([*lists, *texts])])
    for name, lines in texts.items():
        write_lines(root / name, lines)
    for name, values in lists.items():
        write_list(root / name, values)
