"""Each effect is measured on a signal whose right answer is known."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import assert_same, entries, values, voice, write, write_pairs, write_voices

from emotk.audio.augment import perturbation
from emotk.audio.augment.perturbation import CODECS, Perturbation, perturb
from emotk.audio.augment.planning import CONDITIONS
from emotk.audio.reading import map_clips
from emotk.data.directory import Utterance, read_data_dir

RATE = 16000


def perturbed(samples, cuts=1, **settings):
    blocks = np.array_split(samples.astype(np.float32), cuts)
    return np.concatenate(list(perturb(blocks, Perturbation(**settings), RATE)))


def heard(utterances):
    return list(map_clips(lambda _, clip: np.concatenate(list(clip.blocks(RATE))), utterances))


def tone(hertz, seconds=1.0):
    return 0.1 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples)))


@pytest.mark.parametrize("noise", ["coloured", "babble"])
def test_noise_lies_under_the_speech_by_the_ratio_and_pauses_do_not_count(noise):
    clean = np.concatenate([tone(200), np.zeros(2 * RATE)])
    added = perturbed(clean, noise=noise, snr=12.0) - clean
    assert decibels(tone(200)) - decibels(added - added.mean()) == pytest.approx(12, abs=0.1)


def test_speed_changes_length_and_pitch(tmp_path):
    soundfile.write(path := str(tmp_path / "tone.wav"), tone(400), RATE)
    (faster,) = heard([Utterance("a", path, perturbation="--speed=1.25")])
    assert len(faster) == pytest.approx(RATE / 1.25, abs=1)
    assert np.abs(np.fft.rfft(faster, RATE)).argmax() == 500


def test_a_room_decays_at_its_rt60():
    response = perturbed(np.eye(1, RATE)[0], rt60=0.8)
    early, late = (decibels(response[at : at + 1600]) for at in (3200, 6400))
    assert early - late == pytest.approx(60 * 0.2 / 0.8, abs=2.5)


@pytest.mark.parametrize(
    ("hertz", "low", "high"), [(80, -90, -20), (1000, -1, 1), (5000, -200, -50)]
)
def test_a_telephone_passes_only_its_band(hertz, low, high):
    through = perturbed(tone(hertz), low_freq=300.0, high_freq=3400.0)
    assert low < decibels(through[2000:-2000]) - decibels(tone(hertz)) < high


@pytest.mark.parametrize("codec", CODECS)
def test_a_codec_distorts_a_little_and_keeps_time(codec):
    clean = voice()
    assert 8 < decibels(clean) - decibels(perturbed(clean, codec=codec) - clean) < 45


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("samples", [np.zeros(4000), np.full(3, 0.5), np.full(4000, 0.5)])
def test_silence_and_tiny_clips_stay_finite(samples, codec):
    settings = {"rt60": 0.5, "equaliser": 4.0, "noise": "babble", "high_freq": 3400.0}
    through = perturbed(samples, codec=codec, **settings)
    assert np.isfinite(through).all()
    assert through.any() == samples.any()


def test_a_long_recording_is_one_convolution_however_it_is_cut(monkeypatch):
    clean = np.random.default_rng(0).normal(size=3 * RATE + 7)
    whole = perturbed(clean, rt60=2.0, equaliser=3.0)
    monkeypatch.setattr(perturbation, "_BLOCK_SECONDS", 1)
    np.testing.assert_allclose(perturbed(clean, 5, rt60=2.0, equaliser=3.0), whole, atol=1e-4)


def test_copies_share_all_but_the_sound_with_their_originals(emotk):
    write_voices()
    emotk("augment-data", "--copies", 2, "data", "out")
    emotk("extract-feats", "--num-threads", 1, "data", "clean.h5")
    emotk("extract-feats", "--num-threads", 1, "out", "feats.h5")
    clean, feats, columns = entries("clean.h5"), entries("feats.h5"), read_data_dir("out").columns
    assert sorted(columns["uniq"].values()) == sorted([*clean] * 3)
    for key, original in columns["uniq"].items():
        assert columns["label"][key] == columns["label"][original]
        assert feats[key].speaker == clean[original].speaker
        assert feats[key].fingerprint == clean[original].fingerprint
        assert np.array_equal(feats[key].values, clean[original].values) == (key == original)


def test_a_copy_depends_on_its_key_and_the_seed_alone(emotk):
    write_voices("all", 6), write_voices("few", 2)
    for folder, seed, threads in [("all", 0, 2), ("few", 0, 1), ("few", 1, 1)]:
        emotk("augment-data", "--seed", seed, folder, name := f"{folder}{seed}")
        emotk("extract-feats", "--num-threads", threads, name, f"{name}.h5")
    few = values("few0.h5")
    assert_same({key: values("all0.h5")[key] for key in few}, few)
    assert not np.array_equal(few["u0-aug1"], values("few1.h5")["u0-aug1"])


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_degrades_every_key(emotk, condition):
    write_voices(count=2)
    emotk("augment-data", "--condition", condition, "data", "out")
    clean, degraded = (read_data_dir(name).utterances for name in ("data", "out"))
    assert [each.key for each in clean] == [each.key for each in degraded]
    for before, after in zip(heard(clean), heard(degraded), strict=True):
        assert abs(len(before) - len(after)) <= 1
        assert not np.allclose(before[:8000], after[:8000], atol=1e-5)


def test_own_noises_and_rooms_are_used(emotk):
    write_voices(count=1)
    for folder in ("my noises/a", "rooms"):
        Path(folder).mkdir(parents=True)
    write("my noises/README", "not audio")
    soundfile.write("my noises/a/it's.flac", np.column_stack([tone(1500, 8)] * 2), 2 * RATE)
    soundfile.write(
        "rooms/echo.wav", 0.8 * np.eye(1, 900, 99)[0] + 0.6 * np.eye(1, 900, 899)[0], RATE
    )
    emotk("augment-data", "--condition", "noise", "--noises", "my noises", "data", "noisy")
    emotk("augment-data", "--condition", "room", "--rooms", "rooms", "data", "echoing")
    clean, noisy, echoing = (
        heard(read_data_dir(name).utterances)[0] for name in ("data", "noisy", "echoing")
    )
    assert np.abs(np.fft.rfft(noisy - clean, RATE)).argmax() == 3000
    np.testing.assert_allclose(echoing[800:], 0.8 * clean[800:] + 0.6 * clean[:-800], atol=1e-3)


def test_bad_input_is_named(emotk):
    write_voices(count=2)
    write("empty/notes.txt", "")
    write("bad/noise.wav", "not audio")
    soundfile.write(write("silent/room.wav", ""), np.zeros(100), RATE)
    assert "no audio files" in emotk.fails("augment-data", "--noises", "empty", "data", "out")
    assert "noise.wav" in emotk.fails("augment-data", "--noises", "bad", "data", "out")
    for option in ("--rooms", "--noises"):
        assert "room.wav is silent" in emotk.fails("augment-data", option, "silent", "data", "out")
    emotk("augment-data", "data", "out")
    assert "already augmented" in emotk.fails("augment-data", "out", "again")
    write_pairs("out/utt2aug", {"u0-aug1": "--louder=3"})
    assert "u0-aug1: its line of utt2aug" in emotk.fails("extract-feats", "out", "feats.h5")
    write_pairs("taken/wav.scp", {"u0": "data/u0.wav", "u0-aug1": "data/u1.wav"})
    assert "u0-aug1" in emotk.fails("augment-data", "taken", "other")
