import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from emotk import files
from emotk.audio.clips import Clip
from emotk.audio.decoding import RATE_LIMITS
from emotk.audio.pieces import LONGEST_SECONDS, PieceSettings, pieces_of
from emotk.cli._audio import audio_options, map_clips
from emotk.cli._command import (
    class_priors_option,
    command,
    make_settings,
    settings_options,
    threads_option,
)
from emotk.errors import EmotkError, some, tallied
from emotk.systems.predictor import Evidence, Norms, Predictor
from emotk.systems.sources import live_audio, utterances_in
from emotk.systems.timeline import Row, RowWriter, smoothed, write_timelines
from emotk.tables.datadir import Utterance
from emotk.tables.lists import read_list

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Heard:
    utterance: Utterance
    seconds: float
    pieces: list[tuple[float, float, Evidence]]


def _hear(
    predictor: Predictor, utterances: Sequence[Utterance], settings: PieceSettings, **reading: Any
) -> Iterator[Heard]:
    def hear(utterance: Utterance, clip: Clip) -> Heard:
        rate = clip.source_rate
        if clip.seconds <= LONGEST_SECONDS:
            samples = np.concatenate([np.empty(0, np.float32), *clip.blocks(rate)])
            return Heard(
                utterance, clip.seconds, [(0.0, clip.seconds, predictor.listen(samples, rate))]
            )
        found = [
            (p.start, p.end, predictor.listen(p.samples, rate))
            for p in pieces_of(clip.blocks(rate), rate, settings)
        ]
        return Heard(
            utterance,
            clip.seconds,
            found or [(0.0, clip.seconds, Evidence(None, ["no sound stands out"]))],
        )

    return map_clips(hear, utterances, forks=predictor.forks, **reading)


def _norms_by_speaker(predictor: Predictor, heard: Iterable[Heard]) -> dict[str, Norms]:
    evidence: dict[str, list[Evidence]] = defaultdict(list)
    for each in heard:
        evidence[each.utterance.speaker] += [found for *_, found in each.pieces]
    return {
        name: predictor.norms_of(own, f"speaker {name}" if name else "the enrolment")
        for name, own in evidence.items()
        if not name or any(each.inputs for each in own)
    }


def _with_speakers(utterances: list[Utterance], utt2spk: str | None) -> list[Utterance]:
    named = read_list(utt2spk) if utt2spk else {}
    found = [
        replace(u, speaker=named.get(u.key) or named.get(Path(u.key).stem, u.speaker))
        for u in utterances
    ]
    if unknown := [each.key for each in found if not each.speaker]:
        raise EmotkError(
            f"the model is speaker-normalised, and the speaker of {some(unknown)} is not known.\n"
            "Give --utt2spk, or other audio of the speaker with --enrol."
        )
    return found


@command(
    "predict model.h5 calls/ > labels.tsv\n"
    "predict --smooth 0.5 --timelines out/ model.h5 meeting.m4a\n"
    "arecord -q -f S16_LE -r 16000 | predict model.h5 -"
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["tsv", "jsonl"]),
    default="tsv",
    show_default=True,
    help="Of the output.",
)
@click.option(
    "--output",
    metavar="FILE",
    default="-",
    help="Write here, whole or not at all.  [default: standard output]",
)
@settings_options(PieceSettings)
@click.option(
    "--smooth",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="WEIGHT",
    help="Mix each piece's scores with its neighbours', at this weight.",
)
@click.option(
    "--timelines",
    metavar="DIR",
    help="Also write a Praat TextGrid and a picture of each long recording.",
)
@class_priors_option
@click.option(
    "--utt2spk",
    metavar="FILE",
    help="Speaker-normalised models: the speaker of each key, path or file stem.",
)
@click.option(
    "--enrol",
    multiple=True,
    metavar="AUDIO",
    help="Speaker-normalised models: other audio of the one speaker. May be repeated.",
)
@click.option(
    "--raw-rate",
    type=click.IntRange(*RATE_LIMITS),
    metavar="HZ",
    help="Standard input is raw mono 16-bit little-endian samples at this rate.",
)
@audio_options
@threads_option
@click.argument("model")
@click.argument("audio", nargs=-1, required=True)
def main(
    form: str,
    output: str,
    min_pause: float | None,
    smooth: float,
    timelines: str | None,
    class_priors: str | None,
    utt2spk: str | None,
    enrol: tuple[str, ...],
    raw_rate: int | None,
    model: str,
    audio: tuple[str, ...],
    **reading: Any,
) -> None:
    """Label audio with a model from pack-model.

    AUDIO is files, folders, a wav.scp or data directory, or - for a live stream. A file of up to
    15 s gets one row. A longer one, and a stream, gets a row for each piece of speech.
    """
    settings = make_settings(PieceSettings, {"min_pause": min_pause})
    is_live = "-" in audio
    if is_live and (len(audio) > 1 or smooth or timelines or utt2spk):
        raise EmotkError(
            "a live stream comes alone, and without --smooth, --timelines or --utt2spk."
        )
    if raw_rate and not is_live:
        raise EmotkError("--raw-rate describes standard input, which is named -.")
    predictor = Predictor(model)
    if (enrol or utt2spk) and not predictor.needs_speakers:
        raise EmotkError(f"{model} is not speaker-normalised. Leave out --enrol and --utt2spk.")
    enrolled: Norms = ()
    if enrol:
        samples = [replace(each, speaker="") for each in utterances_in(enrol)]
        enrolled = _norms_by_speaker(predictor, _hear(predictor, samples, settings, **reading))[""]

    def live_rows() -> Iterator[Row]:
        if predictor.needs_speakers and not enrol:
            raise EmotkError(f"{model} is speaker-normalised, so a stream needs --enrol.")
        predictor.warm_up()
        blocks, rate = live_audio(raw_rate, reading["channel"])
        for piece in pieces_of(blocks, rate, settings):
            found = predictor.decide(predictor.listen(piece.samples, rate), enrolled, class_priors)
            yield Row("-", piece.start, piece.end, found)

    def file_rows() -> Iterator[Row]:
        utterances, norms, names = utterances_in(audio), {}, set[str]()
        learns_norms = predictor.needs_speakers and not enrol
        if learns_norms:
            utterances = _with_speakers(utterances, utt2spk)
        heard: Iterable[Heard] = _hear(predictor, utterances, settings, **reading)
        if learns_norms:
            heard = list(heard)
            norms = _norms_by_speaker(predictor, heard)
        for each in heard:
            key, own = each.utterance.key, norms.get(each.utterance.speaker, enrolled)
            rows = [
                Row(key, a, b, predictor.decide(found, own, class_priors))
                for a, b, found in each.pieces
            ]
            rows = smoothed(rows, smooth) if smooth else rows
            if timelines and each.seconds > LONGEST_SECONDS:
                name = Path(key).stem
                while name in names:
                    name += "+"
                names.add(name)
                if name != Path(key).stem:
                    log.info("the timeline of %s is named %s", key, name)
                write_timelines(f"{timelines}/{name}", rows, predictor.classes, each.seconds)
            yield from rows

    labels: Counter[str] = Counter()
    with files.publish_text(output) as file:
        writer = RowWriter(file, predictor.classes, form)
        for row in live_rows() if is_live else file_rows():
            writer.write(row)
            labels[row.prediction.label] += 1
    log.info("%s", tallied(labels.elements()) or "no speech was found")
