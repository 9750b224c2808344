"""Saving a figure in the format that its name asks for."""

from pathlib import Path
from typing import TYPE_CHECKING

from emotk import files
from emotk.errors import EmotkError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(figure: "Figure", path: str) -> None:
    ending = Path(path).suffix.lower()
    if ending not in (".png", ".pdf", ".svg"):
        raise EmotkError(f"{path} must end in .png, .pdf or .svg.")
    with files.publish(path) as aside:
        figure.savefig(aside, format=ending[1:], dpi=130)
