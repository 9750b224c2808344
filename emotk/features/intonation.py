"""The loud voiced frames of an utterance, each with the contours of pitch and energy around it.

Noise and babble mask quiet frames first, and a telephone keeps the band under 3,400 Hz. So this
stream holds up where wide-band cepstra do not.
"""

from collections.abc import Iterable

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.features.cepstra import Mfcc, MfccSettings
from emotk.features.framing import edge_padded, frames_of
from emotk.features.front_end import Features, FrontEnd
from emotk.features.pitch import TrackSettings
from emotk.features.spectra import dct_basis
from emotk.features.voice import COLUMNS, Voice, in_pieces

_LOUD_DB = 15.0
_CEPSTRA = 10
_CONTOUR_SECONDS, _CONTOUR_TERMS = 0.6, 6


class Intonation(FrontEnd):
    """Columns: those of `Voice`; mean-normalised c1..c10; their deltas; and 6 DCT terms each of the
    0.6 s contours of pitch (semitones from its median) and of c0 (relative to its maximum)."""

    def __init__(self, settings: TrackSettings) -> None:
        self._voice = voice = Voice(settings)
        self.rate, self.top_frequency = voice.rate, voice.top_frequency
        self.shift, self.length, self.resolved = voice.shift, voice.length, voice.resolved
        self._mfcc = Mfcc(
            MfccSettings(
                sample_rate=self.rate,
                low_freq=50,
                high_freq=3800,
                num_filters=19,
                num_ceps=_CEPSTRA,
                rasta=False,
                delta_order=1,
                dynamic_range=35,
            )
        )
        width = 2 * round(_CONTOUR_SECONDS / self._mfcc.shift / 2) + 1
        taper = np.hanning(width + 2)[1:-1, None] ** 0.5
        basis = dct_basis(width, np.arange(_CONTOUR_TERMS)) * taper
        basis[:, 1:] -= basis[:, 1:].mean(axis=0)  # so that only the first term sees the level
        self._basis = (basis / basis[:, 0].sum()).astype(np.float32)
        self.columns = (
            *COLUMNS,
            *(f"{kind}c{n}" for kind in ("", "delta-") for n in range(1, _CEPSTRA + 1)),
            *(f"{name}-contour{n}" for name in ("pitch", "c0") for n in range(_CONTOUR_TERMS)),
        )

    def _contour(self, track: Floats) -> Floats:
        padded = edge_padded(track, len(self._basis) // 2)
        return frames_of(padded.astype(np.float32), len(self._basis), 1) @ self._basis

    def _of_piece(self, piece: Floats) -> tuple[Floats, Integers]:
        voice, cepstra = self._voice.extract([piece]), self._mfcc.extract([piece]).values
        if voice.frames is None or not (len(voice.frames) and len(cepstra)):
            return np.empty((0, len(self.columns)), np.float32), np.empty(0, np.int64)
        # The index of the MFCC frame that is centred nearest to each voiced frame.
        middles = (voice.frames + 0.5) * self.shift
        places = np.rint((middles - self._mfcc.length / 2) / self._mfcc.shift).astype(int)
        pitch, c0 = voice.values[:, 0], cepstra[:, _CEPSTRA]
        pitch = np.interp(np.arange(len(cepstra)), places, pitch - np.median(pitch))
        is_loud = voice.values[:, 1] > -_LOUD_DB
        rows = places[is_loud].clip(0, len(cepstra) - 1)
        static, deltas = cepstra[rows, :_CEPSTRA], cepstra[rows, _CEPSTRA + 1 : -1]
        contours = [self._contour(track)[rows] for track in (pitch, c0 - c0.max())]
        columns = [voice.values[is_loud], static - static.mean(axis=0), deltas, *contours]
        return np.hstack(columns), voice.frames[is_loud]

    def extract(self, blocks: Iterable[Floats]) -> Features:
        """Long audio is normalised piece by piece: each has its own mean, median and maximum."""
        return Features(*in_pieces(self._of_piece, blocks, self.shift))
