"""Matching the utterances of a data directory to the rows of another tool's file of vectors."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import xxhash

from emotk.corpora.manifest.locating import PathIndex, path_parts
from emotk.corpora.manifest.timestamps import SAME_TIME
from emotk.corpora.vectors.vector_files import VectorFile, VectorRow
from emotk.data.directory import DataDir, Utterance
from emotk.errors import EmotkError, counted, excerpt, some
from emotk.tables.entry import Entry
from emotk.tables.io import MAX_MAGNITUDE
from emotk.tables.lineage import Lineage

log = logging.getLogger(__name__)


def unperturbed(utterance: Utterance) -> Utterance:
    """The audio that an utterance is cut from. It is the same for all copies of one original."""
    return Utterance("", utterance.audio, utterance.start, utterance.end, utterance.channel)


class _VectorIndex:
    """Finds rows by key, or else by file and time."""

    def __init__(self, vectors: VectorFile, data: DataDir) -> None:
        self._rows = vectors.rows
        self._columns = data.columns
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for at, row in enumerate(self._rows):
            self._by_key[row.entry.key].append(at)
        self._paths = [row.path or row.entry.key for row in self._rows]
        self._by_path = PathIndex(self._paths)
        self._segmented = {each.audio for each in data.utterances if each.start}
        self._by_start: dict[str, dict[int, list[int]]] = {}
        # If rows have the corpus's full paths, the same name in another folder is another file.
        ours = {path_parts(each.audio) for each in data.utterances}
        self._is_local = not ours.isdisjoint(map(path_parts, self._paths))

    def _of_file(self, utterance: Utterance) -> list[int]:
        found = self._by_path.closest(utterance.audio) or self._by_key.get(utterance.recording, [])
        if not self._is_local:
            return found
        own = path_parts(utterance.audio)
        absolute = (at for at in found if self._paths[at].startswith("/"))
        elsewhere = {at for at in absolute if path_parts(self._paths[at]) != own}
        return [at for at in found if at not in elsewhere]

    def _of_span(self, utterance: Utterance) -> list[int]:
        """A recording may have thousands of segments, so its rows are indexed by their second."""
        if utterance.audio not in self._by_start:
            self._by_start[utterance.audio] = defaultdict(list)
            for at in self._of_file(utterance):
                self._by_start[utterance.audio][round(self._rows[at].start or 0)].append(at)
        by_start, second = self._by_start[utterance.audio], round(utterance.start)
        near = (at for each in (second - 1, second, second + 1) for at in by_start.get(each, ()))
        return [at for at in near if _spans(self._rows[at], utterance)]

    def is_cut(self, utterance: Utterance) -> bool:
        """Whether a whole file has rows for its parts, as low-level descriptors are written."""
        if utterance.end is not None or utterance.audio in self._segmented:
            return False
        by_start = self._by_start.get(utterance.audio, {})
        return any(self._rows[at].start for each in by_start.values() for at in each)

    def find(self, utterance: Utterance) -> list[int]:
        original = self._columns.get("uniq", {}).get(utterance.key, utterance.key)
        corpus = self._columns.get("corpus", {}).get(utterance.key, "")
        for key in (utterance.key, original):
            if key in self._by_key:
                return self._by_key[key]
        return self._of_span(utterance) or self._by_key.get(original.removeprefix(f"{corpus}-"), [])


def _spans(row: VectorRow, utterance: Utterance) -> bool:
    if abs((row.start or 0) - utterance.start) > SAME_TIME:
        return False
    if utterance.end is None:
        return True
    return row.end is not None and abs(row.end - utterance.end) <= SAME_TIME


def match_rows(vectors: VectorFile, data: DataDir) -> dict[str, Entry]:
    """Each utterance's vector. A copy with no row of its own takes its original's."""
    rows, originals = _VectorIndex(vectors, data), data.columns.get("uniq", {})
    places: dict[str, int] = {}
    owners: dict[int, Utterance] = {}
    for utterance in data.utterances:
        found = rows.find(utterance)
        if len(found) > 1 or rows.is_cut(utterance):
            raise EmotkError(
                f"{vectors.name} has several rows that could be {utterance.key}.\nIt needs one "
                "vector an utterance, such as openSMILE's functionals, under its key or its path."
            )
        for at in found:
            owner = owners.setdefault(at, utterance)
            sources = {originals.get(each.key, each.key) for each in (owner, utterance)}
            if len(sources) > 1 and unperturbed(owner) != unperturbed(utterance):
                raise EmotkError(
                    f"{vectors.name}: the row {excerpt(vectors.rows[at].entry.key)} could be "
                    f"{owner.key} or {utterance.key}. Name the rows by key, or by their full paths."
                )
            places[utterance.key] = at
    places |= {k: places[o] for k, o in originals.items() if k not in places and o in places}
    if missing := {each.key for each in data.utterances} - places.keys():
        names = some({row.entry.key for row in vectors.rows}, 2) or "none"
        raise EmotkError(
            f"{vectors.name} has no row for {some(missing, 3)}. Its rows are {names}.\n"
            "Name each by its utterance's key or file, with start and end for a segment."
        )
    return {key: vectors.rows[at].entry for key, at in places.items()}


def without_missing_values(entries: Mapping[str, Entry], vectors: VectorFile) -> dict[str, Entry]:
    """A vector with a missing value becomes empty, which is no evidence. Nothing is filled in."""
    gaps = {key: ~(np.abs(each.values) < MAX_MAGNITUDE) for key, each in entries.items()}
    gaps = {key: mask for key, mask in gaps.items() if mask.any()}
    if gaps:
        worst = int(np.sum(list(gaps.values()), axis=0).argmax())
        names = vectors.lineage.columns
        column = excerpt(names[worst]) if names else f"column {worst + 1}"
        if 2 * len(gaps) > len(entries):
            raise EmotkError(
                f"{vectors.name} has missing or infinite values in most rows, above all in "
                f"{column}. Fill them in, or delete such columns."
            )
        log.warning(
            "no evidence from %s with missing values, as in %s: %s",
            *(counted(len(gaps), "vector"), column, some(gaps)),
        )
    return {
        key: replace(each, values=each.values[: 0 if key in gaps else None].astype(np.float32))
        for key, each in entries.items()
    }


def lineage_of(vectors: VectorFile, name: str) -> Lineage:
    """Two files fit one model if their names, their widths and the names of their columns agree."""
    settings: dict[str, str | int] = {"name": name} if name else {}
    settings["dimension"] = max(row.entry.values.size for row in vectors.rows)
    if names := vectors.lineage.columns:
        settings["columns"] = xxhash.xxh32_hexdigest("\n".join(names).encode())
    return replace(vectors.lineage, timing=None).then("import-vectors", settings)
