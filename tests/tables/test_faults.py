"""Bad tables get a clear error, and nothing is lost."""

import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import LINEAGE, assert_same, shell, train_clouds, values, write, write_clouds

from emotk.errors import EmotkError
from emotk.tables.entry import Entry
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage
from emotk.tables.text.lists import read_labels, read_list


def test_lists_as_users_save_them(emotk):
    write("list", "\ufeffb\t hot anger \r\n\r\n01 NA\r\n\ufeff1  None")
    assert read_labels("list") == {"b": "hot anger", "01": "NA", "1": "None"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a x\nb y\na z\n", "duplicate keys: a"),
        ("a x\nb\n", "line 2: 'b' has no value"),
        ("a x\n".encode("utf-16"), "not UTF-8"),
        ("a é\n".encode("latin-1"), "not UTF-8"),
        ("a " + "x" * 2_000_000, "longer than the limit"),
        ("a Anger\nb anger\n", "both 'Anger' and 'anger'"),
    ],
    ids=range(6),
)
def test_a_bad_list_names_its_cause(emotk, content, cause):
    with pytest.raises(EmotkError, match=cause):
        read_labels(write("list", content))


def test_the_wrong_kind_of_file_is_named(emotk):
    train_clouds(emotk)
    emotk("copy-table", "feats.h5", "ark,scp:f.ark,f.scp")
    for arguments, found in [
        (("copy-table", "scp:feats.h5", "o.h5"), "is an HDF5"),
        (("copy-table", "scp:f.ark", "o.h5"), "is a binary Kaldi archive"),
        (("copy-table", "ark:feats.h5", "o.h5"), "is an HDF5"),
        (("copy-table", "ark:f.scp", "o.h5"), "Is it a list"),
        (("copy-table", "h5:f.scp", "o.h5"), "is text"),
        (("score", "model.h5", "ubm.h5", "o.tsv"), "is a model (ubm)"),
        (("score", "feats.h5", "model.h5", "o.tsv"), "is an archive of features"),
        (("score", "ubm.h5", "feats.h5", "o.tsv"), "is a UBM, not a classifier"),
        (("evaluate", "feats.h5", "test"), "features, not scores"),
        (("copy-table", "feats", "o.h5"), "cannot tell the form"),
        (("copy-table", "gone.h5", "o.h5"), "gone.h5: No such file"),
    ]:
        assert found in emotk.fails(*arguments)
    assert not list(Path().glob("*o.*"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"u \0BFM " + struct.pack("<bibi", 4, 10**9, 4, 39), "claims 1,000,000,000 rows"),
        (b"u \0BFM " + struct.pack("<bibi", 4, 5, 4, 39) + bytes(10), "cut short"),
        (b"u [\n 1 2\n 3 nan ]\n", "NaN"),
        (b"u [\n 1 2 ]\nv [\n 1 ]\n", "v has 1 values a row"),
        (b"u [ 1 ]\nu [ 2 ]\n", "key u twice"),
        (b"", "no entries"),
    ],
)
def test_a_bad_archive_harms_no_earlier_output(emotk, content, cause):
    write_clouds("out.scp")
    before = values("out.scp")
    assert cause in emotk.fails("copy-table", write("bad.ark", content), "out.scp")
    assert_same("out.scp", before)
    assert not list(Path().glob(".*partial"))


def test_unlike_features_are_not_joined(emotk):
    write_clouds("a.scp")
    other = Lineage().then("extract-feats", {"frame-shift": 25.0})
    write_table("b.scp", other, [Entry("x", np.ones((1, 4), "f4"))])
    write("both.scp", Path("a.scp").read_text() + Path("b.scp").read_text())
    assert "--frame-shift 25" in emotk.fails("copy-table", "a.scp", "b.scp", "o.h5")
    assert "--frame-shift 25" in emotk.fails("copy-table", "both.scp", "o.h5")


def test_an_input_is_never_overwritten(emotk):
    write_clouds("h5,scp:feats.h5,feats.scp")
    before = values("feats.h5")
    for source in ("feats.h5", "feats.scp"):
        assert "both an input and the output" in emotk.fails(
            "copy-table", "--keys", "test", source, "./feats.h5"
        )
    assert_same("feats.scp", before)


def test_the_p_option_goes_on_and_says_what_it_lost(emotk):
    write_clouds()
    write("l.scp", "a feats.h5:s0-u0\nb gone.ark:5\nc feats.h5:gone\n")
    assert "key b" in emotk.fails("copy-table", "l.scp", "o.h5")
    assert "lost 2 of 3" in emotk("copy-table", "scp,p:l.scp", "o.h5").err
    assert list(values("o.h5")) == ["a"]


def test_links_to_other_files_are_not_followed(emotk):
    write_clouds()
    with h5py.File("link.h5", "w") as link, h5py.File("raw.h5", "w") as raw:
        link["u"] = h5py.ExternalLink("feats.h5", "s0-u0")
        raw.create_dataset("u", (2, 2), "f4", external=[("train", 0, 16)])
    assert "is a link" in emotk.fails("copy-table", "link.h5", "o.h5")
    assert "another file" in emotk.fails("copy-table", "raw.h5", "o.h5")


def test_a_pipe_whose_writer_died_between_entries_publishes_nothing(emotk):
    write_clouds()
    done = shell("copy-table feats.h5 - | head -c -1 | copy-table - out.h5")
    assert "no end mark" in done.stderr
    assert "failed with status 3" in emotk.fails(
        "copy-table", "ark:echo 'u [ 1 ]'; exit 3 |", "out.h5"
    )
    assert not Path("out.h5").exists()


def test_head_ends_quietly(emotk):
    write_clouds(each=60)
    done = shell("copy-table feats.h5 ark,t:- | head -1")
    assert (done.stdout, done.stderr) == ("s0-u0  [\n", "")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.h5", "out.ark", "out.scp"])
@pytest.mark.parametrize("kilobytes", [1, 20, 360])
def test_a_full_disk_leaves_nothing(emotk, name, kilobytes):
    write_clouds(each=70)
    done = shell(f"ulimit -f {kilobytes}; copy-table feats.h5 {name}")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert "out." in done.stderr
    assert not list(Path().glob("*out*"))


@pytest.mark.slow
def test_many_shards_need_few_open_files(emotk):
    for number in range(200):
        write_table(
            f"{number}.scp",
            LINEAGE,
            [Entry(f"{k}{number}", np.full((1, 1), number, "f4")) for k in "ab"],
        )
    done = shell(
        "ulimit -n 64; sort ./*.scp > all; copy-table scp:all a.ark && copy-table ./*.h5 b.ark"
    )
    assert done.returncode == 0, done.stderr
    assert values("a.ark")["b137"] == 137
    assert_same("a.ark", "b.ark")


def test_a_locked_archive_can_be_read(emotk):
    write_clouds()
    assert shell("flock feats.h5 copy-table feats.h5 o.ark").returncode == 0


def test_a_key_alone_is_an_empty_transcript(emotk):
    assert read_list(write("text", "a\nb hi there\n"), allow_empty=True) == {
        "a": "",
        "b": "hi there",
    }
