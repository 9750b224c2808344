"""Audio that arrives on standard input, read as it comes.

Python does the reading, so that Ctrl-C and SIGTERM end the wait for a stream that has stalled.
"""

import io
import math
import sys
from collections.abc import Iterator

from emotk.arrays import Floats
from emotk.audio.decode import wav
from emotk.audio.decode.sound import check_format
from emotk.errors import EmotkError

_NAME = "standard input"
_READS_A_SECOND = 50


class LiveAudio:
    """WAV, or mono 16-bit samples at `raw_rate`."""

    def __init__(self, raw_rate: int | None = None) -> None:
        self._stream = sys.stdin.buffer
        raw = raw_rate and io.BytesIO(wav.header_bytes(wav.fmt_chunk(wav.PCM, 16, raw_rate, 1)))
        header = wav.read_header(raw or self._stream)
        if header is None or not header.block_bytes:
            raise EmotkError(f"{_NAME} is not WAV. For raw 16-bit samples, give --raw-rate.")
        check_format(_NAME, header.rate, header.channels)
        self._header = header
        self.source_rate, self.channels = header.rate, header.channels

    def _read(self, size: float, head: bytes = b"") -> Iterator[bytes]:
        """The next `size` bytes, after the `head` already read, in whole blocks."""
        block_bytes = self._header.block_bytes
        step = block_bytes * (self.source_rate // _READS_A_SECOND if self._header.is_pcm else 1)
        while data := head + self._stream.read(int(min(size, max(step - len(head), 0)))):
            size -= len(data) - len(head)
            head = b""
            yield data

    def _data(self) -> Iterator[bytes]:
        """All the samples: past a size that is too small, and on into files joined to the first."""
        header: wav.Header | None = self._header
        while header:
            if header.fmt != self._header.fmt:
                raise EmotkError(f"{_NAME} changes its rate or encoding. Convert it with sox.")
            stated = math.inf if header.data_bytes is None else header.data_bytes
            yield from self._read(stated)
            self._stream.read(1 if stated % 2 == 1 else 0)
            while (head := self._stream.read(8)) and not head.startswith(b"RIFF"):
                if (size := wav.metadata_bytes(head)) is None:
                    yield from self._read(math.inf, head)
                    return
                self._stream.read(size)
            header = wav.read_header(self._stream, head) if head else None

    def blocks(self) -> Iterator[Floats]:
        """Blocks of 20 ms, shaped (samples, channels)."""
        return filter(len, (self._header.decode(data, _NAME) for data in self._data()))
