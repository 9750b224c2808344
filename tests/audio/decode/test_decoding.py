import struct
from contextlib import closing, contextmanager
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from helpers import entries, values, voice, write, write_pairs

from emotk.audio.clips import AudioReader
from emotk.audio.decode import sound
from emotk.audio.decode.recordings import Recordings
from emotk.data.directory import Utterance, read_audio_list
from emotk.errors import EmotkError
from emotk.features.samples import mono

SPEECH = np.tile(voice(), 3)


@contextmanager
def opened(audio, **segment):
    utterance = Utterance("u", str(audio), **segment)
    with (
        closing(Recordings([utterance])) as recordings,
        closing(AudioReader(recordings)) as reader,
        reader.open(utterance) as clip,
    ):
        yield clip


def heard(audio, rate=16000, **segment):
    with opened(audio, **segment) as clip:
        return np.concatenate([np.empty(0, "f4"), *clip.blocks(rate)])


def encode(path, codec, rate=16000, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(soxr.resample(SPEECH, 16000, rate)[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def likeness(samples):
    assert len(SPEECH) <= len(samples) < len(SPEECH) + 3000
    best = np.correlate(np.pad(samples, (0, 1)), SPEECH, "valid").max()
    return best / np.linalg.norm(samples) / np.linalg.norm(SPEECH)


@pytest.mark.slow
def test_every_lossless_form_gives_the_same_features_and_fingerprint(emotk):
    forms = {
        "a.wav": "PCM_16",
        "b.wav": "PCM_24",
        "c.wav": "PCM_32",
        "d.wav": "FLOAT",
        "e.flac": "PCM_16",
        "f.nist": "PCM_16",
    }
    for name, subtype in forms.items():
        soundfile.write(
            name, SPEECH if subtype == "FLOAT" else (SPEECH * 32768).astype("i2"), 16000, subtype
        )
    soundfile.write("stereo.wav", np.stack([SPEECH, SPEECH], axis=1), 16000, "FLOAT")
    plain = Path("a.wav").read_bytes()
    streamed = [
        write(
            f"s{size}.wav",
            plain[:4]
            + struct.pack("<I", size)
            + plain[8:40]
            + struct.pack("<I", size)
            + plain[44:],
        )
        for size in (0, 0x7FFFF000, 0xFFFFFFFF)
    ]
    odd_name = write("it's $HOME é.wav", plain)
    write_pairs("wav.scp", enumerate([*forms, "stereo.wav", *streamed, odd_name, "cat e.flac |"]))
    emotk("extract-feats", "wav.scp", "f.h5")
    first, *others = entries("f.h5").values()
    assert len(others) == 11
    for each in others:
        np.testing.assert_array_equal(each.values, first.values)
        assert each.fingerprint == first.fingerprint


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        ("a.wav", "PCM_U8"),
        ("a.wav", "ULAW"),
        ("a.wav", "ALAW"),
        ("a.wav", "GSM610"),
        ("a.ogg", None),
        ("a.mp3", None),
    ],
)
def test_lossy_forms_are_read_and_cut_exactly(emotk, name, subtype):
    soundfile.write(name, SPEECH, 16000, subtype)
    whole = heard(name)
    assert likeness(whole) > 0.9
    np.testing.assert_allclose(heard(name, start=1.0, end=1.5), whole[16000:24000], atol=1e-6)


def test_ffmpeg_reads_the_rest(emotk):
    assert likeness(heard(encode("a.m4a", "aac"))) > 0.9
    assert likeness(heard(encode("a.webm", "libopus", 48000))) > 0.9
    assert likeness(heard(encode("no-length.mp3", "mp3", write_xing="0"))) > 0.9


@pytest.mark.parametrize(
    "name", ["a.wav", "a.flac", "a.mp3", "a.nist", "a.aiff", "a.m4a", "a.webm"]
)
def test_a_truncated_file_fails_and_names_its_key(emotk, name):
    if name in ("a.m4a", "a.webm"):
        encode(name, *(("aac",) if name == "a.m4a" else ("libopus", 48000)))
    else:
        soundfile.write(name, SPEECH, 16000)
    write(name, Path(name).read_bytes()[: Path(name).stat().st_size * 2 // 3])
    message = emotk.fails("extract-feats", write("wav.scp", f"cut {name}\n"), "f.h5")
    assert message.startswith(f"cut: {name} is")
    assert "truncated" in message or "damaged" in message


def test_bad_audio_fails_or_is_listed(emotk):
    soundfile.write("good.wav", SPEECH, 16000)
    soundfile.write("nan.wav", np.full(1000, np.nan), 16000, "FLOAT")
    bad = {
        "gone": "gone.wav",
        "empty": write("e.wav", ""),
        "text": write("t.wav", "hello"),
        "nan": "nan.wav",
        "dir": ".",
        "cmd": "false |",
    }
    for key, audio in bad.items():
        write_pairs("wav.scp", {"good": "good.wav", key: audio})
        assert emotk.fails("extract-feats", "wav.scp", "f.h5").startswith(f"{key}: ")
        assert not Path("f.h5").exists()
    write_pairs("wav.scp", {"good": "good.wav", **bad})
    for arguments in (["--skip-bad", "wav.scp"], ["scp,p:wav.scp"]):
        log = emotk("extract-feats", *arguments, "f.h5").err
        assert all(f"skipped {key}:" in log for key in bad)
        assert list(values("f.h5")) == ["good"]


def test_channels(emotk):
    soundfile.write("a.wav", np.stack([0 * SPEECH, SPEECH], axis=1), 16000, "FLOAT")
    np.testing.assert_array_equal(heard("a.wav"), SPEECH / 2)
    np.testing.assert_array_equal(heard("a.wav", channel=1), SPEECH)
    soundfile.write("b.wav", np.stack([SPEECH, -SPEECH], axis=1), 16000, "FLOAT")
    np.testing.assert_array_equal(heard("b.wav"), SPEECH)
    assert "no channel 2" in emotk.fails(
        "extract-feats", "--channel", 2, write("wav.scp", "u a.wav"), "f.h5"
    )


def test_mixed_rates_meet_one_filter_bank_and_a_missing_band_is_named(emotk):
    for rate in (8000, 16000, 22050, 44100, 48000):
        soundfile.write(f"{rate}.wav", soxr.resample(SPEECH, 16000, rate), rate, "FLOAT")
    write_pairs("wav.scp", {path.stem: path for path in Path().glob("*.wav")})
    assert (
        "1 utterance had too low a rate for that: 8000"
        in emotk("extract-feats", "wav.scp", "f.h5").err
    )
    assert "warning" not in emotk("extract-feats", "--high-freq", 3400, "wav.scp", "f.h5").err
    features = values("f.h5")
    for each in features.values():
        assert np.quantile(np.abs(each - features["16000"]), 0.9) < 0.05


def test_resampling_in_blocks_equals_resampling_whole(emotk, monkeypatch):
    soundfile.write("a.wav", SPEECH, 16000, "FLOAT")
    monkeypatch.setattr(sound, "BLOCK_SAMPLES", 5000)
    np.testing.assert_allclose(heard("a.wav", 8000), soxr.resample(SPEECH, 16000, 8000), atol=1e-6)


def test_segments_follow_kaldis_rules_and_a_command_runs_once(emotk):
    soundfile.write("a.wav", SPEECH, 16000, "FLOAT")
    length = len(SPEECH) / 16000
    write("d/wav.scp", "r echo >> runs; cat a.wav |\n")
    write("d/segments", f"z r 0.50004 1 0\nover r 1 {length + 0.4}\nopen r 1 -1\n")
    emotk("extract-feats", "d", "f.h5")
    assert Path("runs").read_text() == "\n"
    assert list(values("f.h5")) == ["z", "over", "open"]
    np.testing.assert_array_equal(values("f.h5")["over"], values("f.h5")["open"])
    first = read_audio_list("d")[0]
    np.testing.assert_array_equal(
        heard("a.wav", start=first.start, end=first.end), SPEECH[8001:16000]
    )
    for line in (f"r 1 {length + 0.6}", "r 2 1", "r -1 1", "r 1,5 2", "r 1", "x 0 1", "r 99 -1"):
        assert "bad" in emotk.fails(
            "extract-feats", write("d/segments", f"bad {line}\n")[0], "f.h5"
        )


@pytest.mark.parametrize("kind", ["mfcc", "mfcc-low", "pitch", "f0", "prosody"])
def test_empty_and_silent_audio_keep_their_entries(emotk, kind):
    for name, samples in {"none": [], "short": SPEECH[4000:4160], "zeros": np.zeros(8000)}.items():
        soundfile.write(f"{name}.wav", samples, 16000)
    emotk(
        "extract-feats",
        "--type",
        kind,
        write_pairs("wav.scp", {p.stem: p for p in Path().glob("*.wav")}),
        "f.h5",
    )
    found = values("f.h5")
    assert (sorted(found), len(found["none"])) == (["none", "short", "zeros"], 0)


def test_real_oddities(emotk, real_data):
    odd = real_data / "odd"
    shortened, alaw = heard(odd / "123_2pcbe_shn.sph", 8000), heard(odd / "123_2alaw.sph", 8000)
    assert min(shortened.std(), alaw.std()) > 0.01  # their channels are in opposite phase
    assert 0.001 < heard(odd / "123_1pcle_shn.sph").std() < 0.5
    assert len(heard(odd / "stereo-48k-extra-chunks.wav", 48000)) == 172972
    write("wav.scp", f"u {odd}/123_1ulaw_shn.sph")
    assert "sph2pipe -f wav" in emotk.fails("extract-feats", "wav.scp", "f.h5")


def test_all_channels_are_read_in_one_pass(emotk):
    stereo = np.stack([SPEECH, SPEECH[::-1]], axis=1)
    soundfile.write("a.wav", stereo, 16000, "FLOAT")
    with opened("a.wav") as clip:
        assert (clip.channels, clip.channel) == (2, None)
        found = np.concatenate(list(clip.channel_blocks(8000)))
    np.testing.assert_allclose(found, soxr.resample(stereo, 16000, 8000), atol=1e-6)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_callers_samples_must_be_finite(value):
    with pytest.raises(EmotkError, match="NaN or infinite"):
        mono(np.array([0, value, 0]))
