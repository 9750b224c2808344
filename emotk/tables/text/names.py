"""Normalising labels, speakers and headings, and escaping keys and spreadsheet cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

RESERVED_GROUP = "__emotk__"

# As a file or dataset name, a key must not hold `/`, begin with `.`, or end like an scp range.
# A percent sign is escaped only where it could be taken for an escape, so most keys are their name.
_UNSAFE = re.compile(rf"/|^\.|^_(?={RESERVED_GROUP[1:]}$)|(?<=[\d:])\]$|%(?=2F|2E|5F|5D|25)")
_ESCAPED = re.compile("%(2F|2E|5F|5D|25)")
_FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?$)[-+=@]")
_UNKNOWN_SPEAKER = re.compile(
    r"[-?._]*|-1|[<(\[#]?(speaker_|spk_)?"
    r"(unk|unknown|unidentified|unspecified|undefined|anonymous|missing|none|null|nan|n/?a|n\.a\.|"
    r"not_(known|available|given))(_speaker|_spk)?[>)\]]?"
)
# Kaldi's perturb_data_dir_speed.sh writes sp0.9-NAME, and Lhotse NAME_sp0.9.
SPEED_AFFIX = re.compile(r"^(sp\d\.\d+-)+(?=.)|(?<=.)([-_]sp\d\.\d+)+$")


def folded(text: str) -> str:
    """Equal for spellings that differ only in case, spacing or the coding of accents."""
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


@lru_cache(maxsize=2**16)
def comparable_speaker(name: str) -> str:
    """Equal for `Spk03`, `spk03` and `sp0.9-spk03`; empty for `Unknown`, `n/a` and their like."""
    plain = folded(SPEED_AFFIX.sub("", name)).replace(" ", "_")
    return "" if _UNKNOWN_SPEAKER.fullmatch(plain) else plain


def one_spelling(values: Iterable[str]) -> list[str]:
    """Spell `Anger` and `anger` alike: as the commoner is, or in lower case if they tie."""
    given = list(values)
    counts: Counter[str] = Counter()
    for value, count in Counter(given).items():
        counts[unicodedata.normalize("NFC", " ".join(value.split()))] += count
    usual = {each.casefold(): each for each in sorted(counts, key=lambda e: (counts[e], e))}
    spelled = {value: usual[folded(value)] for value in set(given)}
    return [spelled[value] for value in given]


def column_name(heading: str) -> str:
    """The NAME of the list utt2NAME that holds a column: `Age group` gives `age_group`."""
    return re.sub(r"\W+", "_", folded(heading)).strip("_")[:60]


def escape_key(key: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", key)


def unescape_key(name: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), name)


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
