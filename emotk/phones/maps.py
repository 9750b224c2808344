"""From the symbols of a label file or of the recogniser to the classes that are written."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from emotk.errors import EmotkError, excerpt
from emotk.phones.alphabets import ALPHABETS, bare_arpabet
from emotk.phones.intervals import Interval, is_silence
from emotk.tables.text.lists import read_list

LEAVE_OUT = "-"


@cache
def _sethu_class(alphabet: str, symbol: str) -> str | None:
    return ALPHABETS[alphabet](symbol)


def likeliest_alphabet(intervals: Sequence[Interval]) -> str:
    """The alphabet that has most of the symbols. Vowels tell them apart: `ah`, `ʌ`, `V`."""
    symbols = {each.phone for each in intervals if not is_silence(each.phone)}
    return min(
        ("arpabet", "ipa", "sampa"),
        key=lambda alphabet: sum(_sethu_class(alphabet, each) is None for each in symbols),
    )


def _read_map(path: str) -> Callable[[str, str], str | None]:
    try:
        classes = read_list(path)
    except FileNotFoundError:
        raise EmotkError(f"--phone-map {path} is not sethu, none or a file.") from None
    for symbol, name in classes.items():
        if len(name.split()) > 1:
            raise EmotkError(
                f"{path}: {excerpt(symbol)} has the class {excerpt(name)}. "
                "Each line is one symbol and one class, such as `aa vowel`."
            )
    classes = {symbol: "" if name == LEAVE_OUT else name for symbol, name in classes.items()}
    folded = {symbol.lower(): name for symbol, name in classes.items()}

    def class_of(alphabet: str, symbol: str) -> str | None:
        if symbol in classes or alphabet != "arpabet":
            return classes.get(symbol)
        return folded.get(symbol.lower(), folded.get(bare_arpabet(symbol)))

    return class_of


class PhoneMap:
    """`sethu`, `none` or the path of a file with a symbol and its class on each line."""

    def __init__(self, name: str) -> None:
        self.unmapped: Counter[str] = Counter()
        """How often each symbol that the map lacks was left out."""
        self._class_of: Callable[[str, str], str | None]
        if name == "none":
            self._class_of = lambda _, symbol: "_".join(symbol.split())
        else:
            self._class_of = _sethu_class if name == "sethu" else _read_map(name)

    def apply(self, intervals: Sequence[Interval], alphabet: str) -> list[Interval]:
        mapped = []
        for start, end, symbol in intervals:
            name = self._class_of(alphabet, symbol)
            if name:
                mapped.append(Interval(start, end, name))
            elif name is None and not is_silence(symbol):
                self.unmapped[symbol] += 1
        return mapped
