"""The formats that libsndfile decodes: FLAC, Ogg Vorbis and Opus, SPHERE, AIFF, GSM and others."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from emotk.arrays import Floats
from emotk.audio.decode import sound

_UNKNOWN_LENGTH = 2**62
_MIN_PLACEHOLDER_SIZE = 0x7F000000
_SIZE_MISMATCH = re.compile(r"^ *(?:data|SSND|Data Size|riff) *: (\d+) \(should be (\d+)", re.M)


class _Unseeking(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read of a seekable file, which makes FLAC decode again."""

    def seekable(self) -> bool:
        return False


class LibsndfileSound:
    """A `Sound` if it `seeks_exactly`. Otherwise it can be read once, from the start."""

    def __init__(self, file: _Unseeking, name: str) -> None:
        self._file, self._name = file, name
        self.rate: int = file.samplerate
        self.channels: int = file.channels
        self.length: int = file.frames
        self.states_length = file.format != "OGG" and self.length < _UNKNOWN_LENGTH
        self.seeks_exactly = self.states_length and bool(soundfile.SoundFile.seekable(file))
        self._position = 0

    def _read_block(self, count: int) -> Floats:
        # libsndfile's own conversion of 16-bit samples takes three times as long as numpy's.
        is_16_bit = self._file.subtype == "PCM_16"
        block: NDArray[Any] = np.empty((count, self.channels), "i2" if is_16_bit else "f4")
        try:
            found = self._file.buffer_read_into(block, "int16" if is_16_bit else "float32")
        except soundfile.LibsndfileError:
            found = min(max(self._file.tell() - self._position, 0), count)
        self._position += found
        if is_16_bit:
            return sound.scaled_16_bit(block[:found])
        return sound.checked_floats(block[:found], self._name)

    def read(self, first: int, count: int) -> Iterator[Floats]:
        step = sound.BLOCK_SAMPLES // self.channels
        try:
            if first != self._position:
                self._position = self._file.seek(first)
            for done in range(0, count, step):
                wanted = min(step, count - done)
                if len(block := self._read_block(wanted)):
                    yield block
                if len(block) < wanted:
                    if self.states_length:
                        seconds = self._position / self.rate, self.length / self.rate
                        sound.check_length(self._name, *seconds)
                    return
        except soundfile.LibsndfileError:
            raise sound.unreadable(self._name) from None

    def close(self) -> None:
        self._file.close()


def _stated_length(file: _Unseeking, path: str) -> float:
    """The samples that the header states, or 0. libsndfile counts those that a cut file holds."""
    if file.format == "NIST":
        with Path(path).open("rb") as raw:
            count = re.search(rb"\nsample_count -i (\d+)", raw.read(4096))
        return int(count[1]) if count else 0
    if file.format not in ("FLAC", "OGG") and (sizes := _SIZE_MISMATCH.search(file.extra_info)):
        stated, found = map(int, sizes.groups())
        if stated < _MIN_PLACEHOLDER_SIZE:
            return float(max(file.frames, 1) * stated / max(found, 1))
    return 0


def open_file(path: str, name: str) -> LibsndfileSound | None:
    """None if FFmpeg must decode the file instead."""
    try:
        file = _Unseeking(os.fsencode(path))
    except (soundfile.LibsndfileError, TypeError):
        return None
    # A length of 0 may be a placeholder, at which libsndfile would stop.
    if file.subtype.startswith("MPEG") or (not file.frames and Path(path).stat().st_size > 1024):
        file.close()
        return None
    try:
        sound.check_format(name, rate := file.samplerate, file.channels)
        sound.check_length(name, file.frames / rate, _stated_length(file, path) / rate)
    except BaseException:
        file.close()
        raise
    return LibsndfileSound(file, name)
