"""Any model runs from audio, packed or not, and gives the scores of the single commands."""

import gc
import shlex
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    assert_same,
    entries,
    shell,
    values,
    write,
    write_clouds,
    write_pairs,
    write_voices,
)

from emotk.tables.entry import Entry
from emotk.tables.io import read_table, write_table
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import read_model
from emotk.tables.text.lists import read_list

MFCC = "extract-feats --num-threads 1 --num-ceps 4 --delta-order 0 data mfcc.h5"
UBM = "train-ubm --num-gauss 2 mfcc.h5 ubm.h5"
GMMS = "train-gmm --num-gauss 2 in.h5 data/utt2label model.h5"
LINEAR = "in.h5 data/utt2label model.h5"
# Each leaves model.h5, and the table that it takes as in.h5.
CHAINS = {
    "adapted": [UBM, "copy-table mfcc.h5 in.h5", f"map-adapt ubm.h5 {LINEAR}"],
    "warped by speaker": ["warp-feats --min-frames 250 mfcc.h5 in.h5", GMMS],
    "warped in a window": ["warp-feats --by window --window 31 mfcc.h5 in.h5", GMMS],
    "voiced frames": [
        "extract-feats --num-threads 1 --type pitch data pitch.h5",
        "select-frames pitch.h5 mfcc.h5 in.h5",
        GMMS,
    ],
    "supervectors": [UBM, "pool-feats --ubm ubm.h5 mfcc.h5 in.h5", f"train-linear {LINEAR}"],
    "normalised twice": [
        "warp-feats mfcc.h5 warped.h5",
        "pool-feats warped.h5 in.h5",
        f"train-linear --speaker-norm {LINEAR}",
    ],
}


def run(emotk, *lines):
    for line in lines:
        outcome = emotk(*shlex.split(line))
    return outcome


def marks(path):
    return {str(each.in_training) for each in entries(path).values()}


@pytest.mark.slow
@pytest.mark.parametrize("chain", CHAINS)
def test_a_chain_runs_from_audio_packed_or_not(emotk, chain):
    write_voices()
    run(
        emotk,
        MFCC,
        *CHAINS[chain],
        "score model.h5 in.h5 steps.tsv",
        "pack-model model.h5 packed.h5",
    )
    for model in ("model", "packed"):
        emotk("score", "--num-threads", 1, f"{model}.h5", "data", f"{model}.tsv")
        assert_same(f"{model}.tsv", "steps.tsv", 1e-4)
        assert marks(f"{model}.tsv") == {"utterance"}
    header, *rows = (
        row.split("\t") for row in run(emotk, "predict model.h5 data").out.splitlines()
    )
    found = [[float(row[header.index(name)]) for name in ("high", "low")] for row in rows]
    np.testing.assert_allclose(found, list(values("steps.tsv").values()), atol=1e-3)


@pytest.mark.slow
def test_a_fused_system_runs_on_audio_and_on_stored_features(emotk):
    write_voices()
    run(
        emotk,
        *(MFCC, UBM, "pool-feats mfcc.h5 statistics.h5"),
        "train-linear --ubm ubm.h5 --held-out-scores held.tsv mfcc.h5 statistics.h5 data/utt2label linear.h5",
        "map-adapt ubm.h5 mfcc.h5 data/utt2label adapted.h5",
        "score --top-gauss 1 adapted.h5 mfcc.h5 adapted.tsv",
        "score linear.h5 statistics.h5 mfcc.h5 linear.tsv",
        "fuse --train data/utt2label held.tsv adapted.tsv fuser.h5",
        "fuse --apply fuser.h5 adapted.tsv linear.tsv fused.tsv",
        "pack-model adapted.h5 fuser.h5 linear.h5 system.h5",
    )
    for source in ("data", "data/wav.scp", "mfcc.h5"):
        emotk("score", "--num-threads", 1, "system.h5", source, "out.tsv")
        assert_same("out.tsv", "fused.tsv", 1e-4)
    emotk(*MFCC.replace("data mfcc.h5", "--max-pause 1 data other.h5").split())
    for model in ("system.h5", "linear.h5"):
        assert "without --max-pause" in emotk.fails("score", model, "other.h5", "out.tsv")
    assert "pack-model" in emotk.fails("predict", "fuser.h5", "data")
    assert "fuse --train" in emotk.fails("pack-model", "adapted.h5", "linear.h5", "x.h5")
    assert "Run map-adapt" in emotk.fails("predict", "ubm.h5", "data")
    assert "Run train-ubm" in emotk.fails(
        "map-adapt", "linear.h5", "mfcc.h5", "data/utt2label", "x.h5"
    )


def test_supervectors_in_memory_are_those_of_pool_feats(emotk):
    write_clouds()
    run(
        emotk,
        "train-ubm --num-gauss 2 --keys train feats.h5 ubm.h5",
        "pool-feats --ubm ubm.h5 feats.h5 vectors.h5",
        *("train-linear vectors.h5 train a.h5", "train-linear --ubm ubm.h5 feats.h5 train b.h5"),
    )
    assert Path("a.h5").read_bytes() == Path("b.h5").read_bytes()


def test_a_fuser_takes_the_held_out_scores_that_it_learned_from(emotk):
    write_clouds()
    run(
        emotk,
        "pool-feats feats.h5 vectors.h5",
        "train-linear --held-out-scores held.tsv vectors.h5 train model.h5",
        *("fuse --train train held.tsv fuser.h5", "fuse --apply fuser.h5 held.tsv fused.tsv"),
    )
    np.testing.assert_allclose([row.sum() for row in values("fused.tsv").values()], 1, atol=1e-5)
    assert marks("fused.tsv") == {"utterance"}


def test_no_batch_waits_for_the_garbage_collector(emotk):
    """Commands collect seldom, so a cycle that held a batch would grow with the corpus."""
    write_clouds()
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        run(emotk, "pool-feats --num-threads 1 feats.h5 vectors.h5")
        gc.collect()
        assert not [each for each in gc.garbage if isinstance(each, Entry)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_what_only_the_ubm_has_seen_is_marked_from_audio(emotk):
    write_voices()
    write_pairs("some", list(read_list("data/utt2label").items())[:4])
    run(emotk, MFCC, UBM, "train-linear --ubm ubm.h5 mfcc.h5 some model.h5")
    run(emotk, "score --num-threads 1 model.h5 data s.tsv")
    assert marks("s.tsv") == {"utterance"}


def test_a_packed_model_keeps_nothing_of_the_corpus(emotk):
    write_voices()
    write_pairs("data/utt2spk", {f"u{n}": f"margaret{n // 2}" for n in range(6)})
    run(emotk, MFCC, *CHAINS["supervectors"], "pack-model model.h5 packed.h5")
    packed = Path("packed.h5").read_bytes()
    assert not any(word in packed for word in (b"margaret", b"in.h5"))


def test_features_of_another_tool_are_named_as_such(emotk):
    write_voices()
    run(
        emotk,
        MFCC,
        UBM,
        "copy-table mfcc.h5 theirs.ark",
        "pool-feats --ubm ubm.h5 theirs.ark in.h5",
    )
    run(emotk, f"train-linear {LINEAR}")
    assert not read_table("in.h5").lineage.operations[-1].inputs[0].operations
    for line in ("predict model.h5 data", "score model.h5 data s.tsv", "pack-model model.h5 p.h5"):
        assert "another tool" in emotk.fails(*line.split())


@pytest.mark.slow
@pytest.mark.parametrize("option", [[], ["--utt2spk", "speakers"]], ids=["beside", "named"])
def test_held_out_folds_of_an_ark_keep_speakers_whole(emotk, option):
    """Each speaker has one label and a voice of their own, so only a leak can beat chance."""
    random = np.random.default_rng(0)
    voices, keys = random.normal(size=(40, 60)), [f"u{n:03}" for n in range(200)]
    rows = [
        Entry(k, (voices[n % 40] + random.normal(0, 0.1, 60)).astype("f4"))
        for n, k in enumerate(keys)
    ]
    write_table("v.ark", Lineage(), rows)
    write_pairs("d/utt2label", {key: "ab"[n % 40 < 20] for n, key in enumerate(keys)})
    write_pairs(option[1] if option else "d/utt2spk", {k: f"s{n % 40}" for n, k in enumerate(keys)})
    emotk("train-linear", *option, "--held-out-scores", "held.tsv", "v.ark", "d/utt2label", "m.h5")
    right = [row.argmax() == (int(key[1:]) % 40 < 20) for key, row in values("held.tsv").items()]
    assert np.mean(right) < 0.75
    assert marks("held.tsv") == {"held-out"}


def test_a_speaker_is_one_person_in_any_case_or_unicode_form(emotk):
    write_clouds()
    keys = values("feats.h5")
    write_pairs("first", {key: "Jos\u00e9" + key[1] for key in keys})
    write_pairs("second", dict.fromkeys(keys, "josé0"))
    emotk("train-gmm", "--num-gauss", 1, "--utt2spk", "first", "feats.h5", "train", "m.h5")
    emotk("score", "--keys", "test", "--utt2spk", "second", "m.h5", "feats.h5", "s.tsv")
    assert marks("s.tsv") == {"speaker"}


def test_streams_with_no_lineage_are_refused_unless_in_order(emotk):
    write("labels", "u x\nv y\nw y\nz x\n")
    good, poor = "u\t2\t0\nv\t0\t1\nw\t1\t3\nz\t0\t1\n", "u\t0\t1\nv\t1\t0\nw\t0\t0\nz\t0\t2\n"
    for names, rows in (("dev/mfcc test/mfcc", good), ("dev/pitch test/pitch", poor)):
        for name in names.split():
            write(f"{name}.tsv", "utt\tx\ty\n" + rows)
    run(
        emotk,
        "fuse --train labels dev/mfcc.tsv dev/pitch.tsv fuser.h5",
        "fuse --apply fuser.h5 --in-order test/mfcc.tsv test/pitch.tsv fused.tsv",
    )
    assert values("fused.tsv")["u"][0] > 0.6
    message = emotk.fails("fuse", "--apply", "fuser.h5", "test/mfcc.tsv", "test/pitch.tsv", "o.tsv")
    assert "--in-order" in message and "dev/mfcc.tsv dev/pitch.tsv" in message


def test_lineage_names_the_commands_that_ran(emotk):
    write_clouds()
    run(
        emotk,
        "train-ubm --num-gauss 2 --num-iters 0 --keys train feats.h5 start.h5",
        "acc-gmm-stats --keys train start.h5 feats.h5 stats.h5",
        "update-ubm start.h5 stats.h5 ubm.h5",
        "score-held-out ubm.h5 feats.h5 train held.tsv",
        "fuse --train train held.tsv fuser.h5",
        "train-ubm --num-gauss 2 --num-iters 1 --keys train feats.h5 whole.h5",
        *("map-adapt whole.h5 feats.h5 train model.h5", "score model.h5 feats.h5 scores.tsv"),
        "fuse --apply fuser.h5 scores.tsv fused.tsv",
    )
    learned_from = read_model("fuser.h5").inputs[0].lineage.history()
    ran = ["extract-feats", "train-ubm", "update-ubm", "score-held-out"]
    assert list(dict.fromkeys(each.command for each in learned_from)) == ran
    (applied_to,) = read_table("fused.tsv").lineage.operations[-1].inputs
    assert [each.command for each in applied_to.history()[-2:]] == ["map-adapt", "score"]
    emotk("score", "--top-gauss", 1, "model.h5", "feats.h5", "rough.tsv")
    message = emotk.fails("fuse", "--apply", "fuser.h5", "rough.tsv", "o.tsv")
    assert "Run score again with --top-gauss 10" in message


@pytest.mark.slow
def test_the_steps_of_a_table_pass_through_pipes_and_lists(emotk):
    write_voices()
    run(emotk, MFCC, UBM)
    done = shell("pool-feats --ubm ubm.h5 mfcc.h5 - | copy-table - vectors.scp")
    assert done.returncode == 0, done.stderr
    Path("ubm.h5").unlink()
    run(emotk, "train-linear vectors.scp data/utt2label model.h5")
    run(emotk, "score model.h5 vectors.scp a.tsv", "score --num-threads 1 model.h5 data b.tsv")
    assert_same("a.tsv", "b.tsv", 1e-5)
    assert len(read_table("vectors.scp").lineage.operations[-1].digest) == 16


def test_a_list_is_taken_for_what_it_points_to(emotk):
    write_voices()
    run(emotk, MFCC, "copy-table mfcc.h5 in.h5", GMMS, "copy-table mfcc.h5 wavlm.scp")
    Path("data/u0.wav").rename("data/no-ending")
    write("calls.scp", "u0 data/no-ending\n")
    run(emotk, "score model.h5 wavlm.scp a.tsv", "score --num-threads 1 model.h5 calls.scp b.tsv")
    np.testing.assert_allclose(values("a.tsv")["u0"], values("b.tsv")["u0"], atol=1e-5)


def test_a_model_for_each_phone_is_neither_packed_nor_run_from_audio_alone(emotk):
    write_voices()
    write("p.ctm", "".join(f"u{n} 1 0 0.5 aa\nu{n} 1 0.5 0.4 iy\n" for n in range(6)))
    training = "--num-gauss 1 --frames-per-gauss 5 --per-phone --phones p.ctm"
    run(emotk, MFCC, f"train-gmm {training} mfcc.h5 data/utt2label model.h5")
    for line in ("pack-model model.h5 packed.h5", "predict model.h5 data"):
        assert "score --phones" in emotk.fails(*line.split())
    emotk("score", "--phones", "p.ctm", "model.h5", "mfcc.h5", "a.tsv")
    emotk("score", "--num-threads", 1, "--phones", "p.ctm", "model.h5", "data", "b.tsv")
    assert_same("a.tsv", "b.tsv", 1e-5)
