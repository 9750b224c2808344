from pathlib import Path

import pytest
from helpers import write

from emotk.data.directory import read_data_dir


def corpus(name, speakers, labels, header="file,speaker,label"):
    rows = [
        f"u{n}.wav,{s},{label}" for n, (s, label) in enumerate(zip(speakers, labels, strict=True))
    ]
    for number in range(len(rows)):
        write(f"{name}/u{number}.wav", "")
    return write(f"{name}/corpus.csv", "\n".join([header, *rows]))


def joined(emotk, *arguments):
    emotk("prepare-data", *arguments, "d")
    data = read_data_dir("d")
    return {u.key: u.speaker for u in data.utterances}, data.columns, Path("d/notes").read_text()


def test_corpora_stay_apart_and_their_labels_are_joined(emotk):
    first = corpus("one", ["01", "02"], ["angry", "surprised"], "file,speaker,Mood")
    corpus("two", ["01", "?"], ["Anger", "sad"])
    speakers, columns, notes = joined(emotk, "--column", "label=Mood", "auto", first, "b=two")
    assert speakers == {"b-u0": "b-01", "b-u1": "", "one-u0": "one-01", "one-u1": "one-02"}
    assert list(columns["corpus"].values()) == ["b", "b", "one", "one"]
    assert list(columns["label"].values()) == ["Anger", "sad", "Anger", "surprised"]
    assert "angry as Anger" in notes
    assert "given twice" in emotk.fails("prepare-data", "auto", "two", "./two", "d")


def test_labels_that_one_corpus_tells_apart_stay_apart(emotk):
    corpus("one", "ab", ["joy", "happy"]), corpus("two", "cd", ["happiness", "sad"])
    assert len(set(joined(emotk, "auto", "one", "two")[1]["label"].values())) == 4


def test_a_test_corpus_is_named_and_has_its_own_speakers(emotk):
    corpus("one", ["03", "08"], ["ang", "sad"]), corpus("two", ["03", "04"], ["anger", "sadness"])
    speakers, columns, notes = joined(emotk, "--test", "two=two", "auto", "one")
    assert speakers == {"u0": "one-03", "u1": "one-08", "test-u0": "two-03", "test-u1": "two-04"}
    assert set(columns["label"].values()) == {"ang", "sad"}
    assert columns["split"]["test-u0"] == "test" and columns["corpus"]["test-u0"] == "two"
    assert notes.startswith("Trained on one; tested on two.")


@pytest.mark.parametrize("second", [[], ["--test"]])
@pytest.mark.parametrize("names", [("Spk03", "spk03"), ("03", "03")])
def test_the_user_says_whether_namesakes_are_one_person(emotk, second, names):
    corpus("one", [names[0], "ann"], "xy"), corpus("two", [names[1], "bo"], "xy")
    assert "NAME=PATH" in emotk.fails("prepare-data", "auto", "one", *second, "two", "d")
    assert len(set(joined(emotk, "auto", "a=one", *second, "a=two")[0].values())) == 3
    speakers, _, notes = joined(emotk, "auto", "a=one", *second, "b=two")
    assert len(set(speakers.values())) == 4 and "count apart" in notes


def test_corpora_of_one_name_share_speakers_only_with_each_other(emotk):
    corpus("one", ["03"], "x"), corpus("two", ["03"], "x"), corpus("a", ["03"], "x")
    speakers, columns, _ = joined(emotk, "auto", "a", "a=one", "a=two")
    assert list(speakers.values()).count("a-03") == 2
    assert len(set(columns["corpus"].values())) == 3


def test_whole_numbers_in_json_are_the_same_with_a_point(emotk):
    write("a.wav", ""), write("b.wav", "")
    write("t.jsonl", '{"path": "a.wav", "speaker": 3}\n{"path": "b.wav", "speaker": 3.0}')
    assert joined(emotk, "table", "t.jsonl")[0] == {"a": "3", "b": "3"}
