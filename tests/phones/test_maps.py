import pytest

from emotk.errors import EmotkError
from emotk.phones.alphabets import ARPABET, IPA, SETHU_CLASSES
from emotk.phones.intervals import Interval
from emotk.phones.maps import PhoneMap, likeliest_alphabet


def segments(symbols):
    return [Interval(n, n + 1, symbol) for n, symbol in enumerate(symbols.split())]


def classes(phone_map, symbols, alphabet):
    return " ".join(each.phone for each in phone_map.apply(segments(symbols), alphabet))


def test_tables_cover_just_the_23_classes():
    assert len(SETHU_CLASSES) == 23
    assert set(ARPABET.values()) == set(IPA.values()) == {"", *SETHU_CLASSES}


@pytest.mark.parametrize(
    ("alphabet", "symbols", "expected"),
    [
        ("arpabet", "b d g p t k dx jh ch s sh z f th v dh pau", " ".join(["fr"] * 16)),
        ("arpabet", "h# ao ax-h axr ix ux el nx hv q tcl epi", "aa ah er ih uw l n hh fr"),
        ("arpabet", "SIL N Y AH0 ZH IY1_E k-ae+t spn", "n y ah fr iy ae"),
        (
            "sampa",
            "<p:> N n Y y j E: E6 @ { aI OY tS V 3:",
            "ng n uh uw y eh eh ah ae ay oy fr ah er",
        ),
        ("ipa", "ˈiː ɪ t͡ʃ ç ŋ n̩ ɚ aʊ kʰ ɔ j ɪə", "iy ih fr fr ng n er aw fr aa y ih"),
        ("emodb", "_t !t tasp V 4 H ( (gef ? nn aO i6 .", "fr fr fr fr r hh n aw iy"),
    ],
)
def test_sethu_classes(alphabet, symbols, expected):
    phone_map = PhoneMap("sethu")
    assert classes(phone_map, symbols, alphabet) == expected
    assert not phone_map.unmapped
    if alphabet != "emodb":
        assert likeliest_alphabet(segments(symbols)) == alphabet


def test_own_map_minds_case_except_in_arpabet(tmp_path):
    (tmp_path / "map").write_text("N velar\nn alveolar\nAH vowel\nq -\nsil pause\n")
    phone_map = PhoneMap(str(tmp_path / "map"))
    assert classes(phone_map, "N n ah ah q", "sampa") == "velar alveolar"
    assert phone_map.unmapped == {"ah": 2}
    assert classes(phone_map, "ah AH1 sil pau", "arpabet") == "vowel vowel pause"
    assert phone_map.unmapped == {"ah": 2}


def test_a_map_with_three_columns_is_refused(tmp_path):
    (tmp_path / "map").write_text("ao ao aa\n")
    with pytest.raises(EmotkError, match="one symbol and one class"):
        PhoneMap(str(tmp_path / "map"))
