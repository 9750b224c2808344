from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emotk.phones.frame_phones import phones_of_frames
from emotk.phones.intervals import Interval


def test_repeats_add_up_and_beat_a_longer_single_phone():
    segments = [Interval(0, 0.012, "fr"), Interval(0.012, 0.028, "aa"), Interval(0.028, 0.04, "fr")]
    assert phones_of_frames(segments, np.array([0.0]), 0.04) == ["fr"]


def test_silence_and_gaps_add_up():
    segments = [Interval(0, 0.012, "sil"), Interval(0.012, 0.028, "aa")]
    assert phones_of_frames(segments, np.array([0.0, 0.01, 5.0]), 0.04) == ["", "", ""]


def test_nothing_to_label():
    assert phones_of_frames([], np.array([0.0]), 0.04) == [""]
    assert phones_of_frames([Interval(0, 1, "aa")], np.empty(0), 0.04) == []
    assert phones_of_frames([Interval(0, 1, "aa")], np.array([2.0]), 0.04) == [""]


@given(
    st.lists(st.tuples(st.sampled_from(["aa", "fr", "m", None]), st.integers(1, 6)), max_size=30),
    st.lists(st.integers(0, 100), max_size=40),
    st.integers(1, 9),
)
def test_agrees_with_counting_ticks(runs, starts, length):
    ticks, segments = [], []
    for phone, duration in runs:
        if phone:
            segments.append(Interval(len(ticks) * 0.01, (len(ticks) + duration) * 0.01, phone))
        ticks += [phone] * duration
    expected = []
    for start in starts:
        counts = Counter(filter(None, ticks[start : start + length]))
        counts[""] = length - counts.total()
        expected.append(max(counts, key=counts.get))
    assert phones_of_frames(segments, np.array(starts) * 0.01, length * 0.01) == expected
