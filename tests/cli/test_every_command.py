"""Each kind of awkward input, at every command that it can reach."""

import shlex
import shutil
import signal
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile
from helpers import ROOT, shell, values, voice, write, write_pairs

from emotk.tables.text.lists import read_list

# Each writes only to names that begin with `out`.
OF_FEATURES = [
    "copy-table --keys few feats.h5 out.h5",
    "train-ubm --num-gauss 2 --keys train feats.h5 out.h5",
    "train-gmm --num-gauss 2 feats.h5 train out.h5",
    "acc-gmm-stats --utt2label train ubm.h5 feats.h5 out.h5",
    "map-adapt ubm.h5 feats.h5 train out.h5",
    "score --keys few adapted.h5 feats.h5 out.tsv",
    "score-held-out ubm.h5 feats.h5 train out.tsv",
    "pool-feats --keys few --ubm ubm.h5 feats.h5 out.h5",
    "compute-warp-stats --utt2spk utt2spk feats.h5 out.h5",
    "warp-feats --utt2spk utt2spk feats.h5 out.h5",
    "select-frames guide.h5 feats.h5 out.h5",
    "plot-speakers --utt2spk utt2spk feats.h5 out.png",
]
OF_OTHER_TABLES = [
    "train-linear vectors.h5 train out.h5",
    "score --keys few linear.h5 vectors.h5 out.tsv",
    "train-ngram text train out.h5",
    "train-text text train out.h5",
    "score ngrams.h5 text out.tsv",
    "fuse --train train adapted.tsv linear.tsv out.h5",
    "fuse --apply fuser.h5 --keys few adapted.tsv linear.tsv out.tsv",
    "evaluate --in-sample --utt2spk utt2spk --json out.json adapted.tsv train",
]
OF_AUDIO = [
    "extract-feats data out.h5",
    "extract-feats --type mfcc-low --speech-only data out.h5",
    "extract-feats --type pitch data out.h5",
    "extract-feats --type prosody data out.h5",
    "extract-feats --type voice data out.h5",
    "align-phones data out.ctm",
    "predict --output out.tsv system.h5 data",
    "split-data --folds 2 data out",
    "validate-data data",
]
OF_MODELS = [
    "update-ubm ubm.h5 statistics.h5 out.h5",
    "update-map ubm.h5 statistics.h5 out.h5",
    "pack-model ubm.h5 adapted.h5 linear.h5 fuser.h5 out.h5",
]
LISTS = ["train", "few", "text", "utt2spk", "data/wav.scp", "data/utt2spk"]


def lines(*groups):
    every = [line for group in groups for line in group]
    return pytest.mark.parametrize("words", list(map(shlex.split, every)), ids=every)


@pytest.fixture(autouse=True)
def samples(emotk):
    shutil.copytree(ROOT / "tests/stored/format-1", ".", dirs_exist_ok=True)
    shutil.copy("feats.h5", "guide.h5")
    write_audio({"a": voice(0), "b": voice(1)})


def write_audio(signals):
    for key, samples in signals.items():
        soundfile.write(f"{key}.wav", samples, 16000)
    write_pairs("data/wav.scp", {key: f"{key}.wav" for key in signals})
    write_pairs("data/utt2spk", {key: f"speaker-{key}" for key in signals})


def outputs():
    return sorted(path for path in Path().rglob("*") if str(path).startswith(("out", ".out")))


def result_of(emotk, words):
    """What the command printed and wrote. A table's rows may follow the order of its input."""
    found = {"": emotk(*words).out}
    for path in filter(Path.is_file, outputs()):
        if path.suffix == ".h5":
            with h5py.File(path) as file:
                found[path] = {k: v[()].tobytes() for k, v in file.items() if k != "__emotk__"}
        elif path.suffix != ".lineage":
            found[path] = sorted(path.read_bytes().splitlines())
    return found


def replaced(words, old, new):
    return [new if word == old else word for word in words]


@pytest.mark.slow
@lines(OF_FEATURES, OF_OTHER_TABLES, OF_AUDIO)
def test_lists_as_windows_saves_them_and_in_any_order(emotk, words):
    clean = result_of(emotk, words)
    for name in LISTS:
        rows = [f"{key}\t{value} " for key, value in read_list(name, allow_empty=True).items()]
        write(name, "\ufeff" + "\r\n\r\n".join(reversed(rows)))
    assert result_of(emotk, words) == clean


@lines(
    [line for line in OF_FEATURES if "select" not in line],
    OF_OTHER_TABLES,
    OF_AUDIO,
    [
        "augment-data data out",
        "score system.h5 data out.tsv",
        "adapt-model systems/speaker-norm.h5 data out.h5",
    ],
)
def test_a_repeated_key_is_named(emotk, words):
    for name in LISTS:
        write(name, Path(name).read_text() + "twice x\ntwice x\n")
    assert "duplicate keys: twice" in emotk.fails(*words)
    assert not outputs()


@lines([line for line in OF_FEATURES + OF_OTHER_TABLES if " train" in line or " few" in line])
def test_a_listed_utterance_with_no_entry_is_named(emotk, words):
    for name in ("train", "few"):
        write(name, Path(name).read_text() + "absent neutral\n")
    assert "absent" in emotk.fails(*words)
    assert not outputs()


@lines(OF_FEATURES)
def test_a_model_where_features_should_be(emotk, words):
    assert "is a model" in emotk.fails(*replaced(words, "feats.h5", "gmms.h5"))


@pytest.mark.slow
@lines(OF_FEATURES)
def test_a_pipe_gives_the_files_result_unless_its_writer_dies(emotk, words):
    # A panel's title is its table's name, unless it is given one.
    title = "Pitch=" * (words[0] == "plot-speakers")
    line = shlex.join(replaced(words, "feats.h5", f"{title}-"))
    words = replaced(words, "feats.h5", f"{title}feats.h5")
    assert shell("copy-table feats.h5 - > whole").returncode == 0
    done = shell(f"head -c -1 whole | {line}")
    assert (done.returncode, "no end mark" in done.stderr, outputs()) == (1, True, [])
    assert shell(f"{line} < whole").returncode == 0
    piped = Path(words[-1]).read_bytes()
    emotk(*words)
    assert Path(words[-1]).read_bytes() == piped


@lines(OF_FEATURES[:-1], OF_OTHER_TABLES[:-1], OF_MODELS)
def test_the_output_may_not_be_an_input(emotk, words):
    *given, target = words
    source = next(word for word in given if word.endswith((".h5", ".tsv")) or word == "text")
    before = Path(source).read_bytes()
    emotk.fails(*given, f"tsv:{source}" if target.endswith(".tsv") else source)
    assert Path(source).read_bytes() == before


@pytest.mark.slow
@lines(OF_FEATURES, OF_OTHER_TABLES, OF_MODELS, OF_AUDIO[:1], OF_AUDIO[5:7])
def test_a_full_disk_leaves_an_earlier_output_whole(emotk, words):
    emotk(*words)
    before = {path: path.read_bytes() for path in outputs()}
    done = shell(f"ulimit -f 0; {shlex.join(words)}")
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert {path: path.read_bytes() for path in outputs()} == before


@pytest.mark.slow
@lines(
    OF_AUDIO, ["score system.h5 data out.tsv", "adapt-model systems/speaker-norm.h5 data out.h5"]
)
@pytest.mark.parametrize("fault", ["missing", "empty", "truncated", "text"])
def test_bad_audio_is_named(emotk, words, fault):
    whole = Path("b.wav").read_bytes()
    Path("b.wav").unlink()
    if fault != "missing":
        write("b.wav", {"empty": b"", "truncated": whole[:9000], "text": b"no sound"}[fault])
    write_pairs("data/wav.scp", {"a": "a.wav", "spoilt": "b.wav"})
    write_pairs("data/utt2spk", {"a": "s", "spoilt": "t"})
    assert "spoilt" in emotk.fails(*words)
    assert not outputs()
    if words[0] not in ("split-data", "validate-data", "score", "adapt-model"):
        assert "lost 1 of 2" in emotk(words[0], "--skip-bad", *words[1:]).err


@pytest.mark.slow
@lines(OF_AUDIO)
def test_degenerate_audio_keeps_its_rows(emotk, words):
    noise = np.random.default_rng(0).normal(0, 0.1, 8000)
    signals = {"none": noise[:0], "short": noise[:160], "zeros": 0 * noise, "noise": noise}
    write_audio(signals | {"offset": voice() + 0.5, "clipped": np.clip(99 * voice(), -1, 1)})
    printed = emotk(*words).out
    if words[0] == "extract-feats":
        found = values("out.h5")  # reading refuses NaN
        assert len(found) == 6 and len(found["none"]) == 0 < len(found["clipped"])
    elif words[0] == "predict":
        labels = [row.split("\t")[3] for row in Path("out.tsv").read_text().splitlines()[1:]]
        assert [each == "no-speech" for each in labels] == 4 * [True] + 2 * [False]
    elif words[0] == "align-phones":
        keys = {row.split()[0] for row in Path("out.ctm").read_text().splitlines()}
        assert keys == {"offset", "clipped"}
    elif words[0] == "split-data":
        assert sum(len(read_list(f"out/{fold}/test/wav.scp")) for fold in (1, 2)) == 6
    else:
        assert "silent or empty: 2 utterances: none, zeros" in printed


@pytest.mark.slow
@lines(OF_AUDIO)
def test_a_lossless_stereo_copy_with_an_odd_name_gives_the_same_result(emotk, words):
    clean = result_of(emotk, words)
    soundfile.write("é $x 'y'.flac", np.stack([voice(1)] * 2, axis=1), 16000, "PCM_24")
    write_pairs("data/wav.scp", {"a": "a.wav", "b": "é $x 'y'.flac"})
    found = result_of(emotk, words)
    assert all(found[k] == v for k, v in clean.items() if not str(k).endswith("wav.scp"))


@pytest.mark.parametrize("name", ["data/wav.scp", "utt2spk", "train"])
def test_another_list_is_not_taken_for_transcripts(emotk, name):
    shutil.copy(name, "other")
    assert (
        "transcripts" in (error := emotk.fails("score", "ngrams.h5", "other", "out.tsv"))
        or "knows none" in error
    )


def write_huge_claims():
    write("rows.ark", b"u \0BFM " + struct.pack("<bibi", 4, 10**9, 4, 39))
    write("htk/u.htk", struct.pack(">iihh", 10**9, 100000, 156, 9))
    write("line", b"u " + b"x" * 10**8)
    with h5py.File("rows.h5", "w") as file:
        file.create_dataset("u", (10**9, 39), "f4", chunks=True)
    with h5py.File(shutil.copy("ubm.h5", "big.h5"), "r+") as file:
        file.create_dataset("filler", (2**28,), "f8", chunks=True)
    with soundfile.SoundFile("long.flac", "w", 1000, 1) as file:
        file.write(np.zeros(13 * 3600 * 1000, "i2"))
    write_pairs("long.scp", {"u": "long.flac"})


@pytest.mark.slow
def test_claims_past_the_limits_are_refused_in_little_time_and_memory():
    write_huge_claims()
    for line, cause in {
        "show-info rows.ark": "claims 1,000,000,000 rows",
        "show-info rows.h5": "claims 1,000,000,000 rows",
        "show-info htk:htk": "cut short",
        "show-info big.h5": "damaged",
        "show-info scp:line": "longer than the limit",
        "show-info tsv:line": "longer than the limit",
        "show-info ark:line": "not a Kaldi matrix",
        "prepare-data table line out": "longer than the limit",
        "align-phones --labels line --label-format textgrid a.scp out.ctm": "over the limit",
        "extract-feats --num-threads 1 long.scp out.h5": "the limit is 12",
    }.items():
        write_pairs("a.scp", {"line": "a.wav"})
        done = shell(f"ulimit -d 500000 -t 20; {line}")
        assert (done.returncode, cause in done.stderr) == (1, True), (line, done.stderr)


def test_an_utterance_with_no_frames_is_a_tie_through_every_step(emotk):
    write_audio({"a": np.zeros(8000)})
    settings = ["--num-ceps=3", "--delta-order=0", "--frame-shift=25", "--speech-only"]
    emotk("extract-feats", *settings, "data", "f.h5")
    emotk("pool-feats", "--ubm", "ubm.h5", "f.h5", "v.h5")
    emotk("score", "linear.h5", "v.h5", "l.tsv"), emotk("score", "adapted.h5", "f.h5", "a.tsv")
    emotk("fuse", "--apply", "fuser.h5", "l.tsv", "a.tsv", "fused.tsv")
    assert not values("l.tsv")["a"].any()
    assert (
        "No evidence or a tie in 1" in emotk("evaluate", "fused.tsv", write("l", "a neutral")).out
    )


@pytest.mark.slow
def test_a_timeline_never_replaces_the_users_textgrid(emotk):
    write_audio({"a": np.tile(np.pad(voice(), 8000), 9)})
    for _ in range(2):
        emotk("predict", "--timelines", ".", "system.h5", "a.wav")
    write("a.TextGrid", "mine")
    assert "would be lost" in emotk.fails("predict", "--timelines", ".", "system.h5", "a.wav")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_stopped_command_leaves_nothing(name):
    write_pairs("data/wav.scp", {"a": "a.wav", "b": f"kill -{name} $PPID; cat b.wav |"})
    Path("out-tmp").mkdir()
    done = shell("TMPDIR=out-tmp env --default-signal extract-feats --num-threads 1 data out.h5")
    assert done.returncode == 128 + getattr(signal, f"SIG{name}")
    assert outputs() == [Path("out-tmp")]


def test_audacitys_bands_are_passed_over_and_milliseconds_are_not(emotk):
    write("a.txt", "0.1\t0.2\tm\n\\\t100.0\t2000.0\n")
    found = emotk("align-phones", "--labels=a.txt", "--label-format=seconds", "data", "-")
    assert found.out == "a 1 0.100 0.100 m\n"
    write("a.ctm", "a 1 0 250 aa\n")
    assert "in seconds" in emotk.fails("align-phones", "--labels=a.ctm", "data", "-")
