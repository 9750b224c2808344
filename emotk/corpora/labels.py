"""What a corpus is to predict: the usual spellings of emotions, --labels and --target."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from emotk.corpora.common import Corpus
from emotk.data.directory import DataDir
from emotk.data.ratings import parse_rating
from emotk.errors import EmotkError, counted, excerpt, some, tallied
from emotk.tables.text.names import folded
from emotk.tables.text.sheets import is_missing

_SPELLINGS = {
    "anger": "angry ang",
    "anxiety": "anxious anx",
    "boredom": "bored bor",
    "calm": "calmness",
    "contempt": "contemptuous",
    "disgust": "disgusted dis",
    "excitement": "excited exc",
    "fear": "fearful afraid scared fea",
    "frustration": "frustrated fru",
    "happiness": "happy hap joy joyful",
    "negative": "neg",
    "neutral": "neutrality neu",
    "positive": "pos",
    "sadness": "sad",
    "surprise": "surprised sur",
}
_EMOTIONS = {word: name for name, words in _SPELLINGS.items() for word in (name, *words.split())}
_CATCH_ALL = "*"


def is_emotion(label: str) -> bool:
    return folded(label) in _EMOTIONS


def usual_name(label: str) -> str:
    """`anger` for `Angry` and `ang`. Any other label is only folded."""
    return _EMOTIONS.get(folded(label), folded(label))


def _parse_choice(choice: str) -> dict[str, str]:
    renamed = {}
    for item in choice.split(","):
        new, _, old = (part.strip() for part in item.partition("="))
        if not new or folded(old or new) in renamed or (old and new == _CATCH_ALL):
            raise EmotkError(
                f"--labels has {excerpt(item)}. Name each label once, as A, NEW=A or NEW=*."
            )
        renamed[folded(old or new)] = new
    return renamed


def _matches(named: Collection[str], labels: Collection[str]) -> dict[str, str]:
    """Map labels to the names in --labels: exactly, or else as variants such as `angry`."""
    own = set(map(folded, labels))
    by_emotion = {usual_name(name): name for name in named if name not in own}
    found = {
        label: folded(label) if folded(label) in named else by_emotion.get(usual_name(label), "")
        for label in labels
    }
    return {label: name for label, name in found.items() if name}


def _relabelled(corpus: Corpus, renamed: Mapping[str, str]) -> Corpus:
    labels = corpus.data.columns.get("label", {})
    matches = _matches(renamed, set(labels.values()))
    rest = renamed.get(_CATCH_ALL)
    new = {label: label if rest == _CATCH_ALL else rest for label in set(labels.values())}
    new |= {label: renamed[name] for label, name in matches.items()}
    kept = {key: name for key, label in labels.items() if (name := new[label])}
    data = corpus.data.subset(kept)
    data.columns["label"] = kept
    notes = list(corpus.notes)
    respelt = [f"{label} for {name}" for label, name in matches.items() if folded(label) != name]
    if respelt:
        notes.append(f"In --labels, took {some(respelt, 20)}.")
    if absent := renamed.keys() - {_CATCH_ALL, *matches.values()}:
        notes.append(f"No utterance has the label {some(absent, 20)}.")
    others = [label for label in labels.values() if label not in matches]
    if others and rest != _CATCH_ALL:
        count = f"{counted(len(others), 'utterance')} with other labels"
        done = f"Gave the label {rest} to {count}" if rest else f"Left out {count}"
        notes.append(f"{done}: {tallied(others)}.")
    return replace(corpus, data=data, notes=notes)


def choose_labels(corpora: Sequence[Corpus], choice: str) -> list[Corpus]:
    """Keep the labels in `choice`, such as `sadness,anger=hot anger,other=*`.

    A corpus may lack some of them. A name that looks like a misspelt label is refused.
    """
    renamed = _parse_choice(choice)
    by_corpus = [set(each.data.columns.get("label", {}).values()) for each in corpora]
    matches = [_matches(renamed, labels) for labels in by_corpus]
    absent = renamed.keys() - {_CATCH_ALL}.union(*(each.values() for each in matches))
    labels = set().union(*by_corpus)
    unnamed = [folded(label) for label in labels.difference(*matches)]
    unusual = (name for name in absent if not is_emotion(name))
    misspelt = {name for name in unusual if difflib.get_close_matches(name, unnamed, 1, 0.8)}
    if misspelt or (absent and not any(matches)):
        raise EmotkError(
            f"--labels names {some(misspelt or absent)}, but the corpus has "
            f"{some(labels, 30) or 'no labels'}."
        )
    return [_relabelled(corpus, renamed) for corpus in corpora]


def keep_rated(corpus: Corpus, targets: Sequence[str]) -> Corpus:
    """Check the columns of --target, and keep the utterances that have any of those ratings."""
    columns, notes = dict(corpus.data.columns), list(corpus.notes)
    for name in targets:
        cells = {key: cell for key, cell in columns.get(name, {}).items() if not is_missing(cell)}
        if not cells:
            raise EmotkError(
                f"--target names {name}, but the corpus has values only for "
                f"{some(columns.keys() - {name}, 20) or 'its audio'}.\n"
                f"Give --column {name}=HEADING, or --raters {name}=A,B,C for a column a rater."
            )
        ratings = {key: parse_rating(cell, f"{name} of {key}") for key, cell in cells.items()}
        columns[name] = {key: f"{value:.9g}" for key, value in ratings.items()}
        notes.append(
            f"{name}: {counted(len(ratings), 'rating')}, "
            f"from {min(ratings.values()):g} to {max(ratings.values()):g}."
        )
    rated = {key for name in targets for key in columns[name]}
    if unrated := len(corpus.data.utterances) - len(rated):
        notes.append(f"Left out {counted(unrated, 'utterance')} with no rating.")
    data = DataDir(corpus.data.utterances, columns).subset(rated)
    if "label" in targets and (missing := rated - columns["label"].keys()):
        raise EmotkError(
            f"{some(missing)} has no rating named label. Give that column another name."
        )
    if len(data.columns.get("label", rated)) < len(rated):
        data.columns["class"] = data.columns.pop("label")
        notes.append("Some utterances have no label, so the labels are in utt2class.")
    return replace(corpus, data=data, notes=notes)
