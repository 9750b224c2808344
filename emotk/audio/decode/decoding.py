"""Opening one recording, in any format. Each format has one decoder, chosen here by content."""

import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO

from emotk import files
from emotk.arrays import Floats
from emotk.audio.decode import wav
from emotk.audio.decode.sound import LENGTH_TOLERANCE, Sound
from emotk.errors import EmotkError
from emotk.features.samples import converted

_COPY_BYTES = 2**20
_MP3_START = re.compile(rb"ID3|\xff[\xe0-\xff]")
_STREAM_STARTS = {
    b"fLaC": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    b"FORM": re.compile(rb"FORM....AIF[FC]", re.DOTALL),
    b"OggS": re.compile(rb"OggS\0\x02"),
}
_FIRST_PAGE_BYTES = 110
"""Ogg streams that start closer together than this are tracks of one file, not a chain of files."""


class _OggHasGaps(Exception):
    """libsndfile ignores timestamps, so FFmpeg must decode this file."""


def copy_bytes(source: BinaryIO, size: int, target: Path) -> None:
    with target.open("wb") as file:
        while size > 0 and (block := source.read(min(size, _COPY_BYTES))):
            size -= file.write(block)


def _head(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - Path is slower
        return file.read(1024)


@lru_cache(64)
def _concatenation_offsets(path: str, state: str) -> list[int]:
    """Where further files begin, if `cat` made this one of several. `state` keys the cache."""
    with open(path, "rb") as file:  # noqa: PTH123
        if not (pattern := _STREAM_STARTS.get(file.read(4))):
            return wav.concatenation_offsets(file)
        starts, block = [0], b""
        while more := file.read(_COPY_BYTES):
            block = block[-11:] + more
            starts += [file.tell() - len(block) + hit.start() for hit in pattern.finditer(block)]
    return [start for before, start in pairwise(starts) if start - before > _FIRST_PAGE_BYTES]


def _is_concatenated(path: str) -> bool:
    return bool(_concatenation_offsets(path, files.state_of(path)))


def _open_wav(path: str, name: str) -> wav.WavFile | None:
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))  # noqa: PTH123
        header = wav.read_header(file)
        if header is None or not header.is_pcm:
            return None
        opened = wav.WavFile(file, header, name)
        stack.pop_all()
        return opened


def open_directly(path: str, name: str) -> Sound | None:
    """Open a file whose format allows seeking to an exact sample. None if it needs `decode`."""
    if opened := _open_wav(path, name):
        if opened.has_stated_size or not _is_concatenated(path):
            return opened
        opened.close()
        return None
    head = _head(path)
    if head.startswith(b"OggS") or _MP3_START.match(head) or _is_concatenated(path):
        return None
    from emotk.audio.decode import libsndfile

    sound = libsndfile.open_file(path, name)
    if sound is None or sound.seeks_exactly:
        return sound
    sound.close()
    return None


def _decode_one(path: str, name: str, by_timestamps: bool) -> Iterator[tuple[int, Floats]]:
    """Each block of one file, with its rate."""
    if not (head := _head(path)):
        raise EmotkError(f"{name} is empty.")
    if head.startswith(b"NIST_1A") and b"law,embedded-shorten" in head:
        raise EmotkError(
            f"{name} is µ-law SPHERE packed with shorten, which only sph2pipe reads.\n"
            f"In wav.scp, write: KEY sph2pipe -f wav -p {shlex.quote(path)} |"
        )
    from emotk.audio.decode import libsndfile

    is_ogg = head.startswith(b"OggS")
    has_tracks = is_ogg and b"OggS\0\x02" in head[4:_FIRST_PAGE_BYTES]
    is_for_ffmpeg = _MP3_START.match(head) or has_tracks or (is_ogg and by_timestamps)
    sound = None if is_for_ffmpeg else _open_wav(path, name) or libsndfile.open_file(path, name)
    if sound is None:
        from emotk.audio.decode import ffmpeg

        yield from ffmpeg.decode(path, name)
        return
    missing = sound.length
    with closing(sound):
        for block in sound.read(0, sound.length):
            missing -= len(block)
            yield sound.rate, block
    if is_ogg and missing > LENGTH_TOLERANCE * sound.rate:
        raise _OggHasGaps


def _parts(path: str, folder: Path) -> Iterator[str]:
    """The file itself, or in turn each of the files that were joined to make it."""
    if not (offsets := _concatenation_offsets(path, files.state_of(path))):
        yield path
        return
    with Path(path).open("rb") as file, tempfile.NamedTemporaryFile(dir=folder) as part:
        for start, end in pairwise([0, *offsets, Path(path).stat().st_size]):
            copy_bytes(file, end - start, Path(part.name))
            yield part.name


def _write_copy(path: str, target: Path, name: str, by_timestamps: bool) -> None:
    parts = _parts(path, target.parent)
    blocks = chain.from_iterable(_decode_one(part, name, by_timestamps) for part in parts)
    if (first := next(blocks, None)) is None:
        raise EmotkError(f"{name} holds no samples that can be read.")
    rate, channels = first[0], first[1].shape[1]
    with target.open("wb") as file:
        file.write(wav.header_bytes(wav.fmt_chunk(wav.FLOAT, 32, rate, channels)))
        for block in converted(chain([first], blocks), rate, channels):
            file.write(block.astype("<f4", "C", copy=False).data)


def decode(path: str, target: Path, name: str) -> None:
    """Write all of a file's audio as float WAV, at the rate and channels that it begins with."""
    try:
        _write_copy(path, target, name, by_timestamps=False)
    except _OggHasGaps:
        _write_copy(path, target, name, by_timestamps=True)
