from pathlib import Path

import pytest
from helpers import assert_same, entries, result, train_clouds, write


@pytest.fixture
def fused(emotk):
    train_clouds(emotk)
    emotk("train-gmm", "--num-gauss", 2, "feats.h5", "train", "gmms.h5")
    emotk("score", "model.h5", "feats.h5", "a.tsv")
    emotk("score", "gmms.h5", "feats.h5", "b.tsv")
    write(
        "dev", "".join(line for line in Path("test").read_text().splitlines(True) if line < "s4-u4")
    )
    emotk("fuse", "--train", "dev", "a.tsv", "b.tsv", "fuser.h5")
    emotk("fuse", "--apply", "fuser.h5", "a.tsv", "b.tsv", "fused.tsv")


def test_streams_are_known_by_their_settings_and_may_be_retrained(emotk, fused):
    emotk("fuse", "--apply", "fuser.h5", "b.tsv", "a.tsv", "swapped.tsv")
    assert_same("fused.tsv", "swapped.tsv")
    emotk("map-adapt", "ubm.h5", "feats.h5", "test", "retrained.h5")
    emotk("score", "retrained.h5", "feats.h5", "c.tsv")
    emotk("fuse", "--apply", "fuser.h5", "c.tsv", "b.tsv", "out.tsv")
    emotk("evaluate", "--in-sample", "--json", "r.json", "out.tsv", "test")
    assert result("r.json")["uar"] > 0.8
    emotk("map-adapt", "--relevance", 2, "ubm.h5", "feats.h5", "train", "other.h5")
    emotk("score", "other.h5", "feats.h5", "c.tsv")
    assert "--relevance 2" in emotk.fails(
        "fuse", "--apply", "fuser.h5", "b.tsv", "c.tsv", "out.tsv"
    )


def test_what_the_fuser_or_any_stream_has_seen_is_marked(emotk, fused):
    marks = {key: str(each.in_training) for key, each in entries("fused.tsv").items()}
    assert [marks[key] for key in ("s0-u0", "s4-u0", "s4-u5", "s5-u0")] == [
        "utterance",
        "utterance",
        "speaker",
        "no",
    ]


def test_a_missing_row_or_stream_or_output_is_an_error(emotk, fused):
    emotk("copy-table", "--keys", "train", "b.tsv", "part.tsv")
    assert "part.tsv has no score for s4-u0" in emotk.fails(
        "fuse", "--apply", "fuser.h5", "a.tsv", "part.tsv", "o.tsv"
    )
    before = Path("b.tsv").read_text()
    assert "2 tables" in emotk.fails("fuse", "--apply", "fuser.h5", "a.tsv", "b.tsv")
    assert "names a table" in emotk.fails("fuse", "--train", "dev", "a.tsv", "b.tsv")
    assert Path("b.tsv").read_text() == before


def test_other_tools_scores_join_by_class_name(emotk):
    write("labels", "u x\nv y\nw y\n")
    write("a.tsv", "utt\tx\ty\nu\t2\t0\nv\t0\t1\nw\t1\t3\n")
    write("b.tsv", "utt\tY\tx\nw\t3\t1\nv\t1\t0\nu\t0\t2\n")
    emotk("fuse", "--train", "labels", "a.tsv", "fuser.h5")
    for name in "ab":
        emotk("fuse", "--apply", "fuser.h5", f"{name}.tsv", f"{name}-out.tsv")
    assert_same("a-out.tsv", "b-out.tsv")
    assert "were trained on 3 test" in emotk.fails("evaluate", "b-out.tsv", "labels")
