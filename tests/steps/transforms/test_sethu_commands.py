from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    LINEAGE,
    assert_same,
    entries,
    result,
    shell,
    values,
    write,
    write_clouds,
    write_pairs,
    write_voices,
)
from scipy.stats import norm, rankdata

from emotk.tables.entry import Entry
from emotk.tables.io import write_table
from emotk.tables.lineage import Timing


def test_a_speakers_emotions_share_one_distribution(emotk):
    rows = write_clouds()
    write_table("mixed.h5", LINEAGE, rows[::2] + rows[1::2])
    emotk("warp-feats", "--min-frames", 0, "mixed.h5", "w.h5")
    warped = values("w.h5")
    assert list(warped) == list(values("mixed.h5"))
    frames = np.concatenate([row.values for row in rows[6:12]])
    expected = norm.ppf((rankdata(frames, axis=0) - 0.5) / len(frames))
    np.testing.assert_allclose(
        np.concatenate([warped[row.key] for row in rows[6:12]]), expected, atol=1e-5
    )


@pytest.mark.slow
def test_statistics_serve_shards_and_pipes(emotk):
    rows = write_clouds(each=90)
    emotk("warp-feats", "feats.h5", "whole.h5")
    for at in range(2):
        write_table(f"{at}.h5", LINEAGE, rows[at::2])
        emotk("compute-warp-stats", f"{at}.h5", f"stats{at}.h5")
    emotk("compute-warp-stats", "stats0.h5", "stats1.h5", "stats.h5")
    assert (
        shell("copy-table 0.h5 - | warp-feats --stats stats.h5 - - | copy-table - w0.h5").returncode
        == 0
    )
    assert_same(
        "w0.h5",
        {key: each for key, each in values("whole.h5").items() if key in values("0.h5")},
        1e-3,
    )
    write_table("other.h5", LINEAGE.then("select-frames", {}), rows)
    assert "select-frames" in emotk.fails("warp-feats", "--stats", "stats.h5", "other.h5", "w.h5")


def test_a_new_speaker_leans_only_on_the_named_population(emotk):
    normal = norm.ppf((np.arange(2000) + 0.5) / 2000).astype("f4")[:, None]
    write_table("f.h5", LINEAGE, [Entry("a", normal, "train"), Entry("b", normal + 50, "test")])
    emotk("compute-warp-stats", "f.h5", "stats.h5")
    write_table("clip.h5", LINEAGE, [Entry("c", np.array([[1], [2]], "f4"), "new")])
    emotk(
        "warp-feats",
        "--stats",
        "stats.h5",
        "--population",
        write("who", "train a\n"),
        "clip.h5",
        "w.h5",
    )
    assert_same("w.h5", "clip.h5", 0.01)


def test_warping_by_speaker_needs_speakers(emotk):
    write_clouds("f.ark")
    assert "no speaker for s0-u0" in emotk.fails("warp-feats", "f.ark", "w.h5")
    emotk("warp-feats", "--by", "utterance", "f.ark", "w.h5")
    assert np.abs(values("w.h5")["s0-u0"].mean(axis=0)).max() < 1e-5


def test_cepstra_are_kept_at_the_voiced_times(emotk):
    write_voices(count=2)
    emotk("extract-feats", "--type", "prosody", "data", "p.h5")
    emotk("extract-feats", "--frame-length", 20, "data", "m.h5")
    emotk("select-frames", "p.h5", "m.h5", "v.h5")
    voiced, kept, whole = (entries(name)["u0"] for name in ("p.h5", "v.h5", "m.h5"))
    assert 20 < len(voiced.frames) < len(whole.values) - 20
    # A 20 ms frame shares its middle with the 40 ms frame that starts one step earlier.
    np.testing.assert_array_equal(kept.frames, voiced.frames + 1)
    np.testing.assert_array_equal(kept.values, whole.values[kept.frames])


@pytest.fixture
def opposite_phones(emotk):
    """The classes lie one way round in /aa/ and the other in /iy/. Odd frames were dropped."""
    random, rows, labels, ctm = np.random.default_rng(0), [], {}, ""
    for number in range(20):
        key, sign = f"u{number:02d}", 1 if number % 2 else -1
        means = sign * np.repeat([3, -3, 0, 99], [30, 20, 1, 9])
        frames = (means + random.normal(size=60)).astype("f4")[:, None]
        rows.append(Entry(key, frames, f"s{number}", 9 + number, 2 * np.arange(60)))
        labels[key] = "up" if sign > 0 else "down"
        ctm += f"{key} 1 0 0.6 aa\n{key} 1 0.6 0.4 iy\n{key} 1 1 0.02 oy\n"
    write_table("f.h5", replace(LINEAGE, timing=Timing(0.01, 0.01)), rows)
    (
        write("p.ctm", ctm),
        write_pairs("train", list(labels.items())[:12]),
        write_pairs("test", list(labels.items())[12:]),
    )


def by_phone(emotk, model, scores="frames.h5"):
    emotk("score", "--per-frame", "--phones", "p.ctm", "--keys", "test", model, "f.h5", scores)
    emotk("evaluate", "--phones", "p.ctm", "--min-frames", 100, "--json", "r.json", scores, "test")
    return result("r.json")


def test_phone_specific_models_see_what_shared_ones_cannot(emotk, opposite_phones):
    training = ("train-gmm", "--num-gauss", 2, "--phones", "p.ctm")
    emotk(*training, "f.h5", "train", "shared.h5")
    assert (
        "backing off to the shared GMMs: oy"
        in emotk(*training, "--per-phone", "f.h5", "train", "own.h5").err
    )
    shared, own = by_phone(emotk, "shared.h5"), by_phone(emotk, "own.h5")
    assert shared["by_phone"]["iy"]["accuracy"] < 0.4
    assert min(own["by_phone"][phone]["accuracy"] for phone in ("aa", "iy")) > 0.97
    assert own["by_phone"]["oy"] == shared["by_phone"]["oy"]
    counts = {phone: (row["count"], row["too_few"]) for phone, row in own["by_phone"].items()}
    assert counts == {"aa": (240, False), "iy": (160, False), "oy": (8, True)}
    assert by_phone(emotk, "own.h5", "frames.tsv") == own
    assert "needs --phones" in emotk.fails("score", "own.h5", "f.h5", "s.tsv")
    emotk("plot-phones", "Own=r.json", "phones.png")
    assert Path("phones.png").read_bytes().startswith(b"\x89PNG")


def test_an_utterance_is_the_weighted_mean_of_its_phones_frames(emotk, opposite_phones):
    emotk("train-gmm", "--num-gauss", 2, "--phones", "p.ctm", "f.h5", "train", "m.h5")
    emotk("score", "--per-frame", "m.h5", "f.h5", "frames.h5")
    frames = values("frames.h5")["u15"]
    for choice, weights in {"aa": [1, 0, 0, 0], "iy=3,*=1": [1, 3, 1, 0]}.items():
        emotk("score", "--phones", "p.ctm", "--phone-weights", choice, "m.h5", "f.h5", "s.tsv")
        expected = np.average(frames, axis=0, weights=np.repeat(weights, [30, 20, 1, 9]))
        np.testing.assert_allclose(values("s.tsv")["u15"], expected, atol=1e-4)
    assert "no frame has" in emotk.fails(
        "score", "--phones", "p.ctm", "--phone-weights", "AA", "m.h5", "f.h5", "s.tsv"
    )


@pytest.mark.parametrize("form", ["f.ark", "htk:htk"])
def test_a_table_that_lost_its_times_is_not_joined_to_phones(emotk, opposite_phones, form):
    emotk("copy-table", "f.h5", form)
    assert "times of its frames" in emotk.fails(
        "train-gmm", "--phones", "p.ctm", form, "train", "m.h5"
    )
