"""The class of each symbol of ARPAbet, IPA and SAMPA among Sethu's 23. "" leaves a symbol out."""

import re
import unicodedata
from collections.abc import Callable

SETHU_CLASSES = (
    *("fr", "m", "n", "ng", "l", "r", "w", "y", "hh"),
    *("iy", "ih", "eh", "ey", "ae", "aa", "aw", "ay", "ah", "oy", "ow", "uh", "uw", "er"),
)
"""The phone classes of Sethu, Ambikairajah and Epps (2008), in the order of their tables. `fr` is
all stops, affricates and fricatives."""


def _table(rows: dict[str, str]) -> dict[str, str]:
    return {symbol: name for name, symbols in rows.items() for symbol in symbols.split()}


# The folds of TIMIT's 61 phones are Lee and Hon's, but a closure counts as part of its stop.
ARPABET = {name: name for name in SETHU_CLASSES} | _table(
    {
        "fr": "b d g p t k dx jh ch s sh z zh f th v dh bcl dcl gcl pcl tcl kcl cl vcl",
        "m": "em",
        "n": "en nx",
        "ng": "eng",
        "l": "el",
        "w": "wh",
        "hh": "hv",
        "ih": "ix",
        "aa": "ao",
        "ah": "ax ax-h",
        "uw": "ux",
        "er": "axr",
        "": "q",
    }
)

# Sounds that English lacks take the nearest class. A vowel that glides to the centre keeps its own.
IPA = _table(
    {
        "fr": "b d g ɡ p t k c ɟ ʈ ɖ q ɾ s z ʃ ʒ f v θ ð β ɸ ç ʝ x ɣ χ ɕ ʑ ʂ ʐ tʃ dʒ ʧ ʤ ts dz pf",
        "m": "m ɱ",
        "n": "n ɲ ɳ",
        "ng": "ŋ ɴ",
        "l": "l ɫ ʎ ɭ",
        "r": "r ɹ ɻ ʁ ʀ",
        "w": "w ʍ ʋ ɥ",
        "y": "j",
        "hh": "h ɦ",
        "iy": "i",
        "ih": "ɪ ᵻ ɨ",
        "eh": "ɛ eə",
        "ey": "e eɪ ej ei",
        "ae": "æ",
        "aa": "a ɑ ɒ ɔ",
        "aw": "aʊ aw au",
        "ay": "aɪ aj ai",
        "ah": "ʌ ə ɐ",
        "oy": "ɔɪ ɔʏ ɔj oɪ",
        "ow": "o oʊ əʊ ow əw ou",
        "uh": "ʊ ʏ",
        "uw": "u y ʉ ɯ",
        "er": "ɝ ɚ ɜ ø œ",
        "": "ʔ",
    }
)
_SAMPA_TO_IPA = str.maketrans(
    "ABCDEFGHIJLNOQRSTUVXYZ{}@123469?", "ɑβçðɛɱɣɥɪɲʎŋɔɒʁʃθʊʌχʏʒæʉəɨøɜɾɐœʔ"
)

# Where EmoDB's labels differ from SAMPA. V is a weak /v/, 4 a tapped /r/ and L a voiceless /l/.
_EMODB = _table(
    {
        "fr": "V",
        "r": "4",
        "hh": "H",
        "y": "J",
        "aw": "aO AO ao",
        "ow": "OU",
        "iy": "ia",
        "": "( (gef",
    }
)
_EMODB_STOP_PART = re.compile(r"!|[_!][bdgptk]|[bdgptk](asp|sap|as)")


def bare_arpabet(symbol: str) -> str:
    """Without case, stress, Kaldi's place in the word (`AH0_B`) or HTK's context (`k-ah+t`)."""
    folded = symbol.lower()
    if folded in ARPABET:
        return folded
    return re.sub(r"^.+-|\+.+$|(?<=[a-z])[012]?(_[bies])?$", "", folded)


def _of_arpabet(symbol: str) -> str | None:
    return ARPABET.get(bare_arpabet(symbol))


def _of_ipa(symbol: str) -> str | None:
    if symbol in IPA:
        return IPA[symbol]
    # Marks of stress, length, tone and finer quality do not change the class.
    letters = unicodedata.normalize("NFD", symbol)
    bare = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Lm", "Sk"))
    bare = bare.replace(":", "")
    return IPA.get(bare, IPA.get(re.sub("(?<=.)[əɐɚɹ]$", "", bare)))


def _of_sampa(symbol: str) -> str | None:
    if not symbol.isascii():
        return None
    return _of_ipa(re.sub(r"""_.|["'%=~\\]""", "", symbol).translate(_SAMPA_TO_IPA))


def _of_emodb(symbol: str) -> str | None:
    if _EMODB_STOP_PART.fullmatch(symbol):
        return "fr"
    # Doubled letters are long, and what follows a schwa is a glide.
    single = re.sub(r"^(.)\1$|^(@)[aEO]$", r"\1\2", symbol)
    return _EMODB.get(single, _of_sampa(single.replace("AU", "aU")))


ALPHABETS: dict[str, Callable[[str], str | None]] = {
    "arpabet": _of_arpabet,
    "ipa": _of_ipa,
    "sampa": _of_sampa,
    "emodb": _of_emodb,
}
"""Each gives the class of a symbol, or None if the alphabet lacks it."""
