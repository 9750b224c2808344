"""The starter on calm conversation and on acted emotion, from audio, with predict's defaults.

Usage: python benchmarks/conversation.py [--model MODEL] [--calm FOLDER]... DATA_FOLDER

It prints the tables of docs/starter.md. Calm sets have no labels, and are taken to be neutral.
Each --calm adds one: a folder of short clips, in which each subfolder is one talker's.
A simulated talk joins ten clips of one actor, drawn with replacement, with a second between them.
"""

import argparse
import csv
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import recall_score
from sounds import RATE, read

from emotk import api
from emotk.parallel import available_cores

CLASSES = ("anger", "happiness", "neutral", "sadness")
EMOTIONS = ("anger", "happiness", "sadness")
ACTED = ("ravdess", "nemo")
TALKS, TURNS, PAUSE_SECONDS, MOST_CALM_CLIPS = 72, 10, 4, 640


@dataclass(frozen=True)
class Clip:
    samples: np.ndarray
    speaker: str
    label: str


def each_of(function, items):
    with ThreadPoolExecutor(available_cores()) as pool:
        return list(pool.map(function, items))


def read_clips(folder):
    with (folder / "corpus.tsv").open() as file:
        rows = [{"label": "neutral"} | row for row in csv.DictReader(file, delimiter="\t")]
    return [
        Clip(read(folder / row["path"]), row["speaker"], row["label"])
        for row in rows
        if row["label"] in CLASSES
    ]


def read_calm_clips(folder):
    paths = sorted(each for each in folder.rglob("*") if each.suffix in (".wav", ".flac"))
    chosen = paths[:: -(-len(paths) // MOST_CALM_CLIPS)]
    return [Clip(read(path), str(path.parent), "neutral") for path in chosen]


def percent(flags):
    return f"{100 * np.mean(flags):.1f}" if len(flags) else "none"


def average_recall(truth, decisions):
    return f"{100 * recall_score(truth, decisions, labels=CLASSES, average='macro'):.1f}"


def with_pause(samples):
    """The clip's own quietest tenth of a second, repeated, is put into its middle."""
    size = RATE // 10
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    quiet = frames[frames.std(axis=1).argmin()]
    middle = len(samples) // 2
    pause = np.resize(np.concatenate([quiet, quiet[::-1]]), PAUSE_SECONDS * RATE)
    return np.concatenate([samples[:middle], pause, samples[middle:]])


def joined(turns):
    """The samples of a talk, and the time at which each turn's share of it ends."""
    parts = [np.pad(each.samples, RATE // 2) for each in turns]
    return np.concatenate(parts), np.cumsum([len(each) for each in parts]) / RATE


def talks_of(clips, emotions_of, count, turns=TURNS):
    """`emotions_of(random)` gives the emotional turns' labels. The other turns are neutral."""
    random, own = np.random.default_rng(0), defaultdict(list)
    for clip in clips:
        own[clip.speaker, clip.label].append(clip)
    speakers = sorted({clip.speaker for clip in clips})
    for number in range(count):
        labels = random.permutation([*emotions_of(random), *["neutral"] * turns][:turns])
        pools = (own[speakers[number % len(speakers)], label] for label in labels)
        yield [pool[random.integers(len(pool))] for pool in pools]


def turn_labels(rows, ends):
    """For each turn, the label of most of its speech."""
    seconds = [defaultdict(float, {"no-speech": 0.0}) for _ in ends]
    for row in rows:
        seconds[ends.searchsorted((row.start + row.end) / 2)][row.label] += row.end - row.start
    return [max(each, key=each.get) for each in seconds]


def flagged(model, timelines, name):
    records = (record for rows in timelines for record in model.summary(rows))
    return [name in (record["flagged"] or "") for record in records if record["speech_seconds"]]


def acted_figures(model, clips, calm_anger):
    def predicted(samples, **options):
        return each_of(lambda each: model.predict(each, RATE, **options), samples)

    def timelines(talks, **options):
        return each_of(lambda talk: model.timeline(joined(talk)[0], RATE, **options), talks)

    truth, samples = np.array([each.label for each in clips]), [each.samples for each in clips]
    alone, equal = predicted(samples), predicted(samples, priors="equal")
    labels, equal_labels = (np.array([each.label for each in own]) for own in (alone, equal))
    yield "UAR, each clip alone", average_recall(truth, labels)
    yield (
        "Recall of " + ", ".join(CLASSES),
        ", ".join(f"{100 * np.mean(labels[truth == name] == name):.0f}" for name in CLASSES),
    )
    yield "UAR with equal priors", average_recall(truth, equal_labels)
    confidence = [max(each.scores.values(), default=0) for each in equal]
    yield "Mean probability of the chosen class, with equal priors", percent(confidence)
    anger = np.array([each.scores.get("anger", 0) for each in alone])[truth == "anger"]
    threshold = np.quantile(calm_anger, 0.99)
    yield "Angry clips over the threshold that 1% of Sarawak rows pass", percent(anger > threshold)
    is_noted = np.array([bool(each.note) for each in alone])
    yield "Clips with a note", percent(is_noted)
    errors = labels != truth
    yield (
        "Errors with a note / without",
        f"{percent(errors[is_noted])} / {percent(errors[~is_noted])}",
    )
    paused = [each.label for each in predicted(map(with_pause, samples))]
    yield f"Labels that survive a pause of {PAUSE_SECONDS} s", percent(labels == paused)

    for count in (3, 7):
        talks = list(talks_of(clips, lambda random, n=count: random.choice(EMOTIONS, n), TALKS))
        truth = [turn.label for talk in talks for turn in talk]
        figures = []
        for has_baseline in (True, False):
            found = zip(timelines(talks, talker_baseline=has_baseline), talks, strict=True)
            labels = [e for rows, talk in found for e in turn_labels(rows, joined(talk)[1])]
            figures.append(average_recall(truth, labels))
        title = f"UAR in talks with {count} emotional turns of ten, with the baseline / without"
        yield title, " / ".join(figures)
    for count in (0, 3, 10):
        found = timelines(talks_of(clips, lambda _, n=count: ["anger"] * n, TALKS // 2))
        title = f"Talkers flagged for anger, with {count} angry turns of ten"
        yield title, percent(flagged(model, found, "anger"))


def calm_line(model, name, rows, timelines):
    rows = [row for row in rows if row.scores]
    cells = [name, len(rows), percent([row.label == "neutral" for row in rows])]
    cells.append(percent([bool(row.note) for row in rows]))
    flags = [flagged(model, timelines, each) for each in EMOTIONS]
    cells += [len(flags[0]), ", ".join(str(sum(each)) for each in flags)]
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def calm_clips_lines(model, name, clips):
    rows = each_of(lambda clip: model.timeline(clip.samples, RATE), clips)
    calm_line(model, f"{name}, each clip alone", [row for own in rows for row in own], rows)
    for turns in (4, 16):
        talks = talks_of(clips, lambda _: [], TALKS // 2, turns)
        found = each_of(lambda talk: model.timeline(joined(talk)[0], RATE), talks)
        calm_line(model, f"{name}, {turns} turns", [row for own in found for row in own], found)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--calm", type=Path, action="append", default=[])
    options = parser.parse_args()
    model = api.load_model(options.model)

    print("| Calm speech | Rows | Neutral, % | With a note, % | Talkers | Flagged: ", end="")
    print(", ".join(EMOTIONS) + " |\n|---|--:|--:|--:|--:|--:|")
    interviews = each_of(model.timeline, sorted((options.data / "sarawak").glob("*.flac")))
    calm_rows = [row for rows in interviews for row in rows if row.scores]
    calm_line(model, "Sarawak", calm_rows, interviews)
    turns = model.timeline(options.data / "sarawak", rttm=options.data / "sarawak/turns.rttm")
    calm_line(model, "Sarawak, with its RTTM", turns, [turns])
    calm_clips_lines(model, "TIMIT", read_clips(options.data / "timit"))
    for folder in options.calm:
        calm_clips_lines(model, folder.name, read_calm_clips(folder))

    calm_anger = [row.scores["anger"] for row in calm_rows]
    figures = [acted_figures(model, read_clips(options.data / n), calm_anger) for n in ACTED]
    print("\n| Acted speech, % | RAVDESS | nEMO |\n|---|--:|--:|")
    for (title, first), (_, second) in zip(*figures, strict=True):
        print(f"| {title} | {first} | {second} |", flush=True)


if __name__ == "__main__":
    main()
