import pytest
from hypothesis import given
from hypothesis import strategies as st

from emotk.phones.align.numbers import number_readings
from emotk.phones.align.pronunciations import Gap, parse_transcript
from emotk.phones.align.sphinx import read_dictionary


def parse(text):
    return parse_transcript(text, read_dictionary())


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("4006", "four thousand six"),
        ("4,006", "four thousand and six"),
        ("1905", "nineteen oh five"),
        ("1900", "nineteen hundred"),
        ("007", "oh oh seven"),
        ("2000300", "two million three hundred"),
        ("22nd", "twenty second"),
        ("30th", "thirtieth"),
        ("3.05", "three point zero five"),
        ("$1", "one dollar"),
        ("50%", "fifty percent"),
        ("9:05", "nine oh five"),
        ("6/11/1999", "june eleventh nineteen ninety nine"),
        ("6/11/1999", "the sixth of november nineteen ninety nine"),
        ("2002-12-25", "december twenty fifth two thousand two"),
    ],
)
def test_number_readings(written, spoken):
    assert spoken in number_readings(written)
    assert len(parse(written).tokens[0]) == len(number_readings(written))


def test_punctuation_case_and_accents_do_not_matter():
    assert parse("“Don’t—GO”, ~Dana... (café-cat)!") == parse("don't go dana cafe cat")


def test_a_day_beside_a_month_may_be_an_ordinal():
    assert parse("eleventh").tokens[0][0] in parse("Dec. 11").tokens[1]
    assert parse("eleventh").tokens[0][0] not in parse("cat 11").tokens[1]


def test_tags_and_unknown_words():
    transcript = parse("<Laugh> [door slams] cat blorfle <unk> <uhm>")
    cat, um = parse("cat um").tokens
    assert cat == [[[["k", "ae", "t"]]]]
    assert transcript.tokens == [Gap.NOISE, cat, Gap.UNKNOWN_WORD, um]
    assert transcript.unknown == ["blorfle"]


def test_endings_are_added_to_known_words():
    assert parse_transcript("bus's", {"bus": "b ah s"}).tokens == [
        [[[["b", "ah", "s", "ih", "z"]]]]
    ]


@given(st.text("0123456789/-.,:$%ths <>[]'é٣²", max_size=60))
def test_any_text_keeps_its_words(noise):
    assert parse(f"cat {noise}").tokens[0] == parse("cat").tokens[0]
