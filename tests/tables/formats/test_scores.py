"""A scores file gives the same table however it was saved again."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import write

from emotk.tables.entry import Entry, InTraining
from emotk.tables.io import read_table, write_table
from emotk.tables.lineage import Lineage, Timing

STORED = Path(__file__).parents[2] / "stored"
LINEAGE = Lineage(classes=("anger", "fear", "joy")).then("score", {"top": 5})


def save(rows, *, encoding="utf-8", **dialect):
    with Path("s.tsv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **{"delimiter": "\t", "lineterminator": "\n", **dialect}).writerows(rows)


def cells():
    return [line.split("\t") for line in Path("s.tsv").read_text().splitlines()]


SAME_CELLS = {
    "CRLF": lambda rows: save(rows, lineterminator="\r\n"),
    "CR": lambda rows: save(rows, lineterminator="\r"),
    "BOM": lambda rows: save(rows, encoding="utf-8-sig"),
    "quoted": lambda rows: save(rows, quoting=csv.QUOTE_ALL, delimiter=";"),
    "columns reversed": lambda rows: save([row[::-1] for row in rows]),
    "capitals": lambda rows: save([[cell.upper() for cell in rows[0]], *rows[1:]]),
    "empty cells": lambda rows: save([[*row, ""] for row in [*rows, [""]]]),
}


def assert_same_after(resave):
    before = read_table("s.tsv")
    expected = list(before)
    resave(cells())
    after = read_table("s.tsv")
    assert after.lineage == before.lineage
    assert after.lineage.operations
    found = {entry.key: entry for entry in after}
    assert len(found) == len(expected)
    for entry in expected:
        ours = found[entry.key]
        assert (ours.speaker, ours.fingerprint, ours.in_training) == (
            entry.speaker,
            entry.fingerprint,
            entry.in_training,
        )
        np.testing.assert_array_equal(ours.values, entry.values)


def write_scores(shape=None, timing=None):
    random = np.random.default_rng(0)
    entries = [
        Entry(
            f"u{n}", random.dirichlet([0.2] * 3, shape).astype("f4"), f"s{n % 3}", n + 2, None, mark
        )
        for n, mark in enumerate([InTraining.NO, InTraining.SPEAKER] * 10)
    ]
    write_table("s.tsv", Lineage(LINEAGE.operations, timing, LINEAGE.classes), entries)


@pytest.mark.parametrize("how", SAME_CELLS)
@pytest.mark.parametrize("per_frame", [False, True])
def test_saving_again_keeps_lineage_speakers_and_marks(emotk, how, per_frame):
    write_scores(*((4, Timing(0.1, 0.2)) if per_frame else ()))
    assert_same_after(SAME_CELLS[how])


def test_rows_may_be_sorted(emotk):
    write_scores()
    assert_same_after(lambda rows: save([rows[0], *rows[:0:-1]]))


@pytest.mark.parametrize("how", SAME_CELLS)
@pytest.mark.parametrize("version", ["format-1", "format-2", "format-3"])
def test_a_file_of_an_earlier_release_may_be_saved_again(emotk, version, how):
    for ending in ("", ".lineage"):
        shutil.copy(STORED / version / f"linear.tsv{ending}", f"s.tsv{ending}")
    assert_same_after(SAME_CELLS[how])


@pytest.mark.parametrize(("column", "cell"), [(0, "new"), (2, "3"), (2, "0.00"), (4, "no")])
def test_an_edit_is_told_from_saving_again(emotk, column, cell):
    write_scores()
    rows = cells()
    rows[2][column] = cell
    save(rows)
    assert "s.tsv was edited" in emotk("copy-table", "s.tsv", "t.tsv").err
    assert read_table("t.tsv").lineage.operations == ()
    marks = {entry.key: entry.in_training for entry in read_table("t.tsv")}
    assert (marks["u0"], marks[rows[2][0]]) == (InTraining.UNKNOWN, InTraining.SPEAKER)


def test_frames_in_another_order_are_refused(emotk):
    write_scores(4, Timing(0.1, 0.2))
    header, *rows = cells()
    save([header, *rows[4:], *rows[:4]])
    assert "Score again" in emotk.fails("copy-table", "s.tsv", "t.tsv")


def test_column_order_does_not_cost_another_tools_scores_their_precision(emotk):
    (entry,) = read_table(write("s.tsv", "b\tutt\ta\n-123456.789\tu\t-123456.790\n"))
    assert entry.values.tolist() == [-123456.790, -123456.789]
