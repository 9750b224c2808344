from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from helpers import voice, write_pairs, write_voices

from emotk.data.directory import Utterance
from emotk.features.audio_hash import RATE, audio_hash
from emotk.splits import leaks
from emotk.splits.near_copies import find_matches
from emotk.tables.text.lists import read_keys

CHANGES = {
    "mp3": lambda x: ("mp3", x, 16000),
    "resampled": lambda x: ("wav", soxr.resample(x, 16000, 44100), 44100),
    "telephone": lambda x: ("wav", soxr.resample(x, 16000, 8000), 8000),
    "quieter": lambda x: ("wav", x * 0.708, 16000),
    "trimmed": lambda x: ("wav", x[160:], 16000),
    "padded": lambda x: ("wav", np.pad(x, 5000), 16000),
    "within a longer clip": lambda x: ("wav", np.concatenate([voice(90), x, voice(91)]), 16000),
    "all": lambda x: ("mp3", soxr.resample(np.pad(x[1080:] / 2, 999), 16000, 22050), 22050),
}


def write_corpus(clips, speakers=None, labels=None):
    for key, samples in clips.items():
        soundfile.write(f"{key}.wav", samples, 16000)
    write_pairs("data/wav.scp", {key: f"{key}.wav" for key in clips})
    write_pairs("data/utt2spk", zip(clips, speakers or clips, strict=True))
    if labels:
        write_pairs("data/utt2label", zip(clips, labels, strict=True))


def cautions(emotk, *options):
    emotk("split-data", "--folds", 2, *options, "data", "out")
    return Path("out/cautions").read_text()


@pytest.mark.parametrize("change", CHANGES)
def test_a_near_copy_of_the_test_is_kept_out_of_training_with_its_own_copies(emotk, change):
    write_voices()
    ending, samples, rate = CHANGES[change](voice(0))
    soundfile.write(f"copy.{ending}", samples, rate)
    scp = Path("data/wav.scp")
    scp.write_text(scp.read_text().replace("data/u4.wav", f"copy.{ending}"))
    emotk("augment-data", "--copies", 1, "data", "more")
    assert "same audio: u0, u4\n" in emotk("split-data", "--folds", "each", "more", "out").err
    assert {key[:2] for key in read_keys("out/1/train/utt2spk")} == {"u2", "u3", "u5"}
    assert {key[:2] for key in read_keys("out/3/train/utt2spk")} == {"u1", "u2", "u3"}


def test_two_parts_of_one_clip_are_not_copies_of_each_other(emotk):
    clips = {"a": voice(0), "b": voice(1), "both": np.concatenate([voice(0), voice(1)])}
    write_corpus(clips | {"c": voice(2)})
    assert "partly the same audio: a ~ both, b ~ both" in emotk("validate-data", "data").out
    emotk("split-data", "--folds", "each", "data", "out")
    assert read_keys("out/1/train/utt2spk") == {"b", "c"}


def test_tones_silence_hum_clicks_and_very_short_clips_match_nothing():
    random, time = np.random.default_rng(0), np.arange(2 * RATE) / RATE
    signals = [np.zeros(length) for length in (0, 1, 700, RATE, RATE)]
    for hertz in (50, 100, 350, 440, 440, 441, 1000, 1000):
        tone = np.sin(2 * np.pi * hertz * time + random.uniform(0, 6))
        buzz = np.sign(tone)
        signals += [tone, np.round(tone * 300) / 32768, np.pad(tone, 999), buzz]
        signals.append(tone + np.sin(2 * np.pi * 480 * time))
    signals += [np.eye(1, RATE, at)[0] for at in (1000, 1064, 2000)]
    signals += [soxr.resample(voice(seed), 16000, RATE)[1500:2500] for seed in range(20)]
    assert find_matches([audio_hash([each.astype("f4")]) for each in signals]) == []


@pytest.mark.slow
def test_real_copies_are_found_and_repeated_takes_are_not(real_data):
    # Each of RAVDESS's actors says each sentence twice in each emotion.
    paths = sorted(real_data.glob("ravdess/Actor_2[12]/*.flac"))
    paths += sorted(real_data.glob("emospeech/audio/s01[07]-*.flac"))
    clips = [soundfile.read(each, dtype="float32")[0] for each in paths]
    clips += [0.7 * each[160 + 7 * at :] for at, each in enumerate(clips)]
    matches = find_matches([audio_hash([soxr.resample(each, 16000, RATE)]) for each in clips])
    assert {each.second - each.first for each in matches} == {len(paths)}
    assert len(matches) >= 0.97 * len(paths)


def test_overlapping_segments_are_found_but_neighbours_and_other_channels_are_not():
    spans = {
        "test": (10, 12, 0),
        "twin": (10, 12.01, 0),
        "slid": (11, 13, 0),
        "next": (11.9, 14, 0),
        "far side": (10, 12, 1),
        "mixed": (0, None),
    }
    utterances = [Utterance(key, "a.wav", *span) for key, span in spans.items()]
    recordings = leaks.shared_recordings([*utterances, Utterance("other", "b.wav", 10, 12)])
    assert leaks.overlapping(recordings, {"test"}) == {"twin", "slid", "mixed"}


@pytest.mark.parametrize("spelling", ["./a.wav", "link.wav", "data/../a.wav", "cat a.wav |"])
def test_overlap_is_found_through_any_spelling_of_a_path(emotk, spelling):
    soundfile.write("a.wav", np.concatenate([voice(seed) for seed in range(6)]), 16000)
    Path("link.wav").symlink_to("a.wav")
    write_pairs("data/wav.scp", {"one": Path("a.wav").resolve(), "two": spelling})
    write_pairs("data/segments", {"a": "one 0 2", "b": "two 1 3", "c": "two 3 4"})
    emotk("split-data", "--folds", "each", "data", "out")
    assert read_keys("out/1/train/utt2spk") == {"c"}


def test_a_sound_corpus_has_no_cautions(emotk):
    write_voices(count=12)
    assert cautions(emotk, "--speaker-norm") == ""


@pytest.mark.slow
def test_speakers_who_give_the_label_away_get_cautions(emotk):
    clips = {f"u{n}": voice(n) for n in range(12)}
    write_corpus(clips, "aaabbbcccddd", "xxxxxxyyyyyy")
    assert "determine the label (100%" in cautions(emotk)
    assert "only one" not in cautions(emotk)
    assert "4 speakers (a, b, c, d), with 100%" in cautions(emotk, "--speaker-norm")
    write_pairs("data/utt2spk", {key: f"speaker-{key}" for key in clips})
    assert cautions(emotk) == ""


def test_a_bandwidth_that_follows_the_label_gets_a_caution(emotk):
    noises = np.random.default_rng(0).normal(0, 0.1, (8, 8000))
    clips = {f"u{n}": each for n, each in enumerate(noises)}
    for key in list(clips)[::2]:
        clips[key] = soxr.resample(soxr.resample(clips[key], 16000, 8000), 8000, 16000)
    write_corpus(clips, "aaaabbbb", "xyxyxyxy")
    assert "below 5 kHz in 100% of the clips of x, and in 0%" in cautions(emotk)
    write_corpus(clips, "aaaabbbb", "xxyyxxyy")
    assert cautions(emotk) == ""
