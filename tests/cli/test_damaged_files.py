"""Whatever is done to a file, a command works or gives its own error: never a traceback.

For a long search, run pytest with --hypothesis-profile fuzz.
"""

import io
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import LINEAGE, ROOT, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from emotk import cli
from emotk.errors import EmotkError
from emotk.phones.formats.textgrid import format_tiers
from emotk.phones.intervals import Interval
from emotk.tables import specifiers
from emotk.tables.entry import Entry
from emotk.tables.formats import pipe
from emotk.tables.io import write_table
from emotk.tables.lineage import FORMAT_VERSION

# Each example starts by restoring the one file that it damages.
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LABELS = "align-phones --labels {} wav.scp out.ctm"
TEXTS = {
    "u.mlf": '#!MLF!#\n"*/u.rec"\n0 900000 m -2.5\n900000 2000000 iy\n.\n',
    "u.ctm": "u 1 0.0 0.1 m\nu 1 0.1 0.2 iy 0.9\n",
    "u.lablaut": "signal a\n#\n 0.1 -1 S\n 0.2 -1 i\t+lar\n 0.45 125 .\n",
    "u.TextGrid": format_tiers({"phones": [Interval(0.1, 0.2, "m")]}, 0.5),
    "wav.scp": "u clip.flac\n",
    "data/wav.scp": "u clip.flac\n",
    "data/segments": "a u 0.1 0.5 0\nb u 0.25 -1\n",
    "table.csv": 'path,speaker,label,start,end\nclip.flac,s,"a",0.5,1:00.25\nclip.flac,t,b,0,0.5\n',
    "isl/m.trl": "; title\nm_1: <uhm> +/we/+ we<L> can <:<#> me_ <B> _et:> <!1 x> .\n yes 1@\n;EOF\n",
    "isl/segments.tsv": "turn,path,start,end,speaker,meeting\nm_1,../clip.flac,0,1,s,m\n",
    "isl/votes.tsv": "turn,A,B\nm_1,a,a\n",
    "list.scp": "u feats.ark:2[0:1,0:0]\n",
    "options": "--frame-shift=20 # ms\n--rasta\n",
}
READERS = {
    "feats.ark": "copy-table {} out.ark",
    "text.ark": "copy-table {} out.ark",
    "list.scp": "copy-table {} out.ark",
    "htk/u.htk": "copy-table htk:htk out.ark",
    "pipe": "copy-table - out.ark",
    "arpa/neutral.arpa": "convert-ngram arpa out.h5",
    **dict.fromkeys(["u.mlf", "u.ctm", "u.lablaut", "u.TextGrid"], LABELS),
    "data/segments": "validate-data --num-threads 1 data",
    "table.csv": "prepare-data table {} out",
    "isl/m.trl": "prepare-data isl isl out",
    "options": "extract-feats --config {} wav.scp out.ark",
    "linear.tsv": "evaluate --in-sample {} train",
    "linear.tsv.lineage": "fuse --apply fuser.h5 linear.tsv adapted.tsv out.tsv",
    "result.json": "tabulate-results {}",
}
MODELS = {
    "feats.h5": "score --per-frame gmms.h5 {} out.tsv",
    "ubm.h5": "update-ubm {} statistics.h5 out.h5",
    "statistics.h5": "update-map ubm.h5 {} out.h5",
    "adapted.h5": "score --top-gauss 2 {} feats.h5 out.tsv",
    "gmms.h5": "score {} feats.h5 out.tsv",
    "warp.h5": "warp-feats --stats {} feats.h5 out.ark",
    "linear.h5": "score {} vectors.h5 out.tsv",
    "ngrams.h5": "score {} text out.tsv",
    "words.h5": "score {} text out.tsv",
    "fuser.h5": "fuse --apply {} linear.tsv adapted.tsv out.tsv",
    "system.h5": "predict {} clip.flac",
}
PIECES = [*'\n\t "[]{}<>,.:;-0', "1e999", "nan", "-1", "9" * 30, "²", "٣", "null", "[]", "\\", "\0"]
splices = st.lists(
    st.tuples(
        st.integers(0, 10**4),
        st.integers(0, 6),
        st.binary(max_size=4) | st.sampled_from(PIECES).map(str.encode),
    ),
    min_size=1,
    max_size=3,
)
ODD_VALUES = [None, "", "x", -1, 0, 1.5, 1e300, 10**30, float("nan"), True, [], {}, ["a"], "a\nb"]


@pytest.fixture
def samples(emotk, request):
    shutil.copytree(
        ROOT / f"tests/stored/format-{getattr(request, 'param', 1)}", ".", dirs_exist_ok=True
    )
    for name, text in TEXTS.items():
        write(name, text)
    rows = [Entry(key, np.ones((2, 2), "f4"), "s", 5, np.arange(2)) for key in "uv"]
    for specifier in ("feats.ark", "ark,t:text.ark", "htk:htk"):
        write_table(specifier, LINEAGE, rows)
    with Path("pipe").open("wb") as file:
        pipe.write_table(file, LINEAGE, rows)
    emotk("convert-ngram", "ngrams.h5", "arpa")
    emotk("evaluate", "--in-sample", "--json", "result.json", "linear.tsv", "train")
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def status_of(line):
    """Any exception but those that become a message comes through."""
    name, *arguments = shlex.split(line)
    return cli.run(name, arguments)


@pytest.mark.parametrize("name", READERS)
@in_one_folder
@given(changes=splices)
def test_spliced_bytes(samples, monkeypatch, name, changes):
    content = samples[Path(name)]
    for place, dropped, patch in changes:
        place %= len(content) + 1
        content = content[:place] + patch + content[place + dropped :]
    # In a list that would be a command.
    write(name, content.replace(b"|", b""))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert status_of(READERS[name].format(name)) in (0, 1, 2)


@pytest.mark.parametrize("name", [*READERS, *MODELS])
def test_the_samples_are_sound_until_they_are_damaged(samples, monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(samples[Path(name)])))
    assert status_of((READERS | MODELS)[name].format(name)) == 0


def altered(value, data):
    """JSON with one part left out or replaced, at any depth, in strings that hold JSON too."""
    if isinstance(value, str) and value.startswith(("{", "[{")):
        return json.dumps(altered(json.loads(value), data))
    if not value or not isinstance(value, dict | list) or data.draw(st.integers(0, 7)) == 7:
        return data.draw(st.sampled_from(ODD_VALUES))
    place = data.draw(
        st.sampled_from(list(value) if isinstance(value, dict) else range(len(value)))
    )
    value[place] = altered(value[place], data)
    if data.draw(st.integers(0, 5)) == 5:
        del value[place]
    return value


def altered_array(array, data):
    if array.dtype == np.uint8 and re.fullmatch(b".*\n", array.tobytes(), re.S):
        lines = altered(array.tobytes().decode().splitlines(), data)
        return np.frombuffer(
            "".join(
                f"{each}\n" for each in (lines if isinstance(lines, list) else [lines])
            ).encode(),
            "u1",
        )
    changes = [
        array[:-1],
        array[..., :-1],
        array[None],
        array * 0,
        array - 7.5,
        array * 1e30,
        array[:0],
    ]
    return changes[data.draw(st.integers(0, len(changes) - 1))]


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("samples", [1, FORMAT_VERSION], indirect=True)
@in_one_folder
@given(data=st.data())
def test_altered_datasets(samples, name, data):
    Path(name).unlink()  # a failed command may still hold it open
    with h5py.File(write(name, samples[Path(name)]), "r+") as file:
        own = [f"__emotk__/{each}" for each in file["__emotk__"]]
        records = [each for each in own if each.endswith(("/lineage", "/graph"))]
        names = [*sorted(set(file) - {"__emotk__"})[-12:], *own, *records * 4]
        chosen = data.draw(st.sampled_from(names))
        array = altered_array(file.pop(chosen)[()], data)
        if data.draw(st.integers(0, 9)) < 9:
            file[chosen] = array
    assert status_of(MODELS[name].format(name)) in (0, 1)
    assert status_of(f"show-info {name}") in (0, 1)


@in_one_folder
@given(data=st.data())
def test_altered_results(samples, data):
    write("result.json", json.dumps(altered(json.loads(samples[Path("result.json")]), data)))
    for view in ("systems", "class-counts", "phone-accuracy", "best"):
        assert status_of(f"tabulate-results --show {view} result.json") in (0, 1)


@given(st.lists(st.sampled_from(["ark", "scp", "h5", "htk", "t", "p", ".tsv", *",:|- a\n\0"])))
def test_any_specifier_is_understood_or_refused(parts):
    try:
        found = specifiers.parse("".join(parts))
    except EmotkError:
        return
    assert found.path and found.form in ("pipe", "h5", "scp", "ark", "htk", "tsv")
