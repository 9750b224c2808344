import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import click
import numpy as np

from emotk import files
from emotk.cli._command import command, flag
from emotk.errors import EmotkError, counted, excerpt, some
from emotk.evaluation import decisions
from emotk.evaluation.tally import Tally
from emotk.evaluation.text import render
from emotk.phones.joining import frames_with_phones
from emotk.tables.datadir import read_speakers
from emotk.tables.entry import Entry, InTraining
from emotk.tables.io import read_scores
from emotk.tables.lists import read_labels

_PROTOCOLS = {
    InTraining.UTTERANCE: "in-sample",
    InTraining.SPEAKER: "speaker-dependent",
    InTraining.UNKNOWN: "unknown",
    InTraining.NO: "speaker-independent",
}


def _parse_merges(merges: Iterable[str], known: set[str]) -> dict[str, str]:
    merged: dict[str, str] = {}
    for text in merges:
        name, _, members = text.partition("=")
        for member in map(str.strip, members.split(",")):
            if not name or member not in known or member in merged:
                raise EmotkError(
                    f"--merge {excerpt(text)} must read NEW=A,B, and take each class once from "
                    f"{some(known, 20)}."
                )
            merged[member] = name.strip()
    return merged


def _require_known(tally: Tally, labels: Mapping[str, str], path: str) -> None:
    if unknown := {label for label in set(labels.values()) if not tally.knows(label)}:
        raise EmotkError(
            f"{path} has classes that the model never learned: {some(unknown)}. "
            f"It knows {some(tally.classes, 20)}."
        )


@command(
    "evaluate --json result.json scores.tsv data/test/utt2label\n"
    "evaluate --merge neutral=neutral,emphatic scores.tsv data/test/utt2label"
)
@click.option("--json", "json_path", metavar="FILE", help="Write JSON too; with -, only JSON.")
@click.option(
    "--html", metavar="FILE", help="Write a self-contained page too, and its figures beside it."
)
@click.option(
    "--against", metavar="SCORES", help="Compare with another system on the same utterances."
)
@click.option(
    "--merge",
    "merges",
    metavar="NEW=A,B",
    multiple=True,
    help="Count decisions and labels A and B as NEW. May be repeated.",
)
@click.option(
    "--priors",
    metavar="UTT2LABEL",
    help="Training labels, for the baseline that knows the priors.  [default: the test's]",
)
@flag("--in-sample", "Accept utterances that were in training, and mark the result so.")
@click.option(
    "--missing",
    type=click.Choice(["refuse", "wrong", "ignore"]),
    default="refuse",
    show_default=True,
    help="What to do with an utterance that has a label but no score.",
)
@click.option("--utt2spk", metavar="FILE", help="Speakers, for scores that do not carry them.")
@click.option("--phones", "ctm", metavar="CTM", help="Report scores of frames by phone.")
@click.option(
    "--min-frames",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    help="Mark a phone with fewer frames as too few.",
)
@click.argument("scores")
@click.argument("utt2label")
def main(
    json_path: str | None,
    html: str | None,
    against: str | None,
    merges: tuple[str, ...],
    priors: str | None,
    in_sample: bool,
    missing: str,
    utt2spk: str | None,
    ctm: str | None,
    min_frames: int,
    scores: str,
    utt2label: str,
) -> None:
    """Report accuracy, average recall, f1, baselines and confusions.

    The highest score is the decision. Scores of frames are counted frame by frame.
    """
    labels = read_labels(utt2label)
    prior_labels = read_labels(priors) if priors else {}
    speakers = read_speakers(utt2spk) if utt2spk else {}
    table = read_scores(scores)
    if ctm and table.lineage.timing is None:
        raise EmotkError(f"{table.name} has no frames with times. Run score --per-frame on HDF5.")
    classes = table.lineage.classes
    tally = Tally(classes, _parse_merges(merges, {*classes, *labels.values()}))
    _require_known(tally, labels, utt2label)
    _require_known(tally, prior_labels, str(priors))
    marks: dict[str, InTraining] = {}
    unlabelled = 0

    def labelled() -> Iterator[Entry]:
        nonlocal unlabelled
        for entry in table:
            unlabelled += entry.key not in labels
            if entry.key in labels:
                marks[entry.key] = entry.in_training
                yield entry

    unit, rows = "utterance", []
    for entry, phones in frames_with_phones(table, labelled(), ctm):
        unit = "frame" if entry.values.ndim == 2 else unit
        speaker = speakers.get(entry.key, entry.speaker)
        tally.add(labels[entry.key], np.atleast_2d(entry.values), speaker, phones.tolist())
        if unit == "utterance":
            rows.append(replace(entry, speaker=speaker))
    unscored = sorted(labels.keys() - marks.keys())
    if unscored and (missing == "refuse" or not marks or (missing, unit) == ("wrong", "frame")):
        raise EmotkError(
            f"{table.name} has no score for {counted(len(unscored), 'labelled utterance')}: "
            f"{some(unscored)}.\nScore them, or give --missing ignore or (by utterance) wrong."
        )
    for key in unscored if missing == "wrong" else ():
        tally.add_undecided(labels[key])
        rows.append(Entry(key, np.empty(0), speakers.get(key, "")))
    leaked = [key for key, mark in marks.items() if mark == InTraining.UTTERANCE]
    if leaked and not in_sample:
        raise EmotkError(
            f"the models were trained on {counted(len(leaked), 'test utterance')}: "
            f"{some(leaked)}.\n"
            "Test on other audio, or give --in-sample for a result that is marked so."
        )
    if not tally.count:
        raise EmotkError(f"{table.name} has no frames to evaluate.")
    report: dict[str, Any] = {
        "protocol": _PROTOCOLS[max(marks.values())],
        "unit": unit,
        **tally.report(prior_labels.values() if priors else None, min_frames),
        "missing": missing,
        "unscored": unscored,
        "unlabelled": unlabelled,
    }
    if unit == "utterance":
        rows.sort(key=lambda row: row.key)
        report |= decisions.describe(tally, rows, labels, classes)
    if against:
        if unit == "frame":
            raise EmotkError("--against compares utterances, but these are scores of frames.")
        other = read_scores(against, {row.key for row in rows})
        report["against"] = decisions.compare(tally, rows, labels, classes, other)
        if report["against"]["in_training"] == "utterance" and not in_sample:
            raise EmotkError(f"the models of {against} were trained on test utterances.")
    if html:
        from emotk.evaluation.page import write_page

        write_page(html, "Evaluation", {table.name: report})
    if json_path:
        with files.publish_text(json_path) as file:
            print(json.dumps(report, indent=1), file=file)
    if "-" not in (json_path, html):
        print(render(report))
