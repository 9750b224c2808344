"""How GMMs score frames, and how the frames make an utterance's score."""

from dataclasses import dataclass

import numpy as np

from emotk.errors import EmotkError, excerpt
from emotk.settings import Settings, setting


@dataclass(frozen=True)
class ScoreSettings(Settings):
    top_gauss: int = setting(
        10, "Score adapted GMMs on each frame's best Gaussians of the UBM; 0 is exact.", low=0
    )
    per_frame: bool = setting(False, "Write a row for each frame, not their mean.")
    phone_weights: str = setting(
        "all",
        "Weigh frames by phone: `aa,ae` uses only these; in `aa=3,*=1`, * is every other phone.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights() and self.per_frame:
            raise EmotkError("--phone-weights shapes an utterance's mean. Leave out --per-frame.")

    def weights(self) -> dict[str, float]:
        if self.phone_weights == "all":
            return {}
        try:
            pairs = [each.strip().partition("=") for each in self.phone_weights.split(",")]
            weights = {phone: float(weight or 1) for phone, _, weight in pairs}
            if "" in weights or not all(0 <= each < np.inf for each in weights.values()):
                raise ValueError
        except ValueError:
            raise EmotkError(
                f"--phone-weights is {excerpt(self.phone_weights)}. Write it as aa,ae or aa=3,*=1."
            ) from None
        return weights
