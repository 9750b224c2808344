"""Decoding a whole corpus, to check it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from emotk.audio.clips import Clip
from emotk.cli._audio import map_clips
from emotk.tables.datadir import Utterance


@dataclass(frozen=True, slots=True)
class ClipInfo:
    fingerprint: int
    seconds: float
    rate: int


def survey(
    utterances: Sequence[Utterance], *, skip_bad: bool = False, threads: int = 1
) -> dict[str, ClipInfo]:
    """Decode every utterance to its end, and say what each is."""

    def describe(utterance: Utterance, clip: Clip) -> tuple[str, ClipInfo]:
        deque(clip.blocks(clip.source_rate), maxlen=0)
        return utterance.key, ClipInfo(clip.fingerprint, clip.seconds, clip.source_rate)

    return dict(map_clips(describe, utterances, skip_bad=skip_bad, threads=threads))
