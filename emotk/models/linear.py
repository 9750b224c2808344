"""A linear classifier's settings, and the scaling of its input: one vector from each table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.settings import Settings, setting

_MEAN_PRIOR, _VARIANCE_PRIOR = 2.0, 20.0
"""Prior counts, in utterances, that shrink a speaker's mean and variance to the population's."""
_MAX_Z_SCORE = 8.0


@dataclass(frozen=True)
class LinearSettings(Settings):
    penalty: float = setting(0.0, "The ridge penalty; 0 chooses it on held-out speakers.", low=0)
    copy_stretch: float = setting(
        1.0,
        "With this factor k, replace x by m + k (x - m), where m is the mean of an "
        "utterance and its augmented copies. The classifier then relies less on how they "
        "differ.",
        low=1,
        high=10,
        implied=1.0,
    )
    speaker_norm: bool = setting(
        False,
        "Normalise vectors by their speaker's mean and deviation, here and in score. It "
        "needs varied audio of each speaker; with little, the statistics are interpolated "
        "with the training population's.",
    )
    reference_class: str = setting(
        "",
        "A class that every corpus has, such as neutral. In training, each corpus is centred on "
        "it, so that the classifier cannot tell the classes by their corpora.",
        implied="",
    )
    speaker_stretch: float = setting(
        1.0,
        "In training, multiply each speaker's offset in --reference-class by this factor. The "
        "classifier then relies less on how voices differ.",
        low=1,
        high=10,
        implied=1.0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.speaker_stretch != 1 and not self.reference_class:
            raise EmotkError("--speaker-stretch needs a --reference-class, such as neutral.")


def moments_of(chunks: Iterable[Floats]) -> Floats:
    """Sums of 1, x and x² for each dimension, in which NaN stands for a missing value."""

    def sums(chunk: Floats) -> Floats:
        is_missing, values = np.isnan(chunk), chunk.astype(np.float64)
        values[is_missing] = 0
        counts = len(chunk) - is_missing.sum(axis=0, dtype=np.int32)
        return np.stack([counts, values.sum(axis=0), np.einsum("ud,ud->d", values, values)])

    return np.asarray(sum(map(sums, chunks)))


@dataclass(frozen=True)
class Scaler:
    """Standardises joined vectors; a missing part becomes the training mean."""

    mean: Floats
    deviation: Floats
    gain: Floats
    """What each standardised dimension is multiplied by."""

    @staticmethod
    def fit(moments: Floats, widths: Sequence[int], keeps_scale: Sequence[bool]) -> "Scaler":
        """Give each table the same total variance, so that the joined vector's is 1.

        A table's dimensions get equal variances, unless `keeps_scale` (supervectors) keeps ratios.
        """
        count, first, second = moments
        mean = first / np.maximum(count, 1)
        variance = second / np.maximum(count, 1) - mean**2
        varies = variance > 1e-14 * mean**2 + 1e-30
        deviation = np.sqrt(np.where(varies, variance, 1))
        gains = []
        by_table = (np.split(each, np.cumsum(widths)[:-1]) for each in (deviation, varies))
        for own, used, keeps in zip(*by_table, keeps_scale, strict=True):
            gain = np.where(used, own if keeps else 1.0, 0.0)
            gains.append(gain / (np.linalg.norm(gain) or 1) / np.sqrt(len(widths)))
        gain = np.concatenate(gains, dtype=np.float32)
        return Scaler(mean.astype(np.float32), deviation.astype(np.float32), gain)

    def standardise(self, vectors: Floats) -> Floats:
        """z-scores, clipped so that an outlier in one dimension cannot dominate. NaN is kept."""
        scaled = vectors - self.mean
        scaled /= self.deviation
        return scaled.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE, out=scaled)

    def speaker_norm(self, chunks: Iterable[Floats]) -> Floats:
        """A speaker's mean and deviation of standardised vectors, shaped (2, dimensions)."""
        count, first, second = moments_of(map(self.standardise, chunks))
        mean = first / (count + _MEAN_PRIOR)
        squares = second - 2 * mean * first + count * mean**2
        variance = (squares + _VARIANCE_PRIOR) / (count + _VARIANCE_PRIOR)
        return np.stack([mean, np.sqrt(variance)]).astype(np.float32)

    def __call__(self, vectors: Floats, norms: Sequence[Floats] = ()) -> Floats:
        """Scale (utterances, dimensions). `norms` may give each row's `speaker_norm`."""
        scaled = self.standardise(vectors)
        for row, (mean, deviation) in zip(scaled, norms, strict=False):
            row -= mean
            row /= deviation
        scaled[np.isnan(scaled)] = 0
        scaled *= self.gain
        return scaled


def stretched(values: Floats, groups: Integers, factor: float) -> Floats:
    """m + factor (x - m), where m is the mean of the rows in the group of x."""
    if factor == 1:
        return values
    order = np.argsort(groups, kind="stable")
    firsts = np.unique(groups[order], return_index=True)[1]
    result = values * np.float32(factor)
    for members in np.split(order, firsts[1:]):
        result[members] -= (factor - 1) * values[members].mean(axis=0)
    return result


def join(parts: Sequence[Floats], widths: Sequence[int]) -> Floats:
    """One utterance's vectors end to end, with NaN for any that is empty."""
    pairs = zip(parts, widths, strict=True)
    return np.concatenate([p if p.size else np.full(n, np.nan, np.float32) for p, n in pairs])


def apply(weights: Floats, scaled: Floats) -> Floats:
    """x W + b, where b is the last row of `weights`."""
    return scaled @ weights[:-1] + weights[-1]


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=1, keepdims=True))
    raised /= raised.sum(axis=1, keepdims=True)
    return raised


def log_softmax(logits: Floats) -> Floats:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)
