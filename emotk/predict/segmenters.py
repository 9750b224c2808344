"""Segmenters: each says who speaks when, by voice activity, by channel, or from an RTTM file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from emotk.arrays import Floats
from emotk.audio.clips import Clip, Stream
from emotk.audio.vad.channels import Talkers, each_channel, find_live_talkers, find_talkers
from emotk.audio.vad.endpointing import speech_segments
from emotk.data.rttm import Turn
from emotk.predict.timeline import Talker


@dataclass(frozen=True)
class Segment:
    """Its times count from the start of the audio that was segmented."""

    start: float
    end: float
    talker: Talker
    samples: Floats | None = None
    """Mono, at the segmenter's rate. None if the segmenter did not read the audio."""


def by_turns(turns: Sequence[Turn], channel: int | None) -> Iterator[Segment]:
    """The turns of one recording in an RTTM file. `channel` is for turns that name none."""
    # Most diarisers write one channel number whatever they read, so that alone means nothing.
    numbers = {turn.channel for turn in turns}
    for turn in turns:
        own = turn.channel - min(1, *numbers) if len(numbers) > 1 else channel
        yield Segment(turn.start, turn.end, Talker(own, turn.speaker))


@dataclass(frozen=True)
class ByChannel:
    """Audio whose channels have been sorted into talkers."""

    audio: Clip
    talkers: Talkers | None
    """None if the audio is read as one channel."""
    skipped_seconds: float = 0.0
    """What a stream dropped while it waited for the first speech."""

    @staticmethod
    def of(audio: Clip, split_channels: str) -> "ByChannel":
        """A file is judged by all of its audio, and a stream by its first speech."""
        rate, count = audio.source_rate, audio.channels
        if count == 1 or audio.channel is not None or split_channels == "never":
            return ByChannel(audio, None)
        if isinstance(audio, Stream) and split_channels == "auto":
            talkers, skipped, rest = find_live_talkers(audio.source, rate, count)
            return ByChannel(Stream(rest, rate, count, None), talkers, skipped)
        is_live = isinstance(audio, Stream)
        talkers = None if is_live else find_talkers(audio.channel_blocks(rate), rate, count)
        if split_channels == "always" and (talkers is None or len(talkers.channels) < count):
            talkers = each_channel(count)
        return ByChannel(audio, talkers)

    def everyone(self) -> list[Talker]:
        channels = (
            [own[0] for own in self.talkers.channels] if self.talkers else [self.audio.channel]
        )
        return [Talker(each, "") for each in channels]

    def by_voice_activity(self, rate: int, min_pause: float) -> Iterator[Segment]:
        """Each talker's stretches of speech, each as soon as its pause is over."""
        blocks: Iterable[Floats]
        if self.talkers:
            blocks = map(self.talkers.mix, self.audio.channel_blocks(rate))
        else:
            blocks = (each[:, None] for each in self.audio.blocks(rate))
        everyone, skipped = self.everyone(), self.skipped_seconds
        for each in speech_segments(blocks, rate, min_pause, self.talkers):
            yield Segment(
                skipped + each.start, skipped + each.end, everyone[each.talker], each.samples
            )
