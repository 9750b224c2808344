import csv
from pathlib import Path

import numpy as np
import pytest
import soundfile

from emotk.phones.alphabets import SETHU_CLASSES
from emotk.phones.formats.ctm import read_ctm
from emotk.phones.formats.textgrid import format_tiers, read_speaker_tiers
from emotk.phones.frame_phones import phones_of_frames
from emotk.phones.intervals import Interval


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def bursts(seed, seconds=1.0):
    """A buzz and a hiss between pauses: not speech, but enough to be given phones."""
    time = np.arange(round(16000 * seconds)) / 16000
    buzz = sum(np.sin(2 * np.pi * (110 + 9 * seed) * n * time) / n for n in range(1, 25))
    hiss = np.random.default_rng(seed).normal(size=len(time))
    part = time % 1
    return 0.1 * buzz * ((part > 0.2) & (part < 0.5)) + 0.05 * hiss * ((part > 0.5) & (part < 0.7))


def write_audio(signals):
    for key, samples in signals.items():
        soundfile.write(f"{key}.wav", samples, 16000)
    write("data/wav.scp", "".join(f"{key} {key}.wav\n" for key in signals))


GRID = format_tiers({"phones": [Interval(0.1, 0.2, "ʃ"), Interval(0.2, 0.45, "iː")]}, 0.5)
HTK = "000000 1000000 pau -20.5\n1000000 2000000 sh -9.25\n2000000 4500000 iy -3\n"
EXPECTED = "u 1 0.100 0.100 fr\nu 1 0.200 0.250 iy\n"
LABLAUT = "signal a\n#\n 0.1 -1 S\n 0.2 -1 i\t+lar\t2\n 0.3 -1 \t-lar\n 0.45 125 .\t-eng\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("u.rec", HTK),
        ("take.lab", HTK + "///\n0 4500000 aa\n"),
        ("all.mlf", f'#!MLF!#\n"*/other.rec"\n0 900000 m\n.\n"*/take.rec"\n{HTK}.\n'),
        ("all.ctm", "u A 0 0.1 SIL\nu A 0.1 0.1 SH_B\nu A 0.2 0.25 IY1_E\n"),
        ("deep/take.TextGrid", GRID),
        ("take.PHN", "0 1600 h#\n1600 3200 sh\n3200 7200 iy\n"),
        ("takexx.lablaut", LABLAUT),
    ],
)
def test_every_format_from_a_file_or_a_folder(emotk, name, text):
    write("wav.scp", "u audio/take.wav\nbare audio/bare.wav\n")
    write(f"labels/{name}", "\ufeff" + text.replace("\n", "\r\n\r\n"))
    for path in ("labels", f"labels/{name}"):
        outcome = emotk("align-phones", "--labels", path, "wav.scp", "-")
        assert outcome.out == EXPECTED
        assert "1 utterance without labels: bare" in outcome.err


def test_units_of_time(emotk):
    write("wav.scp", "u u.wav\n")
    write("u.lab", "0.1\t0.2\tsh\n0.2\t0.45\tiy\n")
    arguments = ("--labels", "u.lab", "wav.scp", "-")
    assert "--label-format" in emotk.fails("align-phones", *arguments)
    assert emotk("align-phones", "--label-format=seconds", *arguments).out == EXPECTED
    write("u.lab", "800 1600 sh\n1600 3600 iy\n")
    options = ("--label-format=timit", "--label-rate=8000")
    assert emotk("align-phones", *options, *arguments).out == EXPECTED


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"u.rec": "sh\niy\n"}, "u.rec, line 1: 'sh' is not `start end phone`"),
        ({"u.mlf": f'#!MLF!#\n"*/u.rec"\n{HTK}'}, "cut short"),
        ({"u.mlf": '#!MLF!#\n"*" -> "labels"\n'}, "give --labels the folder"),
        ({"u.lablaut": LABLAUT[:-18]}, "cut short"),
        ({"u.rec": HTK, "u.TextGrid": GRID}, "several sets of labels"),
        ({"v.rec": HTK}, "no labels for u; it names v"),
        ({"u.rec": ""}, "it is empty"),
        ({"u.wrd": HTK}, "no label files"),
        ({"u.ctm": "u 1 0 1 17\nu 1 1 1 17\n"}, "lacks most of the symbols: 17 (2)"),
    ],
)
def test_bad_labels_leave_no_output(emotk, files, message):
    write("wav.scp", "u u.wav\n")
    for name, text in files.items():
        write(f"labels/{name}", text)
    assert message in emotk.fails("align-phones", "--labels", "labels", "wav.scp", "out.ctm")
    assert not Path("out.ctm").exists()


def test_labels_of_a_recording_are_cut_and_those_of_an_utterance_are_not(emotk):
    write("data/wav.scp", "rec take.wav\n")
    write("data/segments", "a rec 10.5 12\nb rec 12 -1\nc rec 3 4\n")
    write("in.ctm", "rec 1 10 1 m\nrec 1 11 2 aa\nc 1 0.5 0.2 n\n")
    assert emotk("align-phones", "--labels", "in.ctm", "data", "-").out.splitlines() == [
        *("a 1 0.000 0.500 m", "a 1 0.500 1.000 aa", "b 1 0.000 1.000 aa", "c 1 0.500 0.200 n")
    ]


def test_a_segment_named_like_its_recording(emotk):
    write("data/wav.scp", "u u.wav\n")
    write("data/segments", "u u 10 11\n")
    for start in (10.1, 0.1):
        write("in.ctm", f"u 1 {start} 0.1 sh\nu 1 {start + 0.1} 0.25 iy\n")
        assert emotk("align-phones", "--labels", "in.ctm", "data", "-").out == EXPECTED


def test_one_stem_in_several_folders(emotk):
    write("wav.scp", "".join(f"{each} audio/{each}/sa1.wav\n" for each in "abc"))
    write("labels/a/sa1.phn", "0 1600 m\n")
    write("labels/b/sa1.phn", "0 1600 n\n")
    write("labels/c/sa2.phn", "0 1600 l\n")
    outcome = emotk("align-phones", "--labels", "labels", "wav.scp", "-")
    assert outcome.out == "a 1 0.000 0.100 m\nb 1 0.000 0.100 n\n"
    assert "without labels: c" in outcome.err
    assert "fits both" in emotk.fails("align-phones", "--labels=labels/a/sa1.phn", "wav.scp", "-")


def test_symbols_outside_the_map_are_counted(emotk):
    write("wav.scp", "u u.wav\n")
    write("u.rec", HTK + "4500000 5000000 click\n")
    outcome = emotk("align-phones", "--labels", "u.rec", "wav.scp", "-")
    assert outcome.out == EXPECTED
    assert "phone map lacks: click (1)" in outcome.err
    kept = emotk("align-phones", "--labels", "u.rec", "--phone-map=none", "wav.scp", "-").out
    assert kept.split()[4::5] == ["pau", "sh", "iy", "click"]


def test_textgrids_come_back_as_they_went(emotk):
    write("wav.scp", "spk/u take.wav\n")
    write("take.rec", HTK)
    emotk("align-phones", "--labels", "take.rec", "--textgrids", "wav.scp", "grids")
    (grid,) = Path("grids").iterdir()
    assert read_speaker_tiers(grid)[""] == [(0.1, 0.2, "fr"), (0.2, 0.45, "iy")]
    outcome = emotk("align-phones", "--labels", "grids", "wav.scp", "-")
    assert outcome.out == EXPECTED.replace("u ", "spk/u ")


@pytest.mark.slow
def test_audio_without_speech_has_no_phones(emotk):
    hiss = np.random.default_rng(0).normal(0, 0.01, 16000)
    write_audio({"a": [], "b": hiss[:160], "c": hiss * 0, "d": hiss * 0 + 0.3, "e": hiss})
    write("data/text", "a hello\nb hello\nc hello\nd\n")
    outcome = emotk("align-phones", "data", "-")
    assert outcome.out == ""
    assert "phone loop (the audio has no speech): a, b, c" in outcome.err
    assert "without a transcript: d, e" in outcome.err
    assert "without a phone: a, b, c, d, e" in outcome.err


@pytest.mark.slow
def test_shards_and_threads_give_the_same_lines(emotk):
    write_audio({f"u{seed}": bursts(seed) / (1 + 5 * seed) for seed in range(3)})
    whole = emotk("align-phones", "--num-threads=2", "data", "-").out
    assert set(whole.split()[::5]) == {"u0", "u1", "u2"}
    assert set(whole.split()[4::5]) <= set(SETHU_CLASSES)
    shards = []
    for key in ("u2", "u1", "u0"):
        write("keys", key)
        shards.insert(0, emotk("align-phones", "--num-threads=1", "--keys=keys", "data", "-").out)
    assert "".join(shards) == whole


@pytest.mark.slow
def test_useless_transcripts_do_not_lose_the_utterance(emotk):
    write_audio({"a": bursts(0), "b": bursts(1)})
    write("data/text", "a " + "extraordinary " * 20 + "\nb <Laugh> 你好\n")
    outcome = emotk("align-phones", "data", "-")
    assert "too long for the audio): a" in outcome.err
    assert "no word of the English dictionary): b" in outcome.err
    assert outcome.out == emotk("align-phones", "--ignore-text", "data", "-").out != ""


@pytest.mark.slow
def test_a_long_recording_keeps_time_across_windows(emotk, monkeypatch):
    monkeypatch.setattr("emotk.phones.align.aligner.MAX_ALIGNED_SECONDS", 20)
    write_audio({"long": bursts(0, 27)})
    write("data/text", "long hello\n")
    assert "too long to align" in emotk("align-phones", "data", "out.ctm").err
    segments = read_ctm("out.ctm")["long"]
    assert all(phones_of_frames(segments, np.arange(27) + 0.55, 0.1))
    assert not any(phones_of_frames(segments, np.arange(27) + 0.9, 0.1))


@pytest.mark.slow
def test_options_that_do_not_fit(emotk):
    write("wav.scp", "u u.wav\n")
    write("text", "other hello\n")
    for options, message in [
        (["--text=text"], "none of the keys"),
        (["--text=text", "--labels=x"], "no meaning with --labels"),
        (["--tier=phones"], "no meaning without --labels"),
        (["--phone-map=setu"], "not sethu, none or a file"),
        (["--textgrids"], "must be a folder"),
    ]:
        assert message in emotk.fails("align-phones", *options, "wav.scp", "-")


@pytest.mark.slow
def test_accuracy_on_timit(emotk, real_data):
    with (real_data / "timit/corpus.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))[::6]
    paths = (real_data / "timit" / row["path"] for row in rows)
    write("data/wav.scp", "".join(f"u{n} {path}\n" for n, path in enumerate(paths)))
    write("data/text", "".join(f"u{n} {row['text']}\n" for n, row in enumerate(rows)))

    def frames(*options):
        emotk("align-phones", *options, "data", "out.ctm")
        ctm, starts = read_ctm("out.ctm"), np.arange(800) / 100
        return np.array([phones_of_frames(ctm[key], starts, 0.01) for key in ctm])

    truth = frames("--labels", real_data / "timit")
    assert np.mean((frames() == truth)[truth != ""]) > 0.79
    assert np.mean((frames("--ignore-text") == truth)[truth != ""]) > 0.70


def test_emodb_labels(emotk, real_data):
    paths = sorted((real_data / "emodb/wav").glob("*.wav"))
    write("wav.scp", "".join(f"{path.stem} {path}\n" for path in paths))
    outcome = emotk("align-phones", "--labels", real_data / "emodb/lablaut", "wav.scp", "out.ctm")
    assert "2 utterances without labels: 08a01Ab, 08a01Wa" in outcome.err
    assert "phone map lacks: 8 (2)\n" in outcome.err
    # "Der Lappen", in which a burst counts as a stop and the last syllable has no vowel.
    opening = [each.phone for each in read_ctm("out.ctm")["03a01Fa"][:8]]
    assert opening == ["fr", "fr", "eh", "l", "aa", "fr", "fr", "m"]


def test_each_speaker_gets_their_own_tier(emotk):
    tiers = {
        "Ann - words": [Interval(0.2, 0.6, "no")],
        "Ann - phones": [Interval(0.2, 0.4, "N"), Interval(0.4, 0.6, "OW1")],
        "Bo - words": [Interval(0.5, 0.9, "me")],
        "Bo - phones": [Interval(0.5, 0.7, "M"), Interval(0.7, 0.9, "IY1")],
    }
    write("talk.TextGrid", format_tiers(tiers, 1))
    write("d/wav.scp", "talk talk.wav\n")
    write("d/segments", "a talk 0 1\nb talk 0.5 1\n")
    write("d/utt2spk", "a Ann\nb bo\n")
    arguments = ("--labels", "talk.TextGrid", "--phone-map", "none", "d", "-")
    assert emotk("align-phones", *arguments).out == (
        "a 1 0.200 0.200 N\na 1 0.400 0.200 OW1\nb 1 0.000 0.200 M\nb 1 0.200 0.200 IY1\n"
    )
    words = emotk("align-phones", "--tier", "words", *arguments).out
    assert words == "a 1 0.200 0.400 no\nb 1 0.000 0.400 me\n"
    write("d/utt2spk", "a Ann\nb Cy\n")
    assert "tiers for Ann, Bo, but the speaker of b is Cy" in emotk.fails(
        "align-phones", *arguments
    )


@pytest.mark.parametrize("names", ["AB", "12", "01"])
def test_a_ctms_channels_go_to_their_own_utterances(emotk, names):
    write("calls.ctm", f"call {names[0]} 0.1 0.3 m\ncall {names[1]} 0.2 0.3 n\n")
    expected = "a 1 0.100 0.300 m\nb 1 0.200 0.300 n\n"
    write("d/wav.scp", "call call.wav\n")
    write("d/segments", "a call 0 1 0\nb call 0 1 1\n")
    assert emotk("align-phones", "--labels", "calls.ctm", "d", "-").out == expected
    write("e/wav.scp", "call-A sph2pipe -c 1 x.sph |\ncall-B sph2pipe -c 2 x.sph |\n")
    write("e/segments", "a call-A 0 1\nb call-B 0 1\n")
    write("e/reco2file_and_channel", "call-A call A\ncall-B call B\n")
    assert emotk("align-phones", "--labels", "calls.ctm", "e", "-").out == expected
    arguments = ("--labels", "calls.ctm", "d/wav.scp", "-")
    assert emotk("align-phones", "--channel", 1, *arguments).out == "call 1 0.200 0.300 n\n"
    assert "--channel chooses one" in emotk.fails("align-phones", *arguments)
