"""The README's accuracy, from audio, on real speech."""

import pytest
from helpers import ROOT, result, shell


@pytest.mark.slow
def test_the_classic_system_keeps_its_recall_on_emodb(emotk, real_data):
    done = shell(f"'{ROOT}/recipes/emodb/run.sh' --corpus '{real_data}/emodb' --exp exp")
    assert done.returncode == 0, done.stderr
    emotk("evaluate", "--json", "result.json", "exp/scores.tsv", "exp/data/utt2label")
    found = result("result.json")
    assert (found["protocol"], found["count"]) == ("speaker-independent", 535)
    # Rounding on another processor moves the figure by up to about a point.
    assert found["uar"] > 0.84
