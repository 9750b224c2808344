"""Finding label files, and the labelled recordings or utterances in each."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from emotk import files
from emotk.errors import EmotkError
from emotk.phones.formats.ctm import PackedIntervals, read_ctm
from emotk.phones.formats.line_formats import HTK_RATE, parse_lablaut, parse_spans, split_mlf
from emotk.phones.formats.textgrid import read_speaker_tiers
from emotk.phones.intervals import Interval
from emotk.settings import Settings, setting
from emotk.tables.text.lists import read_lines

ENDINGS = {
    "htk": (".lab", ".rec"),
    "mlf": (".mlf",),
    "ctm": (".ctm",),
    "textgrid": (".textgrid",),
    "timit": (".phn",),
    "lablaut": (".lablaut",),
    "seconds": (".txt", ".lab"),
}
_FORMAT_OF_ENDING = {
    end: form for form, ends in ENDINGS.items() if form != "seconds" for end in ends
}


@dataclass(frozen=True)
class LabelSettings(Settings):
    label_format: str = setting(
        "auto",
        "Format of the labels. auto: by each file's ending. htk: .lab or .rec, in units of 100 ns. "
        "mlf: an HTK master label file. ctm: Kaldi's. textgrid: Praat's. timit: .phn, in samples. "
        "lablaut: EmoDB's. seconds: `start end phone` lines, as Audacity writes.",
        choices=("auto", *ENDINGS),
    )
    alphabet: str = setting(
        "auto",
        "Alphabet of the labels. auto: whichever has most of a recording's symbols. arpabet: as in "
        "TIMIT and CMUdict. ipa: Unicode IPA. sampa: SAMPA. emodb: EmoDB's variant of SAMPA.",
        choices=("auto", "arpabet", "ipa", "sampa", "emodb"),
    )
    tier: str = setting("", "TextGrid tier to read. Unset: the only one, or one named like phones.")
    label_rate: int = setting(16000, "Sample rate of the times in timit labels, Hz.", low=1)


Tracks = Mapping[str, Sequence[Interval]]
"""Labels by a CTM's channel or a TextGrid's speaker. Labels that have neither come under ""."""


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of one recording or utterance, not yet read."""

    name: str
    """The key, or the file's stem."""
    folders: tuple[str, ...]
    """The file's parent folders, outermost first. They tell files of one name apart."""
    origin: str
    form: str
    read: Callable[[], Tracks]
    channel_names: frozenset[str] = frozenset()
    """All the channel names in the CTM that these labels come from."""


def _read_file(path: Path, form: str, settings: LabelSettings) -> Tracks:
    if form == "textgrid":
        return read_speaker_tiers(path, settings.tier)
    if form == "lablaut":
        return {"": parse_lablaut(read_lines(path), str(path))}
    per_second = {"htk": HTK_RATE, "timit": settings.label_rate, "seconds": 1}[form]
    return {"": parse_spans(read_lines(path), str(path), per_second)}


def _labels_in_mlf(path: str) -> Iterator[Labels]:
    packed = PackedIntervals(path)
    for number, (pattern, lines) in enumerate(split_mlf(read_lines(path), path)):
        intervals = parse_spans(lines, path, HTK_RATE)
        if not intervals:
            continue
        for interval in intervals:
            packed.add(str(number), *interval)
        file = PurePosixPath(pattern)
        folders = tuple(each for each in file.parent.parts if each != "*")
        read = partial(packed.by_channel, str(number))
        yield Labels(file.stem, folders, f"{path} ({pattern})", "mlf", read)


def _labels_in(path: str, form: str, settings: LabelSettings) -> Iterator[Labels]:
    if form == "ctm":
        ctm = read_ctm(path)
        channels = frozenset(ctm.channel_names())
        for key in ctm:
            yield Labels(key, (), path, form, partial(ctm.by_channel, key), channels)
    elif form == "mlf":
        yield from _labels_in_mlf(path)
    else:
        file = Path(path)
        name = file.stem.removesuffix("xx") if form == "lablaut" else file.stem
        read = partial(_read_file, file, form, settings)
        folders = Path(files.absolute(file)).parent.parts
        yield Labels(unquote(name) if "%2F" in name else name, folders, path, form, read)


def find_labels(path: str, settings: LabelSettings) -> Iterator[Labels]:
    """The labels in a file, or in a folder and all folders below it."""
    asked = settings.label_format
    formats = _FORMAT_OF_ENDING if asked == "auto" else dict.fromkeys(ENDINGS[asked], asked)
    if not Path(path).is_dir():
        if path != "-":
            Path(path).stat()
        form = formats.get(Path(path).suffix.lower(), asked)
        if form == "auto":
            raise EmotkError(
                f"the ending of {path} does not tell its format. "
                f"Give --label-format: {', '.join(ENDINGS)}."
            )
        yield from _labels_in(path, form, settings)
        return
    found = False
    for folder, below, names in os.walk(path):
        below[:] = sorted(each for each in below if not each.startswith("."))
        for name in sorted(names):
            file = Path(folder, name)
            if file.suffix.lower() in formats and not name.startswith("."):
                found = True
                yield from _labels_in(str(file), formats[file.suffix.lower()], settings)
    if not found:
        raise EmotkError(f"{path} has no label files. Their names end in {', '.join(formats)}.")
