import os
import struct
import tempfile
from dataclasses import replace
from pathlib import Path

import h5py
import kaldi_native_io as kio
import numpy as np
import pytest
from helpers import LINEAGE, assert_same, entries, shell, values, write, write_clouds
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from emotk.tables.entry import Entry, InTraining
from emotk.tables.formats.arpa import parse_arpa
from emotk.tables.io import read_table, write_table
from emotk.tables.lineage import Lineage

AWKWARD = [
    "a/b",
    "a",
    ".",
    "..",
    "x:12",
    "__emotk__",
    "%2F",
    "50%",
    "é",
    "=1",
    "'=1",
    '"q',
    "u[1:2]",
]
keys = st.sampled_from(AWKWARD) | st.text("ab/%2F.:_é", min_size=1, max_size=6)
numbers = st.floats(-(2.0**40), 2.0**40, width=32)
matrices = arrays(np.float32, st.tuples(st.integers(0, 4), st.just(3)), elements=numbers)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("writing", "reading"),
    [
        ("{}/f.h5", "{}/f.h5"),
        ("{}/f.scp", "{}/f.scp"),
        ("h5,scp:{0}/a: b.h5,{0}/l", "scp:{}/l"),
        ("{}/f.ark", "{}/f.ark"),
        ("ark,t:{}/f", "ark:{}/f"),
        ("ark,scp:{0}/f.ark,{0}/f.scp", "{}/f.scp"),
        ("ark,t,scp:{0}/f.ark,{0}/f.scp", "{}/f.scp"),
        ("htk:{}/f", "htk:{}/f"),
    ],
)
@given(st.dictionaries(keys, matrices, min_size=1, max_size=5))
def test_every_form_round_trips(writing, reading, table):
    with tempfile.TemporaryDirectory() as folder:
        write_table(writing.format(folder), LINEAGE, map(Entry, table, table.values()))
        found = values(reading.format(folder))
    assert {k: v.ravel().tolist() for k, v in found.items()} == {
        k: v.ravel().tolist() for k, v in table.items()
    }


@given(st.dictionaries(keys, arrays(np.float32, 3, elements=numbers), min_size=1))
def test_scores_round_trip_and_stay_text_in_a_spreadsheet(table):
    lineage = replace(LINEAGE, timing=None, classes=("-1", "=cmd()", "hot anger"))
    with tempfile.TemporaryDirectory() as folder:
        write_table(f"{folder}/s.tsv", lineage, map(Entry, table, table.values()))
        assert read_table(f"{folder}/s.tsv").lineage == lineage
        assert_same(f"{folder}/s.tsv", table)
        text = Path(folder, "s.tsv").read_text()
    assert text.startswith("utt\t-1\t'=cmd()\thot anger\tin_training\n")
    assert "\n=" not in text


@pytest.mark.slow
def test_files_and_pipes_keep_all_that_an_entry_carries(emotk):
    rows = [
        Entry("z", np.ones((2, 2), "f4"), "é 1", 2**64 - 1, np.array([3, 9]), InTraining.SPEAKER),
        Entry("a", np.ones((0, 2), "f4"), "", 7, np.empty(0, int), InTraining.NO),
    ]
    write_table("a.h5", replace(LINEAGE, classes=("x", "y")), rows)
    assert shell("copy-table a.h5 - | copy-table - b.scp && copy-table b.scp c.tsv").returncode == 0
    for name in ("b.scp", "c.tsv"):
        assert read_table(name).lineage == read_table("a.h5").lineage
        for ours, row in zip(read_table(name), rows, strict=True):
            assert (ours.key, ours.speaker, ours.fingerprint) == (
                row.key,
                row.speaker,
                row.fingerprint,
            )
            assert (ours.frames.tolist(), ours.in_training) == (
                row.frames.tolist(),
                row.in_training,
            )


def test_an_archive_opens_with_plain_h5py_and_the_reverse(emotk):
    rows = write_clouds("h5,scp:feats.h5,feats.scp")
    with h5py.File("feats.h5") as file, h5py.File("theirs.h5", "w") as theirs:
        assert file["s0-u0"].dtype == np.float32
        np.testing.assert_array_equal(file["s0-u0"], rows[0].values)
        theirs.create_dataset("u", data=np.eye(2), compression="gzip")
    assert Path("feats.scp").read_text().startswith(f"s0-u0 {Path.cwd()}/feats.h5:s0-u0\n")
    assert_same(write("theirs.scp", "k theirs.h5:u\n"), {"k": np.eye(2)})


@pytest.mark.parametrize("options", ["ark,scp", "ark,t,scp"])
def test_kaldi_reads_ours_and_we_read_kaldis(emotk, options):
    table = {row.key: row.values for row in write_clouds()}
    emotk("copy-table", "feats.h5", f"{options}:ours.ark,ours.scp")
    for specifier in ("ark:ours.ark", "scp:ours.scp"):
        with kio.SequentialFloatMatrixReader(specifier) as reader:
            assert_same({key: np.array(matrix) for key, matrix in reader}, table)
    for kind, shape in [("FloatMatrix", (-1, 4)), ("DoubleMatrix", (-1, 4)), ("FloatVector", -1)]:
        with getattr(kio, f"{kind}Writer")(f"{options}:theirs.ark,theirs.scp") as writer:
            for key, matrix in table.items():
                writer[key] = matrix[:9].reshape(shape).astype("f8" if "Double" in kind else "f4")
        for specifier in ("theirs.ark", "theirs.scp", "ark,s,cs:cat theirs.ark |"):
            assert_same(specifier, {k: v[:9].reshape(shape) for k, v in table.items()}, 1e-5)


@pytest.mark.parametrize("method", ["kSpeechFeature", "kTwoByteAuto", "kOneByteAuto"])
def test_compressed_matrices_decode_as_in_kaldi(emotk, method):
    with kio.CompressedMatrixWriter("ark:c.ark") as writer:
        writer.write("u", write_clouds()[0].values, getattr(kio.CompressionMethod, method))
    with kio.SequentialFloatMatrixReader("ark:c.ark") as reader:
        assert_same("c.ark", {key: np.array(matrix) for key, matrix in reader}, 1e-5)


def test_ranges_include_their_ends(emotk):
    matrix = np.arange(12, dtype="f4").reshape(4, 3)
    write_table("f.ark", Lineage(), [Entry("u", matrix)])
    assert_same(
        write("l.scp", "a f.ark:2[1:2,0:1]\nb f.ark:2[:,1:2]\n"),
        {"a": matrix[1:3, :2], "b": matrix[:, 1:]},
    )
    assert "outside" in emotk.fails("copy-table", write("l.scp", "a f.ark:2[1:9]\n"), "o.h5")


def test_a_range_of_a_vector(emotk):
    vector = np.arange(6, dtype="f4")
    write_table("v.ark", Lineage(), [Entry("u", vector)])
    scp = write("l.scp", "a v.ark:2[0:2]\nb v.ark:2[3:5]\n")
    assert_same(scp, {"a": vector[:3], "b": vector[3:]})
    for bad in ("[3:6]", "[0:0,1:2]"):
        assert "vector of 6" in emotk.fails("copy-table", write("l.scp", f"a v.ark:2{bad}"), "o.h5")


def test_an_arpa_word_may_hold_a_no_break_space():
    text = "\\data\\\nngram 1=3\n\\1-grams:\n-1 </s>\n-2 10\xa0000 -0.5\n-3 oui\xa0\n\\end\\"
    model = parse_arpa(enumerate(text.split("\n")), "lm")
    assert model.probabilities == {("</s>",): -1, ("10\xa0000",): -2, ("oui\xa0",): -3}


def test_htk_files_agree_with_kaldi_and_may_be_compressed(emotk):
    rows = write_clouds()
    emotk("copy-table", "feats.h5", "htk:htk")
    with kio.SequentialHtkMatrixReader(
        f"scp:{write('h.scp', 'u htk/s0-u0.htk' + chr(10))}"
    ) as reader:
        ((matrix, period),) = [(np.array(m), header.sample_period) for _, (m, header) in reader]
    assert_same("h.scp", {"u": matrix})
    assert (matrix.tolist(), period) == (rows[0].values.tolist(), 100000)
    header = struct.pack(">iihH", 4 + 2, 100000, 2, 6 | 0x400 | 0x1000)
    write("c.mfc", header + struct.pack(">ffhhH", 4.0, 2.0, 6, 10, 0xBEEF))
    assert_same(
        f"htk:{write('script', 'c.mfc' + chr(10) + 'p.mfc=c.mfc[1,1]')}",
        {"c": np.array([[2], [3]]), "p": np.array([[3]])},
    )


def test_a_folder_with_other_files_is_never_replaced(emotk):
    write_clouds()
    write("out/precious", "mine")
    assert "precious" in emotk.fails("copy-table", "feats.h5", "htk:out")
    assert os.listdir("out") == ["precious"]  # noqa: PTH208


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffutt\tb\ta\tin_training\r\n\r\nu\t2\t1.5\tno",
        "Scores;;\nutt;a;b;in_training\n;;;\nu;1,5;2;no\n",
        '"utt","a","b","in_training"\n"u","1.5","2","no"\n',
    ],
)
def test_scores_as_spreadsheets_save_them(emotk, saved):
    (entry,) = entries(write("s.tsv", saved)).values()
    assert (entry.key, entry.values.tolist(), entry.in_training) == ("u", [1.5, 2], InTraining.NO)


def test_an_edited_score_file_does_not_inherit_the_old_lineage(emotk):
    write_table(
        "s.tsv",
        replace(LINEAGE, timing=None, classes=("a", "b")),
        [Entry("u", np.ones(2, "f4"), "s")],
    )
    write("s.tsv", "utt\ta\tb\nu\t3\t4\n")
    assert (read_table("s.tsv").lineage.operations, entries("s.tsv")["u"].speaker) == ((), "")


def test_folds_join_by_class_name(emotk):
    write("1.tsv", "utt\tb\ta\nu\t1\t2\n"), write("2.tsv", "utt\ta\tc\nv\t3\t4\n")
    emotk("copy-table", "1.tsv", "2.tsv", "all.tsv")
    assert_same("all.tsv", {"u": np.array([2, 1, -np.inf]), "v": np.array([3, -np.inf, 4])})


def test_kaldis_text_form_keeps_every_bit_in_few_digits(emotk):
    bits = np.random.default_rng(0).integers(0, 0x58000000, (40_000, 3), np.uint32)
    matrix = np.vstack([np.float32([0.1, -2, 0]), bits.view("f4")])
    write_table("ark,t:f.txt", Lineage(), [Entry("u", matrix), Entry("e", matrix[:0])])
    assert Path("f.txt").read_text().startswith("u  [\n  0.1 -2.0 0.0\n")
    np.testing.assert_array_equal(values("ark:f.txt")["u"], matrix)
    for text, message in {"1 x": "'1 x' is not a row", "1 2 3": "rows of 2 and of 3"}.items():
        write("bad.ark", f"u [\n 1 2\n {text}\n 3 4 ]\n")
        assert message in emotk.fails("copy-table", "bad.ark", "o.h5")
