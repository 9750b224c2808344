"""The ISL Meeting Corpus (LDC2004S05, LDC2004T10) with its valence labels.

The release's turn times and votes have no documented format, so they come as three tables beside
its WAV and TRL files: segments (turn, path, start, end, speaker, meeting), votes (turn, then a
column for each labeller) and, if split-data is not to divide the meetings, split (meeting, split).
"""

import re
from pathlib import Path

from emotk.corpora.common import Corpus, ImportOptions, find_files
from emotk.corpora.manifest import raters, table
from emotk.corpora.manifest.columns import read_manifest
from emotk.data.directory import DataDir
from emotk.errors import EmotkError, counted, excerpt, some
from emotk.tables.text.lists import read_lines
from emotk.tables.text.names import folded

_HALVES = ("dev1", "dev2")
_HUMAN_NOISES = "Laugh|Throat|Cough|Smack|Swallow|Noise|B|A|uh|uhm|hm|hes"
_TURN = re.compile(r"(\S+_\S+):(?:\s+(.*))?")
# Applied in order. Human noises are set in braces meanwhile, so that all other tags can go.
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[{}]", " "),
        (r"<[!;][^<>]*(?:<[^<>]*>[^<>]*)*>", " "),  # pronunciations and comments
        (r"<@\d+|(?<!\d)\d+@>", " "),  # noises under another speaker
        (r"@\d+|(?<!\d)\d+@", ""),  # words under another speaker
        (r"<:|:>", " "),  # a noise over a word
        (rf"<({_HUMAN_NOISES})>", r" {\1} "),
        (r"<\*T>t?|<[LZ]>|<T_>|<_T>", ""),  # marks that stand within or against a word
        (r"<[^<>]*>", " "),
        (r"\+/|/\+|-/|/-|[.,?]", " "),  # brackets of repairs and false starts; punctuation
        (r"(?<!\S)[~#$&*]+|%", ""),
        (r"_((?:\s+\{\w+\})*)\s+_(\S+)", r"\2\1"),  # a word that noises interrupt
        (r"\{A\}", "{B}"),  # the German tag for breath
        (r"\{(\w+)\}", r"<\1>"),
    ]
]


def clean(markup: str) -> str:
    """Reduce a transcript in the VERBMOBIL II conventions to words and human noises."""
    for pattern, replacement in _RULES:
        markup = pattern.sub(replacement, markup)
    return " ".join(markup.split())


def read_turns(path: Path) -> dict[str, str]:
    """The clean text of each turn, by its id."""
    turns: dict[str, list[str]] = {}
    current: list[str] | None = None
    for number, line in read_lines(path):
        if not line.strip() or line.startswith(";") or re.fullmatch(r"\W*EOF\W*", line):
            continue
        if turn := _TURN.fullmatch(line.strip()):
            if turn[1] in turns:
                raise EmotkError(f"{path}, line {number}: turn {turn[1]} stands twice.")
            current = turns[turn[1]] = [turn[2] or ""]
        elif current is not None and line[0].isspace():
            current.append(line)
        elif current is not None:
            raise EmotkError(
                f"{path}, line {number}: {excerpt(line)} neither opens a turn (`ID: words`) "
                "nor continues one (after a space)."
            )
    return {name: clean(" ".join(lines)) for name, lines in turns.items()}


def _votes(path: Path) -> dict[str, dict[str, str]]:
    records = read_manifest(path, ["key"])
    labellers = list(records[0].others)
    if len(labellers) < 2:
        raise EmotkError(f"{path} needs a column of votes for each of two or more labellers.")
    votes: dict[str, dict[str, str]] = {}
    for record in records:
        if not all(record.others.values()):
            raise EmotkError(f"{record.where}: a vote is missing. Fill it in, or delete the row.")
        if record["key"] in votes:
            raise EmotkError(f"{record.where}: turn {record['key']} stands twice.")
        votes[record["key"]] = record.others
    kinds = {name: {folded(row[name]) for row in votes.values()} for name in labellers}
    for name in labellers:
        if not any(kinds[name] & kinds[other] for other in labellers if other != name):
            raise EmotkError(f"{path}: column {name} shares no label with the others. Delete it.")
    return votes


def _add_split(data: DataDir, path: Path) -> None:
    records = read_manifest(path, ["session", "split"])
    parts = {record["session"]: record["split"].lower() for record in records}
    meetings = data.columns["session"]
    if len(parts) < len(records):
        raise EmotkError(f"{path} lists a meeting more than once.")
    if missing := set(meetings.values()) - parts.keys():
        raise EmotkError(f"{path} has no row for the meetings {some(missing)}.")
    named = {key: parts[meeting] for key, meeting in meetings.items()}
    data.columns["split"] = {k: "dev" if part in _HALVES else part for k, part in named.items()}
    if set(_HALVES) <= set(named.values()):
        data.columns["fold"] = named


def read(root: Path) -> Corpus | None:
    segments, votes = table.find_table(root, "segments"), table.find_table(root, "votes")
    if segments is None or votes is None:
        return None
    records = read_manifest(segments, ["key", "path", "start", "end", "speaker", "session"])
    data = table.corpus_of(records, ImportOptions(partial_labels=True), []).data
    cast, notes = _votes(votes), list[str]()
    labels = raters.majority_labels(cast, notes)
    notes.append(f"Dropped {counted(len(cast) - len(labels), 'turn')} with no majority.")
    keys = {each.key for each in data.utterances}
    if missing := cast.keys() - keys:
        raise EmotkError(f"{votes} has turns that {segments} lacks: {some(missing)}.")
    if unvoted := keys - cast.keys():
        notes.append(f"Left out {counted(len(unvoted), 'turn')} with no votes: {some(unvoted)}.")
    data = data.subset(labels)
    data.columns["label"] = labels
    if transcripts := find_files(root, (".trl",)):
        turns = {key: text for each in transcripts for key, text in read_turns(each).items()}
        if missing := labels.keys() - turns.keys():
            raise EmotkError(f"no TRL file under {root} has the turns {some(missing)}.")
        data.columns["text"] = {key: turns[key] for key in labels}
    if split := table.find_table(root, "split"):
        _add_split(data, split)
    return Corpus(data, notes)
