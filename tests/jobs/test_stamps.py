from pathlib import Path

import soundfile
from helpers import shell, voice, write, write_voices

from emotk.jobs import stamps


def test_a_step_runs_again_just_when_something_that_it_used_changes(emotk, monkeypatch):
    write_voices()

    def redone(*options):
        steps = [
            ("extract-feats", "data", "f.scp"),
            ("train-ubm", "--num-gauss", 2, *options, "f.scp", "ubm.h5"),
            ("map-adapt", "ubm.h5", "f.scp", "data/utt2label", "model.h5"),
        ]
        return [step[0] for step in steps if "up to date" not in emotk("run-step", *step).err]

    everything = redone()
    assert (len(everything), redone()) == (3, [])
    write("data/wav.scp", Path("data/wav.scp").read_text())
    assert redone() == []
    write("data/utt2label", Path("data/utt2label").read_text().replace("u0 low", "u0 high"))
    assert redone() == ["map-adapt"]
    assert redone("--seed", 1) == redone() == everything[1:]
    Path("model.h5").unlink()
    assert redone() == ["map-adapt"]
    soundfile.write("data/u3.wav", voice(3, pitch=2) / 2, 16000)
    assert redone() == everything
    write("data/segments", "".join(f"u{n} u{n} 0 0.5\n" for n in range(6)))
    assert redone() == everything
    monkeypatch.setattr(stamps.emotk, "__version__", "next")
    assert redone() == everything


def test_warnings_are_repeated_and_a_failure_leaves_no_stamp(emotk):
    write_voices(count=1, rate=8000)
    for _ in range(2):
        assert (
            "warning: the features reach 8000"
            in emotk("run-step", "extract-feats", "data", "f.h5").err
        )
    write("data/u0.wav", "broken")
    for _ in range(2):
        assert "u0" in shell("run-step extract-feats data f.h5").stderr
