"""Print the tables of docs/starter.md and docs/adapting.md.

Usage: python benchmarks/adaptation.py DATA_FOLDER [starter] [corpora]

`starter` tests the model that ships on RAVDESS and nEMO, as it is and adapted. It computes each
clip's vector once, and then calls what adapt-model calls. `corpora` runs the recipe that leaves each
of three corpora out in turn. The default is both.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from emotk.audio.batch import map_clips
from emotk.corpora.augmenting import Augmenter, in_condition
from emotk.corpora.loading import load_corpus
from emotk.parallel import available_cores
from emotk.systems.adaptation import adapt
from emotk.systems.adaptation_audio import LinearSystem, read_examples
from emotk.systems.graph import Graph
from emotk.systems.packing import read_system

CLASSES = ("anger", "happiness", "neutral", "sadness")
DRAWS = 10


def examples_of(system, corpus, condition=None):
    data = load_corpus(corpus)
    data = data.subset(key for key, label in data.columns["label"].items() if label in CLASSES)
    data = in_condition(data, Augmenter(1), condition) if condition else data
    return read_examples(system, data, partial(map_clips, threads=available_cores(), forks=False))


def tested(nodes, examples):
    """Average recall, mean top probability and recall of neutral, in percent."""
    rows = Graph(nodes, examples[0].vectors).finish(each.vectors for each in examples)
    probabilities = np.array([each.values for each in rows])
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
    def adapted(chosen, hides_labels=False):
        return adapt(
            system, [replace(e, label="") for e in chosen] if hides_labels else chosen
        ).system.nodes

    random, rows = np.random.default_rng(0), {}
    rows["As it is"] = [tested(system.graph.nodes, examples)]
    rows["All the clips, unlabelled"] = [tested(adapted(examples, True), examples)]
    speakers = sorted({each.speaker for each in examples})
    for _ in range(DRAWS):
        skewed = adapted(drawn(examples, (3, 4, 90, 3), random), True)
        rows.setdefault("100 unlabelled, 90 of them neutral", []).append(tested(skewed, examples))
        held_out = random.permutation(speakers)[: len(speakers) // 3]
        test = [each for each in examples if each.speaker in held_out]
        others = [each for each in examples if each.speaker not in held_out]
        for count in (20, 40, 100):
            train = drawn(others, [count // 4] * 4, random)
            rows.setdefault(f"{count} labels", []).append(tested(adapted(train), test))
            rows.setdefault(f"{count} labels, from scratch", []).append(from_scratch(train, test))
    return rows


def starter_tables(data):
    system = LinearSystem(read_system("starter").nodes)
    for name in ("ravdess", "nemo"):
        rows = adaptation_rows(system, examples_of(system, data / name))
        narrow = examples_of(system, data / name, "telephone")
        rows["As it is, through a telephone"] = [tested(system.graph.nodes, narrow)]
        print(
            f"\n| {name} | Average recall | Mean top probability | Recall of neutral |\n|---|--:|--:|--:|"
        )
        for title, results in rows.items():
            print(
                f"| {title} | "
                + " | ".join(f"{each:.1f}" for each in np.mean(results, axis=0))
                + " |",
                flush=True,
            )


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
