"""Kaldi's CTM: key, channel, start, duration, phone and perhaps a confidence on each line."""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from emotk import files
from emotk.errors import EmotkError, excerpt
from emotk.files import StrPath
from emotk.phones.formats.times import check_unit, in_order, parse_time
from emotk.phones.intervals import Interval, is_silence
from emotk.tables.text.lists import read_lines


class PackedIntervals(Mapping[str, Sequence[Interval]]):
    """Holds 24 bytes a phone, and makes an utterance's intervals when they are asked for."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._codes: dict[str, int] = {}
        self._phones: list[str] = []
        self._triples: dict[str, dict[str, array[float]]] = {}

    def add(self, key: str, start: float, end: float, phone: str, channel: str = "") -> None:
        if phone not in self._codes:
            self._codes[phone] = len(self._phones)
            self._phones.append(phone)
        channels = self._triples.setdefault(key, {})
        if channel not in channels:
            channels[channel] = array("d")
        channels[channel].extend((start, end, self._codes[phone]))

    def _unpacked(self, values: "array[float]") -> Iterator[Interval]:
        phones = (self._phones[int(code)] for code in values[2::3])
        return map(Interval, values[::3], values[1::3], phones)

    def channel_names(self) -> set[str]:
        return set(chain.from_iterable(self._triples.values()))

    def by_channel(self, key: str) -> dict[str, list[Interval]]:
        return {
            channel: in_order(self._unpacked(values), f"{self._name}, {key}")
            for channel, values in self._triples[key].items()
        }

    def __getitem__(self, key: str) -> list[Interval]:
        """The utterance's intervals on all channels, in order of time."""
        intervals = chain.from_iterable(map(self._unpacked, self._triples[key].values()))
        return in_order(intervals, f"{self._name}, {key}")

    def __contains__(self, key: object) -> bool:
        return key in self._triples

    def __iter__(self) -> Iterator[str]:
        return iter(self._triples)

    def __len__(self) -> int:
        return len(self._triples)


def parse_ctm(lines: Iterable[tuple[int, str]], name: str) -> PackedIntervals:
    packed, durations = PackedIntervals(name), array("f")
    for number, line in lines:
        fields = line.split()
        if not fields or fields[0].startswith(";;"):
            continue
        where = f"{name}, line {number}"
        if len(fields) not in (5, 6):
            raise EmotkError(
                f"{where}: {excerpt(line)} is not a CTM line. "
                "Write key, channel, start, duration and phone: `utt1 1 0.13 0.07 ah`."
            )
        start, length = parse_time(fields[2], where), parse_time(fields[3], where)
        if length and not is_silence(fields[4]):
            durations.append(length)
        packed.add(fields[0], start, round(start + length, 9), fields[4], fields[1])
    check_unit(durations, name, "Give times in seconds.")
    return packed


def read_ctm(path: StrPath) -> PackedIntervals:
    """Each utterance's intervals, in order of time. An utterance with no phones has no key."""
    files.note_input(path, is_text=True)
    if files.is_stream(Path(path)) or not (state := files.state_of(str(path))):
        return parse_ctm(read_lines(path), str(path))
    return _read_file(str(path), state)


@lru_cache(maxsize=1)
def _read_file(path: str, _state: str) -> PackedIntervals:
    """The steps of a recipe's job share a process, and each reads the same phones."""
    return parse_ctm(read_lines(path), path)


def channel_index(name: str, all_names: Collection[str]) -> int | None:
    """The 0-based index of channel A, B... or 1, 2...; or of 0, 1... if some channel is named 0."""
    if name.isdecimal():
        return int(name) if "0" in all_names else int(name) - 1
    return ord(name.upper()) - ord("A") if re.fullmatch("[A-Za-z]", name) else None


def ctm_lines(key: str, intervals: Iterable[Interval]) -> Iterator[str]:
    """Write times in whole milliseconds, so that neighbours meet exactly."""
    for start, end, phone in intervals:
        first, last = round(start * 1000), round(end * 1000)
        if last > first:
            yield f"{key} 1 {first / 1000:.3f} {(last - first) / 1000:.3f} {phone}\n"
