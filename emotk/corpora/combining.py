"""Joining several corpora into one, in which some of them may be the test set."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from emotk.corpora.common import Corpus
from emotk.corpora.labels import usual_name
from emotk.data.directory import DataDir
from emotk.data.speakers import tidy_speakers
from emotk.errors import EmotkError, some
from emotk.tables.text.names import column_name, comparable_speaker, folded, one_spelling

_GENERIC_NAME = re.compile(r"(corpus|meta_?data|manifest|labels?|table|data|all|wavs?|audios?)?")


@dataclass(frozen=True)
class CorpusArgument:
    path: Path
    name: str
    """Unique among the corpora. It is the prefix of keys, and the value in utt2corpus."""
    is_test: bool
    given_name: str
    """The NAME of NAME=PATH, if any. Corpora that are given one name share their speakers."""

    @property
    def speaker_prefix(self) -> str:
        return f"{self.given_name or self.name}-"


Corpora = Mapping[CorpusArgument, Corpus]


def _default_name(path: Path, depth: int) -> str:
    full = path.resolve()
    parts = map(column_name, (*full.parts[:-1], full.name if full.is_dir() else full.stem))
    return "_".join([p for p in parts if not _GENERIC_NAME.fullmatch(p)][-depth:]) or "corpus"


def parse_corpus_arguments(training: Sequence[str], tests: Sequence[str]) -> list[CorpusArgument]:
    """Each is PATH or NAME=PATH. The default name is the path's last part that is not generic."""
    sources = []
    for at, text in enumerate([*training, *tests]):
        given = None if Path(text).exists() else re.fullmatch(r"([^\W_][\w.-]*)=(.+)", text)
        path = Path(given[2] if given else text)
        given_name = column_name(given[1]) if given else ""
        name = given_name or _default_name(path, 1)
        sources.append(CorpusArgument(path, name, at >= len(training), given_name))
    if len({(each.path.resolve(), each.is_test) for each in sources}) < len(sources):
        raise EmotkError("the same corpus is given twice. Give it once.")
    uses = Counter(each.name for each in sources)
    given_names = {each.given_name for each in sources}
    named: dict[str, CorpusArgument] = {}
    for at, source in enumerate(sources, 1):
        is_clear = source.given_name or uses[source.name] == 1
        name = source.name if is_clear else _default_name(source.path, 2)
        while name in named or name in given_names - {source.given_name}:
            name += f"_{at}"
        named[name] = replace(source, name=name)
    return list(named.values())


def _speakers(corpus: Corpus) -> set[str]:
    return {comparable_speaker(each.speaker) for each in corpus.data.utterances} - {""}


def _namesakes(corpora: Corpora) -> set[str]:
    """The speakers' names that stand for different people in different corpora.

    Only the user knows whether they do, and to assume so wrongly would hide a leak.
    """
    found = set()
    for first, second in combinations(corpora, 2):
        shared = _speakers(corpora[first]) & _speakers(corpora[second])
        if shared and not (first.given_name or second.given_name):
            raise EmotkError(
                f"{first.path} and {second.path} both have the speakers "
                f"{some(shared)}.\nGive each corpus as NAME=PATH: with one NAME if these are the "
                "same people, and with two if they are not."
            )
        if first.speaker_prefix != second.speaker_prefix:
            found |= shared
    return found


def _key_prefixes(corpora: Corpora, is_pair: bool) -> list[str]:
    if not is_pair:
        return [f"{source.name}-" for source in corpora]
    sides = [corpus.data.utterances for corpus in corpora.values()]
    ours, theirs = ({name for u in side for name in (u.key, u.recording) if name} for side in sides)
    prefix = ""
    while not ours.isdisjoint(prefix + name for name in theirs):
        prefix += "test-"
    return ["", prefix]


def _label_spellings(corpora: Corpora, notes: list[str]) -> dict[str, str]:
    """Map variants such as `angry` and `ang` to one label, unless a corpus has both as classes."""
    spellings: dict[str, list[str]] = defaultdict(list)
    distinct = set()
    for source, corpus in corpora.items():
        labels = sorted(set(corpus.data.columns.get("label", {}).values()))
        distinct |= {name for name, count in Counter(map(usual_name, labels)).items() if count > 1}
        for label in labels:
            is_usual = folded(label) == usual_name(label) and not source.is_test
            found = spellings[usual_name(label)]
            found.insert(0 if is_usual else len(found), label)
    joined = {
        folded(label): found[0]
        for name, found in spellings.items()
        for label in found
        if name not in distinct and folded(label) != folded(found[0])
    }
    if joined:
        pairs = (f"{old} as {new}" for old, new in joined.items())
        notes.append(f"Joined the usual spellings of labels: {some(pairs, 30)}.")
    return joined


def _prefixed(
    data: DataDir, source: CorpusArgument, key: str, speaker: str, has_sessions: bool
) -> DataDir:
    utterances = [
        replace(
            each,
            key=key + each.key,
            recording=each.recording and key + each.recording,
            speaker=each.speaker and speaker + each.speaker,
        )
        for each in data.utterances
    ]
    columns = {
        name: {key + k: value for k, value in column.items()}
        for name, column in data.columns.items()
    }
    columns["corpus"] = {each.key: source.name for each in utterances}
    if "uniq" in columns:
        columns["uniq"] = {k: key + original for k, original in columns["uniq"].items()}
    if has_sessions:
        sessions = columns.get("session") or {u.key: u.speaker or u.key for u in utterances}
        columns["session"] = {k: source.speaker_prefix + each for k, each in sessions.items()}
    return DataDir(utterances, columns)


def join(corpora: Corpora, partial_labels: bool = False) -> Corpus:
    """Keys and speakers get their corpus's name, unless one corpus is simply tested on another."""
    if len(corpora) == 1:
        return next(iter(corpora.values()))
    training = [source.name for source in corpora if not source.is_test]
    tests = [source.name for source in corpora if source.is_test]
    notes = [f"Trained on {', '.join(training)}; tested on {', '.join(tests)}."] if tests else []
    notes += [f"{source.name}: {corpus.data.describe()}." for source, corpus in corpora.items()]
    notes += [f"{source.name}: {note}" for source in corpora for note in corpora[source].notes]
    holders = Counter(name for corpus in corpora.values() for name in corpus.data.columns)
    for source, corpus in corpora.items():
        if holders["label"] and "label" not in corpus.data.columns and not partial_labels:
            raise EmotkError(f"{source.path} has no labels, but another corpus has.")
    is_pair = len(training) == len(tests) == 1
    if namesakes := _namesakes(corpora):
        notes.append(f"Speakers with one name in several corpora count apart: {some(namesakes)}.")
    has_sessions = holders["session"] > 0
    utterances = []
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for source, key_prefix in zip(corpora, _key_prefixes(corpora, is_pair), strict=True):
        speaker_prefix = "" if is_pair and not namesakes else source.speaker_prefix
        data = _prefixed(corpora[source].data, source, key_prefix, speaker_prefix, has_sessions)
        if tests:
            side = "test" if source.is_test else "train"
            data.columns["split"] = dict.fromkeys(data.columns["corpus"], side)
        utterances += data.utterances
        for name, column in data.columns.items():
            columns[name] |= column
    for name in ("text", "split", "fold"):
        if name in columns and (len(columns[name]) < len(utterances) or name == "fold"):
            del columns[name]
            notes.append(f"Did not use the column {name}, as the corpora do not have it in common.")
    if "uniq" in columns:
        columns["uniq"] = {each.key: each.key for each in utterances} | columns["uniq"]
    if labels := columns.get("label"):
        joined = _label_spellings(corpora, notes)
        spelled = one_spelling(joined.get(folded(label), label) for label in labels.values())
        columns["label"] = dict(zip(labels, spelled, strict=True))
    speakers = tidy_speakers(each.speaker for each in utterances)
    utterances = [replace(u, speaker=name) for u, name in zip(utterances, speakers, strict=True)]
    layouts = dict.fromkeys(corpora[source].layout for source in corpora if not source.is_test)
    return Corpus(DataDir(utterances, dict(columns)), notes, " ".join(layouts))
