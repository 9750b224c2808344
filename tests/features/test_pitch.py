import itertools
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soxr
from scipy import signal

from emotk.errors import EmotkError
from emotk.features import pitch_tracker
from emotk.features.pitch import F0, F0Settings, Pitch
from emotk.features.pitch_path import cheapest_path
from emotk.kernels.pitch import hop_differences

RATE = 8000
both_trackers = pytest.mark.parametrize("tracker", ["yin", "amdf"])


def voice(hertz, seconds=0.5, lowest=0):
    """Harmonics from `lowest` to 3.4 kHz, of a steady pitch or of one given for each sample."""
    hertz = np.full(int(seconds * RATE), hertz) if np.isscalar(hertz) else hertz
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    numbers = range(int(lowest / hertz.min()) + 1, int(3400 / hertz.max()) + 1)
    return 0.2 * sum(np.sin(number * phase) / number for number in numbers)


def silence(seconds):
    return np.zeros(int(seconds * RATE))


def phrase():
    """A rise, a pause and a fall, in a little noise."""
    samples = np.concatenate(
        [voice(np.geomspace(110, 180, 4000)), silence(0.3), voice(np.geomspace(330, 240, 3200))]
    )
    return samples + np.random.default_rng(0).normal(0, 0.003, len(samples))


def f0(samples, **settings):
    front_end = F0(F0Settings(**settings))
    assert front_end.rate == RATE
    return front_end.extract([samples.astype(np.float32)]).values[:, 0]


@both_trackers
@pytest.mark.parametrize("hertz", [61, 85, 133, 220, 331, 336, 470, 650, 820, 980])
def test_steady_pitch_is_found_across_the_range(tracker, hertz):
    np.testing.assert_allclose(f0(voice(hertz), tracker=tracker)[3:-3], hertz, rtol=0.01)


@both_trackers
@pytest.mark.parametrize("hertz", [70, 120, 210])
def test_a_missing_fundamental_is_found(tracker, hertz):
    track = f0(voice(hertz, lowest=300), tracker=tracker)
    np.testing.assert_allclose(track[3:-3], hertz, rtol=0.01)


@both_trackers
@pytest.mark.parametrize("shift", [10.0, 4.0, 12.8, 25.0, 100.0])
def test_a_glide_is_read_at_the_middle_of_each_frame(tracker, shift):
    front_end = F0(F0Settings(tracker=tracker, frame_shift=shift))
    samples = voice(150 * 2 ** (np.arange(RATE) / RATE)).astype(np.float32)
    track = front_end.extract([samples]).values[:, 0]
    times = front_end.start + front_end.length / 2 + front_end.shift * np.arange(len(track))
    inside = (times > 0.04) & (times < 0.96)
    lateness = np.log2(track[inside] / 150) - times[inside]
    assert len(track) == int(1000 / shift)
    assert abs(lateness.mean()) < 0.001
    assert np.abs(lateness).max() < 0.007


def test_the_range_can_be_moved():
    np.testing.assert_allclose(f0(voice(35, 1), min_pitch=30.0)[6:-6], 35, rtol=0.01)
    np.testing.assert_allclose(f0(voice(1400), max_pitch=1600.0)[3:-3], 1400, rtol=0.02)
    assert f0(voice(450), min_pitch=200.0, max_pitch=400.0).max() <= 400


@both_trackers
def test_voicing_changes_within_a_frame_of_the_truth(tracker):
    voiced = f0(phrase(), tracker=tracker) > 0
    assert voiced[1:49].all() and voiced[81:-1].all()
    assert not voiced[51:79].any()


@both_trackers
@pytest.mark.parametrize("gain, offset", [(1e-4, 0), (-3e4, 0), (1, 0.5), (0.01, -0.3)])
def test_gain_and_offset_change_nothing(tracker, gain, offset):
    changed = f0(gain * phrase() + offset, tracker=tracker)
    np.testing.assert_allclose(changed, f0(phrase(), tracker=tracker), rtol=1e-3)


@both_trackers
@pytest.mark.parametrize("size", [1, 79, 4096, 81920])
def test_the_cut_into_blocks_changes_nothing(tracker, size):
    samples = np.tile(phrase(), 1 if size == 1 else 20).astype(np.float32)
    blocks = [samples[:0], *np.split(samples, range(size, len(samples), size)), samples[:0]]
    cut = F0(F0Settings(tracker=tracker)).extract(iter(blocks)).values[:, 0]
    np.testing.assert_array_equal(cut, f0(samples, tracker=tracker))


@both_trackers
@pytest.mark.parametrize("count", [0, 1, 79, 80, 8000])
@pytest.mark.parametrize("level", [0, 0.3])
def test_silence_is_unvoiced_at_any_length(tracker, count, level):
    samples = np.full(count, level, np.float32)
    np.testing.assert_array_equal(f0(samples, tracker=tracker), np.zeros(count // 80))
    features = Pitch(F0Settings(tracker=tracker)).extract([samples])
    assert features.values.shape == (0, 2) and len(features.frames) == 0


@both_trackers
@pytest.mark.parametrize("source_rate", [11025, 16000, 22050, 44100])
def test_a_resampled_constant_is_unvoiced(tracker, source_rate):
    samples = soxr.resample(np.full(2 * source_rate, 0.3, np.float32), source_rate, RATE)
    assert not f0(samples, tracker=tracker).any()


@both_trackers
@pytest.mark.parametrize("pole", [-0.5, 0, 0.8, 0.99])
def test_noise_is_unvoiced(tracker, pole):
    noise = signal.lfilter([0.01], [1, -pole], np.random.default_rng(1).normal(size=20 * RATE))
    assert np.mean(f0(noise, tracker=tracker) > 0) < 0.01


@both_trackers
def test_clipping_keeps_the_pitch(tracker):
    track = f0(np.clip(100 * voice(140), -1, 1), tracker=tracker)
    np.testing.assert_allclose(track[3:-3], 140, rtol=0.01)


@both_trackers
def test_a_loud_event_does_not_silence_the_rest(tracker):
    quiet = 0.01 * np.tile(phrase(), 25)
    alone = f0(quiet, tracker=tracker)
    bang = np.random.default_rng(2).uniform(-1, 1, RATE)
    after_bang = f0(np.concatenate([bang, quiet]), tracker=tracker)[100:]
    after_shout = f0(np.concatenate([voice(500, 1), quiet]), tracker=tracker)[100:]
    np.testing.assert_allclose(after_bang[5:], alone[5:], rtol=1e-4)
    np.testing.assert_allclose(after_shout[1000:], alone[1000:], rtol=1e-4)


@both_trackers
def test_faint_hum_between_words_is_unvoiced(tracker):
    samples = np.concatenate([voice(200), silence(2), voice(200)]) + 0.01 * voice(100, 3)
    assert not f0(samples, tracker=tracker)[55:245].any()


@pytest.mark.slow
def test_deciding_in_pieces_gives_the_track_of_the_whole(monkeypatch):
    gains = np.random.default_rng(3).uniform(0.02, 1, 1050)
    samples = np.outer(gains, phrase()).astype(np.float32).ravel()
    in_pieces = f0(samples)
    assert len(in_pieces) > 2 * pitch_tracker._HOPS_A_PIECE
    monkeypatch.setattr(pitch_tracker, "_HOPS_A_PIECE", 10**9)
    np.testing.assert_array_equal(in_pieces, f0(samples))


@pytest.mark.slow
def test_three_hours_take_little_memory():
    block = np.tile(phrase(), 10).astype(np.float32)
    front_end = Pitch(F0Settings())
    front_end.extract([block])
    tracemalloc.start()
    features = front_end.extract(itertools.repeat(block, 900))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert features.frames[-1] > 3 * 360_000 - 5
    assert peak < 100e6


def test_pitch_features_are_the_centred_log_and_its_delta_within_each_run():
    hertz = f0(phrase())
    features = Pitch(F0Settings()).extract([phrase().astype(np.float32)])
    voiced = np.flatnonzero(hertz)
    log_pitch = np.log(hertz[voiced].astype(np.float64))
    rise, fall = np.split(log_pitch, np.flatnonzero(np.diff(voiced) > 1) + 1)
    slopes = [
        np.correlate(np.pad(run, 2, "edge"), [-0.2, -0.1, 0, 0.1, 0.2]) for run in (rise, fall)
    ]
    expected = [log_pitch - log_pitch.mean(), np.concatenate(slopes)]
    np.testing.assert_array_equal(features.frames, voiced)
    np.testing.assert_allclose(features.values.T, expected, atol=1e-5)
    assert np.median(features.values[:45, 1]) == pytest.approx(np.log(180 / 110) / 50, rel=0.03)
    assert features.values.dtype == np.float32


@pytest.mark.parametrize("power", [1, 2])
def test_differences_follow_their_definition(power):
    hops, lags = 3, 24
    samples = np.random.default_rng(4).normal(size=80 * hops + lags).astype(np.float32)
    found = np.empty((hops, lags), np.float32)
    hop_differences(samples, 80, power == 2, found)
    for hop, lag in np.ndindex(found.shape):
        early = 80 * hop + lags // 2 - lag // 2 + np.arange(80)
        expected = np.sum(np.abs(samples[early] - samples[early + lag]) ** power)
        assert found[hop, lag] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_the_path_is_the_cheapest_of_all(seed):
    rng = np.random.default_rng(seed)
    octaves, costs = rng.uniform(0, 1, (2, 6, 2)).astype(np.float32)
    costs[rng.integers(6), :] = costs[rng.integers(6), 1] = np.inf
    unvoiced = rng.uniform(0.3, 1, 6)
    choices = [
        [*zip(octaves[frame], costs[frame], strict=True), (np.inf, unvoiced[frame])]
        for frame in range(6)
    ]

    def total(path):
        paid = sum(cost for _, cost in path)
        for (one, _), (other, _) in itertools.pairwise(path):
            gaps = [one, other].count(np.inf)
            paid += 0.8 * abs(one - other) if gaps == 0 else 0.3 * (gaps == 1)
        return paid

    best = [octave for octave, _ in min(itertools.product(*choices), key=total)]
    np.testing.assert_array_equal(cheapest_path(octaves, costs, unvoiced, 0.8, 0.3), best)


@pytest.mark.parametrize(
    "settings, advice",
    [
        ({"min_pitch": 500.0, "max_pitch": 400.0}, "Try --min-pitch 200"),
        ({"min_pitch": 5.0}, "from 30 to"),
        ({"max_pitch": 9000.0}, "to 2000"),
        ({"tracker": "praat"}, "one of yin, amdf"),
    ],
)
def test_impossible_settings_are_refused_with_advice(settings, advice):
    with pytest.raises(EmotkError, match=advice):
        F0Settings(**settings)


def test_reading_the_settings_does_not_import_numba():
    program = "import sys, emotk.features.prosody; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
