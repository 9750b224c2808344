"""Steps written as docs/architecture.md says get lineage, packing and marks of leaks unasked."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, entries, write_pairs, write_voices

from emotk.data.directory import read_audio_list
from emotk.settings import Settings
from emotk.steps.front_ends.audio_step import AudioStep
from emotk.steps.step import Step
from emotk.steps.training import Learned
from emotk.systems import on_audio
from emotk.systems.on_tables import run_step
from emotk.tables.io import read_table, write_table
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.node import AUDIO, Node
from emotk.tables.training_set import TrainingSet

KEYS = [f"u{n}" for n in range(12)]
TRAIN = [key for n, key in enumerate(KEYS) if n // 2 % 3]
TEST = sorted(set(KEYS) - set(TRAIN))


class Pca(Step):
    kind = command = "pca"
    takes, gives = [DataKind.VECTORS], DataKind.VECTORS

    @classmethod
    def learn(cls, tables, settings):
        vectors = np.array([entry.values for entry in tables[0]])
        return Learned({"axes": np.linalg.svd(vectors - vectors.mean(axis=0))[2][:3]})

    def apply(self, batch, norm):
        axes = self.node.array("axes", 3, None)
        return [replace(entry, values=axes @ entry.values) for (entry,) in batch]


class Recogniser(AudioStep):
    kind = command = "recogniser"
    gives, rate, top_frequency = DataKind.TEXT, 8000, 4000

    def from_samples(self, utterance, blocks):
        crossings = np.mean(np.diff(np.sign(np.concatenate(list(blocks)))) != 0)
        return replace(utterance, symbols=["heard", f"rate{round(crossings * 30)}"])


def save(path, table):
    write_table(path, table.lineage, table, table.made_by)


@pytest.fixture
def vectors(emotk):
    write_voices(count=12)
    write_pairs("train", {key: ["low", "high"][int(key[1:]) % 2] for key in TRAIN})
    write_pairs("test", {key: ["low", "high"][int(key[1:]) % 2] for key in TEST})
    emotk("extract-feats", "--num-threads", 1, "--num-ceps", 2, "data", "mfcc.h5")
    emotk("pool-feats", "--num-threads", 1, "mfcc.h5", "vectors.h5")


def marks_after(emotk, pca):
    """Those of the test clips, from their features and from their audio."""
    save("reduced.pipe", run_step(pca, [read_table("vectors.h5")]))
    emotk("train-linear", "reduced.pipe", "train", "model.h5")
    for name, source in (("features", "reduced.pipe"), ("audio", "data")):
        emotk("score", "--num-threads", 1, "--keys", "test", "model.h5", source, f"{name}.tsv")
    assert_same("features.tsv", "audio.tsv", 1e-4)
    return {str(e.in_training) for n in ("features", "audio") for e in entries(f"{n}.tsv").values()}


def fitted_on(keys):
    return Pca.fit([read_table("vectors.h5", keys)], Settings()).model


def test_a_transform_fitted_on_test_clips_is_a_leak(emotk, vectors):
    assert marks_after(emotk, fitted_on(TRAIN)) == {"no"}
    assert "speaker-independent" in emotk("evaluate", "features.tsv", "test").out
    assert marks_after(emotk, fitted_on(KEYS)) == {"utterance"}
    assert "--in-sample" in emotk.fails("evaluate", "features.tsv", "test")
    emotk("pack-model", "model.h5", "packed.h5")
    emotk("score", "--num-threads", 1, "--keys", "test", "packed.h5", "data", "packed.tsv")
    assert "--in-sample" in emotk.fails("evaluate", "packed.tsv", "test")


def test_a_transform_that_keeps_no_record_of_its_data_vouches_for_nothing(emotk, vectors):
    assert marks_after(emotk, replace(fitted_on(TRAIN), training=TrainingSet())) == {"unknown"}


def test_a_model_refuses_the_output_of_another_fit(emotk, vectors):
    marks_after(emotk, fitted_on(TRAIN))
    save("other.h5", run_step(fitted_on(TEST), [read_table("vectors.h5")]))
    assert "Run pca again with the same model" in emotk.fails(
        "score", "model.h5", "other.h5", "s.tsv"
    )


def test_a_step_from_audio_to_text_needs_nothing_else(emotk, vectors):
    lineage = Lineage(stated_kind=DataKind.TEXT).then("recogniser", {})
    node = Node(Recogniser.kind, lineage, [AUDIO])
    save("words.h5", on_audio.run(node, read_audio_list("data"), "data", 1))
    emotk("train-ngram", "words.h5", "train", "model.h5")
    emotk("pack-model", "model.h5", "packed.h5")
    emotk("score", "model.h5", "words.h5", "words.tsv")
    emotk("score", "--num-threads", 1, "packed.h5", "data", "audio.tsv")
    assert_same("words.tsv", "audio.tsv")
    assert len(emotk("predict", "--num-threads", 1, "packed.h5", "data").out.splitlines()) == 13
    emotk("copy-table", "words.h5", "text:text")
    assert Path("text").read_text().startswith("u0 heard rate")
    emotk("copy-table", "text:text", "again.h5")
    assert entries("again.h5")["u3"].symbols == entries("words.h5")["u3"].symbols
    assert "transcripts, but" in emotk.fails("train-linear", "words.h5", "train", "m.h5")
    assert "text:" in emotk.fails("copy-table", "words.h5", "words.ark")


def test_a_step_that_reorders_its_batch_is_stopped(emotk, vectors, monkeypatch):
    monkeypatch.setattr(Pca, "apply", lambda self, batch, norm: [e for (e,) in reversed(batch)])
    with pytest.raises(RuntimeError, match="in the place of"):
        list(run_step(fitted_on(TRAIN), [read_table("vectors.h5")]))
