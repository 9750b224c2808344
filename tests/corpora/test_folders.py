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
@pytest.mark.parametrize(
    ("speakers", "labels"),
    [
        (["0003", "0008"], ["Angry", "Sad"]),
        (["ann1", "bo2", "joy3"], ["ang", "wry"]),
        (["P01", "P02"], "xy"),
    ],
)
def test_speaker_and_label_in_either_order(emotk, layout, speakers, labels):
    truth = write_tree(layout, speakers, labels)
    assert imported(emotk) == truth


def test_levels_that_nothing_tells_apart_must_be_named(emotk):
    truth = write_tree("{speaker}/{label}", ["ann", "bo"], ["wry", "dry"])
    assert "(ann, bo) and (dry, wry)" in emotk.fails("prepare-data", "auto", "c", "d")
    assert imported(emotk, "--levels", "speaker,label") == truth
    assert "label" not in load_corpus("c").data.columns


def test_folders_that_are_not_speakers_or_not_classes(emotk):
    truth = write_tree("{label}/{speaker}", ["male", "female"], ["angry", "sad"])
    assert imported(emotk) == {key: ("", label) for key, (_, label) in truth.items()}
    Path("c").rename("old")
    write("c/Actor_01/a.wav", ""), write("c/Actor_02/b.wav", "")
    assert imported(emotk) == {"a": ("Actor_01", None), "b": ("Actor_02", None)}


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
