import io
import os
import signal
import struct
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from emotk.audio.clips import Stream
from emotk.audio.decode.live import LiveAudio
from emotk.errors import EmotkError

from .test_awkward_files import PCM, RATE, encoded, with_sizes


@pytest.fixture
def live(monkeypatch):
    def open_live(data, **options):
        stream = io.BytesIO(data) if isinstance(data, bytes) else data
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream))
        audio = LiveAudio(options.get("raw_rate"))
        return Stream(audio.blocks(), audio.source_rate, audio.channels, options.get("channel"))

    return open_live


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_U8", "FLOAT", "ULAW", "IMA_ADPCM"])
def test_all_channels_arrive_whatever_size_the_header_states(live, subtype):
    wav = encoded(np.stack([PCM, PCM[::-1]], axis=1) / 32768, "WAV", subtype)
    expected = soundfile.read(io.BytesIO(wav), dtype="f4")[0]
    tagged = wav + b"LIST" + struct.pack("<I", 4) + b"INFO"
    for data in (wav, tagged, *(with_sizes(wav, n, n) for n in (0, 6144, 0x7FFFF000, 2**32 - 1))):
        found = np.concatenate(list(live(data).channel_blocks(RATE)))
        np.testing.assert_array_equal(found, expected)
    twice = np.concatenate(list(live(tagged + wav, channel=1).blocks(RATE)))
    np.testing.assert_array_equal(twice, np.tile(expected[:, 1], 2))


def test_raw_samples_come_20_ms_at_a_time(live):
    blocks = list(live(PCM.tobytes() + b"x", raw_rate=8000).blocks(8000))
    assert len(blocks[0]) == 160
    np.testing.assert_array_equal(np.concatenate(blocks), PCM / 32768)


def test_what_cannot_be_read_is_named(live):
    with pytest.raises(EmotkError, match="--raw-rate"):
        live(PCM.tobytes())
    with pytest.raises(EmotkError, match="no channel 1"):
        live(encoded(PCM, "WAV"), channel=1)


@pytest.mark.slow
def test_a_stream_goes_on_past_2_gib(live):
    header = io.BytesIO(with_sizes(encoded(np.zeros((0, 8)), "WAV", rate=192_000), 2**31, 2**31))
    stream = SimpleNamespace(read=lambda size: header.read(size) or bytes(size))
    samples = 0
    for block in live(stream).channel_blocks(192_000):
        if (samples := samples + block.size) > 2**30 + 2**20:
            return
    pytest.fail(f"the stream ended after {samples} samples")


@pytest.mark.parametrize("sent", [20, 5000])
def test_ctrl_c_ends_the_wait_for_a_stalled_stream(live, sent):
    reading, writing = os.pipe()
    os.write(writing, encoded(PCM, "WAV")[:sent])
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1]).start()
    with os.fdopen(reading, "rb") as stream, pytest.raises(KeyboardInterrupt):
        list(live(stream).blocks(RATE))
    signal.signal(signal.SIGUSR1, before)
    os.close(writing)
