"""Text normalisation and lexicon look-up: from a transcript to its possible pronunciations."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from emotk.phones.align.numbers import MONTHS, number_readings


class Gap(Enum):
    """A token with no pronunciation, which the aligner matches with a loop of phones."""

    NOISE = auto()
    UNKNOWN_WORD = auto()


Reading = list[list[list[str]]]
"""Words; for each, its pronunciations; for each, its phones."""
Token = list[Reading] | Gap

_TAG = r"<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}|\+\+\w+\+\+"
_NUMBER = r"\$?\d+(?:[-/.,:]\d+)*(?:%|(?:st|nd|rd|th|'?s)\b)?"
_WORD = r"[^\W\d_]+(?:['-][^\W\d_]+)*"
_PIECE = re.compile(rf"(?P<tag>{_TAG})|(?P<number>{_NUMBER})|{_WORD}|&")
_SPOKEN_TAGS = {"uh": "uh", "uhm": "um", "um": "um", "hm": "hmm"}
_UNKNOWN_TAGS = {"unk", "%", "hes", "unintelligible", "inaudible"}
_SPELLINGS = {"&": "and"} | {month[:3]: month for month in MONTHS} | {"sept": "september"}
_LONGEST_NUMBER = 40


@dataclass(frozen=True)
class Transcript:
    tokens: list[Token]
    unknown: list[str]
    """The words that the dictionary lacks."""


def _plain(text: str) -> str:
    """Lower case, with no accents and one kind of apostrophe."""
    letters = unicodedata.normalize("NFKD", re.sub("[’‘`´ʼ]", "'", text).casefold())
    return "".join(each for each in letters if not unicodedata.combining(each))


def _pronunciations(word: str, dictionary: Mapping[str, str]) -> list[list[str]]:
    if word in dictionary:
        return [each.split() for each in dictionary[word].split(",")]
    stem = re.sub("'?s$", "", word)
    if stem not in dictionary:
        return []
    endings = dict.fromkeys(("p", "t", "k", "f", "th"), "s")
    endings |= dict.fromkeys(("s", "z", "sh", "zh", "ch", "jh"), "ih z")
    return [
        [*phones, *endings.get(phones[-1], "z").split()]
        for phones in _pronunciations(stem, dictionary)
    ]


def _spoken_forms(text: str, dictionary: Mapping[str, str]) -> Iterator[list[str] | Gap]:
    """For each piece of the text, the strings of words that it may stand for."""
    pieces = list(_PIECE.finditer(_plain(text)))
    is_month = [_SPELLINGS.get(piece[0], piece[0]) in MONTHS for piece in pieces]
    for index, piece in enumerate(pieces):
        written = piece[0]
        if piece["tag"]:
            name = written.strip("<>[]{}+ ")
            if name in _SPOKEN_TAGS:
                yield [_SPOKEN_TAGS[name]]
            else:
                yield Gap.UNKNOWN_WORD if name in _UNKNOWN_TAGS else Gap.NOISE
        elif piece["number"] and len(written) <= _LONGEST_NUMBER:
            beside_month = any(is_month[max(index - 1, 0) : index + 2])
            if readings := number_readings(written, beside_month=beside_month):
                yield readings
            else:
                yield from (number_readings(part) or [part] for part in re.split("[-/:]", written))
        elif "-" in written and written not in dictionary:
            yield from ([part] for part in written.split("-"))
        else:
            yield list(dict.fromkeys([written, _SPELLINGS.get(written, written)]))


def parse_transcript(text: str, dictionary: Mapping[str, str]) -> Transcript:
    """`dictionary` gives each word's pronunciations, joined by commas."""
    tokens: list[Token] = []
    unknown = []
    for forms in _spoken_forms(text, dictionary):
        token: Token = Gap.UNKNOWN_WORD
        if isinstance(forms, Gap):
            token = forms
        else:
            said = [[_pronunciations(word, dictionary) for word in each.split()] for each in forms]
            if readings := [reading for reading in said if all(reading)]:
                token = readings
            else:
                unknown.append(forms[0])
        # One gap stands for a run of them.
        if not (isinstance(token, Gap) and tokens and tokens[-1] is token):
            tokens.append(token)
    return Transcript(tokens, unknown)
