"""extract-feats: the names of the columns, and several streams from one pass."""

import pytest
from helpers import assert_same, entries, front_end_of, write_voices

from emotk.audio import clips
from emotk.features.types import TYPES
from emotk.tables.io import read_table


@pytest.mark.parametrize("kind", sorted(TYPES.keys() - {"encoder"}))
def test_every_column_has_its_own_name(emotk, kind):
    emotk("extract-feats", "--type", kind, write_voices(count=1), "feats.h5")
    columns = read_table("feats.h5").lineage.columns
    assert len(set(columns)) == len(columns) == entries("feats.h5")["u0"].values.shape[1]


@pytest.mark.slow
@pytest.mark.parametrize("memory", [2**24, 1])
def test_streams_of_one_pass_equal_those_made_alone(emotk, monkeypatch, memory):
    monkeypatch.setattr(clips, "_MOST_KEPT_SAMPLES", memory)
    emotk("augment-data", "--copies", 4, write_voices(count=2, rate=22050), "all")
    streams = {"voice": "--type voice", "low": "--type mfcc-low --speech-only --frame-length 64"}
    also = [word for name, text in streams.items() for word in ("--also", text, f"{name}.h5")]
    emotk("extract-feats", "--num-threads", 1, *also, "all", "mfcc.h5")
    for name, text in {**streams, "mfcc": ""}.items():
        emotk("extract-feats", "--num-threads", 1, *text.split(), "all", "alone.h5")
        assert_same(f"{name}.h5", "alone.h5")
        assert read_table(f"{name}.h5").lineage == read_table("alone.h5").lineage
        assert entries(f"{name}.h5")["u1"].fingerprint == entries("alone.h5")["u1"].fingerprint


def test_bad_further_streams_are_refused_before_any_work(emotk):
    write_voices(count=1)
    assert "--channel" in emotk.fails("extract-feats", "--also", "--channel 0", "a.h5", "data", "b")
    assert "one table" in emotk.fails(
        "extract-feats", "--also", "--type f0", "a.h5", "data", "a.h5"
    )


@pytest.mark.parametrize("kind", sorted(TYPES.keys() - {"encoder"}))
def test_lineage_has_the_rate_that_was_used(emotk, kind):
    emotk(
        "extract-feats", "--type", kind, "--sample-rate", 22050, write_voices(count=1), "feats.h5"
    )
    (step,) = read_table("feats.h5").lineage.operations
    assert step.settings["sample-rate"] == front_end_of(step.settings).rate
