from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import (
    LINEAGE,
    assert_same,
    entries,
    result,
    shell,
    train_clouds,
    values,
    write,
    write_clouds,
    write_pairs,
    write_voices,
)

from emotk.tables.compatibility import difference
from emotk.tables.entry import Entry
from emotk.tables.io import read_table, write_table
from emotk.tables.model_file import read_model
from emotk.tables.text.lists import read_labels


def marks(path):
    return {key: str(each.in_training) for key, each in entries(path).items()}


@pytest.mark.slow
def test_audio_to_a_result_through_files_or_pipes(emotk):
    write_voices("train", 8)
    emotk("extract-feats", "--type", "mfcc-low", "train", "f.h5")
    emotk("train-ubm", "--num-gauss", 4, "f.h5", "ubm.h5")
    emotk("map-adapt", "ubm.h5", "f.h5", "train/utt2label", "model.h5")
    emotk("score", "model.h5", "f.h5", "scores.tsv")
    assert Path("scores.tsv").read_text().startswith("utt\thigh\tlow\tin_training\nu0\t")
    feats = "extract-feats --type=mfcc-low train -"
    done = shell(
        f"{feats} | train-ubm --num-gauss=4 - u2.h5 && {feats} | map-adapt u2.h5 - train/utt2label m2.h5 &&"
        f"{feats} | score m2.h5 - - | tee stream | evaluate --in-sample --json r.json - train/utt2label &&"
        "copy-table - piped.tsv < stream"
    )
    assert done.returncode == 0, done.stderr
    assert_same("piped.tsv", "scores.tsv", 1e-4)
    assert marks("piped.tsv") == marks("scores.tsv")
    assert (result("r.json")["uar"], result("r.json")["protocol"]) == (1, "in-sample")
    refused = shell(
        "extract-feats --type mfcc-low --frame-shift 25 train - | score model.h5 - s.tsv"
    )
    assert "made with --frame-shift 25, but model.h5 was trained with 10" in refused.stderr


@pytest.mark.slow
@pytest.mark.parametrize("gaussians", [8, 160])
def test_threads_and_line_order_do_not_change_a_model(emotk, gaussians):
    rows = write_clouds(each=60)
    write_table("reversed.h5", LINEAGE, rows[::-1])
    for name, threads in (("feats", 1), ("reversed", 3)):
        emotk(
            "train-ubm",
            "--num-gauss",
            gaussians,
            "--num-iters",
            3,
            "--num-threads",
            threads,
            f"{name}.h5",
            "ubm.h5",
        )
        emotk(
            "map-adapt", "--num-threads", threads, "ubm.h5", f"{name}.h5", "train", f"{name}.model"
        )
    assert Path("feats.model").read_bytes() == Path("reversed.model").read_bytes()


@pytest.mark.slow
def test_shards_train_the_same_model_as_one_process(emotk):
    train_clouds(emotk)
    labels = list(read_labels("train").items())
    shards = [write_pairs(f"shard{at}", labels[at::3]) for at in range(3)]
    stats = [f"{each}.h5" for each in shards]
    emotk("train-ubm", "--num-gauss", 8, "--num-iters", 0, "--keys", "train", "feats.h5", "0.h5")
    for number in range(10):
        for shard in shards:
            emotk("acc-gmm-stats", "--keys", shard, f"{number}.h5", "feats.h5", f"{shard}.h5")
        emotk("update-ubm", f"{number}.h5", *stats, f"{number + 1}.h5")
    assert "another UBM" in emotk.fails("update-ubm", "10.h5", *stats, "x.h5")
    assert "counts too" in emotk.fails("update-ubm", "9.h5", *stats, stats[0], "x.h5")
    assert "--utt2label" in emotk.fails("update-map", "9.h5", *stats, "x.h5")
    for shard in shards:
        emotk("acc-gmm-stats", "--utt2label", shard, "10.h5", "feats.h5", f"{shard}.h5")
    emotk("update-map", "10.h5", *stats, "sharded.h5")
    for name in ("model", "sharded"):
        emotk("score", f"{name}.h5", "feats.h5", f"{name}.tsv")
    assert_same("model.tsv", "sharded.tsv", 1e-4)
    ours, whole = read_model("sharded.h5"), read_model("model.h5")
    assert ours.training == whole.training and not difference(ours.lineage, whole.lineage)


def test_each_row_says_what_the_models_have_seen(emotk):
    rows = write_clouds()
    emotk("train-ubm", "--num-gauss", 4, "--keys", write("k", "s5-u0\n"), "feats.h5", "ubm.h5")
    emotk("map-adapt", "ubm.h5", "feats.h5", "train", "model.h5")
    extra = [
        replace(rows[0], key="renamed", speaker="new"),
        replace(rows[-1], key="nobody", speaker=""),
    ]
    write_table("more.h5", LINEAGE, rows + extra)
    emotk("score", "model.h5", "more.h5", "s.tsv")
    expected = {
        "s0-u0": "utterance",
        "renamed": "utterance",
        "s5-u0": "utterance",
        "s5-u1": "speaker",
        "s4-u0": "no",
        "nobody": "unknown",
    }
    assert expected.items() <= marks("s.tsv").items()
    assert "s5-u0" in emotk.fails("evaluate", "s.tsv", "test")
    emotk("copy-table", "feats.h5", "f.ark")
    emotk("score", "model.h5", "f.ark", "s.tsv")
    assert {"s0-u0": "utterance", "s4-u0": "unknown"}.items() <= marks("s.tsv").items()


def test_silence_is_no_leak(emotk):
    write_voices("train")
    soundfile.write("train/u0.wav", np.zeros(8000), 16000)
    emotk("extract-feats", "train", "f.h5")
    emotk("train-ubm", "--num-gauss", 2, "f.h5", "ubm.h5")
    emotk("map-adapt", "ubm.h5", "f.h5", "train/utt2label", "model.h5")
    (
        write("test/wav.scp", "silent train/u0.wav\ncopy train/u1.wav\n"),
        write("test/utt2spk", "silent x\ncopy x\n"),
    )
    emotk("extract-feats", "test/wav.scp", "t.h5")
    emotk("score", "model.h5", "t.h5", "s.tsv")
    assert marks("s.tsv") == {"silent": "no", "copy": "utterance"}


def test_no_frames_is_no_evidence_but_keeps_its_row(emotk):
    train_clouds(emotk)
    write_table("empty.ark", LINEAGE, [Entry("e", np.empty((0, 4), "f4"))])
    emotk("score", "model.h5", "empty.ark", "s.tsv")
    assert values("s.tsv")["e"].tolist() == [0, 0, 0]
    assert (
        "No evidence or a tie in 1 utterance" in emotk("evaluate", "s.tsv", write("l", "e b\n")).out
    )


def test_labels_without_features_and_wrong_widths_are_named(emotk):
    train_clouds(emotk)
    assert "no entry for lost" in emotk.fails(
        "map-adapt", "ubm.h5", "feats.h5", write("l", "s0-u0 a\nlost b\n"), "m.h5"
    )
    assert "its own class" in emotk.fails(
        "map-adapt", "ubm.h5", "feats.h5", write_pairs("l", enumerate(range(30))), "m.h5"
    )
    assert "trained on 4" in emotk.fails(
        "score", "model.h5", write("f.ark", "u [\n 1 2 ]\n"), "s.tsv"
    )


def test_held_out_scores_are_those_of_models_without_the_speaker(emotk):
    train_clouds(emotk)
    emotk("score-held-out", "ubm.h5", "feats.h5", "train", "held.tsv")
    labels = read_labels("train")
    write_pairs("others", {key: label for key, label in labels.items() if key[:2] != "s1"})
    write_pairs("own", {key: label for key, label in labels.items() if key[:2] == "s1"})
    emotk("map-adapt", "ubm.h5", "feats.h5", "others", "m.h5")
    emotk("score", "--keys", "own", "m.h5", "feats.h5", "s.tsv")
    assert_same(
        {key: each for key, each in values("held.tsv").items() if key[:2] == "s1"}, "s.tsv", 1e-5
    )
    assert read_table("held.tsv").lineage.operations[-1].command == "score-held-out"
    emotk("fuse", "--train", "train", "held.tsv", "fuser.h5")
    emotk("fuse", "--apply", "fuser.h5", "s.tsv", "fused.tsv")


def test_top_gaussians_decide_as_all_do_on_real_speech(emotk, real_data):
    emotk("prepare-data", "emodb", real_data / "emodb", "data")
    labels = read_labels("data/utt2label")
    write_pairs("train", {key: label for key, label in labels.items() if key < "13"})
    write_pairs("test", {key: label for key, label in labels.items() if key >= "13"})
    emotk("extract-feats", "data", "f.h5")
    emotk("train-ubm", "--keys", "train", "f.h5", "ubm.h5")
    emotk("map-adapt", "ubm.h5", "f.h5", "train", "model.h5")
    emotk("score", "--keys", "test", "model.h5", "f.h5", "top.tsv")
    emotk("score", "--keys", "test", "--top-gauss", 0, "model.h5", "f.h5", "all.tsv")
    top, exact = (np.array(list(values(name).values())) for name in ("top.tsv", "all.tsv"))
    assert np.mean(top.argmax(axis=1) == exact.argmax(axis=1)) >= 0.99
    emotk("evaluate", "--json", "r.json", "top.tsv", "test")
    assert result("r.json")["uar"] > 0.5


def test_show_info_tells_where_a_file_came_from(emotk):
    train_clouds(emotk)
    shown = emotk("show-info", "model.h5").out
    assert all(
        each in shown
        for each in ("adapted-gmms", "a, b, c", "train-ubm --num-gauss=8", "s0, s1, s2, s3")
    )
    assert "25 ms every 10 ms" in emotk("show-info", "feats.h5").out
