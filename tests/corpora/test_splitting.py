from collections import Counter
from pathlib import Path

import numpy as np
from helpers import write, write_pairs, write_voices
from hypothesis import given
from hypothesis import strategies as st

from emotk.corpora import splitting
from emotk.tables.datadir import DataDir, Utterance
from emotk.tables.lists import read_keys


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


def test_each_speaker_is_split_by_utterance(emotk):
    write_voices(count=60)
    emotk("split-data", "--per-speaker", "--test-share", 0.3, "data", "out")
    assert Path("out/count").read_text() == "3\n"
    assert read_keys("out/2/train/spk2utt") == read_keys("out/2/test/spk2utt") == {"s1"}
    assert Counter(Path("out/2/test/utt2label").read_text().split()[1::2]) == {"high": 3, "low": 3}


def test_overlapping_segments_are_found_but_neighbours_are_not():
    spans = {
        "test": (10, 12),
        "twin": (10, 12.01),
        "slid": (11, 13),
        "next": (11.9, 14),
        "whole": (0, None),
    }
    utterances = [Utterance(key, "a.wav", *span) for key, span in spans.items()]
    data = DataDir([*utterances, Utterance("other", "b.wav", 10, 12)])
    assert splitting.overlapping(data, {"test"}) == {"twin", "slid", "whole"}


def test_one_speaker_is_split_by_utterance_and_a_class_a_speaker_is_refused(emotk):
    write_voices()
    write_pairs("data/utt2spk", {f"u{n}": "me" for n in range(6)})
    assert "6 parts" in emotk("split-data", "--folds", "auto", "data", "out").err
    write_pairs("data/utt2spk", {f"u{n}": n % 2 for n in range(6)})
    assert "two or more speakers" in emotk.fails("split-data", "--folds", "auto", "data", "out")
