"""Opening one recording, in any format, and telling a whole one from a truncated one."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from emotk.arrays import Floats
from emotk.errors import EmotkError

BLOCK_SAMPLES = 2**19
RATE_LIMITS = (1000, 768_000)

# Programs that write to a pipe cannot know the length, and put a size like this in its place.
_STREAMED_SIZE = 0x7F000000
_CLAIMED_SIZE = re.compile(
    r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)", re.M
)
# Playlists and the like would make FFmpeg open other files or addresses.
_FFMPEG_FORMATS = "mov,matroska,nistsphere,wav,mp3,aac,amr,asf,avi,mpegts,ogg,flac,shn"


class Sound(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read of a seekable file, which makes FLAC and MP3 decode again."""

    def seekable(self) -> bool:
        return False

    def seeks_exactly(self) -> bool:
        return bool(super().seekable()) and self.format not in ("MP3", "OGG")


def truncated(name: str) -> EmotkError:
    return EmotkError(f"{name} is truncated: it holds less audio than its header says.")


def _head(path: str, size: int) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(size)


def _sphere_samples(path: str) -> int:
    claim = re.search(rb"\nsample_count -i (\d+)", _head(path, 4096))
    return int(claim[1]) if claim else 0


def _is_cut_short(sound: Sound, path: str) -> bool:
    """libsndfile reads what there is of a cut file, and says so only in its log."""
    if sound.format == "NIST":
        return bool(sound.frames < _sphere_samples(path))
    log = sound.extra_info
    if "should be" not in log:
        return "lacks an end-of-stream bit" in log
    return any(
        int(found) + 1 < int(claimed) < _STREAMED_SIZE
        for claimed, found in _CLAIMED_SIZE.findall(log)
    )


def _length_is_a_guess(sound: Sound, path: str) -> bool:
    """libsndfile stops at the length that it expects, which some headers do not state."""
    if sound.format == "MP3":
        return not re.search(rb"Xing|Info", _head(path, 4096))
    if sound.frames == 0:
        return Path(path).stat().st_size > 128
    return bool(sound.frames >= 2**62)


def open_directly(path: str, name: str, must_seek: bool = False) -> Sound | None:
    """Open a file with libsndfile; None if it needs `decode`."""
    try:
        sound = Sound(os.fsencode(path))
    except (soundfile.LibsndfileError, TypeError):
        return None
    if _length_is_a_guess(sound, path) or (must_seek and not sound.seeks_exactly()):
        sound.close()
        return None
    if _is_cut_short(sound, path):
        sound.close()
        raise truncated(name)
    if not RATE_LIMITS[0] <= sound.samplerate <= RATE_LIMITS[1]:
        sound.close()
        raise EmotkError(
            f"{name} claims a rate of {sound.samplerate:,} Hz. "
            f"The limits are {RATE_LIMITS[0]:,} and {RATE_LIMITS[1]:,}."
        )
    return sound


def seek(sound: Sound, sample: int, name: str) -> None:
    try:
        if sound.seeks_exactly() and sound.tell() != sample:
            sound.seek(sample)
    except soundfile.LibsndfileError:
        raise EmotkError(f"{name} is truncated or damaged.") from None


def read_blocks(sound: Sound, count: int, name: str) -> Iterator[Floats]:
    """Read `count` samples from where the file stands, as float32 (samples, channels)."""
    # libsndfile's own conversion of 16-bit samples takes three times as long as numpy's.
    is_16_bit = sound.subtype == "PCM_16"
    while count > 0:
        wanted = min(count, BLOCK_SAMPLES // sound.channels)
        block: NDArray[Any] = np.empty((wanted, sound.channels), "i2" if is_16_bit else "f4")
        try:
            found = sound.buffer_read_into(block, "int16" if is_16_bit else "float32")
        except soundfile.LibsndfileError:
            raise EmotkError(f"{name} is truncated or damaged.") from None
        if found < wanted:
            raise truncated(name)
        if is_16_bit:
            block = block * np.float32(2.0**-15)
        elif not np.abs(block).max() <= 2.0**16:
            raise EmotkError(f"{name} holds samples that are not numbers, or far out of range.")
        else:
            block += 0  # makes -0 into 0, so that a float file has the fingerprint of its PCM twin
        count -= wanted
        yield block


def _create_copy(path: str, rate: int, channels: int) -> soundfile.SoundFile:
    """A file for decoded audio: lossless, seekable, and free of WAV's 4 GB limit."""
    return soundfile.SoundFile(path, "w", rate, channels, "FLOAT", format="W64")


def _transcode(path: str, target: str, name: str) -> None:
    """Decode with FFmpeg what libsndfile cannot."""
    head = _head(path, 1024)
    if not head:
        raise EmotkError(f"{name} is empty.")
    is_sphere = head.startswith(b"NIST_1A")
    if is_sphere and re.search(rb"law,embedded-shorten", head):
        raise EmotkError(
            f"{name} is µ-law SPHERE packed with shorten, which only sph2pipe reads.\n"
            f"In wav.scp, write: KEY sph2pipe -f wav -p {shlex.quote(path)} |"
        )
    import av

    try:
        with (
            Path(path).open("rb") as file,
            av.open(file, "r", options={"format_whitelist": _FFMPEG_FORMATS}) as container,
        ):
            stream = container.streams.audio[0]
            to_float = av.AudioResampler("fltp")
            with _create_copy(target, stream.rate, stream.channels) as copy:
                for packed in container.decode(stream):
                    for frame in to_float.resample(packed):
                        if (frame.rate, len(frame.planes)) != (copy.samplerate, copy.channels):
                            raise ValueError
                        copy.write(frame.to_ndarray().T)
                seconds = copy.frames / copy.samplerate
            if is_sphere:
                claimed = _sphere_samples(path) / stream.rate
            elif container.format.name.startswith(("mov", "matroska")):
                whole = (container.duration or 0) / av.time_base * (len(container.streams) == 1)
                claimed = float((stream.duration or 0) * (stream.time_base or 0)) or whole
            else:
                claimed = 0.0
    except (av.FFmpegError, IndexError, ValueError, OSError, soundfile.LibsndfileError):
        raise EmotkError(f"{name} is not audio that can be read, or is damaged.") from None
    if seconds < claimed - 0.25:
        raise truncated(name)


def decode(path: str, target: str, name: str) -> None:
    """Write a copy that can be sought in."""
    if (sound := open_directly(path, name)) is None:
        _transcode(path, target, name)
        return
    with sound, _create_copy(target, sound.samplerate, sound.channels) as copy:
        for block in read_blocks(sound, sound.frames, name):
            copy.write(block)
