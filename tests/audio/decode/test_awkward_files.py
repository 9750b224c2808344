"""Files that are whole but odd give all their audio at its true times; cut ones are refused."""

import io
import os
import resource
import struct
import threading
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from helpers import write, write_pairs

from emotk.audio.decode import recordings
from emotk.errors import EmotkError

from .test_decoding import SPEECH, encode, heard, likeness, opened

RATE = 16000
SECONDS = len(SPEECH) / RATE
PCM = (SPEECH * 32768).astype("i2")


def encoded(samples, form, subtype=None, rate=RATE):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=form)
    return file.getvalue()


def with_sizes(wav, riff, data):
    at = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", riff) + wav[8:at] + struct.pack("<I", data) + wav[at + 4 :]


def id3(text):
    frame = b"TIT2" + struct.pack(">IH", len(text) + 1, 0) + b"\0" + text
    return b"ID3\3\0\0" + bytes(len(frame) >> shift & 127 for shift in (21, 14, 7, 0)) + frame


def packets(stream, samples):
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.rate, frame.pts = RATE, 0
    return [*stream.encode(frame), *stream.encode(None)]


def holds_speech_at(samples, seconds, slack=0.005):
    """Whether SPEECH begins within `slack` of that time."""
    first, reach = max(round((seconds - slack) * RATE), 0), round(2 * slack * RATE)
    part = np.pad(samples, (0, RATE))[first : first + reach + len(SPEECH)]
    best = np.correlate(part, SPEECH, "valid").max()
    return best > 0.85 * np.linalg.norm(part) * np.linalg.norm(SPEECH)


@pytest.mark.parametrize(
    ("form", "subtype"),
    [
        ("WAV", None),
        ("AIFF", None),
        ("FLAC", None),
        ("OGG", "VORBIS"),
        ("OGG", "OPUS"),
        ("MP3", None),
    ],
)
@pytest.mark.parametrize("second_rate", [RATE, 48000])
def test_joined_files_are_read_to_the_end(emotk, form, subtype, second_rate):
    second = encoded(soxr.resample(SPEECH, RATE, second_rate), form, subtype, second_rate)
    tag = id3(b"part two") if form == "MP3" else b""
    samples = heard(write("joined", encoded(SPEECH, form, subtype) + tag + second))
    slack = 0.2 if form == "MP3" else 0.001  # MP3's padding stays between the parts
    assert len(samples) / RATE == pytest.approx(2 * SECONDS, abs=2 * slack)
    assert holds_speech_at(samples, 0)
    assert holds_speech_at(samples, SECONDS + slack, slack)


def test_joined_aac_of_two_rates_has_no_false_gaps(emotk):
    parts = (Path(encode(f"{rate}.aac", "aac", rate)).read_bytes() for rate in (RATE, 44100))
    samples = heard(write("joined.aac", b"".join(parts)))
    assert len(samples) / RATE == pytest.approx(2 * SECONDS, abs=0.3)


@pytest.mark.parametrize("tail", [b"APETAGEX" + 9000 * b"art", bytes(32_000)])
def test_a_tag_or_padding_after_a_whole_wav_is_not_audio(emotk, tail):
    np.testing.assert_array_equal(heard(write("a.wav", encoded(PCM, "WAV") + tail)), SPEECH)


def test_ffmpeg_may_lose_its_reader_if_it_says_so(emotk):
    write("a.wav", with_sizes(encoded(np.tile(PCM, 9), "WAV"), 2**32 - 1, 2**32 - 1))
    Path(write("ffmpeg", '#!/bin/sh\ntrap "" PIPE\necho >>runs\ncat "$@"\n')).chmod(0o755)
    assert len(heard("./ffmpeg a.wav | head -c 32044 |")) == RATE
    with pytest.raises(EmotkError, match="-loglevel error"):
        heard("./ffmpeg a.wav 2>/dev/null | head -c 32044 |")
    assert Path("runs").read_text() == "\n\n"
    with pytest.raises(EmotkError, match="failed with status 1"):
        heard("./ffmpeg a.wav gone.wav | cat |")


def test_ogg_needs_no_end_mark(emotk):
    data = bytearray(encoded(SPEECH, "OGG", "OPUS"))
    at = data.rindex(b"OggS\0\4")
    data[at + 5], data[at + 22 : at + 26], crc = 0, bytes(4), 0
    for byte in data[at:]:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1 ^ 0x04C11DB7 * (crc >> 31)) & 0xFFFFFFFF
    data[at + 22 : at + 26] = crc.to_bytes(4, "little")
    assert holds_speech_at(heard(write("a.ogg", bytes(data))), 0)


def test_mp3_inside_wav(emotk):
    assert likeness(heard(encode("a.wav", "mp3"))) > 0.9


def test_an_mp3_is_truncated_only_against_a_length_that_it_states(emotk):
    # A quiet start and no frame count make any estimate from the bit rate far too long.
    with av.open("plain.mp3", "w", options={"write_xing": "0"}) as container:
        stream = container.add_stream("mp3", rate=RATE, layout="mono", options={"abr": "1"})
        stream.bit_rate = 64000
        container.mux(packets(stream, np.concatenate([0 * PCM, 0 * PCM, PCM])))
    titled = write("a.mp3", id3(b"Information desk") + Path("plain.mp3").read_bytes())
    assert holds_speech_at(heard(titled), 2 * SECONDS, 0.1)
    whole = encoded(SPEECH, "MP3")
    assert likeness(heard(write("b.mp3", id3(b"x" * 6000) + whole))) > 0.9
    with pytest.raises(EmotkError, match=rf"truncated: it holds 1\.\d\d s of the {SECONDS:.2f} s"):
        heard(write("c.mp3", id3(b"x" * 6000) + whole[: len(whole) // 2]))


@pytest.mark.parametrize("form", ["WAV", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC"])
def test_a_few_missing_bytes_are_forgiven_and_many_are_not(emotk, form):
    whole = encoded(np.concatenate([PCM, PCM[:2000]]), form, "PCM_16")
    np.testing.assert_array_equal(heard(write("a", whole[:-100]))[:30000], PCM[:30000] / 32768)
    with pytest.raises(EmotkError, match=r"truncated|damaged"):
        heard(write("b", whole[: len(whole) // 2]))


@pytest.mark.parametrize(
    ("name", "options"), [("a.mka", {}), ("a.webm", {"live": "1"}), ("a.ogg", {})]
)
def test_audio_after_a_gap_keeps_its_time(emotk, name, options):
    with av.open(name, "w", options=options) as container:
        stream = container.add_stream("libopus", rate=RATE, layout="mono")
        for packet in packets(stream, np.concatenate([PCM[:RATE], 0 * PCM[:RATE], PCM])):
            if packet.pts * packet.time_base >= 1.2:
                packet.pts = packet.dts = packet.pts + int(5 / packet.time_base)
            container.mux(packet)
    assert "no audio from" in emotk("extract-feats", write("wav.scp", f"u {name}"), "f.h5").err
    assert holds_speech_at(heard(name), 7, 0.01)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.ogg", "libopus")])
def test_tracks_become_channels(emotk, name, codec):
    with av.open(name, "w") as container:
        tracks = [container.add_stream(codec, rate=RATE, layout="mono") for _ in range(2)]
        first, second = packets(tracks[0], PCM), packets(tracks[1], np.concatenate([0 * PCM, PCM]))
        container.mux(first + second)
    assert holds_speech_at(heard(name, channel=0), 0)
    assert not heard(name, channel=0, start=SECONDS + 0.2).any()
    assert holds_speech_at(heard(name, channel=1), SECONDS)
    assert holds_speech_at(heard(name), SECONDS)


def test_a_clip_can_be_read_again(emotk):
    with opened(write("a.mp3", encoded(SPEECH, "MP3"))) as clip:
        first, fingerprint = np.concatenate(list(clip.blocks(RATE))), clip.fingerprint
        np.testing.assert_array_equal(np.concatenate(list(clip.blocks(RATE))), first)
        assert clip.fingerprint == fingerprint


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ALAW"])
def test_wav_goes_on_past_a_size_that_is_too_small_but_not_into_its_tags(emotk, subtype):
    whole = encoded(SPEECH[:40_000], "WAV", subtype)
    expected = soundfile.read(io.BytesIO(whole), dtype="f4")[0]
    write("crashed.wav", with_sizes(whole, 6036, 6000))
    write("tagged.wav", whole + id3(b"x" * 40_000))
    write("listed.wav", whole + b"LIST" + struct.pack("<I", 40_000) + b"x" * 40_000)
    for audio in ("crashed.wav", "cat crashed.wav |", "tagged.wav", "listed.wav"):
        np.testing.assert_array_equal(heard(audio), expected)


@pytest.mark.parametrize("size", [0x7FFFF000, 0x80000000, 0xFFFFFFFF, 1_000_000])
def test_wav_goes_on_past_4_gib(emotk, size):
    with Path("long.wav").open("wb") as file:  # sparse, so it takes no room
        file.write(with_sizes(encoded(PCM[:0], "WAV"), min(size + 36, 2**32 - 1), size))
        file.seek(2 * RATE * 140_000, os.SEEK_CUR)
        file.write(PCM.tobytes())
    np.testing.assert_array_equal(heard("long.wav", start=140_000.0), PCM / 32768)


def test_audio_in_kaldis_and_espnets_archives(emotk):
    wav, flac = encoded(PCM, "WAV"), encoded(PCM[::-1], "FLAC")
    write(
        "a.ark", b"a " + wav + b"b AUDIO\3" + len(flac).to_bytes(3, "little") + flac + b"c " + wav
    )
    np.testing.assert_array_equal(heard("a.ark:2"), PCM / 32768)
    np.testing.assert_array_equal(heard(f"a.ark:{len(wav) + 4}"), PCM[::-1] / 32768)
    with pytest.raises(EmotkError, match="no audio at offset 9"):
        heard("a.ark:9")


def test_a_named_pipe(emotk):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[encoded(PCM, "FLAC")]).start()
    np.testing.assert_array_equal(heard("pipe"), PCM / 32768)


def test_a_pipeline_may_stop_reading_early_but_may_not_fail(emotk):
    write("a.wav", with_sizes(encoded(np.tile(PCM, 9), "WAV"), 2**32 - 1, 2**32 - 1))
    for writer in ("cat a.wav", "(trap '' PIPE; LC_ALL=C cat a.wav)"):
        np.testing.assert_array_equal(heard(f"{writer} | head -c 32044 |"), PCM[:RATE] / 32768)
    for command in ("cat a.wav gone.wav | cat |", "cat a.wav | (head -c 32044; false) |"):
        with pytest.raises(EmotkError, match="failed with status 1"):
            heard(command)


@pytest.mark.parametrize("audio", ["a.m4a", "cat a.wav |"])
def test_a_full_tmpdir_is_not_blamed_on_the_audio(emotk, audio):
    encode("a.m4a", "aac")
    write_pairs("wav.scp", {"good": write("a.wav", encoded(PCM, "WAV")), "other": audio})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        message = emotk.fails("extract-feats", "--skip-bad", "wav.scp", "ark:/dev/null")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "set TMPDIR to another folder" in message


def test_a_command_is_parsed_once_for_all_its_segments(emotk, monkeypatch):
    write("a.wav", encoded(PCM, "WAV"))
    write("d/wav.scp", "r cat a.wav |\n")
    write("d/segments", "a r 0 1\nb r 1 2\nc r 0 2\n")
    monkeypatch.setattr(recordings, "note_command", (parsed := []).append)
    emotk("extract-feats", "d", "f.h5")
    assert parsed == ["cat a.wav |"]
