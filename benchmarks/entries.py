"""The CPU time of one entry: in an archive, in Kaldi's text form, and as a short clip of audio.

python benchmarks/entries.py
"""

import tempfile
import time
from collections import deque
from contextlib import closing, contextmanager

import numpy as np
import soundfile

from emotk.audio.clips import AudioReader
from emotk.audio.decode.recordings import Recordings
from emotk.data.directory import Utterance
from emotk.tables.entry import Entry
from emotk.tables.io import read_table, write_table
from emotk.tables.lineage import Lineage

RATE = 16000
RANDOM = np.random.default_rng(0)


@contextmanager
def timed(what, count):
    start = time.process_time()
    yield
    print(f"{what:28}{(time.process_time() - start) / count * 1e6:8.0f} µs an entry")


def time_table(form, path, count):
    """Half-second entries of MFCCs with deltas."""
    frames = RANDOM.normal(size=(48, 39)).astype("f4")
    entries = [Entry(f"utt{number:06}", frames) for number in range(count)]
    write_table(f"{form}:{path}.warm", Lineage(), entries[:1])
    with timed(f"write {form}", count):
        write_table(f"{form}:{path}", Lineage(), entries)
    with timed(f"read {form}", count):
        deque(read_table(f"{form}:{path}"), 0)


def time_clip(path, count):
    soundfile.write(path, RANDOM.normal(scale=0.05, size=RATE // 2), RATE)
    utterance = Utterance("u", path)
    with closing(Recordings([utterance])) as recordings:

        def read():
            with closing(AudioReader(recordings)) as reader, reader.open(utterance) as clip:
                deque(clip.blocks(RATE), 0)

        read()
        with timed(f"read 0.5 s of {path.rpartition('.')[2]}", count):
            for _ in range(count):
                read()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for form, count in (("h5", 21_600), ("scp", 21_600), ("ark,t", 2000)):
            time_table(form, f"{folder}/{form[:3]}", count)
        for ending, count in (("wav", 5000), ("flac", 1000), ("ogg", 100), ("mp3", 100)):
            time_clip(f"{folder}/clip.{ending}", count)
