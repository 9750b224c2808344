import numpy as np
import pytest
from helpers import front_end_of, voice

from emotk import api


def by_name(samples):
    front_end = front_end_of({"type": "intonation"})
    values = front_end.extract([samples.astype("f4")]).values
    return dict(zip(front_end.columns, values.T, strict=True))


def glide(semitones_a_second, seconds=2):
    hertz = 150 * 2 ** (semitones_a_second * np.arange(8000 * seconds) / 8000 / 12)
    phase = 2 * np.pi * np.cumsum(hertz) / 8000
    return sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9)) / 4


def test_the_contour_follows_a_known_glide():
    rising, falling = by_name(glide(4)), by_name(glide(-4))
    inner = slice(40, -40)
    # A straight line's first term is its value, and its next term is its slope, negated.
    level = rising["pitch"] - np.median(rising["pitch"])
    np.testing.assert_allclose(rising["pitch-contour0"][inner], level[inner], atol=0.1)
    assert (
        rising["pitch-contour1"][inner].max() < -0.2 < 0.2 < falling["pitch-contour1"][inner].min()
    )


def test_quiet_frames_are_left_out_and_gain_does_not_matter():
    samples = glide(0) * np.repeat([1, 0.1], 8000)
    loud, quiet = by_name(samples), by_name(samples / 8)
    assert len(loud["pitch"]) == pytest.approx(100, abs=4)
    for name in loud:
        np.testing.assert_allclose(quiet[name], loud[name], atol=0.02, err_msg=name)


def test_a_shared_pitch_track_is_never_another_clips():
    first, second = (api.extract_features(voice(pitch=each), 16000, "voice") for each in (1, 2))
    assert np.median(second[:, 0]) - np.median(first[:, 0]) == pytest.approx(12, abs=1)
    assert api.extract_features(np.zeros(100), 16000, "intonation").shape == (0, 45)
