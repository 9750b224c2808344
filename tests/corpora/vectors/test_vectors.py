import csv
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, entries, values, write, write_voices

from emotk.tables.entry import Entry
from emotk.tables.formats import feature_csv
from emotk.tables.io import read_table
from emotk.tables.lineage import Lineage, Timing

TRUTH = {"u0": np.array([0.5, -2]), "u1": np.array([1.5, 30])}


@pytest.fixture(autouse=True)
def _data(emotk):
    write_voices("d", 2)


def run(emotk, source, *options):
    return emotk("import-vectors", "--num-threads", 1, *options, "d", source, "v.h5")


@pytest.mark.parametrize(
    "table",
    [
        "file,start,end,F0,loudness\n/elsewhere/d/u1.wav,0 days,0 days 00:00:01.1,1.5,30\n"
        "/elsewhere/d/u0.wav,0 days,0 days 00:00:01,0.5,-2\n/elsewhere/d/u9.wav,0 days,NaT,9,9\n",
        "name;frameTime;F0;loudness\n'u0.wav';0.000000;5.0e-01;-2\n'u1.wav';0.000000;1.5;3e+01\n",
        "@relation openSMILE_features\n\n@attribute name string\n@attribute F0 numeric\n"
        "@attribute loudness numeric\n@attribute class numeric\n\n@data\n\n'u0',0.5,-2,?\n'u1',1.5,30,?\n",
        ",file,F0,loudness,label,arousal,note\n0,C:\\x\\u0.wav,0.5,-2,0,3,hi\n1,C:\\x\\u1.wav,1.5,30,1,4,\n",
        "Features;;\n;F0;loudness\nu0;0,5;-2\nu1;1,5;30\n",
    ],
)
def test_tables_of_opensmile_and_pandas(emotk, table):
    write("d/utt2arousal", "u0 3\n")
    run(emotk, write("v.csv", table))
    assert_same("v.h5", TRUTH)
    assert read_table("v.h5").lineage.columns == ("F0", "loudness")


def test_other_forms(emotk):
    np.savez("keyed.npz", **{key: each[None] for key, each in TRUTH.items()})
    np.savez("matrix.npz", labels=["a", "b"], X=list(TRUTH.values()), files=["u0.wav", "u1.wav"])
    write("v.ark", "u0 [ 0.5 -2 ]\nu1 [ 1.5 30 ]\n")
    for source in ("keyed.npz", "matrix.npz", "v.ark"):
        run(emotk, source)
        assert_same("v.h5", TRUTH)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("u0,0.5,-2\nu1,1.5,30\n", ["--no-header"]),
        ("sound,0,1\nu0,0.5,-2\nu1,1.5,30\n", ["--key-column", "sound"]),
        ("utt,a,y,b\nu0,0.5,0,-2\nu1,1.5,1,30\n", ["--ignore", "y"]),
        ("utt,a,b,rater1,rater2\nu0,0.5,-2,1,1\nu1,1.5,30,2,2\n", ["--ignore", "rater*"]),
        ("utt,a,arousal_mean\nu0,0.5,-2\nu1,1.5,30\n", ["--ignore", "-"]),
    ],
)
def test_columns_are_never_guessed(emotk, table, options):
    assert options[0] in emotk.fails("import-vectors", "d", write("v.csv", table), "v.h5")
    run(emotk, "v.csv", *options)
    assert_same("v.h5", TRUTH)


def test_vectors_carry_what_our_own_features_do(emotk):
    emotk("extract-feats", "--num-threads", 1, "d", "f.h5")
    for name, line in {"wav.scp": "d/u0.wav", "utt2spk": "s0", "utt2uniq": "u0"}.items():
        with Path("d", name).open("a") as file:
            print("copy", line, file=file)
    run(emotk, write("v.csv", "utt,a,b\nu0,0.5,-2\nu1,NaN,30\n"), "--name", "mine")
    ours, theirs = entries("f.h5"), entries("v.h5")
    for key, original in {"u0": "u0", "u1": "u1", "copy": "u0"}.items():
        assert (theirs[key].speaker, theirs[key].fingerprint) == ("s0", ours[original].fingerprint)
    assert theirs["copy"].values.tolist() == [0.5, -2] and not theirs["u1"].values.size
    assert "--name=mine" in str(read_table("v.h5").lineage.operations[0])


def test_segments_are_found_by_their_times(emotk):
    write("d/wav.scp", "r d/u0.wav\n"), write("d/segments", "u0 r 0 0.3\nu1 r 0.3 0.6\n")
    run(emotk, write("v.csv", "file,start,end,a,b\nu0.wav,0.3,0.6,1.5,30\nu0.wav,0,0.3,0.5,-2\n"))
    assert_same("v.h5", TRUTH)
    whole = write("v.csv", "file,a\nu0.wav,1\n")
    assert "start and end for a segment" in emotk.fails("import-vectors", "d", whole, "w.h5")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name;a\n'unknown';1\n'unknown';2\n", "no row for u0, u1. Its rows are unknown"),
        ("file,start,end,a\nu0.wav,0,0.02,1\nu0.wav,0.5,0.52,1\nu1.wav,0,0.02,1\n", "functionals"),
        ("file,a\nx/u0.wav,1\ny/u0.wav,2\nu1.wav,1\n", "several rows that could be u0"),
        ("utt,a,b\nu0,1,\nu1,2,\n", "above all in 'b'"),
        ("utt,a\nu0,1\nu1,oops\n", "line 3: 'oops' is not a number"),
        ("utt,a,b\nu0,#DIV/0!,1\nu1,2,1\n", "line 2: '#DIV/0!' is not a number"),
        ("utt,label\nu0,1\nu1,0\n", "no features"),
    ],
)
def test_rows_are_never_guessed(emotk, table, cause):
    assert cause in emotk.fails("import-vectors", "d", write("v.csv", table), "v.h5")


def test_csv_export_names_its_columns_and_loses_nothing(emotk):
    numbers = np.random.default_rng(0).normal(size=(2, 2)).astype(np.float32)
    lineage = Lineage(columns=("F0", "=x"))
    feature_csv.write_table("v.csv", lineage, [Entry(f"u{n}", numbers[n], "7") for n in (0, 1)])
    assert Path("v.csv").read_text().startswith("utt,speaker,F0,'=x\nu0,7,")
    run(emotk, "v.csv")
    np.testing.assert_array_equal(list(values("v.h5").values()), numbers)
    frames = [Entry("none", numbers[:0]), Entry("u", numbers, frames=np.array([0, 5]))]
    feature_csv.write_table("f.csv", Lineage(timing=Timing(0.01, 0.02)), frames)
    rows = list(csv.DictReader(Path("f.csv").read_text().splitlines()))
    assert [row["frame_time"] for row in rows] == ["0.01", "0.06"]
    assert np.float32(rows[1]["dim_0"]) == numbers[1, 0]
