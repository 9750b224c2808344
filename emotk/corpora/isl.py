"""The ISL Meeting Corpus (LDC2004S05, LDC2004T10) with its valence labels.

The release's turn times and votes have no documented format, so they come as three tables beside
its WAV and TRL files: segments (turn, path, start, end, speaker, meeting), votes (turn, then a
column a labeller) and, if the meetings are not to be divided by split-data, split (meeting, split).
"""

from collections import Counter
from itertools import combinations
from pathlib import Path

from emotk.corpora import table, trl
from emotk.corpora.columns import read_records
from emotk.corpora.common import Corpus, find_files
from emotk.errors import EmotkError, counted, some, tallied
from emotk.evaluation.metrics import cohen_kappa
from emotk.tables.datadir import DataDir
from emotk.tables.names import one_spelling

_HALVES = ("dev1", "dev2")


def _majorities(path: Path) -> tuple[dict[str, str | None], list[str]]:
    """Each turn's majority label, None for a split decision; and a note on agreement."""
    records = read_records(path, ["key"])
    labellers = list(records[0].others)
    if len(labellers) < 2:
        raise EmotkError(f"{path} needs a column of votes for each of two or more labellers.")
    for record in records:
        if not all(record.others.values()):
            raise EmotkError(f"{record.where}: a vote is missing. Fill it in, or delete the row.")
    votes = one_spelling(vote for record in records for vote in record.others.values())
    columns = {name: votes[at :: len(labellers)] for at, name in enumerate(labellers)}
    kinds = {name: set(column) for name, column in columns.items()}
    for name in labellers:
        if not any(kinds[name] & kinds[other] for other in labellers if other != name):
            raise EmotkError(f"{path}: column {name} shares no label with the others. Delete it.")
    labels: dict[str, str | None] = {}
    for record, row in zip(records, zip(*columns.values(), strict=True), strict=True):
        if record["key"] in labels:
            raise EmotkError(f"{record.where}: turn {record['key']} stands twice.")
        label, count = Counter(row).most_common(1)[0]
        labels[record["key"]] = label if 2 * count > len(row) else None
    kappas = ", ".join(
        f"{a} and {b} {cohen_kappa(columns[a], columns[b]):.2f}"
        for a, b in combinations(labellers, 2)
    )
    dropped = counted(sum(label is None for label in labels.values()), "turn")
    notes = [f"Pair-wise kappa: {kappas}.", f"Dropped {dropped} with no majority."]
    users = Counter(label for own in kinds.values() for label in own)
    if lone := [vote for vote in votes if users[vote] == 1]:
        notes.append(f"Labels that only one labeller gave, perhaps misspelt: {tallied(lone)}.")
    return labels, notes


def _add_split(data: DataDir, path: Path) -> None:
    records = read_records(path, ["session", "split"])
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
    records = read_records(segments, ["key", "path", "start", "end", "speaker", "session"])
    data = table.data_of(records, root)
    majorities, notes = _majorities(votes)
    keys = {each.key for each in data.utterances}
    if missing := majorities.keys() - keys:
        raise EmotkError(f"{votes} has turns that {segments} lacks: {some(missing)}.")
    if unvoted := keys - majorities.keys():
        notes.append(f"Left out {counted(len(unvoted), 'turn')} with no votes: {some(unvoted)}.")
    labels = {key: label for key, label in majorities.items() if label}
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
