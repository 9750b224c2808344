"""The samples of utterances: cut, mixed down and resampled, a block at a time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import xxhash

from emotk.arrays import Floats
from emotk.audio.decode.recordings import Recordings
from emotk.audio.decode.sound import BLOCK_SAMPLES, Sound
from emotk.data.directory import Utterance
from emotk.errors import EmotkError
from emotk.features.samples import mix_down, resampled
from emotk.tables.entry import SILENCE

MAX_OVERSHOOT = 0.5
"""Seconds by which a segment may end past its audio, as in Kaldi."""
MAX_HOURS = 12
_MOST_KEPT_SAMPLES = 2**24
_IN_MEMORY = Utterance("-", "the audio")


def _is_constant(samples: Floats) -> bool:
    # Three samples settle it for most blocks.
    first = samples[0]
    return bool(first == samples[len(samples) // 2] == samples[-1] and (samples == first).all())


def require_channel(name: str, channel: int | None, count: int) -> None:
    if not 0 <= (channel or 0) < count:
        raise EmotkError(f"{name} has no channel {channel}: it has {count}, counted from 0.")


@dataclass
class _SoundInMemory:
    samples: Floats
    rate: int
    length: int
    channels: int

    def read(self, first: int, count: int) -> Iterator[Floats]:
        for at in range(first, first + count, BLOCK_SAMPLES):
            yield self.samples[at : min(at + BLOCK_SAMPLES, first + count)]

    def close(self) -> None:
        pass


class Clip:
    """One utterance in an open recording. Each reading of its blocks starts from the top."""

    _kept: dict[int, list[Floats]] | None = None

    def __init__(self, sound: Sound, utterance: Utterance, channel: int | None) -> None:
        self.source_rate: int = sound.rate
        self.channels: int = sound.channels
        """Of the recording. Those of all its audio tracks are counted, in order."""
        self._sound = sound
        self._name = utterance.audio
        self.channel = channel if utterance.channel is None else utterance.channel
        """The one that the segment or the user chose, if any."""
        require_channel(self._name, self.channel, sound.channels)
        length = sound.length / self.source_rate
        end = length if utterance.end is None else utterance.end
        if end > length + MAX_OVERSHOOT or (utterance.start > 0 and utterance.start >= length):
            raise EmotkError(
                f"the segment from {utterance.start:g} to {end:g} s lies past the end of "
                f"{self._name}, which lasts {length:.2f} s."
            )
        self._first = int(utterance.start * self.source_rate + 0.5)
        self._count = min(sound.length, int(end * self.source_rate + 0.5)) - self._first
        self.seconds: float = self._count / self.source_rate
        if self.seconds > MAX_HOURS * 3600:
            raise EmotkError(
                f"{self._name} lasts {self.seconds / 3600:,.1f} hours, and the limit is "
                f"{MAX_HOURS} an utterance. Cut it with a segments file."
            )
        self._hash = xxhash.xxh3_64()
        self._is_silent = True

    @staticmethod
    def of_samples(samples: Floats, rate: int, channel: int | None = None) -> "Clip":
        """Take float32 (samples, channels)."""
        return Clip(_SoundInMemory(samples, rate, *samples.shape), _IN_MEMORY, channel)

    def keep_samples(self) -> None:
        """Let several readers share one decoding, unless the clip is too long to hold."""
        if self._kept is None and self.seconds * self.source_rate <= _MOST_KEPT_SAMPLES:
            self._kept = {}

    def native_rate(self, wanted: int) -> int:
        """The rate of the samples from which those at the rate `wanted` are resampled."""
        return self.source_rate

    def _native_blocks(self, rate: int) -> Iterator[Floats]:
        self._hash.reset()
        for block in self._sound.read(self._first, self._count):
            samples = mix_down(block, self.channel)
            self._hash.update(samples.data)
            self._is_silent = self._is_silent and _is_constant(samples)
            yield samples

    def blocks(self, rate: int) -> Iterator[Floats]:
        """Consecutive blocks of float32 mono samples, -1 to 1, at `rate`, for every caller."""
        if self._kept is not None and rate in self._kept:
            return iter(self._kept[rate])
        if (native := self.native_rate(rate)) == rate:
            blocks = self._native_blocks(rate)
        else:
            blocks = resampled(self.blocks(native), native, rate)
        return blocks if self._kept is None else iter(self._kept.setdefault(rate, list(blocks)))

    def channel_blocks(self, rate: int) -> Iterator[Floats]:
        """Like `blocks`, but all channels, as (samples, channels). No fingerprint is taken."""
        blocks = self._sound.read(self._first, self._count)
        return resampled(blocks, self.source_rate, rate, self.channels)

    @property
    def fingerprint(self) -> int:
        """Of the samples read so far, before resampling: alike in every lossless form."""
        return SILENCE if self._is_silent else self._hash.intdigest()


class Stream(Clip):
    """Live audio, from blocks of float32 (samples, channels). It can be read only once."""

    def __init__(self, source: Iterable[Floats], rate: int, channels: int, channel: int | None):
        require_channel("the stream", channel, channels)
        self.source, self.source_rate, self.seconds = source, rate, math.inf
        self.channels, self.channel = channels, channel

    def _native_blocks(self, rate: int) -> Iterator[Floats]:
        return (mix_down(block, self.channel) for block in self.source)

    def channel_blocks(self, rate: int) -> Iterator[Floats]:
        return resampled(self.source, self.source_rate, rate, self.channels)


class AudioReader:
    """Opens utterances one after another. A recording stays open while its segments follow."""

    def __init__(self, recordings: Recordings, channel: int | None = None) -> None:
        self._recordings, self._channel = recordings, channel
        self._audio = ""
        self._sound: Sound | None = None

    def close(self) -> None:
        if self._sound is not None:
            self._sound.close()
        self._audio, self._sound = "", None

    @contextmanager
    def open(self, utterance: Utterance) -> Iterator[Clip]:
        """An error in opening or reading the clip names its key."""
        try:
            if self._sound is None or utterance.audio != self._audio:
                self.close()
                self._audio, self._sound = utterance.audio, self._recordings.open(utterance)
            yield Clip(self._sound, utterance, self._channel)
        except EmotkError as error:
            self.close()
            raise EmotkError(f"{utterance.key}: {error}") from None
        except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
            raise EmotkError(f"{utterance.key}: {error.filename}: {error.strerror}.") from None


@contextmanager
def open_clip(utterance: Utterance) -> Iterator[Clip]:
    """Open one utterance that is not part of a list."""
    with (
        closing(Recordings([utterance])) as recordings,
        closing(AudioReader(recordings)) as reader,
        reader.open(utterance) as clip,
    ):
        yield clip
