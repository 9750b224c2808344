"""A clip's fingerprint, perceptual hash, length and bandwidth, from one pass over its audio."""

from collections.abc import Sequence
from dataclasses import dataclass

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.data.directory import Utterance
from emotk.features import audio_hash
from emotk.features.bandwidth import LongTermSpectrum
from emotk.features.samples import resampled


@dataclass(frozen=True, slots=True)
class ClipInfo:
    fingerprint: int
    """Equal for the very same samples."""
    hash: audio_hash.AudioHash
    """Similar for near copies."""
    seconds: float
    rate: int
    band_edge: float


def describe_clip(clip: Clip) -> ClipInfo:
    """Decode a clip to its end."""
    rate, spectrum = clip.source_rate, LongTermSpectrum(clip.source_rate)
    blocks = spectrum.adding(clip.blocks(rate))
    hashed = audio_hash.audio_hash(resampled(blocks, rate, audio_hash.RATE))
    return ClipInfo(clip.fingerprint, hashed, clip.seconds, rate, spectrum.band_edge())


def survey(
    utterances: Sequence[Utterance], *, skip_bad: bool = False, threads: int = 1
) -> dict[str, ClipInfo]:
    """Decode every utterance to its end, and say what each is."""

    def describe(utterance: Utterance, clip: Clip) -> tuple[str, ClipInfo]:
        return utterance.key, describe_clip(clip)

    # A recording's segments are read in a row, whatever their keys, so that it is opened once.
    ordered = sorted(utterances, key=lambda each: (each.audio, each.start))
    return dict(map_clips(describe, ordered, skip_bad=skip_bad, threads=threads))
