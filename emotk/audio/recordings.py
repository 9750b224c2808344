"""Opening the recordings of a list, so that none is decoded twice."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import xxhash

from emotk import files
from emotk.audio import decoding
from emotk.tables.datadir import Utterance
from emotk.tables.streams import is_command, note_command, open_input

_LOCKS = 64


def _number(audio: str) -> int:
    return xxhash.xxh3_128_intdigest(audio.encode(errors="surrogateescape"))


class Recordings:
    """Any thread or forked worker may call `open`; the other methods are for the one who made it.

    A recording that cannot be sought in is decoded once, to a temporary file that lasts until its
    last segment is finished.
    """

    def __init__(self, utterances: Iterable[Utterance]) -> None:
        self._unfinished = Counter(each.audio for each in utterances)
        self._shared = {audio for audio, count in self._unfinished.items() if count > 1}
        self._folder = tempfile.TemporaryDirectory(prefix="emotk-")
        self._locks: list[AbstractContextManager[Any]] = []
        if self._shared:
            import multiprocessing

            self._locks = [multiprocessing.get_context("fork").Lock() for _ in range(_LOCKS)]

    def close(self) -> None:
        self._folder.cleanup()

    def _copy_of(self, audio: str) -> str:
        return f"{self._folder.name}/{_number(audio):x}"

    def begin(self, utterance: Utterance) -> None:
        (note_command if is_command(utterance.audio) else files.note_input)(utterance.audio)

    def finish(self, utterance: Utterance) -> None:
        self._unfinished[utterance.audio] -= 1
        if utterance.audio in self._shared and not self._unfinished[utterance.audio]:
            Path(self._copy_of(utterance.audio)).unlink(missing_ok=True)

    def open(self, utterance: Utterance) -> decoding.Sound:
        name = utterance.audio
        is_shared = name in self._shared
        must_seek = is_shared or utterance.start > 0
        sound = None if is_command(name) else decoding.open_directly(name, name, must_seek)
        if sound is not None:
            return sound
        copy = Path(self._copy_of(name))
        with self._locks[_number(name) % _LOCKS] if is_shared else nullcontext():
            if not copy.exists():
                self._decode(name, copy, must_seek)
        sound = decoding.Sound(copy)
        if not is_shared:
            copy.unlink()
        return sound

    def _decode(self, name: str, copy: Path, must_seek: bool) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder.name) as folder:
            source, decoded = name, Path(folder, "decoded")
            if is_command(name):
                source = f"{folder}/output"
                with open_input(name) as output, Path(source).open("wb") as file:
                    shutil.copyfileobj(output, file)
                if (sound := decoding.open_directly(source, name, must_seek)) is not None:
                    sound.close()
                    Path(source).rename(copy)
                    return
            decoding.decode(source, str(decoded), name)
            decoded.rename(copy)
