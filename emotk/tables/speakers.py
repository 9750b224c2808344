"""Who spoke: reading an utt2spk, comparing names, and tying perturbed copies to their originals."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from emotk.files import StrPath
from emotk.tables.lists import is_present, read_list
from emotk.tables.names import folded, one_spelling

UNKNOWN = "unknown"
"""Stands in an utt2spk for a speaker who is not known, where others are."""
_NOBODY = re.compile(
    r"[-?._]*|-1|[<(\[#]?(speaker_|spk_)?"
    r"(unk|unknown|unidentified|unspecified|undefined|anonymous|missing|none|null|nan|n/?a|n\.a\.|"
    r"not_(known|available|given))(_speaker|_spk)?[>)\]]?"
)
# Kaldi's perturb_data_dir_speed.sh writes sp0.9-NAME, and Lhotse NAME_sp0.9.
_SPEED = re.compile(r"^(sp\d\.\d+-)+(?=.)|(?<=.)([-_]sp\d\.\d+)+$")


@lru_cache(maxsize=2**16)
def comparable_speaker(name: str) -> str:
    """Equal for `Spk03`, `spk03` and `sp0.9-spk03`; empty for `Unknown`, `n/a` and their like."""
    plain = folded(_SPEED.sub("", name)).replace(" ", "_")
    return "" if _NOBODY.fullmatch(plain) else plain


def tidy_speakers(names: Iterable[str]) -> list[str]:
    """Spell each speaker one way and with no spaces. A name that means nobody becomes empty."""
    return one_spelling(
        "_".join(_SPEED.sub("", name).split()) if comparable_speaker(name) else "" for name in names
    )


def originals_beside(path: StrPath, keys: Iterable[str]) -> dict[str, str]:
    """Each key's original, by the utt2uniq beside `path` and by Kaldi's `sp0.9-` naming.

    An original need not be among the keys. The result is empty if neither says anything.
    """
    utt2uniq = Path(path).with_name("utt2uniq")
    listed = read_list(utt2uniq) if is_present(utt2uniq) else {}

    def source_of(key: str) -> str:
        return _SPEED.sub("", listed.get(key, key))

    # Twice, for a copy of a copy.
    originals = {key: source_of(source_of(key)) for key in keys}
    return originals if listed or any(k != original for k, original in originals.items()) else {}


def read_speakers(path: StrPath) -> dict[str, str]:
    """Read an utt2spk. A copy has its original's speaker, and one who is not known is empty.

    To map each key to itself is Kaldi's way to say that no speaker is known.
    """
    listed = read_list(path)
    if all(key == speaker for key, speaker in listed.items()):
        return dict.fromkeys(listed, "")
    speakers = dict(zip(listed, tidy_speakers(listed.values()), strict=True))
    originals = originals_beside(path, speakers) if Path(path).name == "utt2spk" else {}
    return {key: speakers.get(originals.get(key, key), own) for key, own in speakers.items()}


def speakers_beside(path: Path, keys: Iterable[str]) -> dict[str, str]:
    """The speakers of the data directory that holds `path`, if its utt2spk covers `keys`."""
    utt2spk = path.with_name("utt2spk")
    speakers = read_speakers(utt2spk) if is_present(utt2spk) else {}
    return speakers if all(key in speakers for key in keys) else {}
