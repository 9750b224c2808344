"""Data directories of real speech for the speed benchmarks. Labels and speakers are made up."""

import csv
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
import soxr

CLASSES = 7
_CORPORA = ("emodb/wav", "ravdess", "emospeech/audio")


def _clips(data: Path, hours: float) -> Iterator[Path]:
    """16 kHz WAV copies of the three corpora, repeated if they are too short."""
    found = [path for corpus in _CORPORA for path in sorted((data / corpus).rglob("*.*"))]
    Path("wav").mkdir(exist_ok=True)
    seconds = 0.0
    for source in cycle(each for each in found if each.suffix in (".wav", ".flac")):
        if seconds >= 3600 * hours:
            return
        if not (path := Path("wav", f"{source.stem}.wav").resolve()).exists():
            soundfile.write(path, *soundfile.read(source, dtype="int16"))
        seconds += soundfile.info(path).duration
        yield path


def _write_lists(data: Path, folder: Path, name: str, values: Sequence, texts=()) -> None:
    with (data / "meld/train_sent_emo.csv").open(encoding="utf-8") as file:
        texts = texts or [" ".join(row["Utterance"].split()) for row in csv.DictReader(file)]
    numbers = range(len(values))
    lists = {
        "utt2spk": (f"s{n // min(100, len(values) // 2)}" for n in numbers),
        "utt2label": (f"c{n % min(CLASSES, len(values))}" for n in numbers),
        "utt2rating": (n * 37 % 100 / 20 for n in numbers),
        "text": islice(cycle(texts), len(values)),
        name: values,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, column in lists.items():
        lines = (f"u{n:06d} {value}\n" for n, value in enumerate(column))
        (folder / file_name).write_text("".join(lines), encoding="utf-8")


def write_clips(data: Path, folder: Path, hours: float) -> None:
    """A file an utterance."""
    _write_lists(data, folder, "wav.scp", list(_clips(data, hours)))


def write_segments(data: Path, folder: Path, form: str, spans: Sequence[tuple]) -> None:
    """Spans of one recording of three hours."""
    if not (recording := Path(f"long.{form}").resolve()).exists():
        with soundfile.SoundFile(recording, "w", 16000, 1) as joined:
            for path in _clips(data, 3):
                joined.write(soundfile.read(path, dtype="int16")[0])
    _write_lists(data, folder, "segments", [f"long {start:.2f} {end:.2f}" for start, end in spans])
    (folder / "wav.scp").write_text(f"long {recording}\n")


def write_timit(data: Path, folder: Path, form: str, rate: int, copies: int) -> None:
    """Speech that no speed-up was developed on, with its true transcripts."""
    with (data / "timit/corpus.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    paths = [folder.resolve() / f"{number}.{form}" for number in range(len(rows))]
    _write_lists(data, folder, "wav.scp", paths * copies, [row["text"] for row in rows])
    for row, path in zip(rows, paths, strict=True):
        samples = soxr.resample(*soundfile.read(data / "timit" / row["path"]), rate)
        soundfile.write(path, np.clip(samples, -1, 1), rate)


def write_large_corpus(data: Path, folder: Path, hours: float) -> None:
    """A table of the three corpora at other speeds, since exact repeats are kept out of training."""
    clips, lines, seconds = list(dict.fromkeys(_clips(data, 3))), ["path,speaker,label"], 0.0
    folder.mkdir(parents=True, exist_ok=True)
    for number, clip in enumerate(cycle(clips)):
        if seconds >= 3600 * hours:
            break
        samples = soxr.resample(*soundfile.read(clip), 12800 * 1.05 ** (number // len(clips)))
        soundfile.write(folder / f"{number}.wav", np.clip(samples, -1, 1), 16000)
        lines.append(f"{number}.wav,s{number // 100},c{number % CLASSES}")
        seconds += len(samples) / 16000
    (folder / "corpus.csv").write_text("\n".join(lines) + "\n")
