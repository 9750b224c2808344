"""What kind of thing a file is, by its first bytes. An output replaces only its own kind."""

import re
from pathlib import Path

PREDICTIONS = "labels from predict"
SCORES = "a table of scores"
SUMMARY = "a summary from predict"
TABLE_LIST = "a list of features"
TEXT = "text"

_HEAD_BYTES = 4096
_KINDS = [
    (rb"\x89HDF\r\n", "an HDF5 file"),
    (rb"\x89PNG|\xff\xd8\xff|(<\?xml.*)?<svg|%PDF", "a picture"),
    (rb"\x89EMOTK", "an emotk pipe"),
    (rb"RIFF|RF64|fLaC|OggS|NIST_1A|ID3", "audio"),
    (rb"\S+ (\0B| *\[)", "a Kaldi archive"),
    (rb".*[\0-\x08]", "a file of another program"),
    (rb'<!doctype html>\n.*\n<link rel="icon" href="data:,">\n<style>\n  body ', "a report"),
    (rb"(?i:\s*<!doctype html|\s*<html)", "a web page"),
    # Praat saves a grid again with spaces at the ends of its lines.
    (rb'File type = "ooTextFile"\n.*\n +name = "emotion[^"\n]*"\n', "a timeline from predict"),
    (rb'File type = "ooTextFile', "a TextGrid"),
    (rb"utt,speaker,(?![^\n]*\b(label|emotion|path|file)\b)", "a CSV of features"),
    (rb"utt\t[^\n]*\tin_training\r?\n", SCORES),
    (rb'file\tstart\tend\t[^\n]*\tnote[\t\r\n]|\{"file": [^\n]*"note":', PREDICTIONS),
    (rb'recording[\t,]channel[\t,]speaker[\t,]speech_|\{"recording": .*"speech_seconds"', SUMMARY),
    (rb'\{\s*"protocol":|\{\n.*\n "(uar|protocol)":', "a result"),
    (rb"\s*[\[{]", "JSON"),
    (rb"\S+ [^\n|]*(\.(h5|hdf5):\S+|:\d+)\r?\n", TABLE_LIST),
    (rb"(;;[^\n]*\n)*\S+ \w+ [\d.]+ [\d.]+ \S+", "a CTM"),
    (rb"[|\\]", "a typeset table"),
]
_HEADINGS = re.compile(rb'"?(\w+)"?[\t,;]"?\w')


def kind_of(path: Path) -> str:
    """A phrase such as "an HDF5 file". An unknown table's kind includes its first heading."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    for pattern, kind in _KINDS:
        if re.match(pattern, head, re.DOTALL):
            return kind
    headings = _HEADINGS.match(head)
    return f"a table that begins with `{headings[1].decode()}`" if headings else TEXT
