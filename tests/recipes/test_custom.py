"""Options of the custom recipe that the manual's study does not use."""

import shutil
from pathlib import Path

import pytest
from helpers import values, write
from tiny_recipes import made, run, write_corpus

from emotk.tables.io import read_table

pytestmark = pytest.mark.slow


def test_cautions_stand_at_the_top_and_a_folder_may_change_from_classes_to_ratings(emotk):
    write_corpus("audio", speakers=2)
    rows = [f"u{n}.wav,s{n % 2}{n // 4},{['calm', '<b>'][n % 2]},{n % 2}" for n in range(8)]
    write("lists/table.csv", "\n".join(["path,speaker,How it went,arousal", *rows]))
    options = (
        "--corpus lists/table.csv --audio-dir audio --column 'label=How it went' "
        "--streams voice --augment 0 --folds 2 --nj 1 --exp e"
    )
    top, _, rest = run("custom", options).stdout.partition("\n## ")
    assert "nearly determine the label" in top
    assert "nearly determine the label" not in rest
    assert "nearly determine the label" in Path("e/report.html").read_text()
    assert "CCC" in run("custom", f"{options} --target arousal").stdout
    assert values("e/scores.tsv")["u0"].shape == (1,)


def test_the_encoder_hears_the_given_rate_and_changed_weights_redo_its_features(emotk):
    from encoders.test_encoder import write_whisper  # which skips without the encoder extra

    options = (
        f"--corpus {write_corpus('c', 2, 2)} --system encoder --encoder model --streams encoder "
        "--sample-rate 8000 --augment 0 --folds none --nj 1 --exp e"
    )
    cache = {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    write_whisper()
    run("custom", options, **cache)
    assert read_table("e/feats/encoder.scp").lineage.operations[0].settings["sample-rate"] == 8000
    assert Path("e/model.h5").exists()
    before = made("e/feats")
    shutil.rmtree("model")
    write_whisper(seed=1)
    run("custom", f"{options} --stop-stage 2", **cache)
    assert made("e/feats") != before
    assert not Path("e/model.h5").exists()
