"""Finding speech, cutting it at pauses, and telling the talkers of a recording apart."""

import csv

import numpy as np
import pytest
import soundfile
import soxr
from helpers import voice

from emotk.audio.vad.channels import find_talkers
from emotk.audio.vad.endpointing import speech_segments
from emotk.audio.vad.silero import has_speech

RATE = 16000
TIMES = np.arange(2 * RATE) / RATE
SOUNDS = {
    "dial tone": np.sin(2 * np.pi * 350 * TIMES) + np.sin(2 * np.pi * 440 * TIMES),
    "busy tone": np.sin(2 * np.pi * 425 * TIMES) * (TIMES % 0.5 < 0.25),
    "hum": sum(np.sin(2 * np.pi * 50 * n * TIMES) / n for n in range(1, 8)),
    "melody": sum(
        np.sin(2 * np.pi * 196 * 2 ** (TIMES // 0.25 % 5 / 6) * n * TIMES) / n for n in range(1, 6)
    ),
    "noise": np.random.default_rng(0).normal(size=len(TIMES)),
    "zeros": 0 * TIMES,
}


def spoken(seed):
    """Without the tenth of a second of hiss at each end."""
    return voice(seed)[1600:-1600]


def silence(seconds):
    return np.zeros(int(seconds * RATE))


def joined(*parts):
    return np.concatenate(parts).astype(np.float32)


def segments(samples, rate=RATE, block=2**19, talkers=None):
    samples = samples.reshape(len(samples), -1)
    blocks = [samples[at : at + block] for at in range(0, len(samples), block)]
    return list(speech_segments(blocks, rate, 0.35, talkers))


@pytest.mark.parametrize("name", SOUNDS)
def test_other_sounds_are_not_speech(name):
    samples = joined(0.1 * SOUNDS[name])
    assert not has_speech(samples, RATE)
    assert segments(samples) == []


@pytest.mark.parametrize(("gain", "rate"), [(1, 8000), (1, 44100), (0.01, RATE), (1000, RATE)])
def test_speech_is_found_at_its_time_at_any_level_and_rate(gain, rate):
    samples = soxr.resample(joined(silence(1), gain * spoken(0), silence(1)), RATE, rate)
    assert has_speech(samples, rate)
    (found,) = segments(samples, rate)
    assert (found.start, found.end) == pytest.approx((1, 1 + len(spoken(0)) / RATE), abs=0.13)


def test_segments_do_not_depend_on_the_blocks_and_hold_the_samples_of_their_time():
    samples = joined(silence(0.5), spoken(0), silence(0.1), spoken(1), silence(0.6), spoken(2))
    whole, in_parts = segments(samples), segments(samples, block=777)
    assert len(whole) == 2
    for one, other in zip(whole, in_parts, strict=True):
        assert (one.start, one.end) == (other.start, other.end)
        span = slice(round(one.start * RATE), round(one.end * RATE))
        np.testing.assert_array_equal(other.samples, samples[span])


def test_no_segment_is_under_a_quarter_of_a_second_or_over_fifteen():
    assert segments(joined(silence(1), spoken(0)[:2900], silence(1))) == []
    samples = joined(*(spoken(seed) for seed in range(24)))
    first, second = segments(samples)
    assert 7.5 < first.end - first.start <= 15
    assert second.start - first.end < 0.1
    assert second.end == pytest.approx(len(samples) / RATE, abs=0.05)


def test_real_speech_is_seldom_refused(real_data):
    rows = list(csv.DictReader((real_data / "emodb/corpus.tsv").open(), delimiter="\t"))[::5]
    clips = [soundfile.read(real_data / "emodb" / row["path"], dtype="float32")[0] for row in rows]
    assert np.mean([has_speech(each, RATE) for each in clips]) > 0.98


def test_a_keyword_that_the_network_alone_refuses_is_speech(real_data):
    samples, rate = soundfile.read(real_data / "emospeech/audio/s025-014.flac", dtype="float32")
    assert has_speech(samples, rate)


def conversation():
    """Two talkers, who take turns and then speak at once."""
    first = joined(silence(0.5), spoken(0), silence(2.2), spoken(1), silence(1))
    second = joined(silence(2), spoken(2), silence(0.9), spoken(3), silence(2))
    return first[: 5 * RATE], second[: 5 * RATE]


def delayed(samples, seconds):
    return joined(silence(seconds), samples)[: len(samples)]


def with_hiss(*channels):
    samples = np.stack(channels, axis=1)
    return (samples + np.random.default_rng(0).normal(0, 1e-4, samples.shape)).astype(np.float32)


@pytest.mark.parametrize(
    ("leak", "delay", "gain"), [(0, 0, 1), (0.03, 0, 1), (0.1, 0.1, 0.1), (0.1, 0.02, 5)]
)
def test_talkers_are_told_apart_and_crosstalk_is_not_counted(leak, delay, gain):
    first, second = conversation()
    call = with_hiss(
        first + leak * delayed(second, delay), gain * (second + leak * delayed(first, delay))
    )
    talkers = find_talkers([call], RATE, 2)
    assert talkers.channels == [[0], [1]]
    found = segments(call, talkers=talkers)
    for talker, own in enumerate((first, second)):
        wanted = [each.start for each in segments(own)]
        assert len(wanted) == 2
        assert [each.start for each in found if each.talker == talker] == pytest.approx(
            wanted, abs=0.15
        )


def test_ordinary_stereo_is_one_talker_and_stereo_tracks_are_grouped():
    first, second = conversation()
    both = first + second
    for left, right in [
        (both, both),
        (both, -both),
        (both, 0 * both),
        (both, 0.1 * delayed(both, 0.02)),
        (first + 0.6 * second, second + 0.6 * first),
    ]:
        assert find_talkers([with_hiss(left, right)], RATE, 2) is None
    tracks = with_hiss(first, first, 0 * both, second, 0.5 * second)
    assert find_talkers([tracks], RATE, 5).channels == [[0, 1], [3, 4]]
