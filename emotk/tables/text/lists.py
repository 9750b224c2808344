"""Kaldi's text lists: a key, white space, and the rest of the line."""

import io
import re
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from emotk import files
from emotk.errors import EmotkError, excerpt, some
from emotk.files import StrPath
from emotk.tables.text.names import folded

MAX_LINE_LENGTH = 1_000_000
MAX_KEY_LENGTH = 1000
_ALWAYS_ALLOWED_CLASSES = 10
_MAX_CLASS_CODES, _MAX_SCATTERED_CODES = 30, 12
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
PIPE_SIGNATURE = b"\x89EMOTK\r\n"


def describe_bytes(head: bytes) -> str:
    """Say what a file that is not text is, from its first bytes; empty if it may be text."""
    if head.startswith(HDF5_SIGNATURE):
        return "an HDF5 archive or model"
    if head.startswith(PIPE_SIGNATURE):
        return "an emotk pipe"
    if head.startswith((b"RIFF", b"fLaC", b"OggS", b"NIST_1A")) and not head.isascii():
        return "an audio file"
    if head.startswith(b"PK\x03\x04"):
        return "a zip file or spreadsheet"
    if b" \0B" in head:
        return "a binary Kaldi archive"
    return ""


def lines_of(stream: BinaryIO, name: str) -> Iterator[tuple[int, str]]:
    """Number the lines of UTF-8 text, without their line ends."""
    head = stream.peek(256)[:256] if isinstance(stream, io.BufferedReader) else b""
    if found := describe_bytes(head):
        raise EmotkError(f"{name} is {found}, but a text file was expected.")
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    number = 0
    try:
        while line := text.readline(MAX_LINE_LENGTH + 1):
            number += 1
            if len(line) > MAX_LINE_LENGTH:
                raise EmotkError(
                    f"{name}, line {number}: longer than the limit of "
                    f"{MAX_LINE_LENGTH:,} characters."
                )
            if "\0" in line:
                raise UnicodeError
            # Files that were joined with cat keep their byte-order marks.
            yield number, line.rstrip("\n").lstrip("\ufeff")
    except UnicodeError:
        raise EmotkError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    finally:
        if not stream.closed:
            text.detach()


def read_lines(path: StrPath) -> Generator[tuple[int, str], None, None]:
    """Number the lines of a text file; `-` is standard input."""
    if path == "-":
        yield from lines_of(sys.stdin.buffer, "standard input")
        return
    files.note_input(path, is_text=True)
    with Path(path).open("rb") as stream:
        yield from lines_of(stream, str(path))


def is_present(path: Path) -> bool:
    """Whether a list exists. It is recorded as an input even if not, as it may appear later."""
    files.note_input(path, is_text=True)
    return path.exists()


def check_key(key: str, where: str) -> None:
    if len(key) > MAX_KEY_LENGTH or key.split() != [key] or "\0" in key:
        raise EmotkError(
            f"{where}: {excerpt(key)} cannot be a key. "
            f"A key has 1 to {MAX_KEY_LENGTH:,} characters and no white space."
        )


def parse_list(
    lines: Iterator[tuple[int, str]], name: str, *, allow_empty: bool = False
) -> dict[str, str]:
    values: dict[str, str] = {}
    repeated = set()
    for number, line in lines:
        parts = line.split(maxsplit=1)
        if not parts:
            continue
        key = parts[0]
        check_key(key, f"{name}, line {number}")
        if len(parts) == 1 and not allow_empty:
            raise EmotkError(
                f"{name}, line {number}: {excerpt(key)} has no value. "
                "Each line is a key, a space and a value."
            )
        if key in values:
            repeated.add(key)
        values[key] = parts[1].rstrip() if len(parts) == 2 else ""
    if repeated:
        raise EmotkError(f"{name} has duplicate keys: {some(repeated)}. Each may stand only once.")
    return values


def read_list(path: StrPath, *, allow_empty: bool = False) -> dict[str, str]:
    """Read `key value` lines, in the file's order."""
    return parse_list(read_lines(path), str(path), allow_empty=allow_empty)


def read_keys(path: StrPath) -> set[str]:
    return set(read_list(path, allow_empty=True))


def read_labels(path: StrPath, *, partial: bool = False) -> dict[str, str]:
    """Read an utt2label. A label is the rest of its line, so it may hold spaces.

    With `partial`, a key may stand alone, and is left out.
    """
    labels = {key: label for key, label in read_list(path, allow_empty=partial).items() if label}
    if not labels and not partial:
        raise EmotkError(f"{path} has no labels.")
    spellings: dict[str, str] = {}
    for label in sorted(set(labels.values())):
        if "\t" in label:
            raise EmotkError(f"{path}: {excerpt(label)} is several columns. Keep key and label.")
        other = spellings.setdefault(folded(label), label)
        if other != label:
            raise EmotkError(
                f"{path} has both {excerpt(other)} and {excerpt(label)} as labels. "
                "Spell each class one way."
            )
    return labels


def looks_like_ratings(labels: Iterable[str]) -> bool:
    """Whether labels are points on a scale, such as 3.25, and not names or codes of classes."""
    distinct = {label.replace("\u2212", "-") for label in set(labels)} - {"", "NA", "NaN", "nan"}
    if not all(map(_NUMBER.fullmatch, distinct)):
        return False
    values = {float(label.replace(",", ".")) for label in distinct}
    if not all(value.is_integer() for value in values):
        return len(values) > 3
    is_scattered = bool(values) and max(values) - min(values) >= 1.5 * len(values)
    return len(values) > (_MAX_SCATTERED_CODES if is_scattered else _MAX_CLASS_CODES)


def refuse_ratings(labels: Iterable[str], name: str) -> None:
    if looks_like_ratings(distinct := set(labels)):
        raise EmotkError(
            f"the label of {name} looks like a rating: it takes the values "
            f"{some(distinct, 3)}.\nTo predict it, give --target label. "
            "If the numbers are classes, put a letter before each."
        )


def require_classes(labels: Iterable[str], name: str) -> tuple[str, ...]:
    listed = list(labels)
    classes = tuple(sorted(set(listed)))
    refuse_ratings(classes, name)
    if len(classes) > max(_ALWAYS_ALLOWED_CLASSES, len(listed) // 2):
        raise EmotkError(f"{name} gives nearly every utterance its own class. Is it an utt2label?")
    if reserved := {"frame_time", "in_training"} & {each.lower() for each in classes}:
        raise EmotkError(f"{name} has the class {min(reserved)}, a heading of scores. Rename it.")
    if len(classes) < 2:
        raise EmotkError(f"{name} has only the class {some(classes)}. A classifier needs two.")
    return classes


def write_lines(path: StrPath, lines: Iterable[object]) -> None:
    with files.publish_text(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def write_list(path: StrPath, values: Mapping[str, str]) -> None:
    """Write `key value` lines, sorted as Kaldi wants them."""
    write_lines(path, (f"{key} {values[key]}".rstrip() for key in sorted(values)))
