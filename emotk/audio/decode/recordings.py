"""Opening the recordings of a list, so that none is decoded twice."""

import errno
import os
import re
import shutil
import stat
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import xxhash

from emotk import files
from emotk.audio.decode import decoding
from emotk.audio.decode.sound import Sound, unreadable
from emotk.data.directory import Utterance
from emotk.errors import EmotkError
from emotk.tables.streams import is_command, note_command, open_input

_LOCKS = 64
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ARCHIVE_MEMBER = re.compile(r"(.+):([0-9]{1,15})")


def _hash_of(audio: str) -> int:
    return xxhash.xxh3_128_intdigest(audio.encode(errors="surrogateescape"))


def _archive_member(audio: str) -> tuple[str, int] | None:
    """The path and offset of Kaldi's `wav.ark:1234`, unless a file has that whole name."""
    parts = _ARCHIVE_MEMBER.fullmatch(audio) if ":" in audio else None
    if parts and not files.state_of(audio) and files.state_of(parts[1]):
        return parts[1], int(parts[2])
    return None


def _extract_member(path: str, offset: int, target: Path) -> None:
    """Kaldi stores whole WAV files. ESPnet also stores `AUDIO`, a size, and a file of any kind."""
    with Path(path).open("rb") as archive:
        archive.seek(offset)
        head = archive.read(8)
        if head.startswith(b"RIFF"):
            size = 8 + int.from_bytes(head[4:], "little")
            archive.seek(offset)
        elif head.startswith(b"AUDIO") and len(head) == 8:
            archive.seek(offset + 6)
            size = int.from_bytes(archive.read(head[5]), "little")
        else:
            raise EmotkError(f"{path} has no audio at offset {offset}. Is this a feats.scp?")
        decoding.copy_bytes(archive, size, target)


def _is_plain_file(audio: str) -> bool:
    """False for a command, an archive's member or a named pipe, which must be copied to a file."""
    if is_command(audio) or _archive_member(audio):
        return False
    return not stat.S_ISFIFO(os.stat(audio).st_mode)  # noqa: PTH116


class Recordings:
    """Opens utterances' audio. Any thread or worker may `open`; only the creator calls the rest.

    A recording that is not seekable is decoded once, to a temporary file that is deleted when its
    last segment is finished.
    """

    def __init__(self, utterances: Iterable[Utterance]) -> None:
        self._unfinished = Counter(each.audio for each in utterances)
        self._shared = {audio for audio, count in self._unfinished.items() if count > 1}
        self._begun: set[str] = set()
        self._folder = tempfile.TemporaryDirectory(prefix="emotk-")
        self._locks: list[AbstractContextManager[Any]] = []
        if self._shared:
            import multiprocessing

            self._locks = [multiprocessing.get_context("fork").Lock() for _ in range(_LOCKS)]

    def close(self) -> None:
        self._folder.cleanup()

    def _copy_of(self, audio: str) -> str:
        return f"{self._folder.name}/{_hash_of(audio):x}"

    def begin(self, utterance: Utterance) -> None:
        """Note the files that the utterance's recording is read from."""
        audio = utterance.audio
        if audio in self._begun:
            return
        if audio in self._shared:
            self._begun.add(audio)
        if is_command(audio):
            note_command(audio)
        else:
            member = _archive_member(audio)
            files.note_input(member[0] if member else audio)

    def finish(self, utterance: Utterance) -> None:
        self._unfinished[utterance.audio] -= 1
        if utterance.audio in self._shared and not self._unfinished[utterance.audio]:
            Path(self._copy_of(utterance.audio)).unlink(missing_ok=True)

    def open(self, utterance: Utterance) -> Sound:
        """A full disk raises OSError, not EmotkError, so that it is not taken for bad audio."""
        audio = utterance.audio
        is_shared, is_file = audio in self._shared, _is_plain_file(audio)
        if is_file and (sound := decoding.open_directly(audio, audio)):
            return sound
        copy = Path(self._copy_of(audio))
        try:
            with self._locks[_hash_of(audio) % _LOCKS] if is_shared else nullcontext():
                if not copy.exists():
                    self._make_copy(audio, is_file, copy)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            advice = "Free some room there, or set TMPDIR to another folder"
            message = f"{error.strerror} while decoding {audio}.\n{advice}"
            raise OSError(error.errno, message, tempfile.gettempdir()) from None
        sound = decoding.open_directly(str(copy), audio)
        if not is_shared:
            copy.unlink()
        if sound is None:
            raise unreadable(audio)
        return sound

    def _make_copy(self, audio: str, is_file: bool, copy: Path) -> None:
        fetched, decoded = copy.with_suffix(".fetched"), copy.with_suffix(".decoded")
        try:
            if member := _archive_member(audio):
                _extract_member(*member, fetched)
            elif not is_file:
                with open_input(audio) as source, fetched.open("wb") as file:
                    shutil.copyfileobj(source, file)
            if not is_file and (sound := decoding.open_directly(str(fetched), audio)):
                sound.close()
                fetched.rename(copy)
            else:
                decoding.decode(audio if is_file else str(fetched), decoded, audio)
                decoded.rename(copy)
        finally:
            fetched.unlink(missing_ok=True)
            decoded.unlink(missing_ok=True)
