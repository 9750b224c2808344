"""The phones of a list of utterances: gathered, mapped to classes and written, with a log."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from emotk import files
from emotk.data.directory import Utterance
from emotk.errors import EmotkError, counted, some
from emotk.phones.formats.ctm import ctm_lines
from emotk.phones.formats.importing import LabelImporter
from emotk.phones.formats.textgrid import format_tiers
from emotk.phones.intervals import Alignment, Interval
from emotk.phones.maps import PhoneMap
from emotk.tables.text.lists import read_list

log = logging.getLogger(__name__)
_MAX_NAMED = 50


class Labelled(NamedTuple):
    key: str
    intervals: Sequence[Interval]
    alphabet: str
    seconds: float


def _warn(keys: Sequence[str], what: str) -> None:
    if keys:
        log.warning("%s %s: %s", counted(len(keys), "utterance"), what, some(keys, _MAX_NAMED))


def _with_counts(counts: Counter[str], most: int) -> str:
    shown = ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(most))
    return shown + (f" and {len(counts) - most:,} more" if len(counts) > most else "")


def read_transcripts(
    text: str | None, audio: str, utterances: Sequence[Utterance]
) -> dict[str, str]:
    if text is None:
        text = str(Path(audio, "text"))
        files.note_input(text)
        if not Path(text).is_file():
            return {}
    lines = read_list(text, allow_empty=True)
    if not any(each.key in lines for each in utterances):
        raise EmotkError(
            f"{text} has none of the keys of {audio}, such as {utterances[0].key}. "
            "Each line is a key, a space and the words."
        )
    _warn([each.key for each in utterances if not lines.get(each.key)], "without a transcript")
    return lines


def aligned(alignments: Iterable[tuple[str, float, Alignment]]) -> Iterator[Labelled]:
    """Convert (key, seconds, alignment) triples, and at the end log OOV words and failures."""
    forced: Counter[bool] = Counter()
    failures: dict[str, list[str]] = {}
    unknown: Counter[str] = Counter()
    for key, seconds, alignment in alignments:
        forced[alignment.forced] += 1
        unknown.update(alignment.unknown_words)
        if alignment.failure:
            failures.setdefault(alignment.failure, []).append(key)
        yield Labelled(key, alignment.intervals, "arpabet", seconds)
    if unknown:
        log.warning("words that the dictionary lacks: %s", _with_counts(unknown, _MAX_NAMED))
    for reason, keys in failures.items():
        _warn(keys, f"went to the phone loop ({reason})")
    log.info("aligned %d to a transcript and %d by the phone loop", forced[True], forced[False])


def imported(utterances: Iterable[Utterance], importer: LabelImporter) -> Iterator[Labelled]:
    missing = []
    alphabets: Counter[str] = Counter()
    for utterance in utterances:
        if found := importer.labels_of(utterance):
            intervals, alphabet = found
            alphabets[alphabet] += 1
            labelled = intervals[-1].end if intervals else 0
            seconds = labelled if utterance.end is None else utterance.end - utterance.start
            yield Labelled(utterance.key, intervals, alphabet, seconds)
        else:
            missing.append(utterance.key)
    if not alphabets:
        if importer.names <= set(missing):
            raise EmotkError(f"{importer.path} holds no labels: it is empty.")
        raise EmotkError(
            f"{importer.path} has no labels for {some(missing, 3)}; it names "
            f"{some(importer.names, 3) or 'nothing'}.\n"
            "Labels are matched by utterance key, recording key or the audio file's stem."
        )
    _warn(missing, "without labels")
    log.info("alphabet of the labels: %s", _with_counts(alphabets, _MAX_NAMED))


def mapped(results: Iterable[Labelled], phone_map: PhoneMap) -> Iterator[Labelled]:
    utterances = phones = 0
    empty = []
    for result in results:
        intervals = phone_map.apply(result.intervals, result.alphabet)
        utterances += 1
        phones += len(intervals)
        if not intervals:
            empty.append(result.key)
        yield result._replace(intervals=intervals)
    if phone_map.unmapped.total() > phones:
        raise EmotkError(
            f"the phone map lacks most of the symbols: {_with_counts(phone_map.unmapped, 8)}.\n"
            "Give --phone-map a file with a symbol and its class on each line, or `none`."
        )
    if phone_map.unmapped:
        symbols = _with_counts(phone_map.unmapped, 1000)
        log.warning("left out symbols that the phone map lacks: %s", symbols)
    _warn(empty, "without a phone")
    log.info("wrote %s for %s", counted(phones, "phone"), counted(utterances, "utterance"))


def write_ctm(results: Iterable[Labelled], out: str) -> None:
    with files.publish_text(out) as file:
        for result in results:
            file.writelines(ctm_lines(result.key, result.intervals))


def write_textgrids(results: Iterable[Labelled], out: str) -> None:
    if out == "-" or Path(out).is_file():
        raise EmotkError(
            f"--textgrids writes a file for each utterance, so {out} must be a folder."
        )
    with files.publish_folder(out) as folder:
        for key, intervals, _, seconds in results:
            path = folder / f"{key.replace('/', '%2F')}.TextGrid"
            with path.open("x", encoding="utf-8") as file:  # fails if the file system merges names
                file.write(format_tiers({"phones": intervals}, seconds))
