import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import write, write_pairs
from matplotlib.image import imread

LONG = "<script>a</script> a customer who is very angry indeed about $5 and $6"


@pytest.fixture
def result(emotk):
    """Four segments of one call, of which the last is a confident error."""
    write("s.tsv", f"utt\t{LONG}\tother\nu\t.9\t.1\nv\t.2\t.8\nw\t.6\t.4\nx\t.99\t.01\n")
    write_pairs("data/utt2label", zip("uvwx", [LONG, "other"] * 2, strict=True))
    write_pairs("data/utt2spk", zip("uvwx", ["Ann", "Ann", "Bo", "Bo"], strict=True))
    write_pairs("data/segments", {key: f"call {at} {at + 0.5}" for at, key in enumerate("uvwx")})
    write("data/wav.scp", 'call a "b" #1.wav\n')
    soundfile.write('a "b" #1.wav', np.zeros(32000), 8000)
    emotk("evaluate", "--json", "r.json", "s.tsv", "data")
    return "r.json"


def page(emotk, *arguments, figures=False):
    emotk("write-report", "--figures", str(figures).lower(), *arguments, "out/page.html")
    return Path("out/page.html").read_text()


def test_cautions_come_first_and_conditions_show_confidence(emotk, result):
    write("cautions", "\ufeffOne <agent> is in every call.\r\n\r\nSpeakers follow the label.")
    options = ["--cautions", "cautions", "--subtitle", "A to B", "--condition", "babble=r.json"]
    text = page(emotk, *options, result)
    expected = ["A to B", "One &lt;agent&gt; is", "Speakers follow the", "<b>75.0%</b>", "<td>Bo"]
    assert sorted(expected, key=text.index) == expected
    assert text.count('class="caution"') == 3  # with that of the unknown protocol
    row = re.sub("<small>.*?</small>|<.*?>", " ", re.search("<td>babble.*", text)[0]).split()
    assert row[:2] + row[4:] == ["babble", "75.0", "4"]
    assert float(row[2]) == pytest.approx(100 * np.mean([0.9, 0.8, 0.6, 0.99]), abs=0.06)
    assert "<script>" not in text


def test_errors_play_only_audio_that_is_at_hand(emotk, result):
    assert 'src="../a%20%22b%22%20%231.wav#t=3.000,3.500"' in page(emotk, result)
    Path('a "b" #1.wav').unlink()
    text = page(emotk, result)
    assert "#1.wav, from 3.0 s to 3.5 s" in text
    assert "<audio" not in text


def test_a_result_of_the_first_release_gives_a_page(emotk):
    assert "<b>66.7%</b>" in page(emotk, Path(__file__).parents[1] / "stored/result-format-1.json")


@pytest.mark.parametrize(
    ("field", "value"),
    [("protocol", "fair"), ("uar", 7), ("accuracy", None), ("per_class", []), ("errors", [{}])],
)
def test_a_damaged_result_is_named_and_gives_no_page(emotk, result, field, value):
    write("bad.json", json.dumps(json.loads(Path(result).read_text()) | {field: value}))
    error = emotk.fails("write-report", "--figures", "false", "bad.json", "page.html")
    assert "bad.json is not a result of evaluate --json, or is damaged" in error
    assert not Path("page.html").exists()


@pytest.mark.slow
def test_ratings_get_a_point_each(emotk, result):
    write("s.tsv", "utt\tarousal\nu\t1\nv\t2\nw\t4\nx\t0\n")
    write("data/utt2arousal", "u 1\nv 2\nw 4\n")
    emotk("evaluate", "--target", "arousal", "--json", "rated.json", "s.tsv", "data")
    text = page(emotk, "rated.json", figures=True)
    dots = re.search('<g id="PathCollection_1">.*?</g>', text, re.S)[0]
    x, y = np.array(sorted(re.findall(r'<use [^>]* x="(.*?)" y="(.*?)"', dots)), float).T
    for axis in (x, -y):
        np.testing.assert_allclose(np.sort(axis - axis.min()) / np.ptp(axis), [0, 1 / 3, 1], 1e-4)
    assert "<b>1.000</b>" in text
    assert "one kind" in emotk.fails("write-report", "rated.json", result, "page.html")


@pytest.mark.slow
def test_figures_clip_no_label_and_do_not_outlive_their_result(emotk, result):
    text = page(emotk, result, figures=True)
    assert text.count("<svg") == 4 and "<script>" not in text
    assert f">{html.escape(LONG)}</text>" in text
    assert page(emotk, result, figures=True) == text
    pictures = sorted(Path("out/page-figures").glob("*.png"))
    assert len(pictures) == 5
    for path in pictures:
        pixels = imread(path)
        assert (pixels[[0, -1]] == 1).all(), path
        assert (pixels[:, [0, -1]] == 1).all(), path
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    page(emotk, result)
    assert not list(Path("out/page-figures").iterdir())


@pytest.mark.slow
def test_a_page_alone_needs_no_matplotlib(result):
    code = (
        "import sys; from emotk import cli; "
        "sys.exit(cli.run('write-report', sys.argv[1:]) or 'matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "--figures=false", result, "p.html"], check=True)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser_the_page_fits_and_finds_the_segment(emotk, result):
    probe = """<script>
      const audio = document.querySelector("audio"), root = document.documentElement;
      audio.onloadedmetadata = () => document.title = [
        audio.duration, audio.currentTime, document.scripts.length,
        root.scrollWidth <= root.clientWidth];
      audio.preload = "auto"; audio.load();
    </script>"""
    write("moved.html", page(emotk, result, figures=True) + probe)
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
      --disable-background-networking --disable-component-update --user-data-dir=profile
      --window-size=1100,900 --virtual-time-budget=5000""".split()  # noqa: SIM905
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, Path("moved.html").resolve().as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert re.search("<title>(.*)</title>", shown.stdout)[1] == "4,3,1,true"
