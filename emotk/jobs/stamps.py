"""Stamps that say whether a step's outputs are still what its command would make."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import xxhash

import emotk
from emotk import files

Messages = list[tuple[int, str]]
"""The level and text of each line that the step logged."""


def _version() -> str:
    """The release, and the state of the code: a checkout changes between releases."""
    sources = sorted(Path(emotk.__file__).parent.rglob("*.py"))
    states = " ".join(f"{each.stat().st_size} {each.stat().st_mtime_ns}" for each in sources)
    return f"{emotk.__version__} {xxhash.xxh3_64_hexdigest(states.encode())}"


def _is_unchanged(path: str, state: str, digest: str) -> bool:
    """A list that was written again with the same lines has not changed."""
    now = files.state_of(path)
    return now == state or bool(now and digest and digest == files.digest_of(path))


class Stamp:
    def __init__(self, folder: str, words: Sequence[str]) -> None:
        self._step = {"command": list(words), "folder": str(Path.cwd()), "version": _version()}
        name = xxhash.xxh3_64_hexdigest(os.fsencode("\0".join(words)))
        self._path = Path(folder, f"{words[0]}.{name}.json")

    def messages_if_current(self) -> Messages | None:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["step"] == self._step and all(_is_unchanged(*f) for f in stored["files"]):
                return [(int(level), str(text)) for level, text in stored["messages"]]
        except (OSError, ValueError, KeyError, TypeError):
            pass  # with no readable stamp, the step runs
        return None

    def write(self, ledger: files.Ledger, messages: Messages) -> None:
        """A step that wrote no file gets no stamp, and so always runs."""
        if not ledger.outputs:
            return
        watched = [(path, files.state_of(path), "") for path in sorted(ledger.outputs)]
        for path, state in ledger.inputs.items():
            is_steady = (
                path in ledger.texts and Path(path).is_file() and state == files.state_of(path)
            )
            watched.append((path, state, files.digest_of(path) if is_steady else ""))
        with files.publish_text(self._path) as file:
            json.dump({"step": self._step, "messages": messages, "files": watched}, file)
