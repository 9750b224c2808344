from pathlib import Path

import pytest
import soundfile
from helpers import shell, voice, write, write_voices

from emotk.jobs import stamps
from emotk.jobs.step_lists import read_script, write_script


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_another_program_runs_again_just_when_a_file_that_it_names_changes(emotk):
    write("in put.ark", b"\0one")
    write("deep.ark", b"\0")
    write("list.scp", "key deep.ark:12\n")
    write("hidden", "1")
    program = Path(write("copy", '#!/bin/sh\ncp "${1#ark:}" "${3#ark,t:}"; echo ran >> runs\n'))
    program.chmod(0o755)

    def runs():
        words = ["./copy", "ark:in put.ark", "scp:list.scp", "ark,t:out.ark"]
        emotk("run-step", "--watch", "hidden", *words)
        return len(Path("runs").read_text().split())

    assert [runs(), runs()] == [1, 1]
    for count, name in enumerate(["in put.ark", "deep.ark", "hidden", "out.ark", "copy"], 2):
        write(name, Path(name).read_bytes() + b"\n")
        assert [runs(), runs()] == [count, count], name
    assert "exit status 1" in emotk.fails("run-step", "false")
    assert "nor a program" in emotk.fails("run-step", "train-umb")


def test_printed_output_goes_to_a_file_whole_or_not_at_all(emotk):
    write("words", "b\na\n")
    emotk("run-step", "--stdout", "sorted", "sort", "words")
    assert "up to date" in emotk("run-step", "--stdout", "sorted", "sort", "words").err
    emotk.fails("run-step", "--stdout", "sorted", "sh", "-c", "echo half; false")
    assert Path("sorted").read_text() == "a\nb\n"


def test_a_script_keeps_each_word_of_its_steps(tmp_path):
    steps = [["sh", "-c", "echo 'a'\necho \"b\" # c"], ["x", "", "é $y \\", "#"]]
    write_script(tmp_path / "job.sh", [steps[:1], steps[1:]])
    assert list(read_script(tmp_path / "job.sh")) == steps


def test_a_step_of_several_commands_may_remove_its_intermediate_file(emotk):
    write_voices(count=2)
    words = [
        "extract-feats",
        "data",
        "f.h5",
        "&&",
        "pool-feats",
        "f.h5",
        "pooled.h5",
        "&&",
        "rm",
        "f.h5",
    ]
    assert ["up to date" in emotk("run-step", *words).err for _ in range(2)] == [False, True]
    assert not Path("f.h5").exists()
    soundfile.write("data/u0.wav", voice(3), 16000)
    assert "up to date" not in emotk("run-step", *words).err
