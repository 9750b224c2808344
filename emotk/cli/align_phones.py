"""align-phones: forced alignment, phone recognition, or import of existing labels."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from emotk import files
from emotk.audio.clips import Clip
from emotk.cli._audio import audio_options, map_clips
from emotk.cli._command import (
    command,
    flag,
    keys_option,
    make_settings,
    progress,
    settings_options,
    threads_option,
)
from emotk.errors import EmotkError, counted, some
from emotk.phones.ctm import ctm_lines
from emotk.phones.importing import LabelImporter
from emotk.phones.label_files import LabelSettings
from emotk.phones.maps import PhoneMap
from emotk.phones.segments import Segment
from emotk.phones.textgrid import format_textgrid
from emotk.settings import Settings
from emotk.tables.datadir import Utterance, read_audio_list
from emotk.tables.lists import read_list

log = logging.getLogger(__name__)
_MOST_NAMED = 50


class _Labelled(NamedTuple):
    key: str
    segments: Sequence[Segment]
    alphabet: str
    seconds: float


def _warn(keys: Sequence[str], what: str) -> None:
    if keys:
        log.warning("%s %s: %s", counted(len(keys), "utterance"), what, some(keys, _MOST_NAMED))


def _with_counts(counts: Counter[str], most: int) -> str:
    shown = ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(most))
    return shown + (f" and {len(counts) - most:,} more" if len(counts) > most else "")


def _transcripts(text: str | None, audio: str, utterances: Sequence[Utterance]) -> dict[str, str]:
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


def _align(
    utterances: Sequence[Utterance], transcripts: Mapping[str, str], **reading: Any
) -> Iterator[_Labelled]:
    from emotk.phones import sphinx
    from emotk.phones.aligner import Aligner, Alignment
    from emotk.phones.observations import RATE

    aligner = Aligner(sphinx.read_model(), sphinx.read_dictionary() if transcripts else {})

    def work(utterance: Utterance, clip: Clip) -> tuple[str, float, Alignment]:
        text = transcripts.get(utterance.key, "")
        return utterance.key, clip.seconds, aligner.align(clip.blocks(RATE), clip.seconds, text)

    forced: Counter[bool] = Counter()
    failures: dict[str, list[str]] = {}
    unknown: Counter[str] = Counter()
    for key, seconds, alignment in map_clips(work, utterances, **reading):
        forced[alignment.forced] += 1
        unknown.update(alignment.unknown_words)
        if alignment.failure:
            failures.setdefault(alignment.failure, []).append(key)
        yield _Labelled(key, alignment.segments, "arpabet", seconds)
    if unknown:
        log.warning("words that the dictionary lacks: %s", _with_counts(unknown, _MOST_NAMED))
    for reason, keys in failures.items():
        _warn(keys, f"went to the phone loop ({reason})")
    log.info("aligned %d to a transcript and %d by the phone loop", forced[True], forced[False])


def _import(
    utterances: Sequence[Utterance], path: str, settings: LabelSettings
) -> Iterator[_Labelled]:
    importer = LabelImporter(path, settings)
    missing = []
    alphabets: Counter[str] = Counter()
    for utterance in progress(utterances, len(utterances)):
        if found := importer.labels_of(utterance):
            segments, alphabet = found
            alphabets[alphabet] += 1
            labelled = segments[-1].end if segments else 0
            seconds = labelled if utterance.end is None else utterance.end - utterance.start
            yield _Labelled(utterance.key, segments, alphabet, seconds)
        else:
            missing.append(utterance.key)
    if not alphabets:
        if importer.names <= set(missing):
            raise EmotkError(f"{path} holds no labels: it is empty.")
        raise EmotkError(
            f"{path} has no labels for {some(missing, 3)}; it names "
            f"{some(importer.names, 3) or 'nothing'}.\n"
            "Labels are matched by utterance key, recording key or the audio file's stem."
        )
    _warn(missing, "without labels")
    log.info("alphabet of the labels: %s", _with_counts(alphabets, _MOST_NAMED))


def _mapped(results: Iterable[_Labelled], phone_map: PhoneMap) -> Iterator[_Labelled]:
    utterances = phones = 0
    empty = []
    for result in results:
        segments = phone_map.apply(result.segments, result.alphabet)
        utterances += 1
        phones += len(segments)
        if not segments:
            empty.append(result.key)
        yield result._replace(segments=segments)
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


def _write_ctm(results: Iterable[_Labelled], out: str) -> None:
    with files.publish_text(out) as file:
        for result in results:
            file.writelines(ctm_lines(result.key, result.segments))


def _write_textgrids(results: Iterable[_Labelled], out: str) -> None:
    if out == "-" or Path(out).is_file():
        raise EmotkError(
            f"--textgrids writes a file for each utterance, so {out} must be a folder."
        )
    with files.publish_folder(out) as folder:
        for key, segments, _, seconds in results:
            # Exclusive, for file systems on which two keys can be one name.
            with (folder / f"{key.replace('/', '%2F')}.TextGrid").open(
                "x", encoding="utf-8"
            ) as file:
                file.write(format_textgrid(segments, seconds))


@command(
    "align-phones data/train phones.ctm\n"
    "align-phones --textgrids --phone-map none data/train grids\n"
    "align-phones --labels emodb/lablaut data/emodb phones.ctm"
)
@click.option("--text", metavar="FILE", help="Transcripts.  [default: the data directory's text]")
@flag("--ignore-text", "Use the phone loop even where the data directory has a transcript.")
@click.option("--labels", metavar="PATH", help="Import the labels in this file or folder.")
@settings_options(LabelSettings)
@click.option(
    "--phone-map",
    default="sethu",
    metavar="sethu|none|FILE",
    show_default=True,
    help="Sethu's 23 classes, the symbols as they are, or a file of `symbol class` lines.",
)
@flag("--textgrids", "Make OUT a folder with a Praat TextGrid for each utterance.")
@keys_option
@audio_options
@threads_option
@click.argument("audio")
@click.argument("out")
def main(
    audio: str,
    out: str,
    text: str | None,
    ignore_text: bool,
    labels: str | None,
    phone_map: str,
    textgrids: bool,
    keys: set[str] | None,
    channel: int | None,
    skip_bad: bool,
    threads: int,
    **label_options: Any,
) -> None:
    """Find the phones of English speech, or import existing phone labels.

    AUDIO is a data directory or a wav.scp. An utterance with a transcript is aligned to it. One
    with none, or with one that does not fit, goes through a phone loop. OUT is a CTM whose times
    count from each utterance's start; - is standard output.
    """
    if text is not None and (ignore_text or labels is not None):
        other = "--ignore-text" if ignore_text else "--labels"
        raise EmotkError(f"--text has no meaning with {other}. Leave one of them out.")
    mapping = PhoneMap(phone_map)
    utterances = read_audio_list(audio)
    if keys is not None:
        if absent := keys - {each.key for each in utterances}:
            raise EmotkError(f"--keys lists utterances that {audio} lacks: {some(absent)}.")
        utterances = [each for each in utterances if each.key in keys]
    results: Iterable[_Labelled]
    if not utterances:
        log.warning("%s has no utterances", audio)
        results = []
    elif labels is not None:
        results = _import(utterances, labels, make_settings(LabelSettings, label_options))
    else:
        make_settings(Settings, label_options, "without --labels")
        transcripts = {} if ignore_text else _transcripts(text, audio, utterances)
        results = _align(
            utterances, transcripts, channel=channel, skip_bad=skip_bad, threads=threads
        )
    (_write_textgrids if textgrids else _write_ctm)(_mapped(results, mapping), out)
