"""Stamps that say whether a step's outputs are still what its command would make."""

import json
import os
import re
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import xxhash

import emotk
from emotk import files

Messages = list[tuple[int, str]]
"""The level and text of each line that the step logged."""

_KERNELS = Path(emotk.__file__).with_name("kernels")
_KERNEL_IMPORT = re.compile(r"from emotk\.kernels(?:\.| import )(\w+(?:, \w+)*)")


@cache
def _with_kernels(source: str) -> frozenset[str]:
    """A source file and the kernels that it imports, which only a forked worker may have loaded."""
    names = ", ".join(_KERNEL_IMPORT.findall(Path(source).read_text(encoding="utf-8")))
    kernels = (_KERNELS / f"{name}.py" for name in names.split(", "))
    return frozenset([source]).union(*(_with_kernels(str(k)) for k in kernels if k.is_file()))


def loaded_sources() -> set[str]:
    """The files of emotk that this process has run. An edit to any other changes no result."""
    modules = [each for name, each in list(sys.modules.items()) if name.startswith("emotk.")]
    return set().union(*(_with_kernels(each.__file__) for each in modules if each.__file__))


@cache
def _digest(path: str, _state: str) -> str:
    return files.digest_of(path)


def _is_unchanged(path: str, state: str, digest: str) -> bool:
    """A text file that was rewritten with the same contents counts as unchanged."""
    now = files.state_of(path)
    return now == state or bool(now and digest and digest == _digest(path, now))


class Stamp:
    def __init__(self, folder: str, words: Sequence[str]) -> None:
        self._step = {
            "command": list(words),
            "folder": str(Path.cwd()),
            "version": emotk.__version__,
        }
        name = xxhash.xxh3_64_hexdigest(os.fsencode("\0".join(words)))
        self._path = Path(folder, f"{Path(words[0]).name}.{name}.json")

    def messages_if_current(self) -> Messages | None:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["step"] == self._step and all(_is_unchanged(*f) for f in stored["files"]):
                return [(int(level), str(text)) for level, text in stored["messages"]]
        except (OSError, ValueError, KeyError, TypeError):
            pass  # with no readable stamp, the step runs
        return None

    def write(self, ledger: files.Ledger, messages: Messages) -> None:
        watched = [(path, files.state_of(path), "") for path in sorted(ledger.outputs)]
        for path, state in ledger.inputs.items():
            if path in ledger.outputs:
                continue
            is_text = path in ledger.texts and Path(path).is_file()
            is_as_read = is_text and state == files.state_of(path)
            watched.append((path, state, _digest(path, state) if is_as_read else ""))
        with files.publish_text(self._path) as file:
            file.write(json.dumps({"step": self._step, "messages": messages, "files": watched}))
