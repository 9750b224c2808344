"""The formats that FFmpeg decodes, through PyAV: MP3, MP4, Matroska, shorten and others."""

import io
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

import av
import numpy as np

from emotk.arrays import Floats
from emotk.audio.decode import sound
from emotk.errors import EmotkError
from emotk.features.framing import even_blocks
from emotk.features.samples import converted

log = logging.getLogger(__name__)

# Playlists and the like are left out: they would make FFmpeg open other files or addresses.
_FORMATS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,shn,w64,wav,wv"
)
_TIMED_FORMATS = {"asf", "avi", "flv", "matroska", "mov", "mpeg", "mpegts", "ogg"}
"""These store timestamps. For others FFmpeg makes them up, wrongly where the rate changes."""
_BLOCK_SAMPLES = 2**16
_MIN_GAP_SECONDS = 0.1
"""Timestamps that stray by less than this are jitter."""
_MAX_GAP_SECONDS = 3600
_MAX_BAD_SHARE = 0.1
"""The share of packets that may fail to decode, beyond two that a tag between files can spoil."""


class _Shortened(io.FileIO):
    """Reports a size 64 bytes too small, to test whether FFmpeg's duration depends on the size."""

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset - 64 if whence == os.SEEK_END else offset, whence)


@contextmanager
def _opened(path: str, kind: type[io.FileIO] = io.FileIO) -> Iterator[Any]:
    options = {"format_whitelist": _FORMATS}
    with (
        kind(path) as file,
        av.open(file, "r", options=options, metadata_errors="ignore") as opened,
    ):
        yield opened


def _check_length(path: str, container: Any, found: float, name: str) -> None:
    if container.format.name == "caf":  # for which FFmpeg counts the stated samples as frames
        stream = container.streams.audio[0]
        sound.check_length(name, found, stream.frames / stream.rate)
    duration = (container.duration or 0) / av.time_base
    if found < duration - sound.LENGTH_TOLERANCE:
        # FFmpeg does not tell a stated duration from an estimate. Estimates follow the size.
        with _opened(path, _Shortened) as shortened:
            if shortened.duration == container.duration:
                raise sound.truncated(name, found, duration)


class _Track:
    """One audio stream, on the timeline of the whole file."""

    def __init__(self, path: str, index: int, name: str) -> None:
        self._path, self._index, self._name = path, index, name
        self.file_end = 0.0
        """The latest time that any stream reached, video included, in seconds."""

    def _frames(self, container: Any) -> Iterator[Any]:
        good = bad = 0
        last_packets = {}
        for packet in container.demux():
            index = packet.stream.index
            if packet.pts is not None:
                last_packets[index] = packet
            if index == self._index:
                try:
                    yield from packet.decode()
                    good += 1
                except av.FFmpegError:
                    bad += 1
        if bad > min(good - 1, 2 + _MAX_BAD_SHARE * good):
            raise sound.unreadable(self._name)
        for each in last_packets.values():
            end = (each.pts + (each.duration or 0)) * (each.time_base or 0)
            self.file_end = max(self.file_end, float(end))

    def _silence(self, start: float, seconds: float, rate: int) -> Iterator[tuple[int, Floats]]:
        if seconds > _MAX_GAP_SECONDS:
            raise EmotkError(
                f"{self._name} has a gap of {seconds:,.0f} s after {start:.2f} s, and the limit "
                f"is {_MAX_GAP_SECONDS:,}. Its timestamps may be damaged: convert it to WAV."
            )
        if start:
            log.warning(
                "%s has no audio from %.2f to %.2f s, which is read as silence",
                *(self._name, start, start + seconds),
            )
        count = round(seconds * rate)
        for done in range(0, count, _BLOCK_SAMPLES):
            yield rate, np.zeros((min(_BLOCK_SAMPLES, count - done), 1), np.float32)

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """Each block with its rate, which may change where files were joined."""
        with _opened(self._path) as container:
            origin = (container.start_time or 0) / av.time_base
            now, held, held_format = 0.0, av.AudioFifo(), None
            is_timed = container.format.name.partition(",")[0] in _TIMED_FORMATS
            for frame in self._frames(container):
                if held_format is None and frame.pts is not None:
                    origin = min(origin, frame.time)
                gap = 0.0 if frame.pts is None else frame.time - origin - now
                frame_format = frame.rate, frame.format.name, frame.layout.name
                has_gap = is_timed and gap > _MIN_GAP_SECONDS
                # Frames are gathered, because converting each by itself costs more than decoding.
                if has_gap or frame_format != held_format or held.samples >= _BLOCK_SAMPLES:
                    sound.check_format(self._name, frame.rate, len(frame.layout.channels))
                    yield from _as_floats(held)
                    held, held_format = av.AudioFifo(), frame_format
                if has_gap:
                    yield from self._silence(now, gap, frame.rate)
                    now += gap
                now += frame.samples / frame.rate
                frame.pts = None
                held.write(frame)
            yield from _as_floats(held)
            self.file_end = max(self.file_end, now)


def _as_floats(held: Any) -> Iterator[tuple[int, Floats]]:
    if not held.samples:
        return
    frame = held.read()
    # Most codecs give planes of floats, and a resampler takes longer to set up than to run.
    if frame.format.name == "fltp" and len(frame.layout.channels) <= 2:
        yield frame.rate, frame.to_ndarray().T
        return
    for packed in av.AudioResampler("flt").resample(frame):
        yield packed.rate, np.asarray(packed.to_ndarray(), np.float32).reshape(packed.samples, -1)


def _side_by_side(tracks: list[Iterator[Floats]], channels: list[int]) -> Iterator[Floats]:
    """The channels of all tracks, in order. One that ends early goes on as silence."""
    edges = np.cumsum([0, *channels])
    for blocks in zip_longest(*(even_blocks(each, _BLOCK_SAMPLES) for each in tracks)):
        length = max(len(each) for each in blocks if each is not None)
        merged = np.zeros((length, edges[-1]), np.float32)
        for block, first, last in zip(blocks, edges, edges[1:], strict=False):
            if block is not None:
                merged[: len(block), first:last] = block
        yield merged


def decode(path: str, name: str) -> Iterator[tuple[int, Floats]]:
    """All audio tracks as the channels of one recording: each block with its rate."""
    try:
        with _opened(path) as container:
            streams = [s for s in container.streams.audio if s.codec_context and s.channels]
            if not streams:
                raise EmotkError(f"{name} has no audio track that can be read.")
            rate, channels = max(each.rate for each in streams), [s.channels for s in streams]
            sound.check_format(name, rate, sum(channels))
            tracks = [_Track(path, each.index, name) for each in streams]
            blocks = [
                converted(track.blocks(), rate, count)
                for track, count in zip(tracks, channels, strict=True)
            ]
            yield rate, np.empty((0, sum(channels)), np.float32)
            for block in _side_by_side(blocks, channels) if len(tracks) > 1 else blocks[0]:
                yield rate, block
            _check_length(path, container, max(each.file_end for each in tracks), name)
    except (av.FFmpegError, ValueError, OSError):
        raise sound.unreadable(name) from None
