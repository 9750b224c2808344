"""From audio to spans of analysed speech: telling talkers apart, and finding where each speaks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from emotk.arrays import Floats
from emotk.audio.vad import silero
from emotk.audio.vad.channels import Talkers, each_channel, find_live_talkers, find_talkers
from emotk.audio.vad.endpointing import LONGEST_SECONDS, SHORTEST_SECONDS, speech_segments
from emotk.data.directory import Utterance
from emotk.features.activity import is_telephone_band
from emotk.features.samples import mix_down
from emotk.settings import Settings, setting
from emotk.systems.system import Analysis, System

_WIDE_BAND = 6000


@dataclass(frozen=True)
class LabellingSettings(Settings):
    min_pause: float = setting(0.35, "A pause of this many seconds ends a row.", low=0.1, high=5)
    smooth: float = setting(
        0.0, "Mix each row's scores with its neighbours', at this weight.", low=0, high=1
    )
    talker_baseline: bool = setting(
        True,
        "Score a talker's turns against their calm ones in the same recording, if the model knows "
        "calm speech, as starter does.",
    )
    split_channels: str = setting(
        "auto",
        "Label each channel separately. auto does so if they hold different talkers.",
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


@dataclass(frozen=True)
class Evidence:
    """What the system made of some samples, before it knows their speaker."""

    analysis: Analysis | None
    """None if they hold no speech."""
    note: str = ""


_NOTHING = Evidence(None, "no speech detected")


@dataclass(frozen=True)
class Span:
    """A row that is not scored yet. Its times count from the start of its utterance."""

    start: float
    end: float
    channel: int | None
    speech_seconds: float
    evidence: Evidence


def _joined(blocks: Iterable[Floats]) -> Floats:
    return np.concatenate([np.empty(0, np.float32), *blocks])


@dataclass(frozen=True)
class Analyser:
    system: System
    settings: LabellingSettings
    measures_speech: bool = False
    """Whether to find the seconds of speech in short clips, which slows their labelling."""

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
        return self._analyse_speech(samples, rate) if silero.has_speech(samples, rate) else _NOTHING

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
    ) -> Iterator[Span]:
        for each in speech_segments(blocks, rate, self.settings.min_pause, talkers):
            own = talkers.channels[each.talker][0] if talkers else channel
            evidence = self._analyse_speech(each.samples, rate)
            yield Span(each.start, each.end, own, each.end - each.start, evidence)

    def _short_clip(self, audio: Audio) -> Span:
        rate = audio.source_rate
        samples = _joined(audio.blocks(rate))
        evidence = self.analyse(samples, rate)
        speech = 0.0 if evidence.analysis is None else audio.seconds
        if speech and self.measures_speech:
            found = speech_segments([samples[:, None]], rate, self.settings.min_pause)
            speech = sum(each.end - each.start for each in found) or SHORTEST_SECONDS
        return Span(0.0, audio.seconds, audio.channel, speech, evidence)

    def _short_call(self, audio: Audio, talkers: Talkers) -> Iterator[Span]:
        """A span a talker. Only their segments are scored, since the rest may be crosstalk."""
        rate = audio.source_rate
        blocks = map(talkers.mix, audio.channel_blocks(rate))
        segments = list(speech_segments(blocks, rate, self.settings.min_pause, talkers))
        for talker, channels in enumerate(talkers.channels):
            if own := [each for each in segments if each.talker == talker]:
                evidence = self._analyse_speech(_joined(each.samples for each in own), rate)
                speech = sum(each.end - each.start for each in own)
                yield Span(own[0].start, own[-1].end, channels[0], speech, evidence)

    def spans(self, utterance: Utterance, audio: Audio) -> Iterator[Span]:
        """At least one for each talker."""
        # A turn is one talker's already.
        is_turn = utterance.start > 0 or utterance.end is not None
        talkers, rate = None if is_turn else self.talkers_in(audio), audio.source_rate
        spans: Iterable[Span]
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
        yield from (Span(0.0, audio.seconds, channel, 0.0, _NOTHING) for channel in silent)

    def live_spans(
        self, blocks: Iterable[Floats], rate: int, channels: int, channel: int | None
    ) -> Iterator[Span]:
        """Take blocks of (samples, channels). Each span comes as soon as its pause is over."""
        talkers, skipped = None, 0.0
        if channels > 1 and channel is None and self.settings.split_channels == "always":
            talkers = each_channel(channels)
        elif channels > 1 and channel is None and self.settings.split_channels == "auto":
            talkers, skipped, blocks = find_live_talkers(blocks, rate, channels)
        if not talkers:
            blocks = (mix_down(each, channel)[:, None] for each in blocks)
        for span in self._segment_spans(blocks, rate, talkers, channel):
            yield replace(span, start=skipped + span.start, end=skipped + span.end)

    def warm_up(self) -> Evidence:
        """Run the networks and the compiled code once, on a tone."""
        rate = 22050
        tone = np.sin(np.arange(rate, dtype=np.float32) / 20)
        silero.has_speech(tone, rate)
        return self._analyse_speech(tone, rate)
