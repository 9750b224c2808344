import tracemalloc

import pytest

from emotk.errors import EmotkError
from emotk.phones.formats.ctm import ctm_lines, read_ctm
from emotk.phones.intervals import Interval


def test_lines_in_any_order_with_comments_confidences_and_rounding(tmp_path):
    text = (
        "\ufeff;; note\r\nb A 0 1 m\r\n\r\na\t1\t0.20 0.1 iy 0.9\r\na 1 0.1 0.11 fr\r\na 1 .5 0 n"
    )
    (tmp_path / "ctm").write_bytes(text.encode())
    assert dict(read_ctm(tmp_path / "ctm")) == {
        "a": [(0.1, 0.2, "fr"), (0.2, 0.3, "iy")],
        "b": [(0, 1, "m")],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 0.1 0.2 m", "line 1: .* is not a CTM line"),
        ("a 1 0,1 0.2 m", "line 1: '0,1' is not a time"),
        ("a 1 0.1 -1 m", "'-1' is not a time"),
        ("a 1 0.0 70.0 m\na 1 70.0 12.0 n\na 1 82.0 90.0 m", "would last 70 s"),
        ("a 1 nan 1 m", "'nan' is not a time"),
        ("a 1 0 0.5 m\na 1 0.2 0.5 n", "'n' starts at 0.2 s, but 'm' lasts until 0.5"),
        ("a 1 0 0.01 m\na 1 0 0.01 m", "one phone, once"),
    ],
)
def test_bad_lines(tmp_path, text, message):
    (tmp_path / "ctm").write_text(text)
    with pytest.raises(EmotkError, match=message):
        dict(read_ctm(tmp_path / "ctm"))


def test_written_neighbours_meet():
    segments = [Interval(0.0004, 0.0106, "m"), Interval(0.0106, 0.0202, "n")]
    assert list(ctm_lines("a", segments)) == ["a 1 0.000 0.011 m\n", "a 1 0.011 0.009 n\n"]


def test_a_phone_takes_under_50_bytes(tmp_path):
    lines = (f"utterance{n // 40} 1 {n % 40} 1 aa\n" for n in range(20_000))
    (tmp_path / "ctm").write_text("".join(lines))
    tracemalloc.start()
    ctm = read_ctm(tmp_path / "ctm")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(ctm) == 500
    assert peak < 50 * 20_000
