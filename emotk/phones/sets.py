"""The phone classes of Sethu, Ambikairajah and Epps (2008), and the names of silence."""

SETHU_CLASSES = (
    *("fr", "m", "n", "ng", "l", "r", "w", "y", "hh"),
    *("iy", "ih", "eh", "ey", "ae", "aa", "aw", "ay", "ah", "oy", "ow", "uh", "uw", "er"),
)
"""In the order of the paper's tables. `fr` is all stops, affricates and fricatives."""

_PAUSES = {"", ".", "sil", "sp", "pau", "h#", "epi", "<sil>", "!sil", "<eps>", "<s>", "</s>"}
_PAUSES |= {"<p:>", "<p>", "silence", "pause"}
_NOISES = {"spn", "nsn", "lau", "+spn+", "+nsn+", "<usb>", "<nib>", "int", "spk"}


def is_silence(symbol: str) -> bool:
    """Whether TIMIT, HTK, PhnRec, Kaldi, Sphinx or MAUS uses `symbol` for a pause or a noise."""
    folded = symbol.lower()
    return folded in _PAUSES or folded in _NOISES
