"""Tables as public corpora, annotation tools and spreadsheets write them."""

import datetime
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import soundfile
from helpers import write

from emotk.corpora.manifest.raters import krippendorff_alpha
from emotk.data.directory import read_data_dir
from emotk.data.ratings import read_ratings


@pytest.fixture(autouse=True)
def _audio(emotk):
    for name, seconds in {"a": 1, "b": 2, "c": 1, "talk": 4}.items():
        soundfile.write(f"{name}.wav", np.sin(np.arange(8000 * seconds)) / 2, 8000)


def imported(emotk, table, *options, name="t.csv"):
    emotk("prepare-data", *options, "table", write(name, table) if table else name, "d")
    return read_data_dir("d")


def spans(data):
    labels = data.columns.get("label", {})
    return [(Path(u.audio).stem, u.start, u.end, labels.get(u.key)) for u in data.utterances]


def notes():
    return Path("d/notes").read_text()


@pytest.mark.parametrize(
    ("headings", "cells", "span"),
    [
        ("start_ms,end_ms", '"1,000","2,500"', (1, 2.5)),
        ("start_ms,end_ms", '500,"1,250.5"', (0.5, 1.2505)),
        ("start_ms,end_ms", '"500,5","1250,000"', (0.5005, 1.25)),
        ("start_ms,end_ms", "500,1\u202f250", (0.5, 1.25)),
        ("start,end", '"1,000","2,500"', (1, 2.5)),
        ("start,end", "0 days 00:00:00.034000,0 days 00:00:01.870000", (0.034, 1.87)),
        ("start,end", "0 days,NaT", (0, None)),
        ("offset,duration", "1,0.5", (1, 1.5)),
        ("start,start_ms,end,End (ms)", "0:01.25,1250,2,2000", (1.25, 2)),
        (
            "Begin Time - hh:mm:ss.ms,Begin Time - ss.msec,End Time - ss.msec,End Time - msec,"
            "Duration - ss.msec,Duration - msec",
            "00:00:01.250,1.25,2.0,2000,0.75,750",
            (1.25, 2),
        ),
    ],
)
def test_times_in_any_spelling(emotk, headings, cells, span):
    assert spans(imported(emotk, f"file,{headings}\ntalk.wav,{cells}\n")) == [("talk", *span, None)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,start,start_ms,end\ntalk.wav,1,1500,2\n", "'start' is 1 but 'start_ms' is 1500"),
        ("file,start_ms,end_ms\ntalk.wav,500,1.500\n", "thousands or decimals"),
        ('file,label\na.wav,"{""choices"": [""x"", ""y""]}"\n', "is JSON"),
        ("file,label\na.wav,1.5\nb.wav,2.25\nc.wav,3\ntalk.wav,4.5\n", "--target label"),
        ("file,label,who\na.wav,x,1\na.wav,x,2\n", "--column rater="),
        ("file,rater1,rater2\na.wav,x,x\n", "--raters A,B,C"),
        ("file,Emotion A,Emotion B\na.wav,x,x\n", "--raters A,B,C"),
        ("file,rater,fold\na.wav,x,1\na.wav,y,2\n", "differ in their fold"),
    ],
)
def test_an_ambiguous_table_names_its_cause(emotk, table, cause):
    assert cause in emotk.fails("prepare-data", "table", write("t.csv", table), "d")


def test_emobox_json_lines(emotk):
    rows = [
        {"key": f"m-{name}", "wav": f"{name}.wav", "sample_rate": 8000, "emo": emo, "channel": 1}
        for name, emo in [("a", "angry"), ("b", "sad")]
    ]
    write("t.jsonl", "\n".join(map(json.dumps, rows)))
    assert "--column channels=channel" in emotk.fails("prepare-data", "table", "t.jsonl", "d")
    data = imported(emotk, None, "--column", "channels=channel", name="t.jsonl")
    assert data.columns["label"] == {"m-a": "angry", "m-b": "sad"}
    assert {each.channel for each in data.utterances} == {None}
    soundfile.write("a.wav", np.zeros((800, 2)), 8000)
    assert imported(emotk, "file,channel\na.wav,1\n").utterances[0].channel == 1
    assert imported(emotk, "file,channel\na.wav,1.0\n").utterances[0].channel == 1
    assert "line 2: not a JSON" in emotk.fails(
        "prepare-data", "table", write("t.jsonl", "{}\n["), "d"
    )


def test_a_workbook(emotk):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("clips")
    for row in (
        ["My corpus"],
        ["File", "Speaker", "Emotion", "Start", "End"],
        ["talk.wav", "03", "anger", 0.5, datetime.time(0, 0, 2)],
        [],
        ["a.wav", 7, "fear"],
    ):
        sheet.append(row)
    book.save("t.xlsx")
    data = imported(emotk, None, name="t.xlsx")
    assert spans(data) == [("a", 0, None, "fear"), ("talk", 0.5, 2, "anger")]
    assert [each.speaker for each in data.utterances] == ["7", "03"]
    assert "Excel workbook" in emotk.fails("prepare-data", "table", write("t.xlsx", "file\n"), "d")


def test_label_studio_regions(emotk):
    def cell(*regions):
        listed = [{"start": s, "end": e, "channel": 0, "labels": [name]} for s, e, name in regions]
        return '"' + json.dumps(listed).replace('"', '""') + '"'

    table = (
        f"audio,id,label,annotator\ntalk.wav,1,{cell((0.03, 1.87, 'anger'), (1.9, 3.6, 'sad'))},1\n"
        f"b.wav,2,{cell((0.1, 1.7, 'sad'))},1\n"
    )
    assert spans(imported(emotk, table)) == [
        ("b", 0.1, 1.7, "sad"),
        ("talk", 0.03, 1.87, "anger"),
        ("talk", 1.9, 3.6, "sad"),
    ]


def test_meld_counts_within_dialogues_and_times_within_episodes(emotk):
    write(
        "t.csv",
        "file,emotion,Dialogue_ID,Utterance_ID,StartTime,EndTime\n"
        'a.wav,x,0,0,"00:10:01,100","00:10:02,100"\nb.wav,y,1,0,"0:02:11,000","0:02:13,000"\n',
    )
    options = []
    for named in (
        "--column number=Utterance_ID",
        "--column source_start=StartTime --column source_end=EndTime",
    ):
        assert named in emotk.fails("prepare-data", *options, "table", "t.csv", "d")
        options += named.split()
    data = imported(emotk, None, *options)
    assert spans(data) == [("a", 0, None, "x"), ("b", 0, None, "y")]
    assert data.columns["session"] == {"a": "0", "b": "1"}


def test_msp_podcast_and_audio_in_another_folder(emotk):
    write("msp/Audios/p1.wav", ""), write("far/deep/p2.flac", "")
    table = "FileName,EmoClass,EmoAct,SpkrID,Split_Set\np1.wav,N,4.2,3,Test1\n"
    options = ["--column", "arousal=EmoAct", "--target", "arousal"]
    write("msp/Labels/labels.csv", table)
    assert "--audio-dir" in emotk.fails("prepare-data", "table", "msp/Labels/labels.csv", "d")
    data = imported(emotk, None, *options, "--audio-dir", "msp", name="msp/Labels/labels.csv")
    assert data.columns == {
        "label": {"p1": "N"},
        "split": {"p1": "Test1"},
        "arousal": {"p1": "4.2"},
    }
    assert data.utterances[0].speaker == "3"
    assert "--audio-dir" in emotk.fails("prepare-data", "table", write("t.csv", "file\np2\n"), "d")
    assert imported(emotk, None, "--audio-dir", "far").utterances[0].audio.endswith("deep/p2.flac")
    write("far/other/p2.wav", "")
    assert "could be" in emotk.fails("prepare-data", "--audio-dir", "far", "table", "t.csv", "d")


def test_unknown_is_not_a_speaker(emotk):
    data = imported(
        emotk, "file,spk\na.wav,Unknown\nb.wav,Jos\u00e9\nc.wav,jose\u0301\ntalk.wav,\n"
    )
    assert [each.speaker for each in data.utterances] == ["", "jos\u00e9", "jos\u00e9", ""]
    assert "speaker of 2 utterances is not known" in notes()


def test_ratings_may_be_missing(emotk):
    table = "file;label;Arousal;valence\na.wav;x;1,5;NA\nb.wav;;2;-3\nc.wav;y;;\n"
    imported(emotk, table, "--target", "arousal,valence")
    np.testing.assert_equal(
        read_ratings("d", ["arousal", "valence"]), {"a": [1.5, np.nan], "b": [2, -3]}
    )
    assert "arousal, label, valence" in emotk.fails(
        "prepare-data", "--target", "z", "table", "t.csv", "d"
    )
    assert "'x' is not a rating" in emotk.fails(
        "prepare-data", "--target", "label", "table", "t.csv", "d"
    )


def test_numbers_may_be_classes_or_ratings(emotk):
    rows = "file,start,end,emotion\n" + "".join(f"talk.wav,0,{n + 1},{n}\n" for n in range(7))
    assert len(set(imported(emotk, rows).columns["label"].values())) == 7
    rated = imported(emotk, rows.replace(",3\n", ",3.5\n"), "--target", "emotion")
    assert list(rated.columns) == ["emotion"] and "3.5" in rated.columns["emotion"].values()


VOTES = {"a": ["x", "X", "y"], "b": ["x", "y", "z"], "c": ["y", "", "y"]}
RATINGS = {"a": ["1", "2", "3"], "b": ["4", "NA", "5"], "c": ["2", "2", "2"]}


@pytest.mark.parametrize(
    ("headings", "options"),
    [
        ("rater1,rater2,rater3,arousal_1,arousal_2,arousal_3", ["--raters", "rater*,arousal=a*"]),
        ("Ann,Bo,Cy,p1,p2,p3", ["--raters", "Ann,Bo,Cy", "--raters", "arousal=p*"]),
        (None, []),
    ],
)
def test_raters_in_columns_or_rows(emotk, headings, options):
    if headings:
        rows = [",".join([f"{key}.wav", *VOTES[key], *RATINGS[key]]) for key in VOTES]
    else:
        rows = [f"{k}.wav,r{n},{VOTES[k][n]},{RATINGS[k][n]}" for n in range(3) for k in VOTES]
    table = "\n".join([f"file,{headings or 'annotator,label,arousal'}", *rows])
    data = imported(emotk, table, *options)
    assert data.columns == {"label": {"a": "x", "c": "y"}, "arousal": {"a": "2", "c": "2"}}
    # Of 8 votes, 3 are x, 4 y and 1 z; the clips' own disagreements are 2, 3 and 0.
    assert f"majority of 3 raters: Krippendorff's alpha {1 - 5 / (38 / 7):.2f}" in notes()
    assert "Dropped 1 utterance with no majority" in notes()
    rated = imported(emotk, table, "--target", "arousal", *options)
    assert rated.columns["arousal"] == {"a": "2", "b": "4.5", "c": "2"}


def test_ratings_of_several_raters_must_be_named(emotk):
    write("t.csv", "file,arousal_1,arousal_2\na.wav,1,2\n")
    error = emotk.fails("prepare-data", "--target", "arousal", "table", "t.csv", "d")
    assert "--raters arousal=A,B,C" in error


def test_alpha_of_krippendorffs_own_example():
    """Four observers and twelve units, from "Computing Krippendorff's Alpha-Reliability" (2011)."""
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    assert krippendorff_alpha([list(unit) for unit in units]) == pytest.approx(0.743, abs=5e-4)
    numbers = [list(map(float, unit)) for unit in units]
    assert krippendorff_alpha(numbers) == pytest.approx(0.849, abs=5e-4)


def test_labels_take_a_catch_all_and_tolerate_an_absent_one(emotk):
    table = "file,label\na.wav,angry\nb.wav,fear\nc.wav,calm\n"
    data = imported(emotk, table, "--labels", "anger,boredom,other=*")
    assert data.columns["label"] == {"a": "anger", "b": "other", "c": "other"}
    assert "No utterance has the label boredom" in notes()
    assert imported(emotk, table, "--labels", "x=fear,*").columns["label"]["c"] == "calm"
    assert "names angri" in emotk.fails(
        "prepare-data", "--labels", "angri,fear", "table", "t.csv", "d"
    )
