"""Cutting audio into the stretches that get a row each, and running the system's first steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats
from emotk.audio.clips import Clip, Stream
from emotk.audio.vad import silero
from emotk.audio.vad.endpointing import LONGEST_SECONDS, SHORTEST_SECONDS
from emotk.features.activity import is_telephone_band
from emotk.features.framing import joined
from emotk.predict.segmenters import ByChannel
from emotk.predict.timeline import Talker
from emotk.settings import Settings, setting
from emotk.systems.graph import Outputs
from emotk.systems.system import System

_WIDE_BAND = 6000
_NO_SPEECH_NOTE = "no speech detected"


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


@dataclass(frozen=True)
class UnscoredRow:
    """Its times count from the start of its utterance."""

    start: float
    end: float
    talker: Talker
    speech_seconds: float = 0.0
    analysed: Outputs | None = None
    """What `System.analyse` gave. None if there is no speech."""
    note: str = ""


@dataclass(frozen=True)
class Analyser:
    system: System
    settings: LabellingSettings
    measures_speech: bool = False
    """Whether to find the seconds of speech in short clips, which slows their labelling."""

    def _band_note(self, samples: Floats, rate: int, source_rate: int) -> str:
        top = self.system.top_frequency
        if source_rate / 2 < top:
            return f"lacks the band over {source_rate // 2} Hz"
        if top > _WIDE_BAND and is_telephone_band(samples, rate):
            return "lacks the band over 4000 Hz"
        return ""

    def whole(self, clip: Clip) -> UnscoredRow:
        """One row for all of a clip, with the very features that score would give it."""
        span, rate = (
            (0.0, clip.seconds, Talker(clip.channel, "")),
            clip.native_rate(self.system.rate),
        )
        clip.keep_samples()
        samples = joined(clip.blocks(rate))
        if len(samples) < SHORTEST_SECONDS * rate:
            return UnscoredRow(*span, note="too short")
        if not silero.has_speech(samples, rate):
            return UnscoredRow(*span, note=_NO_SPEECH_NOTE)
        seconds = clip.seconds
        if self.measures_speech:
            segments = ByChannel(clip, None).by_voice_activity(rate, self.settings.min_pause)
            seconds = sum(each.end - each.start for each in segments) or SHORTEST_SECONDS
        note = self._band_note(samples, rate, clip.source_rate)
        return UnscoredRow(*span, seconds, self.system.analyse(clip), note)

    def _segment_rows(self, sides: ByChannel) -> Iterator[UnscoredRow]:
        """A row for each segment. In a short call, each talker's segments make one row."""
        audio, rate = sides.audio, sides.audio.native_rate(self.system.rate)
        segments = sides.by_voice_activity(rate, self.settings.min_pause)
        if audio.seconds <= LONGEST_SECONDS:
            found = list(segments)
            groups = ([e for e in found if e.talker == talker] for talker in sides.everyone())
        else:
            groups = ([each] for each in segments)
        for own in filter(None, groups):
            samples = joined(each.samples for each in own if each.samples is not None)
            seconds = sum(each.end - each.start for each in own)
            analysed = self.system.analyse(Clip.of_samples(samples[:, None], rate))
            note = self._band_note(samples, rate, audio.source_rate)
            yield UnscoredRow(own[0].start, own[-1].end, own[0].talker, seconds, analysed, note)

    def rows(self, audio: Clip, is_turn: bool = False) -> Iterator[UnscoredRow]:
        """A file gets at least one for each talker. A turn is one talker's already."""
        sides = ByChannel.of(audio, "never" if is_turn else self.settings.split_channels)
        if audio.seconds <= LONGEST_SECONDS and not sides.talkers:
            yield self.whole(audio)
            return
        silent = dict.fromkeys(() if isinstance(audio, Stream) else sides.everyone())
        for row in self._segment_rows(sides):
            silent.pop(row.talker, None)
            yield row
        yield from (UnscoredRow(0.0, audio.seconds, each, note=_NO_SPEECH_NOTE) for each in silent)

    def warm_up(self) -> UnscoredRow:
        """Run the networks and the compiled code once, on a tone."""
        rate = 22050
        tone = np.sin(np.arange(rate, dtype=np.float32) / 20)
        silero.has_speech(tone, rate)
        analysed = self.system.analyse(Clip.of_samples(tone[:, None], rate))
        return UnscoredRow(0, 1, Talker(None, ""), 1, analysed, self._band_note(tone, rate, rate))
