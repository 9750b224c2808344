"""A clip's fingerprint, perceptual hash, length and bandwidth, from one pass over its audio."""

from dataclasses import dataclass

from emotk.audio.clips import Clip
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
