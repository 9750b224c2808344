from pathlib import Path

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
    speakers, columns, notes = joined(emotk, "--test", "two", "auto", "one")
    assert speakers == {"u0": "one-03", "u1": "one-08", "test-u0": "two-03", "test-u1": "two-04"}
    assert set(columns["label"].values()) == {"ang", "sad"}
    assert columns["split"]["test-u0"] == "test" and columns["corpus"]["test-u0"] == "two"
    assert notes.startswith("Trained on one; tested on two.")


def test_two_sides_of_one_corpus_share_their_speakers(emotk):
    corpus("one", ["Spk03"], "x"), corpus("two", ["spk03"], "x")
    corpus("train", ["03"], "x"), corpus("test", ["03"], "x")
    for training, test in [("one", "two"), ("train", "test")]:
        speakers, _, notes = joined(emotk, "--test", test, "auto", training)
        assert len(set(speakers.values())) == 1 and "count as one" in notes
    assert len(set(joined(emotk, "--test", "other=two", "auto", "one")[0].values())) == 2


def test_two_tables_of_the_same_people_share_them_or_say_that_they_may(emotk):
    corpus("one", ["Spk03", "Spk04"], "ab"), corpus("two", ["spk03", "spk05"], "ab")
    write("one/more.csv", "file,speaker,label\nu1.wav,spk03,a\n")
    assert len(set(joined(emotk, "auto", "one/corpus.csv", "one/more.csv")[0].values())) == 2
    assert not Path("d/cautions").exists()
    assert len(set(joined(emotk, "auto", "one", "two")[0].values())) == 4
    assert "spk03" in Path("d/cautions").read_text()


def test_words_that_may_be_speakers_or_devices_need_levels(emotk):
    for path in ("angry/phone/a", "angry/laptop/b", "sad/phone/c", "sad/laptop/d"):
        write(f"calls/{path}.wav", "")
    assert "--levels label,speaker if" in emotk.fails("prepare-data", "auto", "calls", "d")
    assert set(joined(emotk, "--levels", "label", "auto", "calls")[0].values()) == {""}


def test_whole_numbers_in_json_are_the_same_with_a_point(emotk):
    write("a.wav", ""), write("b.wav", "")
    write("t.jsonl", '{"path": "a.wav", "speaker": 3}\n{"path": "b.wav", "speaker": 3.0}')
    assert joined(emotk, "table", "t.jsonl")[0] == {"a": "3", "b": "3"}
