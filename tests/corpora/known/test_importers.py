from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import assert_same, values, voice, write, write_voices

from emotk.corpora.known import isl
from emotk.data.directory import read_data_dir


def imported(emotk, kind, source, *options):
    emotk("prepare-data", *options, kind, source, "out")
    data = read_data_dir("out")
    return {
        u.key: (u.speaker, u.start, u.end, data.columns["label"][u.key]) for u in data.utterances
    }


@pytest.mark.parametrize(
    "table",
    [
        "path,speaker,label,start,end\nu0.wav,01,anger,0,0.5\nu1.wav,1,NA,0.25,0.5\nu2.wav,1,anger,0,0.5\n",
        "\ufeffMy corpus;;;\r\n;;;\r\nEmotion;File;Speaker ID;Start (s);End;\r\nAnger ;u0.wav;01;0;0,5;\r\n;;;;;\r\n"
        "anger;u2.wav;1;0;0,5;\r\nNA;.\\u1.wav; 1;0,25;0,5",
        'file\tspk\temotion\tstart\tend\ttext\nu0.wav\t01\tanger\t0:00\t0:00.5\t"Oh\nu1.wav\t1\tNA\t.25\t.5\tno"\n'
        "u2.wav\t1\tanger\t\t0.5\n",
    ],
)
def test_tables_as_people_save_them(emotk, table):
    write_voices("c")
    assert imported(emotk, "table", write("c/t.csv", table)) == {
        "u0-00000000-00000500": ("01", 0, 0.5, "anger"),
        "u1-00000250-00000500": ("1", 0.25, 0.5, "NA"),
        "u2-00000000-00000500": ("1", 0, 0.5, "anger"),
    }


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name,label\nu0.wav,a\n", "no header line with `path`"),
        ("path,emotion,class\nu0.wav,a,b\n", "both 'emotion' and 'class'"),
        ("path,label\nu0.wav,a\nu1.wav,\n", "line 3: the label is empty"),
        ("path,label\nu0.wav,a\nu0.wav,b\n", "line 3: listed more than once: u0"),
        ("path,label\ngone.wav,a\n", "line 2: there is no file 'gone.wav'"),
        ("path,label\nu0.wav,a,b\n", "3 cells"),
        ('path,label\nu0.wav,"a\nu1.wav,b\n', "line 2: a quotation mark"),
        ("path;start;end\nu0.wav;0.5;1,234\n", "points and with commas"),
        ("path,label\ntouch ran |,a\n", "no file"),
    ],
)
def test_an_unclear_table_names_its_cause(emotk, table, cause):
    write_voices("c")
    assert cause in emotk.fails("prepare-data", "table", write("c/t.csv", table), "out")
    assert not Path("out").exists()


def test_odd_file_names_work_and_never_run(emotk):
    names = ["a/x.wav", "b/x.wav", "a/it's $(touch ran) é.wav", "b/; touch ran |"]
    write_voices("c", 1)
    for name in names:
        write(f"c/{name}", Path("c/u0.wav").read_bytes())
    table = write("c/t.tsv", "path\tlabel\n" + "".join(f"{name}\tk\n" for name in names))
    assert list(imported(emotk, "table", table)) == [
        "a/it's_$(touch_ran)_é",
        "a/x",
        "b/;_touch_ran_|",
        "b/x",
    ]
    emotk("extract-feats", "out", "f.h5")
    features = values("f.h5")
    assert_same(features, dict.fromkeys(features, features["a/x"]))
    assert not list(Path().rglob("ran"))


def test_a_data_directory_is_made_valid_from_any_folder(emotk, monkeypatch):
    write_voices("c", 2)
    write("c/wav.scp", "u0 c/u0.wav\nu1 cat c/u1.wav |\n")
    assert "both an input and the output" in emotk.fails("prepare-data", "isl", "c", "c")
    assert imported(emotk, "isl", "c", "--labels", "HIGH,deep=low")["u0"][3] == "deep"
    monkeypatch.chdir("out")
    assert "2 utterances; 1 speaker" in emotk("validate-data", ".").out


@pytest.mark.slow
def test_validation_names_what_is_wrong(emotk):
    write_voices("c", 4)
    write("c/u1.wav", Path("c/u0.wav").read_bytes())
    assert "several keys: u0 = u1" in emotk("validate-data", "c").out
    assert "determine the label" not in emotk("validate-data", "c").out
    write("c/utt2label", "u0 a\nu1 a\nu2 b\nu3 b\n")
    assert "determine the label (100%" in emotk("validate-data", "c").out
    write("c/u2.wav", "")
    assert "cannot be read: u2" in emotk.fails("validate-data", "c")
    write("c/utt2label", "u0 a\nu9 b\n")
    assert "have no audio: u9" in emotk.fails("validate-data", "c")


def test_class_folders(emotk):
    for name in ("glad/1.wav", "glad/more/2.WAV", "sad/3.flac", "sad/._3.flac", "sad/notes.txt"):
        write(f"c/{name}", "")
    assert {k: v[3] for k, v in imported(emotk, "folders", "c").items()} == {
        "1": "glad",
        "2": "glad",
        "3": "sad",
    }


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        (
            "<Smack> <B> well , <uhm> +/we/+ we are <!2 we're> late<L> , ~Dana . <Laugh>",
            "<Smack> <B> well <uhm> we we are late Dana <Laugh>",
        ),
        ("-/did you/- <P> room #four is <:<#> free:> , ri= <*T>t", "did you room four is free ri="),
        ("<*tENG> <:<Laugh> <#Click> so:> <;a <B> comment> <%> may% $I $B", "<Laugh> so may I B"),
        (
            "wo_ <A> _rd <T_>es ba<L>d yes1@ <B>1@> @2no <@3<Cough> <#>",
            "word <B> es bad yes <B> no <Cough>",
        ),
    ],
)
def test_trl_keeps_words_and_human_noises(markup, words):
    assert isl.clean(markup) == words


def test_isl_votes(emotk):
    write("c/u0.wav", "")
    write(
        "c/segments.tsv",
        "turn\tpath\tstart\tend\tspeaker\tmeeting\n"
        + "".join(f"m_{n}\tu0.wav\t0\t0.{n}\tS\tm\n" for n in (1, 2, 3, 4)),
    )
    write(
        "c/votes.csv",
        "turn,A,B,C\nm_1,pos,pos,neg\nm_2,pos,neg,neu\nm_3,neg,Neg,neg\nm_4,neu,neu,neg\n",
    )
    write("c/m.trl", "; header\r\n;\r\nm_1: hi\r\n there .\r\n\r\nm_3: <B>\r\n\r\nm_4:\r\n;EOF")
    assert {k: v[3] for k, v in imported(emotk, "isl", "c").items()} == {
        "m_1": "pos",
        "m_3": "neg",
        "m_4": "neu",
    }
    assert Path("out/text").read_text() == "m_1 hi there\nm_3 <B>\nm_4\n"
    # A and B agree on 3 of 4, and would by chance on 5 of 16.
    assert f"A and B {(3 / 4 - 5 / 16) / (11 / 16):.2f}" in Path("out/notes").read_text()
    assert "Dropped 1 turn" in Path("out/notes").read_text()


def test_ldc_keeps_the_last_take_and_lists_unknown_labels(emotk):
    Path("c/speech").mkdir(parents=True)
    soundfile.write(
        "c/speech/cc_001.sph", np.tile(voice(rate=22050), (2, 12)).T, 22050, format="NIST"
    )
    lines = [
        "# header", "0 1 A: [MISC]", "1 2 A: hot anger,Four thousand six", "2 3 A:  [MISC]",
        "3 4 A: hot anger,four thousand six", "4 5 A: (asks, politely)", "5 6 A: Emotion category elation",
        "6 7 A: happy,June eleventh", "7 8 A: hapy,June first", "8 9 A: neutral,conversation,May tenth",
    ]  # fmt: skip
    write("c/transcr/cc_001.txt", "\r\n".join(lines))
    assert list(imported(emotk, "ldc", "c").values()) == [
        ("cc", 3, 4, "hot anger"),
        ("cc", 6, 7, "happy"),
        ("cc", 8, 9, "neutral"),
    ]
    assert "unknown labels: hapy (1)" in Path("out/notes").read_text()
    assert Path("out/text").read_text().endswith(" May tenth\n")


@pytest.mark.parametrize("kind", ["emodb", "ravdess"])
def test_file_names_give_what_the_corpus_table_says(emotk, real_data, kind):
    by_name = imported(emotk, kind, real_data / kind), read_data_dir("out").columns
    assert by_name == (imported(emotk, "table", real_data / kind), read_data_dir("out").columns)


def test_class_folders_under_a_split_and_with_a_loop(emotk):
    for name in ("train/glad/1.wav", "train/sad/2.wav", "test/Glad/3.wav"):
        write(f"c/{name}", "")
    Path("c/train/glad/up").symlink_to("..")
    assert {k: v[3] for k, v in imported(emotk, "auto", "c").items()} == {
        "1": "glad",
        "2": "sad",
        "3": "glad",
    }
    assert Path("out/utt2split").read_text() == "1 train\n2 train\n3 test\n"


def test_a_users_own_lists_are_never_replaced(emotk):
    write_voices("c", 2)
    imported(emotk, "auto", "c"), imported(emotk, "auto", "c")
    write("out/text", "u0 my transcript\n")
    assert "would be lost" in emotk.fails("prepare-data", "auto", "c", "out")
    assert Path("out/text").read_text() == "u0 my transcript\n"


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("start,duration", "0.25,0.5"),
        ("start_sec,end_sec,duration", "0.25,0.75,9"),
        ("Start (ms),End (ms)", "250,750"),
        ("Begin Time - ss.msec,End Time - hh:mm:ss.ms", "0.25,00:00:00.750"),
        ("tmin,tmax", "0.25,0.75"),
    ],
)
def test_times_under_other_headings(emotk, headings, cells):
    write("a.wav", ""), write("t.csv", f"path,{headings},mood\na.wav,{cells},x\n")
    emotk("prepare-data", "table", "t.csv", "data")
    assert Path("data/utt2mood").read_text().endswith(" x\n")
    assert Path("data/segments").read_text().split()[2:] == ["0.25", "0.75"]


@pytest.mark.parametrize(
    ("headings", "cells", "cause"),
    [
        ("onset,offset", "1,2", "'offset' seems to say"),
        ("start_sample,end_sample", "1,2", "'start_sample' seems to say"),
        ("start,end", "00:00:00:12,00:00:01:00", "video frames"),
    ],
)
def test_unclear_times_are_never_passed_over(emotk, headings, cells, cause):
    write("a.wav", ""), write("t.csv", f"path,{headings}\na.wav,{cells}\n")
    assert cause in emotk.fails("prepare-data", "table", "t.csv", "data")


def test_a_label_of_one_labeller_alone_is_named(emotk):
    write("isl/a.wav", "")
    write(
        "isl/segments.tsv",
        "turn,path,start,end,speaker,meeting\nt,a.wav,0,1,s,m\nu,a.wav,1,2,s,m\n",
    )
    write("isl/votes.tsv", "turn,A,B\nt,neutral,neutral\nu,neutral,nuetral\n")
    assert "misspelt: nuetral (1)" in emotk("prepare-data", "isl", "isl", "data").err
