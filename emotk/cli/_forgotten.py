"""Where any number of inputs come first, the last one would pass for a forgotten output."""

from collections.abc import Callable
from pathlib import Path

from emotk import files
from emotk.errors import EmotkError
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import header_of


def refuse_input_as_output(path: str, is_input: Callable[[str, Lineage], bool]) -> None:
    """`is_input` judges by the kind and lineage of what is at `path` now."""
    try:
        with files.recording():  # a look at it does not make it an input
            header = header_of(path) if Path(path).is_file() else None
    except EmotkError:
        return
    if header and is_input(*header):
        raise EmotkError(f"{path} is like the inputs, and would be lost. Name an output after it.")
