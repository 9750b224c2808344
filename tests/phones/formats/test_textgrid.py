import parselmouth
import pytest
from parselmouth.praat import call

from emotk.errors import EmotkError
from emotk.phones.formats.textgrid import format_tiers, read_speaker_tiers
from emotk.phones.intervals import Interval


def praat_grid(label):
    grid = call("Create TextGrid", 0, 1, "words tones phones", "tones")
    call(grid, "Set interval text", 1, 1, 'two\nlines! 3 "quoted"')
    call(grid, "Insert point", 2, 0.4, "H*")
    for time in (0.25, 0.5):
        call(grid, "Insert boundary", 3, time)
    call(grid, "Set interval text", 3, 2, label)
    return grid


@pytest.mark.parametrize("label", ["aa", "ʃ", '"a'])
@pytest.mark.parametrize("form", ["Save as text file", "Save as short text file"])
def test_reads_what_praat_writes(tmp_path, form, label):
    call(praat_grid(label), form, str(tmp_path / "grid"))
    assert read_speaker_tiers(tmp_path / "grid")[""] == [(0.25, 0.5, label)]
    assert read_speaker_tiers(tmp_path / "grid", "words")[""] == [(0, 1, 'two\nlines! 3 "quoted"')]
    with pytest.raises(EmotkError, match="'phones', 'words'"):
        read_speaker_tiers(tmp_path / "grid", "tones")


def test_praat_reads_what_is_written(tmp_path):
    text = format_tiers({"phones": [Interval(0.1, 0.2, '"ʃ'), Interval(0.2, 0.35, "aa")]}, 1.5)
    (tmp_path / "grid").write_text(text, "utf-8")
    grid = parselmouth.read(str(tmp_path / "grid"))
    queries = ("Get end time of interval", "Get label of interval")
    found = [tuple(call(grid, query, 1, n) for query in queries) for n in range(1, 5)]
    assert found == [(0.1, ""), (0.2, '"ʃ'), (0.35, "aa"), (1.5, "")]


def test_damaged_files(tmp_path):
    text = format_tiers({"phones": [Interval(0.1, 0.2, "aa")]}, 1)
    for damaged, message in [
        (text[:-30], "cut short"),
        (text.replace("0.1", "0,1"), "line 17: found '0,1'"),
        (text.replace("size = 3", "size = 999999999"), "cut short"),
        (text.replace("TextGrid", "Pitch"), "line 2"),
    ]:
        (tmp_path / "grid").write_text(damaged)
        with pytest.raises(EmotkError, match=message):
            read_speaker_tiers(tmp_path / "grid")
