"""Audio in folders that are named for its label, and perhaps for its speaker and split."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from emotk import files
from emotk.corpora.common import Corpus, ImportOptions, find_files
from emotk.corpora.labels import is_emotion
from emotk.corpora.manifest import table
from emotk.corpora.manifest.columns import ManifestRow
from emotk.data.directory import COMPLETE_COLUMNS, DataDir, Utterance, audio_of_path
from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.speakers import tidy_speakers
from emotk.errors import EmotkError, counted, some, tallied
from emotk.splits.splitting import SPLIT_NAMES
from emotk.tables.text.names import one_spelling
from emotk.tables.text.sheets import NoHeaderError
from emotk.tables.text.workbooks import TABLE_ENDINGS

_SPEAKER = re.compile(r"(speaker|spkr?|actor|subject|participant|talker)[\W_]*\d+", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")


def _names_by_level(folders: Sequence[Sequence[str]]) -> list[set[str]]:
    """The folders' names at each depth that most files reach. `folders` has each file's."""
    levels = [list(filter(None, names)) for names in zip_longest(*folders)]
    return [set(names) for names in levels if 2 * len(names) > len(levels[0])]


def _plain_meaning(names: set[str]) -> str | None:
    """The column that a level of folders gives: empty for none, and None if it is not plain."""
    if {name.lower() for name in names} <= SPLIT_NAMES:
        return "split"
    if any(map(is_emotion, names)):
        return "label"
    if all(map(_SPEAKER.fullmatch, names)):
        return "speaker"
    return "" if len(names) == 1 or all(map(_DATE.fullmatch, names)) else None


def _plain_levels(levels: Sequence[set[str]], root: Path) -> list[str]:
    """The value of --levels, where the names leave no doubt. `0011` or `mic1` may be anything."""
    meanings = [_plain_meaning(names) for names in levels]
    meanings = [None if each and meanings.count(each) > 1 else each for each in meanings]
    unclear = [at for at, each in enumerate(meanings) if each is None]
    if not unclear:
        return [each or "" for each in meanings]
    is_numbered = re.search(r"\d", "".join(levels[unclear[0]]))
    if len(unclear) == 1 and "label" not in meanings and not is_numbered:  # a folder a class
        return ["label" if each is None else each for each in meanings]
    unused = (name for name in ("speaker", "label") if name not in meanings)
    example = ",".join(next(unused, "-") if each is None else each or "-" for each in meanings)
    skipping = ",".join(each or "-" for each in meanings)
    described = " and ".join(f"({some(levels[at], 3)})" for at in unclear)
    raise EmotkError(
        f"{root} has the folders {described}, which could be speakers, labels or neither.\n"
        f"Name each level from the top, as in prepare-data --levels {example}, or skip those that "
        f"are neither, as in --levels {skipping}."
    )


def _notes_on_skipped_files(others: Sequence[Path], root: Path) -> list[str]:
    notes = []
    if tables := [str(p.relative_to(root)) for p in others if p.suffix.lower() in TABLE_ENDINGS]:
        notes.append(f"Did not read {some(tables)}. To import a table, name it as the corpus.")
    endings = [p.suffix.lower() or "none" for p in others if p.suffix.lower() not in TABLE_ENDINGS]
    if endings:
        count = counted(len(endings), "file")
        notes.append(f"Passed over {count} with endings that are not audio's: {tallied(endings)}.")
    return notes


def read(root: Path, options: ImportOptions) -> Corpus | None:
    everything = find_files(root, ("",))
    paths = [each for each in everything if each.name.lower().endswith(AUDIO_ENDINGS)]
    if not paths:
        return None
    below = [each.parts[len(root.parts) : -1] for each in paths]
    levels = options.levels or _plain_levels(_names_by_level(below), root)
    depths = {name: depth for depth, name in enumerate(levels) if name}
    names = table.names_of_files([files.absolute(each) for each in paths])
    keys = [names[files.absolute(each)] for each in paths]
    columns = {}
    for name, depth in depths.items():
        values = [parts[depth] if depth < len(parts) else "" for parts in below]
        if "" in values and name in COMPLETE_COLUMNS and not options.partial_labels:
            owner = "class" if name == "label" else name
            raise EmotkError(
                f"{paths[values.index('')]} is in no {owner}'s folder. Move it into one."
            )
        if "" not in values or name not in COMPLETE_COLUMNS[1:]:
            columns[name] = {k: v for k, v in zip(keys, one_spelling(values), strict=True) if v}
    by_folder = columns.pop("speaker", {})
    speakers = tidy_speakers(by_folder.get(key, "") for key in keys)
    utterances = [
        Utterance(key, audio_of_path(path), speaker=speaker)
        for key, path, speaker in zip(keys, paths, speakers, strict=True)
    ]
    notes = _notes_on_skipped_files(sorted(set(everything).difference(paths)), root)
    return Corpus(DataDir(utterances, columns), notes, "folders")


def _label_by_folder(records: Sequence[ManifestRow]) -> None:
    """Label each file by its folder, if the folders are named for emotions."""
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
            own = table.rows_of(path, options, notes)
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
