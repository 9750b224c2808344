"""Which labelled clips an adapted model has learned from, so that it is never tested on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk.features.audio_hash import AudioHash
from emotk.splits.near_copies import find_matches
from emotk.splits.survey import ClipInfo
from emotk.systems.packing import Packed
from emotk.tables.node import in_order


@dataclass(frozen=True)
class AdaptedClips:
    unadapted_nodes: int
    """How many of the graph's first nodes make the model that had learned from no such clip."""
    fingerprints: Sequence[int] = ()
    hashes: Sequence[AudioHash] = ()
    """They match a clip that has been recoded or cut differently, but cannot be played."""

    def with_clips(self, clips: Sequence[ClipInfo]) -> "AdaptedClips":
        fingerprints = [*self.fingerprints, *(each.fingerprint for each in clips)]
        return AdaptedClips(
            self.unadapted_nodes, fingerprints, [*self.hashes, *(c.hash for c in clips)]
        )

    def matches(self, clips: Sequence[ClipInfo]) -> set[tuple[int, int]]:
        """Pairs of a remembered clip and one of `clips` that share audio, by their places."""
        if not (count := len(self.hashes)):
            return set()
        found = find_matches([*self.hashes, *(each.hash for each in clips)])
        pairs = {(m.first, m.second - count) for m in found if m.first < count <= m.second}
        places = {clip.fingerprint: at for at, clip in enumerate(clips)}
        return pairs | {(at, places[f]) for at, f in enumerate(self.fingerprints) if f in places}

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        if not self.hashes:
            return {}
        return {
            "unadapted_nodes": np.array([self.unadapted_nodes]),
            "fingerprints": np.array(self.fingerprints, np.uint64),
            "ends": np.cumsum([len(each.codes) for each in self.hashes]),
            "codes": np.concatenate([each.codes for each in self.hashes]),
            "is_salient": np.concatenate([each.is_salient for each in self.hashes], dtype=np.uint8),
        }

    @staticmethod
    def of(model: Packed) -> "AdaptedClips":
        arrays, node_count = model.adaptation, len(in_order(model.output))
        if not arrays:
            return AdaptedClips(node_count)
        try:
            ends, unadapted = arrays["ends"][:-1], int(arrays["unadapted_nodes"][0])
            codes = np.split(arrays["codes"].astype(np.uint32), ends)
            salient = np.split(
                arrays["is_salient"].astype(bool).reshape(len(arrays["codes"])), ends
            )
            if not 1 < unadapted < node_count:
                raise ValueError
            hashes = list(map(AudioHash, codes, salient))
            return AdaptedClips(
                unadapted, arrays["fingerprints"].reshape(len(hashes)).tolist(), hashes
            )
        except (KeyError, ValueError, TypeError, IndexError):
            raise model.output.damaged() from None
