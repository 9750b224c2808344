"""Write tables of real audio that stand in for the two corpora of Neiberg et al. 2006.

Usage: python benchmarks/stand_ins.py DATA_FOLDER OUT
Then:  recipes/isl/run.sh --corpus OUT/meetings.tsv; recipes/vp/run.sh --corpus OUT/telephone.tsv
"""

import csv
import random
import sys
from pathlib import Path

import soundfile
import soxr

VALENCES = {"neutral": "neutral", "calm": "neutral", "happiness": "positive"}
VALENCES |= dict.fromkeys(["anger", "disgust", "fear", "sadness"], "negative")
# EmoSpeech's class, the paper's class that it stands for, and the share of it to keep.
TELEPHONE = {"calm": ("neutral", 1.0), "happiness": ("emphatic", 0.12), "anger": ("negative", 0.2)}


def rows_of(corpus: Path) -> list[dict[str, str]]:
    with (corpus / "corpus.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def main(data: Path, out: Path) -> None:
    (out / "ulaw").mkdir(parents=True, exist_ok=True)
    with (out / "meetings.tsv").open("w", encoding="utf-8") as table:
        print("path", "speaker", "label", "text", sep="\t", file=table)
        for row in rows_of(data / "ravdess"):
            if valence := VALENCES.get(row["label"]):
                path = data / "ravdess" / row["path"]
                print(path, row["speaker"], valence, row["text"], sep="\t", file=table)
    chance = random.Random(0)
    with (out / "telephone.tsv").open("w", encoding="utf-8") as table:
        print("path", "speaker", "label", sep="\t", file=table)
        for row in rows_of(data / "emospeech"):
            label, share = TELEPHONE.get(row["label"], ("", 0.0))
            if chance.random() < share:
                samples, rate = soundfile.read(data / "emospeech" / row["path"])
                path = f"ulaw/{Path(row['path']).stem}.wav"
                soundfile.write(
                    out / path, soxr.resample(samples, rate, 8000).clip(-1, 1), 8000, "ULAW"
                )
                print(path, row["speaker"], label, sep="\t", file=table)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
