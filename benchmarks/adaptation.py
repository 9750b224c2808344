"""Print the tables of docs/adapting.md.

Usage: python benchmarks/adaptation.py DATA_FOLDER [starter] [corpora]

`starter` tests the model that ships on RAVDESS and nEMO, as it is and adapted. It computes each
clip's vector once, and then calls what adapt-model calls. Where that refuses, the starter is
tested in its place. `corpora` runs the recipe that leaves each
of three corpora out in turn. The default is both.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from emotk.adapt.adaptation import adapt
from emotk.adapt.examples import LinearSystem, read_examples
from emotk.audio.reading import map_clips
from emotk.corpora.loading import load_corpus
from emotk.errors import EmotkError
from emotk.models.calm import reweighted
from emotk.parallel import available_cores
from emotk.systems.graph import Graph
from emotk.systems.packing import read_system
from emotk.tables.node import in_order

CLASSES = ("anger", "happiness", "neutral", "sadness")
DRAWS = 10
SKEWED_LABELS = {
    "40 labels of anger and sadness": (20, 0, 0, 20),
    "40 labels of anger and neutral": (20, 0, 20, 0),
    "75 labels, 60 of them neutral": (5, 5, 60, 5),
}


def examples_of(system, corpus):
    data = load_corpus(corpus).data
    data = data.subset(key for key, label in data.columns["label"].items() if label in CLASSES)
    return read_examples(system, data, partial(map_clips, threads=available_cores(), forks=False))


def tested(output, examples, odds=1):
    """Average recall, mean top probability and recall of neutral, in percent."""
    given = [in_order(output)[at] for at in examples[0].vectors]
    rows = Graph(output, given=given).finish(each.vectors for each in examples)
    probabilities = reweighted(np.array([each.values for each in rows]), odds)
    truth, decisions = (
        np.array([e.label for e in examples]),
        np.take(CLASSES, probabilities.argmax(1)),
    )
    neutral = np.mean(decisions[truth == "neutral"] == "neutral")
    return 100 * np.array(
        [balanced_accuracy_score(truth, decisions), probabilities.max(1).mean(), neutral]
    )


def from_scratch(train, test):
    def arrays(examples):
        vectors = [np.hstack([e.values for e in each.vectors.values()]) for each in examples]
        return np.array(vectors, float), [each.label for each in examples]

    model = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(2, 5, 7)))
    vectors, truth = arrays(test)
    return [100 * balanced_accuracy_score(truth, model.fit(*arrays(train)).predict(vectors))]


def drawn(examples, counts, random):
    by_class = ([each for each in examples if each.label == name] for name in CLASSES)
    return [
        own[at]
        for own, count in zip(by_class, counts, strict=True)
        for at in random.permutation(len(own))[:count]
    ]


def adaptation_rows(system, examples):
    def result(chosen, test, priors=None):
        """The figures of `tested`, and 100 if the adaptation was refused."""
        try:
            return [*tested(adapt(system, chosen, priors)[0].output, test), 0]
        except EmotkError:
            return [*tested(system.output, test, equal if priors else 1), 100]

    def unlabelled(chosen):
        return [replace(each, label="", clip=None) for each in chosen]

    equal = 1 / system.default_priors
    random, rows = np.random.default_rng(0), defaultdict(list)
    rows["As it is"] = [tested(system.output, examples)]
    rows["As it is, equal priors"] = [tested(system.output, examples, equal)]
    rows["All the clips, unlabelled, equal priors"] = [
        result(unlabelled(examples), examples, "equal")
    ]
    speakers = sorted({each.utterance.speaker for each in examples})
    for _ in range(DRAWS):
        skewed = unlabelled(drawn(examples, (3, 4, 90, 3), random))
        rows["100 unlabelled, 90 of them neutral"].append(result(skewed, examples))
        held_out = random.permutation(speakers)[: len(speakers) // 3]
        test = [each for each in examples if each.utterance.speaker in held_out]
        others = [each for each in examples if each.utterance.speaker not in held_out]
        for count in (20, 40, 100):
            train = drawn(others, [count // 4] * 4, random)
            rows[f"{count} labels"].append(result(train, test))
            rows[f"{count} labels, equal priors"].append(result(train, test, "equal"))
            rows[f"{count} labels, from scratch"].append(from_scratch(train, test))
        for title, counts in SKEWED_LABELS.items():
            rows[title].append(result(drawn(others, counts, random), test))
    return rows


def starter_tables(data):
    system = LinearSystem(read_system("starter"))
    for name in ("ravdess", "nemo"):
        print(f"\n| {name} | UAR | Mean top probability | Recall of neutral | Refused |")
        print("|---|--:|--:|--:|--:|")
        for title, results in adaptation_rows(system, examples_of(system, data / name)).items():
            means = " | ".join(f"{each:.1f}" for each in np.mean(results, axis=0))
            print(f"| {title} | {means} |", flush=True)


def corpora_tables(data):
    recipe = Path(__file__).resolve().parents[1] / "recipes/custom/run.sh"
    corpora = [f"--corpus={name}={data / name}" for name in ("emodb", "ravdess", "nemo")]
    with tempfile.TemporaryDirectory() as scratch:
        options = [
            "--system=encoder",
            "--folds=corpus",
            f"--labels={','.join(CLASSES)}",
            f"--exp={scratch}/exp",
        ]
        subprocess.run([recipe, *corpora, *options], check=True, stdout=sys.stderr)
        print(Path(scratch, "exp/RESULTS.md").read_text())


if __name__ == "__main__":
    parts = {"starter": starter_tables, "corpora": corpora_tables}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= parts.keys():
        sys.exit(__doc__)
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]).resolve())
