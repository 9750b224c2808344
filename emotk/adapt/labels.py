"""The labels of an adaptation corpus: which column holds them, and which classes they make."""

import difflib
import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from emotk.corpora.common import Corpus, ImportOptions
from emotk.corpora.labels import choose_labels, usual_name
from emotk.corpora.loading import load_corpus
from emotk.data.directory import DataDir
from emotk.errors import EmotkError, counted, excerpt, some, tallied
from emotk.files import StrPath
from emotk.predict.timeline import NO_SPEECH
from emotk.tables.text.lists import refuse_ratings
from emotk.tables.text.names import column_name
from emotk.tables.text.sheets import is_missing

log = logging.getLogger(__name__)

_LEAST_OF_A_NEW_CLASS = 4
_LEAST_NEW_SHARE = 0.25
"""New classes with less of the labels than this look like strays, not like another scheme."""
_SLIP_SIMILARITY = 0.75
_LEAST_AGREEMENT = 0.25


def _spelled_as(classes: Sequence[str], cells: Mapping[str, str]) -> dict[str, str]:
    """Use the model's spelling of an emotion, such as `anger` for `Angry`."""
    spellings = {usual_name(each): each for each in classes}
    return {
        key: cell if cell in classes else spellings.get(usual_name(cell), cell)
        for key, cell in cells.items()
    }


def _refuse_other_labels(data: DataDir, classes: Sequence[str], source: StrPath) -> None:
    """Another column of class names may hold corrections, which must not be passed over."""
    labels = _spelled_as(classes, data.columns.get("label", {}))
    known = {*classes, *labels.values()}
    for name, column in data.columns.items():
        cells = _spelled_as(classes, {k: v for k, v in column.items() if not is_missing(v)})
        named = {key: cell for key, cell in cells.items() if cell in known}
        if 2 * len(named) > len(cells) and not named.items() <= labels.items():
            raise EmotkError(
                f"the column {name} of {source} holds labels{' too' if labels else ''}.\n"
                f"Say which column to learn from, as in --column label={name}. To combine several "
                "raters, run prepare-data --raters first."
            )


def _refuse_unchecked_rows(data: DataDir, classes: Sequence[str], source: StrPath) -> None:
    """In predict's own rows, a label may be the model's answer, and an empty cell may mean either
    "right" or "not checked"."""
    scores = [data.columns.get(column_name(each), {}) for each in classes]
    labels = _spelled_as(classes, data.columns.get("label", {}))
    try:
        predicted = {
            key: max(zip((float(each[key]) for each in scores), classes, strict=True))[1]
            for key in scores[0]
        }
    except (KeyError, ValueError):
        return
    checked = labels.keys() & predicted.keys()
    agreed = len(labels.items() & predicted.items())
    if checked and agreed == len(checked):
        raise EmotkError(
            f"every label in {source} is the model's own answer.\n"
            "Correct the wrong ones. To adapt without labels, give the audio itself."
        )
    if len(checked) < len(predicted) and agreed < _LEAST_AGREEMENT * len(checked):
        raise EmotkError(
            f"the labels in {source} are nearly all corrections, so an empty one may mean right or "
            "unchecked.\nWrite the label in each row that was right too, and delete unchecked rows."
        )


def read_corpus(source: StrPath, options: ImportOptions, classes: Sequence[str]) -> DataDir:
    """The corpus, with a label only where one was really given, in the model's spelling."""
    corpus = load_corpus(source, options)
    if corpus.layout == "table" and all(name != "label" for name, _ in options.headings):
        _refuse_other_labels(corpus.data, classes, source)
    _refuse_unchecked_rows(corpus.data, classes, source)
    given = corpus.data.columns.get("label", {})
    marks = {
        key: label
        for key, label in given.items()
        if label not in classes and (is_missing(label) or usual_name(label) == NO_SPEECH)
    }
    data = corpus.data.subset(each.key for each in corpus.data.utterances if each.key not in marks)
    notes = [f"Left out the rows marked {tallied(marks.values())}."] if marks else []
    corpus = Corpus(data, notes)
    if options.labels:
        (corpus,) = choose_labels([corpus], options.labels)
    for note in corpus.notes:
        log.info("%s", note)
    labels = _spelled_as(classes, corpus.data.columns.get("label", {}))
    refuse_ratings(labels.values(), str(source))
    return replace(corpus.data, columns=corpus.data.columns | {"label": labels})


def classes_after(
    labels: Collection[str], old_classes: tuple[str, ...], are_named: bool
) -> tuple[str, ...]:
    """Labels that name only old classes keep them all. Any other label starts a new set.

    So a stray label is refused, unless the user has named the classes with --labels.
    """
    counts = Counter(labels)
    new = sorted(counts.keys() - set(old_classes))
    if not new:
        return old_classes
    for label in new:
        commoner = [*old_classes, *(each for each in counts if counts[each] > counts[label])]
        alike = difflib.get_close_matches(usual_name(label), commoner, 1, _SLIP_SIMILARITY)
        if alike and not are_named:
            raise EmotkError(
                f"the label {excerpt(label)} looks like a slip for {alike[0]}.\n"
                "Correct it, or if it is a class of its own, name all the classes with --labels."
            )
        if counts[label] < _LEAST_OF_A_NEW_CLASS:
            raise EmotkError(
                f"the label {excerpt(label)} is not one of {some(old_classes, 20)}, and only "
                f"{counted(counts[label], 'row has', 'rows have')} it.\nCorrect it, leave it out "
                f"with --labels, or label {_LEAST_OF_A_NEW_CLASS} clips to make it a class."
            )
    lost = set(old_classes) - counts.keys()
    if lost and not are_named and sum(counts[e] for e in new) < _LEAST_NEW_SHARE * len(labels):
        raise EmotkError(
            f"with the label {excerpt(new[0])}, the model would have only the classes in your "
            f"labels, and lose {some(lost, 20)}.\nName the labels to learn from with --labels."
        )
    return tuple(sorted(counts))
