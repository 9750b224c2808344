"""A WAV parser that finds the samples even when the sizes in the header are wrong.

A program that writes to a pipe cannot know the sizes, one that crashes leaves them too small, and
none can state more than 4 GiB. Decoders stop at the stated size, so emotk finds the samples itself.
"""

import io
import logging
import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from emotk.arrays import Floats
from emotk.audio.decode import sound

log = logging.getLogger(__name__)

PCM, FLOAT = 1, 3
_A_LAW, _MU_LAW, _EXTENSIBLE = 6, 7, 0xFFFE
_FMT = struct.Struct("<HHIIHH")
_CHUNK = struct.Struct("<4sI")
_UNKNOWN_SIZE = 0xFFFFFFFF
_MAX_CHUNK_BYTES = 2**26
_MAX_PADDING_BYTES = 2**20
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")


class Header(NamedTuple):
    fmt: bytes
    """The body of the format chunk."""
    encoding: int
    channels: int
    rate: int
    block_bytes: int
    """WAV's block alignment, the unit of decoding: in PCM, one sample of each channel."""
    bits: int
    data_bytes: int | None
    """None if the size is a placeholder."""
    file_bytes: int

    @property
    def is_pcm(self) -> bool:
        """Whether samples have a fixed size and decode independently, so that seeking is exact."""
        is_plain = self.encoding in (PCM, FLOAT, _A_LAW, _MU_LAW)
        return is_plain and 0 < self.block_bytes == self.channels * -(-self.bits // 8)

    def decode(self, data: bytes, name: str) -> Floats:
        """Turn the whole blocks of `data` into float32 (samples, channels)."""
        data = data[: len(data) - len(data) % self.block_bytes]
        if (self.encoding, self.bits) == (PCM, 16):  # the two commonest skip soundfile, for speed
            return sound.scaled_16_bit(np.frombuffer(data, "<i2").reshape(-1, self.channels))
        if (self.encoding, self.bits) == (FLOAT, 32):
            return sound.checked_floats(np.frombuffer(data, "<f4").reshape(-1, self.channels), name)
        import soundfile

        try:
            file = io.BytesIO(header_bytes(self.fmt, len(data)) + data)
            return sound.checked_floats(soundfile.read(file, -1, 0, None, "float32", True)[0], name)
        except soundfile.LibsndfileError:
            raise sound.unreadable(name) from None


def fmt_chunk(encoding: int, bits: int, rate: int, channels: int) -> bytes:
    block_bytes = channels * bits // 8
    return _FMT.pack(encoding, channels, rate, rate * block_bytes, block_bytes, bits)


def header_bytes(fmt: bytes, data_bytes: int = _UNKNOWN_SIZE) -> bytes:
    chunks = b"WAVE" + _CHUNK.pack(b"fmt ", len(fmt)) + fmt + _CHUNK.pack(b"data", data_bytes)
    return _CHUNK.pack(b"RIFF", min(len(chunks) + data_bytes, _UNKNOWN_SIZE)) + chunks


def _is_placeholder(size: int) -> bool:
    """sox, arecord and FFmpeg each write their own, all just at or under 2 or 4 GiB."""
    return 2**31 - 2**24 <= size <= 2**31 or 2**32 - 2**24 <= size < 2**32


def read_header(stream: BinaryIO, head: bytes = b"") -> Header | None:
    """Read up to the first sample, after the `head` already read. None if this is not WAV."""
    head += stream.read(12 - len(head))
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return None
    chunks = {}
    while len(chunk := stream.read(8)) == 8:
        name, size = _CHUNK.unpack(chunk)
        if name == b"data" or size > _MAX_CHUNK_BYTES or not _CHUNK_NAME.match(name):
            break
        body = stream.read(size + size % 2)
        if name in (b"fmt ", b"ds64"):
            chunks[name] = body
    fmt = chunks.get(b"fmt ", b"")
    if len(chunk) < 8 or name != b"data" or len(fmt) < _FMT.size:
        return None
    riff_bytes, data_bytes = _CHUNK.unpack_from(head)[1], None if _is_placeholder(size) else size
    if len(chunks.get(b"ds64", b"")) >= 16:
        riff_bytes, data_bytes = struct.unpack_from("<QQ", chunks[b"ds64"])
    encoding, channels, rate, _, block_bytes, bits = _FMT.unpack_from(fmt)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(fmt[24:26], "little")
    return Header(fmt, encoding, channels, rate, block_bytes, bits, data_bytes, riff_bytes + 8)


def metadata_bytes(head: bytes) -> int | None:
    """The bytes of metadata that follow this 8-byte chunk or tag header. None if it is audio."""
    if len(head) < 8 or head.startswith((b"ID3", b"TAG", b"APETAGEX")):
        return _MAX_CHUNK_BYTES
    name, size = _CHUNK.unpack(head)
    return size + size % 2 if _CHUNK_NAME.match(name) and size < _MAX_CHUNK_BYTES else None


def concatenation_offsets(file: BinaryIO) -> list[int]:
    """Where further WAV files begin, in a file that `cat` made of several."""
    found = [file.seek(0)]
    while header := read_header(file):
        found.append(file.seek(found[-1] + header.file_bytes))
    return found[1:-1]


class WavFile:
    """A `Sound` in PCM. `file` must be positioned at its first sample."""

    def __init__(self, file: BinaryIO, header: Header, name: str) -> None:
        sound.check_format(name, header.rate, header.channels)
        self._file, self._header, self._name = file, header, name
        self.rate, self.channels = header.rate, header.channels
        self._start = file.tell()
        file_bytes = os.fstat(file.fileno()).st_size
        self.has_stated_size = header.file_bytes == file_bytes
        self.length = self._data_bytes(file_bytes - self._start) // header.block_bytes

    def _data_bytes(self, available: int) -> int:
        """The header's size, unless it is a placeholder or more samples follow it."""
        stated, bytes_a_second = self._header.data_bytes, self.rate * self._header.block_bytes
        if stated is None:
            return available
        if stated >= available:
            sound.check_length(self._name, available / bytes_a_second, stated / bytes_a_second)
            return available
        if stated and available - stated < sound.LENGTH_TOLERANCE * bytes_a_second:
            return stated
        self._file.seek(self._start + stated + stated % 2)
        if stated and self.has_stated_size:
            return stated
        rest = self._file.read(_MAX_PADDING_BYTES)
        is_padding = stated and len(rest) < _MAX_PADDING_BYTES and not rest.strip(b"\0")
        if is_padding or metadata_bytes(rest[:8]) is not None:
            return stated
        if stated:
            seconds = available / bytes_a_second, stated / bytes_a_second
            log.warning("%s is read as %.2f s, though its header says %.2f s", self._name, *seconds)
        return available

    def read(self, first: int, count: int) -> Iterator[Floats]:
        block_bytes, step = self._header.block_bytes, sound.BLOCK_SAMPLES // self.channels
        self._file.seek(self._start + first * block_bytes)
        for done in range(0, count, step):
            wanted = min(step, count - done) * block_bytes
            if len(data := self._file.read(wanted)) < wanted:
                raise sound.unreadable(self._name)
            yield self._header.decode(data, self._name)

    def close(self) -> None:
        self._file.close()
