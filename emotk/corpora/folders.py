"""Folders of audio whose names say what it is: its label, and perhaps its speaker and split."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from emotk import files
from emotk.corpora.common import Corpus, ImportOptions, find_files
from emotk.corpora.labels import is_emotion
from emotk.corpora.manifest import table
from emotk.corpora.manifest.columns import Record
from emotk.data.directory import COMPLETE_COLUMNS, DataDir, Utterance, audio_of_path
from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.speakers import tidy_speakers
from emotk.errors import EmotkError, counted, some, tallied
from emotk.splits.splitting import SPLIT_NAMES
from emotk.tables.text.names import one_spelling
from emotk.tables.text.sheets import NoHeaderError
from emotk.tables.text.workbooks import TABLE_ENDINGS

_SPEAKER = re.compile(r"(speaker|spkr?|actor|subject|participant|talker)[\W_]*\d+", re.IGNORECASE)
_CODE = re.compile(r"([a-z]\d{2,}|\d{3,})[a-z]?", re.IGNORECASE)
_NUMBERED = re.compile(r".*\d\d.*")
_HAS_DIGIT = re.compile(r".*\d.*")
_NO_PERSON = re.compile(
    r"(fe)?males?|(wo)?m[ae]n|[fm]|high|mid|medium|low|normal|strong|weak|clean|noisy|audio|wav|mp3|"
    r"(batch|part|take|day|session|set|fold|sentence|text)[\W_]*\d*|\d{4}-\d\d(-\d\d)?",
    re.IGNORECASE,
)

Folders = Sequence[Sequence[str]]
"""For each file, the folders from the corpus's root down to it."""


def _mostly(names: set[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(name)) for name in names) > len(names)


def _levels(below: Folders) -> dict[int, set[str]]:
    """The names at each depth that most of the files in folders reach."""
    levels, total = {}, sum(map(bool, below))
    for depth in range(max(map(len, below))):
        names = [parts[depth] for parts in below if len(parts) > depth]
        if 2 * len(names) > total:
            levels[depth] = set(names)
    return levels


def _is_speaker_level(below: Folders, names: set[str], depth: int, label: int | None) -> bool:
    """People have names or numbers, and most of them are heard in more than one class."""
    if label is None or _mostly(names, _NO_PERSON):
        return False
    classes = defaultdict(set)
    for parts in below:
        if len(parts) > max(depth, label):
            classes[parts[depth].casefold()].add(parts[label])
    return 2 * sum(len(each) > 1 for each in classes.values()) > len(classes)


def _guess_depths(below: Folders, root: Path, may_lack_labels: bool) -> dict[str, int]:
    """The depth of the folders that give the split, the label and the speaker, if any do."""
    levels, found = _levels(below), {}

    def claim(role: str, depths: Sequence[int]) -> None:
        if len(depths) == 1 and role not in found:
            found[role] = depths[0]
            del levels[depths[0]]

    claim("split", [d for d in levels if {name.lower() for name in levels[d]} <= SPLIT_NAMES][:1])
    shares = {d: sum(map(is_emotion, names)) / len(names) for d, names in levels.items()}
    claim("label", [d for d in levels if shares[d] == max(1 / 3, *shares.values())][:1])
    claim("speaker", [d for d in levels if _mostly(levels[d], _SPEAKER)])
    # A level with one name, such as wav/, says nothing.
    levels = {depth: names for depth, names in levels.items() if len(names) > 1}
    if len(levels) == 2:
        claim("speaker", [d for d in levels if _mostly(levels[d], _CODE)])
    if may_lack_labels:  # unlabelled audio is often filed by date or by number
        levels = {
            d: names
            for d, names in levels.items()
            if "label" in found or not _mostly(names, _NUMBERED)
        }
    claim("label", list(levels))
    if "label" not in found and levels and not may_lack_labels:
        described = " and ".join(f"({some(names, 3)})" for names in levels.values())
        raise EmotkError(
            f"{root} has the levels of folders {described}, and any could be the labels.\n"
            "Name them from the top, as in --levels speaker,label or --levels label,speaker."
        )
    label = found.get("label")
    recurring = [d for d in levels if _is_speaker_level(below, levels[d], d, label)]
    claim("speaker", [d for d in recurring if _mostly(levels[d], _HAS_DIGIT)])
    # Words may be names, or as well devices or languages, and a wrong guess would hide a leak.
    if recurring and "speaker" not in found and not may_lack_labels:
        roles = {depth: role for role, depth in found.items()}
        without, with_them = (
            ",".join((roles | extra).get(d, "-") for d in range(1 + max(*roles, *extra, 0)))
            for extra in ({}, {recurring[0]: "speaker"})
        )
        raise EmotkError(
            f"{root} has the folders {some(levels[recurring[0]], 3)}, which may be speakers.\n"
            f"Give --levels {with_them} if they are, or else --levels {without}."
        )
    return found


def _passed_over(others: Sequence[Path], root: Path) -> list[str]:
    notes = []
    if tables := [str(p.relative_to(root)) for p in others if p.suffix.lower() in TABLE_ENDINGS]:
        notes.append(f"Did not read {some(tables)}. To import a table, name it as the corpus.")
    if endings := [
        p.suffix.lower() or "none" for p in others if p.suffix.lower() not in TABLE_ENDINGS
    ]:
        count = counted(len(endings), "file")
        notes.append(f"Passed over {count} with endings that are not audio's: {tallied(endings)}.")
    return notes


def read(root: Path, options: ImportOptions) -> Corpus | None:
    everything = find_files(root, ("",))
    paths = [each for each in everything if each.name.lower().endswith(AUDIO_ENDINGS)]
    if not paths:
        return None
    below = [each.parts[len(root.parts) : -1] for each in paths]
    depths = {name: depth for depth, name in enumerate(options.levels) if name}
    depths = depths or _guess_depths(below, root, options.partial_labels)
    names = table.names_of_files([files.absolute(each) for each in paths])
    keys = [names[files.absolute(each)] for each in paths]
    columns, notes = {}, []
    for name, depth in depths.items():
        values = [parts[depth] if depth < len(parts) else "" for parts in below]
        if "" in values and name in COMPLETE_COLUMNS and not options.partial_labels:
            owner = "class" if name == "label" else name
            raise EmotkError(
                f"{paths[values.index('')]} is in no {owner}'s folder. Move it into one."
            )
        if "" not in values or name not in COMPLETE_COLUMNS[1:]:
            columns[name] = {k: v for k, v in zip(keys, one_spelling(values), strict=True) if v}
    if "speaker" in columns:
        people = some(set(columns["speaker"].values()))
        notes.append(f"Took the folders {people} for speakers. --levels says otherwise.")
    by_folder = columns.pop("speaker", {})
    speakers = tidy_speakers(by_folder.get(key, "") for key in keys)
    utterances = [
        Utterance(key, audio_of_path(path), speaker=speaker)
        for key, path, speaker in zip(keys, paths, speakers, strict=True)
    ]
    notes += _passed_over(sorted(set(everything).difference(paths)), root)
    return Corpus(DataDir(utterances, columns), notes, "folders")


def _label_by_folder(records: Sequence[Record]) -> None:
    """For metadata that have no labels, of files that are in class folders."""
    folders = [Path(record["path"]).parent.name for record in records]
    if any(map(is_emotion, set(folders))):
        for record, folder in zip(records, folders, strict=True):
            record.cells["label"] = folder


def read_metadata(root: Path, options: ImportOptions) -> Corpus | None:
    """Hugging Face's AudioFolder: a metadata table at the root, or in each split's folder."""
    nested = [*root.glob("*/"), *root.glob("data/*/")]
    splits = sorted(each for each in nested if each.name.lower() in SPLIT_NAMES)
    at_root = table.find_table(root, "metadata")
    tables = [at_root] if at_root else [table.find_table(each, "metadata") for each in splits]
    records, notes = [], list[str]()
    for path in filter(None, tables):
        try:
            own = table.records_of(path, options, notes)
        except NoHeaderError:
            if options.headings:
                raise
            return None
        for record in own:
            side = Path(record["path"]).parts[0] if at_root else path.parent.name
            if side.lower() in SPLIT_NAMES:
                record.cells.setdefault("split", side)
        records += own
    if not records:
        return None
    if not any("label" in record.cells for record in records):
        _label_by_folder(records)
    corpus = table.corpus_of(records, options, notes)
    listed = {each.audio for each in corpus.data.utterances}
    audio = find_files(root, AUDIO_ENDINGS)
    if unlisted := [each.name for each in audio if audio_of_path(each) not in listed]:
        count = counted(len(unlisted), "file")
        corpus.notes.append(f"Left out {count} with no row in the metadata: {some(unlisted)}.")
    return corpus
