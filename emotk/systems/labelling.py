"""From audio to rows: telling talkers apart, finding their speech, and scoring it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from emotk.arrays import Floats
from emotk.audio import vad
from emotk.audio.channels import Talkers, each_channel, find_live_talkers, find_talkers
from emotk.audio.segmentation import LONGEST_SECONDS, SHORTEST_SECONDS, speech_segments
from emotk.errors import EmotkError, some
from emotk.features.activity import is_telephone_band
from emotk.features.framing import even_blocks
from emotk.features.samples import mix_down
from emotk.settings import Settings, setting
from emotk.systems.graph import Enrolment
from emotk.systems.system import Analysis, System
from emotk.systems.timeline import (
    NO_SPEECH,
    Prediction,
    Row,
    Timeline,
    Waveform,
    label_of,
    smoothed,
)
from emotk.tables.datadir import Utterance

_WIDE_BAND = 6000
_WAVEFORM_STEPS, _LEAST_WAVEFORM_STEP = 2000, 0.01


@dataclass(frozen=True)
class LabellingSettings(Settings):
    min_pause: float = setting(0.35, "A pause of this many seconds ends a row.", low=0.1, high=5)
    smooth: float = setting(
        0.0, "Mix each row's scores with its neighbours', at this weight.", low=0, high=1
    )
    split_channels: str = setting(
        "auto",
        "Label each channel apart. auto does so if they hold different talkers.",
        choices=("auto", "always", "never"),
    )


class Audio(Protocol):
    """A clip, or samples in memory. Each call reads it from its start."""

    source_rate: int
    seconds: float
    channels: int
    channel: int | None

    def blocks(self, rate: int) -> Iterator[Floats]: ...

    def channel_blocks(self, rate: int) -> Iterator[Floats]: ...


MapAudio = Callable[[Callable[[Utterance, Audio], Any], Sequence[Utterance]], Iterator[Any]]
"""Opens each utterance, applies a function to it, and gives the results in order."""


@dataclass(frozen=True)
class Evidence:
    """What the system made of some samples, before it knows their speaker."""

    analysis: Analysis | None
    """None if they hold no speech."""
    note: str = ""


_NOTHING = Evidence(None, "no speech detected")


@dataclass(frozen=True)
class _Span:
    """A row that is not scored yet. Its times count from the start of its utterance."""

    start: float
    end: float
    channel: int | None
    speech_seconds: float
    evidence: Evidence


def _joined(blocks: Iterable[Floats]) -> Floats:
    return np.concatenate([np.empty(0, np.float32), *blocks])


def _recording_of(utterance: Utterance) -> str:
    return utterance.recording or utterance.key


def _by_recording(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Bring each recording's segments together, in order of time."""
    places: dict[tuple[str, str], int] = {}
    return sorted(
        utterances,
        key=lambda u: (places.setdefault((_recording_of(u), u.audio), len(places)), u.start),
    )


def _waveform(utterance: Utterance, audio: Audio) -> Waveform:
    step = int(audio.source_rate * max(_LEAST_WAVEFORM_STEP, audio.seconds / _WAVEFORM_STEPS))
    blocks = even_blocks(audio.channel_blocks(audio.source_rate), step)
    peaks = np.array([np.abs(each).max(axis=0) for each in blocks]).reshape(-1, audio.channels)
    return Waveform(utterance.speaker, utterance.start, utterance.start + audio.seconds, peaks)


@dataclass(frozen=True)
class Labeller:
    system: System
    settings: LabellingSettings
    priors: str | None = None
    """As --class-priors spells them."""
    enrolment: Enrolment | None = None
    """Of the one speaker of all the audio, if the system is speaker-normalised."""
    measures_speech: bool = False
    """Whether to find the seconds of speech in short clips, which slows their labelling."""
    keeps_waveforms: bool = False

    def _analyse_speech(self, samples: Floats, rate: int) -> Evidence:
        top, note = self.system.top_frequency, ""
        if rate / 2 < top:
            note = f"lacks the band over {rate // 2} Hz"
        elif top > _WIDE_BAND and is_telephone_band(samples, rate):
            note = "lacks the band over 4000 Hz"
        return Evidence(self.system.analyse(samples, rate), note)

    def analyse(self, samples: Floats, rate: int) -> Evidence:
        """Take one utterance of float32 mono samples."""
        if len(samples) < SHORTEST_SECONDS * rate:
            return Evidence(None, "too short")
        return self._analyse_speech(samples, rate) if vad.has_speech(samples, rate) else _NOTHING

    def decide(self, evidence: Evidence, enrolment: Enrolment | None = None) -> Prediction:
        if evidence.analysis is None:
            return Prediction(NO_SPEECH, {}, evidence.note)
        own = self.enrolment if enrolment is None else enrolment
        values, notes = self.system.score(evidence.analysis, own, self.priors)
        scores = dict(zip(self.system.classes, values.tolist(), strict=True))
        note = "; ".join(dict.fromkeys(filter(None, [evidence.note, *notes])))
        return Prediction(label_of(scores, self.system.is_ratings), scores, note)

    def _enrol(self, evidence: Iterable[Evidence], whose: str) -> Enrolment:
        analyses = [each.analysis for each in evidence if each.analysis is not None]
        if len(analyses) < 2:
            raise EmotkError(
                f"the model is speaker-normalised, and {whose} has under two utterances.\n"
                "Give more of that speaker's speech, in varied moods, or use another model."
            )
        return self.system.enrol(analyses)

    def enrolled(self, evidence: Iterable[Evidence]) -> "Labeller":
        """A labeller for the one speaker of this evidence."""
        return replace(self, enrolment=self._enrol(evidence, "the enrolment"))

    def evidence_in(self, utterance: Utterance, audio: Audio) -> list[Evidence]:
        return [span.evidence for span in self._spans(utterance, audio)]

    def talkers_in(self, audio: Audio) -> Talkers | None:
        """None if the audio is read as one channel."""
        wanted, rate = self.settings.split_channels, audio.source_rate
        if audio.channels == 1 or audio.channel is not None or wanted == "never":
            return None
        found = find_talkers(audio.channel_blocks(rate), rate, audio.channels)
        if wanted == "always" and (found is None or len(found.channels) < audio.channels):
            return each_channel(audio.channels)
        return found

    def _segment_spans(
        self, blocks: Iterable[Floats], rate: int, talkers: Talkers | None, channel: int | None
    ) -> Iterator[_Span]:
        for each in speech_segments(blocks, rate, self.settings.min_pause, talkers):
            own = talkers.channels[each.talker][0] if talkers else channel
            evidence = self._analyse_speech(each.samples, rate)
            yield _Span(each.start, each.end, own, each.end - each.start, evidence)

    def _short_clip(self, audio: Audio) -> _Span:
        rate = audio.source_rate
        samples = _joined(audio.blocks(rate))
        evidence = self.analyse(samples, rate)
        speech = 0.0 if evidence.analysis is None else audio.seconds
        if speech and self.measures_speech:
            found = speech_segments([samples[:, None]], rate, self.settings.min_pause)
            speech = sum(each.end - each.start for each in found) or SHORTEST_SECONDS
        return _Span(0.0, audio.seconds, audio.channel, speech, evidence)

    def _short_call(self, audio: Audio, talkers: Talkers) -> Iterator[_Span]:
        """A span a talker. Only their segments are scored, since the rest may be crosstalk."""
        rate = audio.source_rate
        blocks = map(talkers.mix, audio.channel_blocks(rate))
        segments = list(speech_segments(blocks, rate, self.settings.min_pause, talkers))
        for talker, channels in enumerate(talkers.channels):
            if own := [each for each in segments if each.talker == talker]:
                evidence = self._analyse_speech(_joined(each.samples for each in own), rate)
                speech = sum(each.end - each.start for each in own)
                yield _Span(own[0].start, own[-1].end, channels[0], speech, evidence)

    def _spans(self, utterance: Utterance, audio: Audio) -> Iterator[_Span]:
        """At least one for each talker."""
        # A turn is one talker's already.
        is_turn = utterance.start > 0 or utterance.end is not None
        talkers, rate = None if is_turn else self.talkers_in(audio), audio.source_rate
        spans: Iterable[_Span]
        if audio.seconds <= LONGEST_SECONDS:
            spans = self._short_call(audio, talkers) if talkers else [self._short_clip(audio)]
        elif talkers:
            blocks = map(talkers.mix, audio.channel_blocks(rate))
            spans = self._segment_spans(blocks, rate, talkers, None)
        else:
            mixed = (each[:, None] for each in audio.blocks(rate))
            spans = self._segment_spans(mixed, rate, None, audio.channel)
        silent = dict.fromkeys([own[0] for own in talkers.channels] if talkers else [audio.channel])
        for span in spans:
            silent.pop(span.channel, None)
            yield span
        yield from (_Span(0.0, audio.seconds, channel, 0.0, _NOTHING) for channel in silent)

    def _row(self, utterance: Utterance, span: _Span, enrolment: Enrolment | None = None) -> Row:
        return Row(
            **vars(self.decide(span.evidence, enrolment)),
            file=utterance.key,
            recording=_recording_of(utterance),
            start=utterance.start + span.start,
            end=utterance.start + span.end,
            channel=span.channel,
            speaker=utterance.speaker,
            speech_seconds=span.speech_seconds,
        )

    def _empty_timeline(self, utterance: Utterance, audio: Audio) -> Timeline:
        waveforms = [_waveform(utterance, audio)] if self.keeps_waveforms else []
        return Timeline(_recording_of(utterance), utterance.start + audio.seconds, [], waveforms)

    def _label(self, utterance: Utterance, audio: Audio) -> Timeline:
        rows = [self._row(utterance, span) for span in self._spans(utterance, audio)]
        return replace(self._empty_timeline(utterance, audio), rows=rows)

    def _label_by_speaker(
        self, utterances: Sequence[Utterance], map_audio: MapAudio, names_are_local: bool
    ) -> Iterator[Timeline]:
        """Normalise each speaker by all of their speech, so none is scored until all is read."""
        if unknown := [each.key for each in utterances if not each.speaker]:
            raise EmotkError(
                f"the model is speaker-normalised, and the speaker of {some(unknown)} is not "
                "known.\nGive --utt2spk or --rttm, or other audio of the speaker with --enrol."
            )

        def analyse(utterance: Utterance, audio: Audio) -> Any:
            spans = list(self._spans(utterance, audio))
            is_split = any(span.channel != audio.channel for span in spans)
            whose = f"speaker {utterance.speaker}"
            if is_split or names_are_local:
                whose += f" in {_recording_of(utterance)}"
            named = [(f"{whose}, channel {s.channel}," if is_split else whose, s) for s in spans]
            return utterance, named, self._empty_timeline(utterance, audio)

        analysed = list(map_audio(analyse, utterances))
        evidence: dict[str, list[Evidence]] = {}
        for _, named, _ in analysed:
            for whose, span in named:
                if span.evidence.analysis is not None:
                    evidence.setdefault(whose, []).append(span.evidence)
        enrolments: Mapping[str, Enrolment] = {w: self._enrol(e, w) for w, e in evidence.items()}
        for utterance, named, timeline in analysed:
            rows = [self._row(utterance, span, enrolments.get(whose)) for whose, span in named]
            yield replace(timeline, rows=rows)

    def timelines(
        self, utterances: Sequence[Utterance], map_audio: MapAudio, names_are_local: bool = False
    ) -> Iterator[Timeline]:
        """One for each recording, with its rows in order of time.

        With `names_are_local`, a speaker's name holds only within a recording, as in RTTM.
        """
        parts: Iterator[Timeline]
        utterances = _by_recording(utterances)
        if self.system.needs_speakers and self.enrolment is None:
            parts = self._label_by_speaker(utterances, map_audio, names_are_local)
        else:
            parts = map_audio(self._label, utterances)
        for recording, group in groupby(parts, lambda each: each.recording):
            own = list(group)
            rows = [row for each in own for row in each.rows]
            if self.settings.smooth:
                rows = smoothed(rows, self.settings.smooth, self.system.is_ratings)
            rows.sort(key=lambda row: (row.start, row.channel or 0))
            waveforms = [waveform for each in own for waveform in each.waveforms]
            yield Timeline(recording, max(each.seconds for each in own), rows, waveforms)

    def stream(
        self, blocks: Iterable[Floats], rate: int, channels: int, channel: int | None
    ) -> Iterator[Row]:
        """Label blocks of (samples, channels). Each row comes as soon as its pause is over."""
        if self.system.needs_speakers and self.enrolment is None:
            raise EmotkError("the model is speaker-normalised, so a stream needs --enrol.")
        if self.settings.smooth:
            raise EmotkError("--smooth needs the speech that follows, so a stream cannot have it.")
        talkers, skipped = None, 0.0
        if channels > 1 and channel is None and self.settings.split_channels == "always":
            talkers = each_channel(channels)
        elif channels > 1 and channel is None and self.settings.split_channels == "auto":
            talkers, skipped, blocks = find_live_talkers(blocks, rate, channels)
        if not talkers:
            blocks = (mix_down(each, channel)[:, None] for each in blocks)
        utterance = Utterance("-", "-", start=skipped)
        for span in self._segment_spans(blocks, rate, talkers, channel):
            yield self._row(utterance, span)

    def warm_up(self) -> None:
        """Load the networks and compiled code, so that a stream's first row does not wait."""
        rate = 22050
        tone = np.sin(np.arange(rate, dtype=np.float32) / 20)
        vad.has_speech(tone, rate)
        evidence = self._analyse_speech(tone, rate)
        if self.enrolment is not None or not self.system.needs_speakers:
            self.decide(evidence)
