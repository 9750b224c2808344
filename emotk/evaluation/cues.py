"""Within-speaker effect sizes (Cohen's d) of acoustic cues, for each class against the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.evaluation.bootstrap import estimate, ratio
from emotk.evaluation.scored import UtteranceScores
from emotk.tables.io import read_table

CUES = (
    *("Pitch level", "Pitch range", "Sustained energy", "Energy range", "Rate"),
    *("Harmonicity", "Jitter", "Shimmer", "H1-H2", "Spectral balance"),
)
_QUALITY = ("harmonicity", "jitter", "shimmer", "h1-h2")
_LOW_BANDS, _HIGH_BANDS = ("0-250", "250-500", "500-1000"), ("1000-2000", "2000-3400")
_COLUMNS = ("pitch", "energy", *_QUALITY, *_LOW_BANDS, *_HIGH_BANDS)
_MIN_FRAMES = 5


def _measure_cues(voiced: Floats, frames: Integers, shift: float) -> list[float]:
    """CUES, from an utterance's voiced frames of _COLUMNS and their frame indices."""
    last = len(voiced) - 1
    low, median, high = np.sort(voiced[:, :2], axis=0)[[last // 10, last // 2, last - last // 10]]
    pitch_range, energy_range = high - low
    stretches = 1 + np.count_nonzero(np.diff(frames) > 1)
    rate = stretches / ((frames[-1] - frames[0] + 1) * shift)
    means = voiced.mean(axis=0)
    bands = (10 ** (voiced[:, 6:] / 10)).sum(axis=0)
    balance = 10 * np.log10(bands[3:].sum() / bands[:3].sum())
    return [median[0], pitch_range, means[1], energy_range, rate, *means[2:6], balance]


def _measure(specifier: str, keys: Sequence[str]) -> dict[str, list[float]]:
    """The CUES of each utterance that has enough voiced frames."""
    table = read_table(specifier, set(keys))
    if not set(_COLUMNS) <= set(table.lineage.columns):
        raise EmotkError(
            f"--cues: {table.name} does not have the named columns of voice frames.\n"
            "Make it with extract-feats --type voice, as HDF5."
        )
    columns = [table.lineage.columns.index(name) for name in _COLUMNS]
    shift = table.frame_timing().shift
    return {
        each.key: _measure_cues(each.values[:, columns].astype(float), each.frame_indices(), shift)
        for each in table
        if len(each.values) >= _MIN_FRAMES
    }


def _cohens_d(sums: Floats) -> dict[str, Floats]:
    """d = b / s in y = b x + (a mean for each speaker) + noise, where x is 1 in the class.

    With x and y centred within speakers, b = Sxy / Sxx and s² = (Syy - b Sxy) / (N - speakers - 1).
    """
    xx, freedom = sums[:, :1], sums[:, 1:2]
    xy, yy = np.split(sums[:, 2:], 2, axis=1)
    slope = ratio(xy, xx)
    return {"d": ratio(slope, np.sqrt(ratio(np.maximum(yy - slope * xy, 0), freedom - 1)))}


def effect_sizes(specifier: str, scored: UtteranceScores, labels: Sequence[str]) -> dict[str, Any]:
    """Each class against the same speakers' other utterances, for each of CUES.

    A class is left out if its speakers have no other class, as it is confounded with them.
    """
    cues = _measure(specifier, scored.keys)
    kept = [at for at, key in enumerate(scored.keys) if key in cues]
    names, label_of = [scored.speakers[at] for at in kept], np.array(labels)[kept]
    _, speaker, sizes = np.unique(names, return_inverse=True, return_counts=True)

    def centred(values: Any) -> Any:
        return values - (np.bincount(speaker, values) / sizes)[speaker]

    found: dict[str, Any] = {}
    measured = [cues[scored.keys[at]] for at in kept]
    y = np.apply_along_axis(centred, 0, measured) if measured else np.empty(0)
    y[np.abs(y) < 1e-9] = 0  # a constant cue has no effect, whatever its rounding errors
    for label in sorted(set(label_of.tolist())):
        if (x := centred((label_of == label).astype(float))).any():
            terms = np.column_stack([x * x, 1 - 1 / sizes[speaker], x[:, None] * y, y * y])
            effect = estimate(_cohens_d, terms, names)
            found[label] = {
                cue: {"d": d, "interval": {"d": limits}}
                for cue, d, limits in zip(CUES, effect["d"], effect["interval"]["d"], strict=True)
            }
    return {"count": len(cues), "within_speakers": any(names), "classes": found}
