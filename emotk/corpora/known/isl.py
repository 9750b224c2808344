"""The ISL Meeting Corpus (LDC2004S05, LDC2004T10) with its valence labels.

The release's turn times and votes have no documented format, so they come as three tables beside
its WAV and TRL files: segments (turn, path, start, end, speaker, meeting), votes (turn, then a
column for each labeller) and, if split-data is not to divide the meetings, split (meeting, split).
"""

from pathlib import Path

from emotk.corpora.common import Corpus, ImportOptions, find_files
from emotk.corpora.known import trl
from emotk.corpora.manifest import raters, table
from emotk.corpora.manifest.columns import read_manifest
from emotk.data.directory import DataDir
from emotk.errors import EmotkError, counted, some
from emotk.tables.text.names import folded

_HALVES = ("dev1", "dev2")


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
        turns = {key: text for each in transcripts for key, text in trl.read_turns(each).items()}
        if missing := labels.keys() - turns.keys():
            raise EmotkError(f"no TRL file under {root} has the turns {some(missing)}.")
        data.columns["text"] = {key: turns[key] for key in labels}
    if split := table.find_table(root, "split"):
        _add_split(data, split)
    return Corpus(data, notes)
