"""The samples of utterances: cut, mixed down and resampled, a block at a time."""

import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import soundfile
import xxhash

from emotk import files
from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.framing import mono, resampled
from emotk.tables import decoding
from emotk.tables.datadir import Utterance
from emotk.tables.entry import SILENCE
from emotk.tables.streams import is_command, open_input

MAX_OVERSHOOT = 0.5
"""Seconds by which a segment may end past its audio, as in Kaldi."""
MAX_HOURS = 12


def _is_constant(samples: Floats) -> bool:
    return bool((samples == samples[0]).all())


class Clip:
    """One utterance in an open recording. Its blocks can be read once."""

    def __init__(
        self, sound: soundfile.SoundFile, utterance: Utterance, channel: int | None
    ) -> None:
        self.source_rate: int = sound.samplerate
        self._sound = sound
        self._name = utterance.audio
        self._channel = channel if utterance.channel is None else utterance.channel
        if (self._channel or 0) >= sound.channels:
            raise EmotkError(
                f"{self._name} has no channel {self._channel}: it has {sound.channels}, "
                "counted from 0."
            )
        length = sound.frames / self.source_rate
        end = length if utterance.end is None else utterance.end
        if end > length + MAX_OVERSHOOT or (utterance.start > 0 and utterance.start >= length):
            raise EmotkError(
                f"the segment from {utterance.start:g} to {end:g} s lies past the end of "
                f"{self._name}, which lasts {length:.2f} s."
            )
        self._first = int(utterance.start * self.source_rate + 0.5)
        self._count = min(sound.frames, int(end * self.source_rate + 0.5)) - self._first
        self.seconds: float = self._count / self.source_rate
        if self.seconds > MAX_HOURS * 3600:
            raise EmotkError(
                f"{self._name} lasts {self.seconds / 3600:,.1f} hours, and the limit is "
                f"{MAX_HOURS} an utterance. Cut it with a segments file."
            )
        self._hash = xxhash.xxh3_64()
        self._is_silent = True

    def _mono_blocks(self) -> Iterator[Floats]:
        if self._first:
            self._sound.seek(self._first)
        for block in decoding.read_blocks(self._sound, self._count, self._name):
            samples = mono(block, self._channel)
            self._hash.update(samples.data)
            self._is_silent = (
                self._is_silent and _is_constant(samples[::97]) and _is_constant(samples)
            )
            yield samples

    def blocks(self, rate: int) -> Iterator[Floats]:
        """Consecutive blocks of float32 mono samples, -1 to 1, at `rate`."""
        return resampled(self._mono_blocks(), self.source_rate, rate)

    @property
    def fingerprint(self) -> int:
        """Of the samples read so far, before resampling: alike in every lossless form."""
        return SILENCE if self._is_silent else self._hash.intdigest()


@dataclass
class _Decoded:
    """A temporary copy of a recording, shared by its segments."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    path: str = ""


class AudioReader:
    """Opens the utterances that it was made for, each once, from any thread.

    A recording that cannot be sought in is decoded once, to a temporary file that lasts until its
    last segment has been read.
    """

    def __init__(self, utterances: Iterable[Utterance], channel: int | None = None) -> None:
        self._channel = channel
        self._unread = Counter(each.audio for each in utterances)
        self._decoded: dict[str, _Decoded] = {}
        self._lock = threading.Lock()
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()

    @contextmanager
    def open(self, utterance: Utterance) -> Iterator[Clip]:
        """An error in opening or reading the clip names its key."""
        with self._lock:
            decoded = self._decoded.setdefault(utterance.audio, _Decoded())
        try:
            with decoded.lock:
                sound = self._open_recording(utterance, decoded)
            with sound:
                yield Clip(sound, utterance, self._channel)
        except EmotkError as error:
            raise EmotkError(f"{utterance.key}: {error}") from None
        except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
            raise EmotkError(f"{utterance.key}: {error.filename}: {error.strerror}.") from None
        finally:
            with self._lock:
                self._unread[utterance.audio] -= 1
                if self._unread[utterance.audio] <= 0:
                    del self._unread[utterance.audio], self._decoded[utterance.audio]
                    if decoded.path:
                        Path(decoded.path).unlink()

    def _temporary(self) -> str:
        with self._lock:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="emotk-")
            with tempfile.NamedTemporaryFile(dir=self._folder.name, delete=False) as file:
                return file.name

    def _open_recording(self, utterance: Utterance, decoded: _Decoded) -> soundfile.SoundFile:
        name = utterance.audio
        if not is_command(name):
            files.note_input(name)
        elif not decoded.path:
            saved = self._temporary()
            with open_input(name) as output, Path(saved).open("wb") as file:
                shutil.copyfileobj(output, file)
            decoded.path = saved
        source = decoded.path or name
        sound = decoding.open_directly(source, name)
        if sound is not None and (utterance.start == 0 or decoding.seeks_exactly(sound)):
            return sound
        target = self._temporary()
        if sound is None:
            decoding.transcode(source, target, name)
        else:
            with sound, decoding.create_copy(target, sound.samplerate, sound.channels) as copy:
                for block in decoding.read_blocks(sound, sound.frames, name):
                    copy.write(block)
        if decoded.path:
            Path(decoded.path).unlink()
        decoded.path = target
        return soundfile.SoundFile(target)
