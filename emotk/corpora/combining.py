"""Several corpora as one: all for training, or some as the test side of a split."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from emotk.corpora.common import Corpus
from emotk.corpora.labels import usual_name
from emotk.data.directory import DataDir
from emotk.data.speakers import tidy_speakers
from emotk.errors import EmotkError, some
from emotk.tables.text.names import column_name, comparable_speaker, folded, one_spelling

_NAMELESS = re.compile(r"(corpus|meta_?data|manifest|labels?|table|data|all|wavs?|audios?)?")
_A_SIDE = re.compile(r"(?<![a-z])(train(ing)?|test(ing)?|dev|val(id(ation)?)?|eval)(?![a-z])")


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    is_test: bool
    is_named: bool
    """Whether the user gave the name, and so said that this is a corpus of its own."""


@dataclass(frozen=True)
class Part:
    source: Source
    corpus: Corpus


def _default_name(path: Path, depth: int) -> str:
    full = path.resolve()
    parts = map(column_name, (*full.parts[:-1], full.name if full.is_dir() else full.stem))
    return "_".join([p for p in parts if not _NAMELESS.fullmatch(p)][-depth:]) or "corpus"


def parse_sources(training: Sequence[str], tests: Sequence[str]) -> list[Source]:
    """Each is PATH, or NAME=PATH. By default the name is the last telling part of the path."""
    sources = []
    for at, text in enumerate([*training, *tests]):
        given = None if Path(text).exists() else re.fullmatch(r"([^\W_][\w.-]*)=(.+)", text)
        path = Path(given[2] if given else text)
        name = column_name(given[1]) if given else _default_name(path, 1)
        sources.append(Source(path, name, at >= len(training), bool(given)))
    for (_, is_test), count in Counter((s.path.resolve(), s.is_test) for s in sources).items():
        if count > 1:
            raise EmotkError(f"the same {'test ' * is_test}corpus is given twice. Give it once.")
    uses = Counter(each.name for each in sources)
    named: dict[str, Source] = {}
    for at, source in enumerate(sources, 1):
        is_clear = source.is_named or uses[source.name] == 1
        name = source.name if is_clear else _default_name(source.path, 2)
        while name in named:
            name += f"_{at}"
        named[name] = replace(source, name=name)
    return list(named.values())


def _speakers(part: Part) -> set[str]:
    return {comparable_speaker(each.speaker) for each in part.corpus.data.utterances} - {""}


def _may_share_people(earlier: Part, later: Part) -> bool:
    """Whether a name in both may be one person. Saying no wrongly would hide a leak.

    Corpora that the user has named share nobody. The evidence is names that are more than numbers,
    and audio in one folder. A test corpus needs either, and another training corpus both.
    """
    shared = _speakers(earlier) & _speakers(later)
    if not shared or earlier.source.is_named or later.source.is_named:
        return False
    ours, theirs = (
        {each.audio.rpartition("/")[0] for each in part.corpus.data.utterances}
        for part in (earlier, later)
    )
    evidence = [not ours.isdisjoint(theirs), not all(name.isdecimal() for name in shared)]
    if later.source.is_test == earlier.source.is_test:
        return all(evidence)
    return any(evidence) or any(_A_SIDE.search(part.source.name) for part in (earlier, later))


def _speaker_prefixes(
    parts: Sequence[Part], is_pair: bool, notes: list[str], cautions: list[str]
) -> list[str]:
    prefixes: list[str] = []
    for at, part in enumerate(parts):
        kin = next((n for n in range(at) if _may_share_people(parts[n], part)), None)
        prefixes.append(f"{part.source.name}-" if kin is None else prefixes[kin])
        if kin is not None:
            notes.append(
                "Speakers with one name in both corpora count as one: "
                f"{some(_speakers(parts[kin]) & _speakers(part))}. "
                "If they are other people, give a corpus as NAME=PATH."
            )
    people = {
        (p, name) for p, part in zip(prefixes, parts, strict=True) for name in _speakers(part)
    }
    if clashing := [name for name, count in Counter(n for _, n in people).items() if count > 1]:
        notes.append(f"Speakers with one name in several corpora count apart: {some(clashing)}.")
        if not any(part.source.is_named for part in parts):
            cautions.append(
                f"The speakers {some(clashing)} are in several corpora, and were taken for "
                "different people. If they are the same, the result is not speaker-independent: "
                "list them in one table, with a column `corpus`."
            )
    return [""] * len(parts) if is_pair and not clashing else prefixes


def _key_prefixes(parts: Sequence[Part], is_pair: bool) -> list[str]:
    if not is_pair:
        return [f"{part.source.name}-" for part in parts]
    ours, theirs = (
        {
            name
            for each in part.corpus.data.utterances
            for name in (each.key, each.recording)
            if name
        }
        for part in parts
    )
    prefix = ""
    while not ours.isdisjoint(prefix + name for name in theirs):
        prefix += "test-"
    return ["", prefix]


def _label_spellings(parts: Sequence[Part], notes: list[str]) -> dict[str, str]:
    """The label that stands for each folded one. Two that one corpus tells apart stay apart."""
    spellings: dict[str, list[str]] = defaultdict(list)
    distinct = set()
    for part in parts:
        labels = sorted(set(part.corpus.data.columns.get("label", {}).values()))
        distinct |= {name for name, count in Counter(map(usual_name, labels)).items() if count > 1}
        for label in labels:
            is_usual = folded(label) == usual_name(label) and not part.source.is_test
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


def _prefixed(part: Part, key: str, speaker: str, has_sessions: bool) -> DataDir:
    data = part.corpus.data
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
    columns["corpus"] = {each.key: part.source.name for each in utterances}
    if "uniq" in columns:
        columns["uniq"] = {k: key + original for k, original in columns["uniq"].items()}
    if has_sessions:
        sessions = columns.get("session") or {u.key: u.speaker or u.key for u in utterances}
        columns["session"] = {k: f"{part.source.name}-{each}" for k, each in sessions.items()}
    return DataDir(utterances, columns)


def join(parts: Sequence[Part], partial_labels: bool = False) -> Corpus:
    """Keys and speakers get their corpus's name, unless one corpus is simply tested on another."""
    if len(parts) == 1:
        return parts[0].corpus
    training, tests = (
        [p.source.name for p in parts if p.source.is_test == x] for x in (False, True)
    )
    notes = [f"Trained on {', '.join(training)}; tested on {', '.join(tests)}."] * bool(tests)
    notes += [f"{part.source.name}: {part.corpus.data.describe()}." for part in parts]
    notes += [f"{part.source.name}: {note}" for part in parts for note in part.corpus.notes]
    holders = Counter(name for part in parts for name in part.corpus.data.columns)
    for part in parts:
        if holders["label"] and "label" not in part.corpus.data.columns and not partial_labels:
            raise EmotkError(f"{part.source.path} has no labels, but another corpus has.")
    is_pair = len(training) == len(tests) == 1
    cautions: list[str] = []
    prefixes = _key_prefixes(parts, is_pair), _speaker_prefixes(parts, is_pair, notes, cautions)
    has_sessions = holders["session"] > 0
    utterances = []
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for part, key, speaker in zip(parts, *prefixes, strict=True):
        data = _prefixed(part, key, speaker, has_sessions)
        if tests:
            side = "test" if part.source.is_test else "train"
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
        joined = _label_spellings(parts, notes)
        spelled = one_spelling(joined.get(folded(label), label) for label in labels.values())
        columns["label"] = dict(zip(labels, spelled, strict=True))
    speakers = tidy_speakers(each.speaker for each in utterances)
    utterances = [replace(u, speaker=name) for u, name in zip(utterances, speakers, strict=True)]
    layout = " ".join(dict.fromkeys(p.corpus.layout for p in parts if not p.source.is_test))
    return Corpus(DataDir(utterances, dict(columns)), notes, layout, cautions)
