"""Table specifiers: `feats.h5`, `ark,scp:a.ark,a.scp`, `-`."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from emotk.errors import EmotkError, excerpt

_FORMS = ("h5", "scp", "ark", "htk", "tsv", "csv", "text", "pipe")
_ENDINGS = {".hdf5": "h5"} | {f".{form}": form for form in _FORMS if form not in ("htk", "text")}
# Kaldi's hints on sorting, flushing and reading ahead change nothing when tables join by key.
_KALDI_OPTIONS = {"t", "b", "p", "s", "cs", "o", "bg", "f", "ns", "ncs", "no", "np", "nf"}


@dataclass(frozen=True)
class Specifier:
    form: str
    """One of _FORMS."""
    path: str
    list_path: str = ""
    """An scp list to write beside the archive."""
    text: bool = False
    permissive: bool = False

    @property
    def name(self) -> str:
        return "the pipe" if self.path == "-" else self.path


def parse(specifier: str) -> Specifier:
    if specifier == "-":
        return Specifier("pipe", "-")
    named = re.fullmatch(r"([a-z0-9,]+):(.*)", specifier, re.DOTALL)
    words = named[1].split(",") if named else []
    forms = [word for word in words if word in _FORMS]
    if not named or not forms:
        if form := _ENDINGS.get(PurePath(specifier).suffix.lower()):
            return Specifier(form, specifier)
        raise EmotkError(
            f"cannot tell the form of {excerpt(specifier, 200)}. End the name in .h5, .scp, .ark, "
            ".tsv or .csv, or put h5:, scp:, ark:, htk:, tsv:, csv: or text: before it."
        )
    if unknown := set(words) - set(forms) - _KALDI_OPTIONS:
        raise EmotkError(f"{excerpt(specifier, 200)} has the unknown option {min(unknown)!r}.")
    path, list_path = named[2], ""
    if forms in (["h5", "scp"], ["ark", "scp"]):
        path, _, list_path = path.partition(",")
        if not list_path or path in ("", "-", list_path) or path.startswith("|"):
            raise EmotkError(
                f"{excerpt(specifier, 200)} needs two files, as in "
                f"{forms[0]},scp:feats.{forms[0]},feats.scp."
            )
    elif len(forms) > 1:
        raise EmotkError(f"{excerpt(specifier, 200)} names two forms. Use h5,scp: or ark,scp:.")
    if forms[0] in ("h5", "htk") and path in ("", "-"):
        raise EmotkError(f"{forms[0]} cannot go through a pipe. Use - between emotk commands.")
    return Specifier(forms[0], path or "-", list_path, "t" in words, "p" in words)
