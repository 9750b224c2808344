"""Reading an utt2spk, and finding the originals of perturbed copies."""

from collections.abc import Iterable
from pathlib import Path

from emotk.files import StrPath
from emotk.tables.text.lists import is_present, read_list
from emotk.tables.text.names import SPEED_AFFIX, comparable_speaker, one_spelling

UNKNOWN = "unknown"
"""Stands in an utt2spk for a speaker who is not known, where others are."""


def tidy_speakers(names: Iterable[str]) -> list[str]:
    """Spell each speaker one way and with no spaces. A name that means nobody becomes empty."""
    return one_spelling(
        "_".join(SPEED_AFFIX.sub("", name).split()) if comparable_speaker(name) else ""
        for name in names
    )


def originals_beside(path: StrPath, keys: Iterable[str]) -> dict[str, str]:
    """Each key's original, by the utt2uniq beside `path` and by Kaldi's `sp0.9-` naming.

    An original need not be among the keys. The result is empty if neither says anything.
    """
    utt2uniq = Path(path).with_name("utt2uniq")
    listed = read_list(utt2uniq) if is_present(utt2uniq) else {}

    def source_of(key: str) -> str:
        return SPEED_AFFIX.sub("", listed.get(key, key))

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
