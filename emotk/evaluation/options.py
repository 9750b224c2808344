"""The options of evaluate, and the lists that it reads from the data directory."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from emotk.arrays import Integers
from emotk.data.directory import Utterance, read_audio_list
from emotk.data.speakers import read_speakers
from emotk.errors import EmotkError, excerpt, some
from emotk.evaluation.results import Result
from emotk.tables.text.lists import is_present, read_list
from emotk.tables.text.names import column_name

MAX_GROUPS = 1000
NO_VALUE = "(not given)"


@dataclass(frozen=True)
class EvaluateOptions:
    """The arguments and options of `evaluate`, which its help describes."""

    scores: str
    truth: str
    data: str | None = None
    target: str | None = None
    against: str | None = None
    by: tuple[str, ...] = ()
    cues: str | None = None
    precision: float = 0.9
    recall: float = 0.9
    merge: tuple[str, ...] = ()
    priors: str | None = None
    in_sample: bool = False
    missing: str = "refuse"
    utt2spk: str | None = None
    phones: str | None = None
    min_frames: int = 200

    def refuse(self, reason: str, *names: str) -> None:
        for name in names:
            if getattr(self, name):
                raise EmotkError(f"--{name} has no meaning for {reason}. Leave it out.")

    @property
    def utt2label(self) -> str:
        return str(Path(self.truth, "utt2label")) if Path(self.truth).is_dir() else self.truth

    def _list(self, name: str) -> Path | None:
        """A list of the data directory, if it has one of that name."""
        if self.data is None and self.truth == "-":
            return None
        path = Path(self.data or Path(self.utt2label).parent, name)
        return path if is_present(path) else None

    @cached_property
    def _given_speakers(self) -> dict[str, str]:
        return read_speakers(self.utt2spk) if self.utt2spk else {}

    @cached_property
    def _listed_speakers(self) -> dict[str, str]:
        path = self._list("utt2spk")
        return read_speakers(path) if path else {}

    def speaker_of(self, key: str, in_scores: str = "") -> str:
        """From --utt2spk, or else the table of scores, or else the data directory."""
        return self._given_speakers.get(key, in_scores) or self._listed_speakers.get(key, "")

    def _column(self, name: str, keys: Sequence[str]) -> list[str]:
        if not (path := self._list(f"utt2{name}")):
            folder = Path(self.data or Path(self.utt2label).parent)
            columns = {each.name[4:] for each in folder.glob("utt2?*")} - {"spk"} | {"speaker"}
            raise EmotkError(
                f"--by {excerpt(name)}: {folder} has no utt2{name}.\n"
                f"Choose from {some(columns, 20)}, or name the data directory with --data."
            )
        values = read_list(path, allow_empty=True)
        return [values.get(key, "") for key in keys]

    def breakdown(
        self, keys: Sequence[str], speakers: Sequence[str], figures: Callable[[Integers], Result]
    ) -> dict[str, dict[str, Result]]:
        """The `figures` for each value of each column of --by, given its indices into `keys`."""
        found = {}
        for name in (column_name(each) for text in self.by for each in text.split(",")):
            values = speakers if name in ("speaker", "spk") else self._column(name, keys)
            places: dict[str, list[int]] = {}
            for at, value in enumerate(values):
                places.setdefault(value, []).append(at)
            if set(places) == {""}:
                raise EmotkError(f"--by {name}: no scored utterance has a value for it.")
            if len(places) > MAX_GROUPS:
                raise EmotkError(
                    f"--by {name} makes {len(places):,} groups, but the limit is {MAX_GROUPS:,}."
                )
            order = sorted(places, key=lambda value: (not value, value))
            found[name] = {value or NO_VALUE: figures(np.array(places[value])) for value in order}
        return found

    def audio_of(self, keys: Collection[str]) -> dict[str, Utterance]:
        """The audio of some utterances, for the list of errors. It is empty if that is unknown."""
        wav_scp = self._list("wav.scp") if keys else None
        try:
            listed = read_audio_list(wav_scp.parent) if wav_scp else []
        except EmotkError:
            return {}
        return {each.key: each for each in listed if each.key in keys}
