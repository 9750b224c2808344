"""What importers share: their result, finding files, and choosing labels."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from emotk.errors import EmotkError, counted, excerpt, some, tallied
from emotk.tables.datadir import DataDir
from emotk.tables.names import one_spelling

AUDIO_ENDINGS = (
    *(".wav", ".flac", ".ogg", ".opus", ".mp3", ".sph", ".m4a", ".mp4", ".webm"),
    *(".aif", ".aiff", ".au", ".aac", ".amr", ".wma"),
)


@dataclass(frozen=True)
class Corpus:
    data: DataDir
    notes: list[str] = field(default_factory=list)
    """What a reader of the results should know, a sentence each."""


@dataclass(frozen=True)
class ImportOptions:
    headings: Mapping[str, str] = field(default_factory=dict)
    """The heading that the user has given for a column, by the column's name."""
    partial_labels: bool = False
    """Whether some utterances may have no label."""


def find_files(root: Path, endings: tuple[str, ...]) -> list[Path]:
    """All the way down, but for hidden files and the folder that macOS adds to a zip."""
    found, visited = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        folders[:] = sorted(each for each in folders if not each.startswith((".", "__MACOSX")))
        if (real := os.path.realpath(folder)) in visited:  # a link leads back
            folders.clear()
            continue
        visited.add(real)
        found += [Path(folder, n) for n in names if n.lower().endswith(endings) and n[0] != "."]
    return sorted(found)


def by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(path.stem, path)) != path:
            raise EmotkError(f"{other} and {path} have the same name. Keep one copy.")
    return found


def as_key(text: str) -> str:
    return "_".join(text.split())


def choose_labels(corpus: Corpus, choice: str) -> Corpus:
    """Keep the labels in `choice`, such as `sadness,anger=hot anger`, and say what was left out."""
    labels: Mapping[str, str] = corpus.data.columns.get("label", {})
    renamed = {}
    for item in choice.split(","):
        new, _, old = (part.strip() for part in item.partition("="))
        if not new or (old or new).casefold() in renamed:
            raise EmotkError(f"--labels has {excerpt(item)}. Name each label once, as A or NEW=A.")
        renamed[(old or new).casefold()] = new
    if absent := renamed.keys() - {label.casefold() for label in labels.values()}:
        raise EmotkError(
            f"--labels names {some(absent)}, but the corpus has {some(set(labels.values()), 30)}."
        )
    kept = {
        key: renamed[old.casefold()] for key, old in labels.items() if old.casefold() in renamed
    }
    data = corpus.data.subset(kept)
    data.columns["label"] = kept
    others = [label for key, label in labels.items() if key not in kept]
    note = f"Left out {counted(len(others), 'utterance')} with other labels: {tallied(others)}."
    return replace(corpus, data=data, notes=corpus.notes + [note] * bool(others))


def with_test(training: Corpus, test: Corpus) -> Corpus:
    """Join two corpora as the sides of a split. If their names clash, the test's get `test-`."""
    ours, theirs = training.data, test.data

    def names(data: DataDir) -> set[str]:
        return {name for each in data.utterances for name in (each.key, each.recording) if name}

    prefix = ""
    while names(ours) & {prefix + name for name in names(theirs)}:
        prefix += "test-"
    added = [
        replace(u, key=prefix + u.key, recording=u.recording and prefix + u.recording)
        for u in theirs.utterances
    ]
    columns = {
        name: ours.columns[name]
        | {prefix + key: value for key, value in theirs.columns[name].items()}
        for name in {"label", "text"} & ours.columns.keys() & theirs.columns.keys()
    }
    if labels := columns.get("label"):
        columns["label"] = dict(zip(labels, one_spelling(labels.values()), strict=True))
    columns["split"] = {u.key: "train" for u in ours.utterances} | {u.key: "test" for u in added}
    notes = [*training.notes, *test.notes]
    if shared := {u.speaker for u in ours.utterances} & {u.speaker for u in added} - {""}:
        notes.append(f"Speakers with one name in both corpora count as one: {some(shared)}.")
    return Corpus(DataDir(ours.utterances + added, columns), notes)
