"""What adapt-model found, for Python and as text."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Adaptation:
    """`before` and `after` give each labelled class's held-out recall, or, without labels, the
    share of the speech segments that each class takes."""

    before: Mapping[str, float]
    after: Mapping[str, float]
    priors: Mapping[str, float]
    """The new model's defaults."""
    protocol: str
    """The folds that the recalls were measured on, or the shares that were assumed."""
    label_counts: Mapping[str, int]
    """Empty without labels."""

    @property
    def average_recalls(self) -> tuple[float, float]:
        """Before and after. Without labels there are none, and both are NaN."""
        if not self.label_counts:
            return np.nan, np.nan
        before, after = np.mean([[self.before[c], self.after[c]] for c in self.after], axis=0)
        return float(before), float(after)

    def __str__(self) -> str:
        width = max(map(len, [*self.after, "average"]))

        def line(name: str, count: int | str, before: float, after: float) -> str:
            return f"{name:<{width}}  {count:>6}  {before:>6.3f}  {after:>6.3f}"

        counts = self.label_counts
        title = "Cross-validated recall, on" if counts else "The classes' shares of"
        lines = [f"{title} {self.protocol}:"]
        lines.append(f"{'':<{width}}  {'labels' if counts else '':>6}  before   after")
        lines += [line(c, counts.get(c, ""), self.before[c], self.after[c]) for c in self.after]
        if counts:
            lines.append(line("average", sum(counts.values()), *self.average_recalls))
        else:
            lines.append("Without labels, there is no test of whether the new model is better.")
        return "\n".join(lines)
