"""Decoding a whole corpus, to check it."""

from collections.abc import Sequence

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.data.directory import Utterance
from emotk.splits.survey import ClipInfo, describe_clip


def survey(
    utterances: Sequence[Utterance], *, skip_bad: bool = False, threads: int = 1
) -> dict[str, ClipInfo]:
    """Decode every utterance to its end, and say what each is."""

    def describe(utterance: Utterance, clip: Clip) -> tuple[str, ClipInfo]:
        return utterance.key, describe_clip(clip)

    # A recording's segments are read in a row, whatever their keys, so that it is opened once.
    ordered = sorted(utterances, key=lambda each: (each.audio, each.start))
    return dict(map_clips(describe, ordered, skip_bad=skip_bad, threads=threads))
