from pathlib import Path

import pytest
from helpers import write

from emotk.corpora.loading import load_corpus
from emotk.data.directory import read_data_dir


def imported(emotk, *options):
    emotk("prepare-data", *options, "auto", "c", "d")
    data = read_data_dir("d")
    return {u.key: (u.speaker, data.columns.get("label", {}).get(u.key)) for u in data.utterances}


def write_tree(layout, speakers, labels):
    truth = {f"{s}{label}": (s, label) for s in speakers for label in labels}
    for key, (speaker, label) in truth.items():
        write(f"c/{layout.format(speaker=speaker, label=label)}/{key}.wav", "")
    return truth


def test_no_file_is_passed_over_in_silence(emotk):
    endings = ["wav", "oga", "gsm", "MOV", "mkv", "caf", "3gp"]
    for ending in [*endings, "xyz", "csv"]:
        write(f"c/anger/{ending}.{ending}", "")
    assert imported(emotk) == dict.fromkeys(endings, ("", "anger"))
    assert ".xyz (1)" in Path("d/notes").read_text()
    assert "Did not read anger/csv.csv" in Path("d/notes").read_text()
    write("c/CORPUS.CSV", "file,speaker,label\nanger/wav.wav,s,fear\n")
    assert imported(emotk) == {"wav": ("s", "fear")}


@pytest.mark.parametrize(
    "layout",
    ["{speaker}/{label}", "{label}/{speaker}", "wav/{speaker}/{label}", "{speaker}/{label}/train"],
)
def test_plain_names_of_speakers_and_labels_come_in_either_order(emotk, layout):
    truth = write_tree(layout, ["Actor_01", "Actor_02"], ["Angry", "wry"])
    assert imported(emotk) == truth


@pytest.mark.parametrize(
    "names", [["mic1", "mic2", "mic3"], ["0011", "0012"], ["P01", "P02"], ["phone", "laptop"]]
)
def test_folders_that_may_be_speakers_or_devices_must_be_named(emotk, names):
    truth = write_tree("{label}/{speaker}", names, ["angry", "sad"])
    error = emotk.fails("prepare-data", "auto", "c", "d")
    assert "--levels label,speaker" in error and "--levels label,-" in error
    assert imported(emotk, "--levels", "label,speaker") == truth
    assert imported(emotk, "--levels", "label,-") == {k: ("", v[1]) for k, v in truth.items()}


def test_levels_that_nothing_tells_apart_must_be_named(emotk):
    truth = write_tree("{speaker}/{label}", ["ann", "bo"], ["wry", "dry"])
    assert "(ann, bo) and (dry, wry)" in emotk.fails("prepare-data", "auto", "c", "d")
    assert imported(emotk, "--levels", "speaker,label") == truth


def test_a_single_level_is_the_label_unless_it_is_numbered(emotk):
    write("c/wry/a.wav", ""), write("c/dry/b.wav", "")
    assert imported(emotk) == {"a": ("", "wry"), "b": ("", "dry")}
    Path("c/wry").rename("c/03"), Path("c/dry").rename("c/08")
    assert "--levels speaker" in emotk.fails("prepare-data", "auto", "c", "e")
    assert imported(emotk, "--levels", "-") == {"a": ("", None), "b": ("", None)}
    Path("c/03").rename("c/Actor_01"), Path("c/08").rename("c/Actor_02")
    assert imported(emotk) == {"a": ("Actor_01", None), "b": ("Actor_02", None)}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("cremad", "1001_IEO_ANG_HI"),
        ("emodb", "03a01Wa"),
        ("ravdess", "Actor_12/03-01-05-01-02-01-12"),
    ],
)
def test_auto_names_the_kind_of_a_known_corpus(emotk, kind, name):
    write(f"c/{name}.wav", "")
    assert f"`prepare-data {kind}`" in emotk.fails("prepare-data", "auto", "c", "d")
    emotk("prepare-data", kind, "c", "d")
    assert list(read_data_dir("d").columns["label"].values()) == ["anger"]
    Path("c").rename("fear"), Path("c").mkdir(), Path("fear").rename("c/fear")
    assert [label for _, label in imported(emotk).values()] == ["fear"]


def test_unlabelled_audio_may_be_filed_by_date(emotk):
    write("c/2026-01/a.wav", ""), write("c/2026-02/b.wav", "")
    assert not load_corpus("c").data.columns


def test_hugging_faces_audio_folder(emotk):
    for side, key, speaker in [("train", "a", "03"), ("test", "b", "13")]:
        write(f"c/{side}/data/{key}.wav", "")
        write(
            f"c/{side}/metadata.csv", f"file_name,label,speaker_id\ndata/{key}.wav,{key},{speaker}"
        )
    write("c/test/data/stray.wav", "")
    assert imported(emotk) == {"a": ("03", "a"), "b": ("13", "b")}
    assert read_data_dir("d").columns["split"] == {"a": "train", "b": "test"}
    assert "no row in the metadata: stray.wav" in Path("d/notes").read_text()


@pytest.mark.parametrize("name", ["cc_001.sph", "CC_001.SPH", "cc_001.wav"])
def test_the_layout_that_was_read_is_recorded(emotk, name):
    write(f"ldc/speech/{name}", ""), write("ldc/transcr/cc_001.txt", "1 2 A: happy,June first\n")
    Path("link").symlink_to("ldc")
    emotk("prepare-data", "ldc", "link", "d")
    assert Path("d/layout").read_text() == "ldc\n"
    emotk("prepare-data", "ldc", write("t.csv", f"file\nldc/speech/{name}\n"), "d")
    assert Path("d/layout").read_text() == "table\n"
