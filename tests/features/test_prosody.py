import numpy as np
import pytest

from emotk.errors import EmotkError
from emotk.features.prosody import Prosody, ProsodySettings

RATE = 22050


def tones(amplitudes, rate=RATE, seconds=1.0):
    time = np.arange(int(seconds * rate)) / rate
    return sum(size * np.sin(2 * np.pi * hertz * time + 1) for hertz, size in amplitudes.items())


def vibrato(seconds):
    """A swelling voice with pauses, and the function that gives its pitch at a time."""

    def pitch(time):
        return 200 + 40 * np.sin(2 * np.pi * time)

    time = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(pitch(time)) / RATE
    samples = (np.sin(phase) + 0.3 * np.sin(2 * phase)) * (0.2 + 0.1 * np.sin(9 * time))
    return samples * (time % 3 < 2.5) + np.random.default_rng(0).normal(0, 1e-3, len(time)), pitch


def prosody(samples, rate=RATE, **settings):
    front_end = Prosody(ProsodySettings(sample_rate=rate, **settings))
    return front_end.extract([samples.astype(np.float32)])


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 48000])
def test_the_values_of_a_known_signal(rate):
    # 1,400 Hz lies between the two bands.
    features = prosody(tones({200: 0.5, 1400: 0.01, 3000: 0.005}, rate), rate)
    pitch, energy, crossings, slope = features.values.T
    power = (0.5**2 + 0.01**2 + 0.005**2) / 2
    np.testing.assert_array_equal(features.frames, np.arange(97))
    np.testing.assert_allclose(pitch, 200, rtol=0.002)
    np.testing.assert_allclose(energy, np.log(power * 0.04 * rate * 32768**2), atol=1e-3)
    np.testing.assert_allclose(crossings, 400, rtol=0.07)
    np.testing.assert_allclose(slope, np.log(100**2), atol=1e-2)
    assert features.values.dtype == np.float32


def test_the_slope_leaves_out_what_lies_over_11_khz():
    slope = prosody(tones({200: 0.5, 3000: 0.05, 15000: 0.3}, 48000), 48000).values[:, 3]
    np.testing.assert_allclose(slope, np.full(97, np.log(10**2)), atol=1e-2)


@pytest.mark.parametrize("shift, length", [(10.0, 40.0), (7.3, 35.0), (90.0, 50.0)])
def test_nothing_drifts_when_the_hop_is_not_whole(shift, length):
    samples, true_pitch = vibrato(62)
    front_end = Prosody(ProsodySettings(sample_rate=RATE, frame_shift=shift, frame_length=length))
    features = front_end.extract([samples.astype(np.float32)])
    starts = front_end.start + features.frames * front_end.shift
    middles = starts + front_end.length / 2
    inside = np.abs(middles % 3 - 1.25) < 1.2
    assert front_end.shift == shift / 1000
    assert inside.sum() == pytest.approx((20 * 2.4 + 1.93) / front_end.shift, rel=0.01)
    assert not np.any(np.abs(middles % 3 - 2.75) < 0.22)
    np.testing.assert_allclose(features.values[inside, 0], true_pitch(middles[inside]), rtol=0.004)
    width = round(front_end.length * RATE)
    energies = [width * np.var(32768 * samples[round(at * RATE) :][:width]) for at in starts]
    np.testing.assert_allclose(features.values[inside, 1], np.log(energies)[inside], atol=0.005)


@pytest.mark.parametrize("size", [100, 4097, 56448])
def test_the_cut_into_blocks_changes_nothing(size):
    samples = vibrato(8)[0].astype(np.float32)
    blocks = np.split(samples, range(size, len(samples), size))
    cut, whole = Prosody(ProsodySettings(sample_rate=RATE)).extract(iter(blocks)), prosody(samples)
    np.testing.assert_array_equal(cut.frames, whole.frames)
    np.testing.assert_array_equal(cut.values, whole.values)


def test_gain_moves_only_the_energy_and_an_offset_nothing():
    samples, _ = vibrato(2)
    plain, changed = prosody(samples), prosody(0.1 * samples + 0.05)
    np.testing.assert_array_equal(changed.frames, plain.frames)
    expected = plain.values + np.array([0, np.log(0.01), 0, 0])
    np.testing.assert_allclose(changed.values[1:-1], expected[1:-1], rtol=1e-3)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        tones({200: 0.5}, seconds=0.01),
        np.zeros(RATE),
        np.full(RATE, 0.3),
        np.random.default_rng(1).normal(0, 0.1, RATE),
    ],
    ids=["empty", "10 ms", "zeros", "offset", "noise"],
)
def test_audio_with_no_voiced_frame_gives_no_rows(samples):
    features = prosody(samples)
    assert features.values.shape == (0, 4) and len(features.frames) == 0


@pytest.mark.parametrize("gain, seconds, rows", [(1, 0.04, 1), (1, 1, 97), (100, 1, 97)])
def test_one_frame_an_empty_high_band_and_clipping_stay_finite(gain, seconds, rows):
    values = prosody(np.clip(tones({150: gain}, seconds=seconds), -1, 1)).values
    np.testing.assert_allclose(values[:, 0], np.full(rows, 150), rtol=0.01)
    assert np.isfinite(values).all()


@pytest.mark.parametrize(
    "settings, advice",
    [
        ({"min_pitch": 40.0}, "Use --min-pitch 50 or --frame-length 50"),
        ({"frame_length": 25.0}, "Use --min-pitch 80 or --frame-length 34"),
        ({"sample_rate": 4000}, "Use --sample-rate 6000"),
    ],
)
def test_impossible_settings_are_refused_with_advice(settings, advice):
    with pytest.raises(EmotkError, match=advice):
        ProsodySettings(**settings)
