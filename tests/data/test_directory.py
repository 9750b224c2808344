import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import write, write_pairs

from emotk.corpora.loading import load_corpus
from emotk.data.directory import read_data_dir, write_data_dir
from emotk.data.speakers import read_speakers
from emotk.errors import EmotkError
from emotk.tables.text.names import comparable_speaker


def test_any_column_survives_import_subset_and_writing(emotk):
    write("a.wav", ""), write("b.wav", "")
    write("t.csv", "path,label,Age group,arousal\na.wav,x,old,\nb.wav,y,young,2.5\n")
    emotk("prepare-data", "table", "t.csv", "data")
    write("data/utt2dur", "a 1\ngone 2\n"), write("data/utt2label.bak", "a z\n")
    write_data_dir("part", read_data_dir("data").subset(["a"]))
    assert read_data_dir("part").columns == {
        "label": {"a": "x"},
        "age_group": {"a": "old"},
        "arousal": {},
        "dur": {"a": "1"},
    }
    emotk("prepare-data", "table", write("t.csv", "path,label\na.wav,x\n"), "data")
    assert not Path("data/utt2arousal").exists() and Path("data/utt2dur").exists()


def test_a_corpus_in_any_form_may_have_labels_for_some(emotk):
    write("c/anger/a.wav", ""), write("c/b.wav", "")
    write("t.csv", "path,label\nc/anger/a.wav,anger\nc/b.wav,\n")
    write("d/wav.scp", "a c/anger/a.wav\nb c/b.wav\n"), write("d/utt2label", "a anger\n")
    for source in ("c", "t.csv", "d", "d/wav.scp"):
        data = load_corpus(source).data
        assert sorted(each.key for each in data.utterances) == ["a", "b"]
        assert data.columns == {"label": {"a": "anger"}}
    for source in ("c/anger", write("list.scp", "a c/anger/a.wav\n")):
        assert not load_corpus(source).data.columns.get("label")
    with pytest.raises(EmotkError, match="no line for b"):
        read_data_dir("d")


def test_one_person_has_one_name():
    decomposed = unicodedata.normalize("NFD", "José")
    for names in (["Spk03", "spk03", "sp0.9-spk03", "spk03_sp1.1"], ["José", decomposed]):
        assert len({comparable_speaker(name) for name in names}) == 1
    assert {comparable_speaker(n) for n in ("Unknown", "N/A", "<unk>", "?", "", "NaN")} == {""}
    assert len({comparable_speaker(n) for n in ("01", "1", "unknown1", "Jose", "José", "")}) == 6


def test_kaldis_copies_keep_their_speaker_and_original(emotk):
    speakers = {"a": "03", "sp0.9-a": "sp0.9-03", "rev-a": "rev-03", "b": "Unknown"}
    write_pairs("d/utt2spk", speakers), write_pairs("d/wav.scp", dict.fromkeys(speakers, "x.wav"))
    assert read_data_dir("d").columns["uniq"]["sp0.9-a"] == "a"
    write("d/utt2uniq", "rev-a a\n")
    write_data_dir("again", read_data_dir("d"))
    for folder in ("d", "again"):
        assert read_speakers(f"{folder}/utt2spk") == dict.fromkeys(speakers, "03") | {"b": ""}
        assert read_data_dir(folder).columns["uniq"] == dict.fromkeys(speakers, "a") | {"b": "b"}


def test_a_directory_for_kaldi(emotk):
    samples = np.random.default_rng(0).integers(-9999, 9999, (8000, 2), np.int16)
    soundfile.write("call.flac", samples, 8000), soundfile.write("plain.wav", samples[:, 0], 8000)
    rows = ["z,call.flac,Ann,1,0.25", "b,call.flac,Ann-Marie,0,", "a,plain.wav,Bo,,"]
    table = write("t.csv", "\n".join(["key,path,speaker,channel,start", *rows]))
    emotk("prepare-data", "--kaldi", "table", table, "d")
    pairs = [line.split() for line in Path("d/utt2spk").read_text().splitlines()]
    assert pairs == sorted(pairs) == sorted(pairs, key=lambda pair: pair[::-1])
    assert not Path("d/segments").exists()
    data = read_data_dir("d")
    audio = {data.columns["old_key"][each.key]: each.audio for each in data.utterances}
    assert Path(audio["a"]).samefile("plain.wav")
    np.testing.assert_array_equal(soundfile.read(audio["z"], dtype="int16")[0], samples[2000:, 1])
