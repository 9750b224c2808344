"""Kaldi's CTM: key, channel, start, duration, phone and perhaps a confidence on each line."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence

from emotk.errors import EmotkError, excerpt
from emotk.files import StrPath
from emotk.phones.segments import Segment
from emotk.phones.sets import is_silence
from emotk.phones.times import PLAUSIBLE_SECONDS, in_order, parse_time
from emotk.tables.lists import read_lines


class PackedSegments(Mapping[str, Sequence[Segment]]):
    """Holds 24 bytes a phone, and makes an utterance's segments when they are asked for."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._codes: dict[str, int] = {}
        self._phones: list[str] = []
        self._triples: dict[str, array[float]] = {}

    def add(self, key: str, start: float, end: float, phone: str) -> None:
        if phone not in self._codes:
            self._codes[phone] = len(self._phones)
            self._phones.append(phone)
        if key not in self._triples:
            self._triples[key] = array("d")
        self._triples[key].extend((start, end, self._codes[phone]))

    def __getitem__(self, key: str) -> list[Segment]:
        values = self._triples[key]
        phones = (self._phones[int(code)] for code in values[2::3])
        return in_order(map(Segment, values[::3], values[1::3], phones), f"{self._name}, {key}")

    def __contains__(self, key: object) -> bool:
        return key in self._triples

    def __iter__(self) -> Iterator[str]:
        return iter(self._triples)

    def __len__(self) -> int:
        return len(self._triples)


def parse_ctm(lines: Iterable[tuple[int, str]], name: str) -> Mapping[str, Sequence[Segment]]:
    packed = PackedSegments(name)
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
        if length > PLAUSIBLE_SECONDS[1] and "." not in fields[3] and not is_silence(fields[4]):
            raise EmotkError(f"{where}: the phone would last {length:g} s. Give times in seconds.")
        packed.add(fields[0], start, round(start + length, 9), fields[4])
    return packed


def read_ctm(path: StrPath) -> Mapping[str, Sequence[Segment]]:
    """Each utterance's segments, in order of time. An utterance with no phones has no key."""
    return parse_ctm(read_lines(path), str(path))


def ctm_lines(key: str, segments: Iterable[Segment]) -> Iterator[str]:
    """Write times in whole milliseconds, so that neighbours meet exactly."""
    for start, end, phone in segments:
        first, last = round(start * 1000), round(end * 1000)
        if last > first:
            yield f"{key} 1 {first / 1000:.3f} {(last - first) / 1000:.3f} {phone}\n"
