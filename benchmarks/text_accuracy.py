"""Average recall of the text models on MELD sentiment, train to dev.

Usage: python benchmarks/text_accuracy.py DATA_FOLDER
"""

import contextlib
import csv
import io
import json
import os
import sys
import tempfile
from pathlib import Path

from emotk import cli

SYSTEMS = {
    "Class trigrams, Witten-Bell": ["train-ngram"],
    "Class trigrams, Katz": ["train-ngram", "--smoothing", "katz"],
    "Linear model on n-grams": ["train-text"],
}


def emotk(name: str, *arguments: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        cli.invoke(name, arguments)
    return output.getvalue()


def main(data: Path) -> None:
    for part in ("train", "dev"):
        with (data / "meld" / f"{part}_sent_emo.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        Path(part).mkdir()
        for name, column in (
            ("text", "Utterance"),
            ("utt2label", "Sentiment"),
            ("utt2spk", "Speaker"),
        ):
            lines = (f"{part}{at} {' '.join(row[column].split())}\n" for at, row in enumerate(rows))
            Path(part, name).write_text("".join(lines), encoding="utf-8")
    for name, training in SYSTEMS.items():
        emotk(*training, "train/text", "train/utt2label", "model.h5")
        emotk("score", "model.h5", "dev/text", "scores.tsv")
        report = json.loads(emotk("evaluate", "--json", "-", "scores.tsv", "dev/utt2label"))
        print(f"{name}: {100 * report['uar']:.3f}")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        main(folder)
