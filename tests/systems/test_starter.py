import csv
from pathlib import Path

import numpy as np
import pytest
from helpers import values, write_pairs

from emotk.systems.packing import model_path, read_system

CLASSES = ("anger", "happiness", "neutral", "sadness")


def test_the_starter_is_small_and_names_its_encoder():
    nodes = read_system("starter").nodes
    assert Path(model_path("starter")).stat().st_size < 2e6
    assert nodes[-1].file.lineage.classes == CLASSES
    settings = nodes[0].file.lineage.steps[0].settings
    assert (settings["model"], len(settings["revision"])) == ("openai/whisper-small", 40)


@pytest.mark.slow
def test_on_polish_speech_it_is_honest_and_survives_adapting_to_neutral_calls(emotk, real_data):
    pytest.importorskip("onnx", reason="the encoder extra is not installed")
    with (real_data / "nemo/corpus.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    paths = {c: [real_data / "nemo" / r["path"] for r in rows if r["label"] == c] for c in CLASSES}
    test = {f"{name}-{at}": p for name in CLASSES for at, p in enumerate(paths[name][::6])}
    calls = [*paths["neutral"][1::4], *(paths[name][50] for name in CLASSES)]
    write_pairs("test.scp", test), write_pairs("calls.scp", enumerate(calls))
    emotk(
        "extract-feats",
        "--type",
        "encoder",
        "--normalise-frames",
        "--deviation-step",
        3,
        "test.scp",
        "test.h5",
    )

    def recalls_and_confidence(model):
        emotk("score", model, "test.h5", "scores.tsv")
        scores = values("scores.tsv")
        recalls = [
            np.mean([row.argmax() == at for key, row in scores.items() if key.startswith(name)])
            for at, name in enumerate(CLASSES)
        ]
        return np.array(recalls), np.mean([row.max() for row in scores.values()])

    before, confidence = recalls_and_confidence("starter")
    assert before.mean() > 0.45
    assert abs(confidence - before.mean()) < 0.2
    emotk("adapt-model", "starter", "calls.scp", "adapted.h5")
    after, _ = recalls_and_confidence("adapted.h5")
    assert after.mean() > before.mean() - 0.05
    assert after[CLASSES.index("neutral")] > 0.7
