from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import write, write_pairs, write_voices
from hypothesis import given
from hypothesis import strategies as st

from emotk.data.directory import DataDir, Utterance, read_data_dir
from emotk.splits import splitting
from emotk.tables.text.lists import read_keys


def calls(seed=0):
    random = np.random.default_rng(seed)
    utterances = [Utterance(f"u{n}", "x", speaker=f"s{n // 5}") for n in range(1000)]
    labels = {u.key: str(random.choice(list("abc"), p=[0.9, 0.08, 0.02])) for u in utterances}
    return DataDir(
        utterances,
        {
            "label": labels,
            "session": {f"u{n}": str((n + 2) // 10 if n < 100 else n) for n in range(1000)},
        },
    )


def test_folds_keep_speakers_and_sessions_whole_and_balance_rare_classes():
    data = calls()
    folds = splitting.folds(data, 5, "speaker", 0)
    fold_of = {key: at for at, keys in enumerate(folds) for key in keys}
    assert len(fold_of) == sum(map(len, folds)) == 1000
    for groups in ({u.key: u.speaker for u in data.utterances}, data.columns["session"]):
        assert len({(name, fold_of[key]) for key, name in groups.items()}) == len(
            set(groups.values())
        )
    for name, size in Counter(data.columns["label"].values()).items():
        counts = [sum(data.columns["label"][key] == name for key in keys) for keys in folds]
        assert max(counts) - min(counts) <= 2 + 0.03 * size
    shuffled = DataDir(
        data.utterances[::-1], {k: dict(reversed(v.items())) for k, v in data.columns.items()}
    )
    assert splitting.folds(shuffled, 5, "speaker", 0) == folds


@given(st.lists(st.integers(1, 30), min_size=1, max_size=12), st.integers(1, 12))
def test_shards_cover_everything_and_none_is_empty(sizes, count):
    utterances = [
        Utterance(f"{r}-{n}", "x", recording=str(r))
        for r, size in enumerate(sizes)
        for n in range(size)
    ]
    count = min(count, len(utterances))
    shards = splitting.shards(DataDir(utterances), count)
    assert len(shards) == count and all(shards)
    assert sorted(key for each in shards for key in each) == sorted(each.key for each in utterances)


def test_duplicates_do_not_cross_folds(emotk):
    write_voices()
    write("data/u5.wav", Path("data/u0.wav").read_bytes())
    assert "same audio: u0, u5" in emotk("split-data", "--folds", "each", "data", "out").err
    assert [sorted(read_keys(f"out/1/{each}/utt2spk")) for each in ("train", "test")] == [
        ["u2", "u3", "u4"],
        ["u0", "u1"],
    ]
    assert read_keys("out/2/train/utt2spk") == {"u0", "u1", "u4", "u5"}


def test_a_given_split_or_fold_is_followed(emotk):
    write_voices()
    write_pairs(
        "data/utt2split",
        zip([f"u{n}" for n in range(6)], ["Train", "dev", "test"] * 2, strict=True),
    )
    write_pairs("data/utt2fold", {f"u{n}": n // 3 for n in range(6)})
    emotk("split-data", "--test-share", 0.5, "data", "sets")
    emotk("split-data", "--folds", "auto", "data", "folds")
    assert read_keys("sets/1/test/utt2spk") == {"u2", "u5"}
    assert read_keys("folds/2/test/utt2spk") == {"u3", "u4", "u5"}


@pytest.mark.slow
def test_each_speaker_is_split_by_utterance(emotk):
    write_voices(count=60)
    emotk("split-data", "--per-speaker", "--test-share", 0.3, "data", "out")
    assert Path("out/count").read_text() == "3\n"
    assert read_keys("out/2/train/spk2utt") == read_keys("out/2/test/spk2utt") == {"s1"}
    assert Counter(Path("out/2/test/utt2label").read_text().split()[1::2]) == {"high": 3, "low": 3}


def test_one_speaker_is_split_by_utterance_and_a_class_a_speaker_is_refused(emotk):
    write_voices()
    write_pairs("data/utt2spk", {f"u{n}": "me" for n in range(6)})
    assert "6 parts" in emotk("split-data", "--folds", "auto", "data", "out").err
    write_pairs("data/utt2spk", {f"u{n}": n % 2 for n in range(6)})
    assert "two or more speakers" in emotk.fails("split-data", "--folds", "auto", "data", "out")


def sides(out="out"):
    """The keys of each part's training and test sets."""
    parts = range(1, int(Path(out, "count").read_text()) + 1)
    return [[read_keys(f"{out}/{n}/{side}/utt2spk") for side in ("train", "test")] for n in parts]


def write_column(name, values):
    write_pairs(f"data/utt2{name}", {f"u{n}": value for n, value in enumerate(values)})


PLANS = [
    "--folds auto",
    "--folds 2 --by utterance",
    "--test-share 0.3",
    "--per-speaker --folds 2",
    "--folds corpus",
]


@pytest.mark.slow
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("kind", ["augmented", "kaldi"])
def test_copies_follow_their_originals_and_are_neither_tested_nor_decoded(emotk, plan, kind):
    write_voices(count=12)
    write_column("corpus", "aabbbb" * 2)
    emotk("split-data", *plan.split(), "data", "plain")
    if kind == "augmented":
        emotk("augment-data", "--copies", 1, "data", "more")
        copy = "{}-aug1".format
    else:
        copy = "sp0.9-{}".format
        for name in ("wav.scp", "utt2spk", "utt2label", "utt2corpus"):
            pairs = dict(line.split() for line in Path("data", name).read_text().splitlines())
            change = {"wav.scp": lambda _: "false |", "utt2spk": copy}.get(name, str)
            write_pairs(f"more/{name}", pairs | {copy(k): change(v) for k, v in pairs.items()})
    emotk("split-data", *plan.split(), "more", "out")
    assert sides() == [[train | set(map(copy, train)), test] for train, test in sides("plain")]
    emotk("split-data", "--shards", 5, "more", "shards")
    for number in range(1, 6):
        keys = read_keys(f"shards/{number}/utt2spk")
        assert 2 * sum(copy(key) in keys for key in keys) == len(keys)


def test_the_least_changed_copy_stands_for_an_original_that_is_absent():
    keys = ["sp0.9-a", "sp1.0-a", "sp1.1-a"]
    data = DataDir([Utterance(key, "x") for key in keys], {"uniq": dict.fromkeys(keys, "a")})
    assert splitting.original_keys(data) == dict.fromkeys(keys, "sp1.0-a")


def test_each_corpus_is_left_out_in_turn(emotk):
    write_voices()
    assert "two or more corpora" in emotk.fails("split-data", "--folds", "corpus", "data", "out")
    write_column("corpus", "bbaaaa")
    emotk("split-data", "--folds", "corpus", "data", "out")
    assert sides()[0] == [{"u0", "u1"}, {"u2", "u3", "u4", "u5"}] == sides()[1][::-1]
    assert Path("out/names").read_text() == "a\nb\n"


def test_numbered_test_sets_are_tested_together(emotk):
    write_voices()
    write_column("split", ["Train", "Train", "Development", "dev_set", "Test1", "test_2"])
    emotk("split-data", "--test-share", 0.2, "data", "out")
    assert sides() == [[{"u0", "u1", "u2", "u3"}, {"u4", "u5"}]]
    write_column("split", ["train", "train", "spare", "spare", "test", "test"])
    assert "spare" in emotk.fails("split-data", "--test-share", 0.2, "data", "out")


def test_a_test_class_that_training_lacks_is_refused_except_in_cross_validation(emotk):
    write_voices()
    write_column("label", ["low", "high", "low", "high", "low", "odd"])
    write_column("split", ["train"] * 4 + ["test"] * 2)
    write_column("corpus", "aabbcc")
    for plan in ("--test-share=0.2", "--folds=corpus"):
        assert "training set lacks: odd" in emotk.fails("split-data", plan, "data", "out")
    assert not Path("out").exists()
    assert "their test set: odd" in emotk("split-data", "--folds=auto", "data", "out").err


def test_a_corpus_of_ratings_is_split_and_keeps_them(emotk):
    write_voices()
    Path("data/utt2label").unlink()
    write_column("arousal", [1.5, 2, 3, 4, 5])
    emotk("split-data", "--folds", "auto", "data", "out")
    assert read_data_dir("out/3/test").columns == {"arousal": {"u4": "5"}}
    write_column("label", [1.5, 2.25, 3, 4.5, 5, 6.75])
    write_column("split", ["train"] * 4 + ["test"] * 2)
    assert "warning" not in emotk("split-data", "--test-share", 0.2, "data", "sets").err


def test_one_agent_in_every_call_leaves_calls_and_callers_whole(emotk):
    write_voices(count=12)
    write_column("session", [n // 2 for n in range(12)])
    write_column("spk", ["agent" if n % 2 else f"caller{n // 4}" for n in range(12)])
    emotk("split-data", "--folds", "auto", "data", "out")
    assert [test for _, test in sides()] == [{f"u{n + k}" for k in range(4)} for n in (0, 8, 4)]
    assert (
        "speaker-dependent: training and test share 1 speaker (agent). Each session is kept whole."
        in Path("out/cautions").read_text()
    )


def test_unknown_speakers_beside_known_ones_make_no_fold_and_get_a_caution(emotk):
    write_voices(count=10)
    write_column("spk", [*"aabbcc", *["Unknown"] * 4])
    emotk("split-data", "--folds", "auto", "data", "out")
    assert sorted(len(test) for _, test in sides()) in ([3, 3, 4], [2, 4, 4])
    assert "not known for 4 of the utterances" in Path("out/cautions").read_text()
