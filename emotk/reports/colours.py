"""The colour of each class, the same in every picture.

The colours are from Okabe and Ito's palette and Paul Tol's, which colour-blind readers can tell
apart.
"""

import zlib
from collections.abc import Iterable

BLUE = "#0072b2"
VERMILION = "#d55e00"
_GREY, _YELLOW, _INDIGO, _GREEN = "#8c8c8c", "#f0c808", "#332288", "#009e73"
_SKY, _PINK, _WINE, _OLIVE = "#56b4e9", "#cc79a7", "#882255", "#999933"

_SPELLINGS = {
    VERMILION: "anger angry ang hot_anger negative",
    _YELLOW: "happiness happy hap joy elation positive",
    _GREY: "neutral neu other",
    BLUE: "sadness sad",
    _INDIGO: "fear fearful fea anxiety panic",
    _GREEN: "disgust disgusted dis",
    _PINK: "surprise surprised sur emphatic",
    _SKY: "calm boredom bored",
    _WINE: "contempt frustration frustrated fru cold_anger",
    _OLIVE: "excitement excited exc interest",
}
_USUAL = {name: colour for colour, names in _SPELLINGS.items() for name in names.split()}
_OTHERS = tuple(colour for colour in _SPELLINGS if colour != _GREY)


def class_colours(classes: Iterable[str]) -> dict[str, str]:
    """A hex colour for each class. They differ as long as the palette lasts.

    A usual emotion has its own colour, and another label takes a free one by its name. The order
    of `classes` does not matter.
    """
    names = sorted(set(classes))
    colours: dict[str, str] = {}
    for name in names:
        usual = _USUAL.get("_".join(name.lower().replace("-", " ").split()))
        if usual and usual not in colours.values():
            colours[name] = usual
    for name in (each for each in names if each not in colours):
        free = [each for each in _OTHERS if each not in colours.values()] or _OTHERS
        colours[name] = free[zlib.crc32(name.encode()) % len(free)]
    return colours
