"""CREMA-D (Cao et al., IEEE Transactions on Affective Computing 2014).

Files are named like 1001_IEO_ANG_HI.wav: actor, sentence, the emotion asked for, and its level.
The label is that emotion. Where the makers' tabulatedVotes.csv and VideoDemographics.csv lie in or
below the folder, the listeners' votes and the actors' demographics become further columns.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from emotk.corpora.common import Corpus, by_stem, find_files
from emotk.data.directory import DataDir, Utterance, audio_of_path
from emotk.errors import EmotkError, counted
from emotk.tables.text.sheets import parse_number
from emotk.tables.text.workbooks import open_sheet

_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happiness",
    "NEU": "neutral",
    "SAD": "sadness",
}
_LEVELS = {"LO": "low", "MD": "medium", "HI": "high", "XX": "unspecified"}
_SENTENCES = {
    "DFA": "Don't forget a jacket.",
    "IEO": "It's eleven o'clock.",
    "IOM": "I'm on my way to the meeting.",
    "ITH": "I think I have a doctor's appointment.",
    "ITS": "I think I've seen this before.",
    "IWL": "I would like a new alarm clock.",
    "IWW": "I wonder what this is about.",
    "MTI": "Maybe tomorrow it will be cold.",
    "TAI": "The airplane is almost full.",
    "TIE": "That is exactly what happened.",
    "TSI": "The surface is slick.",
    "WSI": "We'll stop in a couple of minutes.",
}
# One file's name ends in _X, and the tables have it as _XX.
FILE_STEM = re.compile(
    rf"(\d{{4}})_({'|'.join(_SENTENCES)})_({'|'.join(_EMOTIONS)})_(LO|MD|HI|XX?)"
)
_VOICE_ROWS = range(100_001, 200_001)
"""The numbers of the rows with votes on the voice alone. The others include the face."""
_DEMOGRAPHICS = ("Age", "Sex", "Race", "Ethnicity")

Columns = dict[str, dict[str, str]]


def _rows(path: Path, needed: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Where each row is, and its first cell followed by those under the headings `needed`."""
    sheet = open_sheet(path, lambda cells: set(needed) <= set(cells), ", ".join(needed))
    places = [0, *map(sheet.header.index, needed)]
    return ((f"{path}, line {number}", [row[at] for at in places]) for number, row in sheet.rows)


def _add_votes(path: Path, columns: Columns) -> None:
    names = list(_EMOTIONS.values())
    headings = ["fileName", "meanEmoResp", *(code[0] for code in _EMOTIONS)]
    for where, (number, key, intensity, *cells) in _rows(path, headings):
        if key not in columns["label"] or int(parse_number(number, where)) not in _VOICE_ROWS:
            continue
        votes = [parse_number(each, where) for each in cells]
        for name, count in zip(names, votes, strict=True):
            columns[f"share_{name}"][key] = f"{count / (sum(votes) or 1):.3f}"
        is_tie = votes.count(max(votes)) > 1
        columns["heard"][key] = "tie" if is_tie else names[votes.index(max(votes))]
        columns["intensity"][key] = f"{parse_number(intensity, where):.2f}"
    if not columns["heard"]:
        raise EmotkError(
            f"{path} has no votes on these clips' voices. Its first column must be the makers' "
            f"row numbers, which start at {_VOICE_ROWS.start}."
        )


def _add_demographics(path: Path, utterances: Sequence[Utterance], columns: Columns) -> None:
    actors = {actor: cells for _, (_, actor, *cells) in _rows(path, ["ActorID", *_DEMOGRAPHICS])}
    for each in utterances:
        for heading, value in zip(_DEMOGRAPHICS, actors.get(each.speaker, ()), strict=False):
            columns[heading.lower()][each.key] = value


def read(root: Path) -> Corpus | None:
    utterances, notes = [], []
    columns: Columns = defaultdict(dict)
    found = (path for path in find_files(root, (".wav", ".flac")) if FILE_STEM.fullmatch(path.stem))
    for stem, path in by_stem(found).items():
        actor, sentence, emotion, level = stem.split("_")
        key = f"{actor}_{sentence}_{emotion}_{level:X<2}"
        utterances.append(Utterance(key, audio_of_path(path), speaker=actor))
        columns["label"][key], columns["text"][key] = _EMOTIONS[emotion], _SENTENCES[sentence]
        columns["level"][key] = _LEVELS[key[-2:]]
    if not utterances:
        return None
    tables = {path.name.lower(): path for path in find_files(root, (".csv",))}
    if votes := tables.get("tabulatedvotes.csv"):
        _add_votes(votes, columns)
        agreed = sum(columns["label"][key] == heard for key, heard in columns["heard"].items())
        notes.append(
            "The labels are the emotions that the actors were asked for. Listeners to the voice "
            f"chose the same for {agreed:,} of {counted(len(columns['heard']), 'clip')}."
        )
    if demographics := tables.get("videodemographics.csv"):
        _add_demographics(demographics, utterances, columns)
    return Corpus(DataDir(utterances, dict(columns)), notes)
