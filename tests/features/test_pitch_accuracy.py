"""A small part of benchmarks/pitch_accuracy.py, so that accuracy cannot slip unseen."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

benchmark = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "pitch_accuracy.py"))
)


@pytest.mark.slow
@pytest.mark.parametrize("voice", benchmark.VOICES)
def test_generated_voices_are_tracked_about_as_well_as_by_praat(voice):
    conditions = ("clean", "10 dB", "telephone")
    known = [each for name in conditions for each in benchmark.known_set("tuning", voice, name, 2)]
    recordings, truths = zip(*known, strict=True)
    tracks, truth = benchmark.track_all(recordings), np.concatenate(truths)
    praat, _ = benchmark.errors(tracks["praat"], truth)
    for tracker in ("yin", "amdf"):
        wrong, _ = benchmark.errors(tracks[tracker], truth)
        assert wrong < praat + 1


@pytest.mark.parametrize("corpus", benchmark.CORPORA)
def test_real_speech_agrees_with_praat(real_data, corpus):
    recordings = [samples for _, samples in benchmark.real_set(real_data / corpus, "tuning", 30)]
    tracks = benchmark.track_all(recordings)
    for tracker in ("yin", "amdf"):
        assert benchmark.errors(tracks[tracker], tracks["praat"])[0] < 7
        assert benchmark.jumps(tracks[tracker]) < benchmark.jumps(tracks["praat"]) + 1
