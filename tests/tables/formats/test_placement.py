"""Archives are read without HDF5 only while that gives what HDF5 would."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import entries

from emotk.tables.entry import Entry
from emotk.tables.formats import hdf5
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage


@pytest.fixture
def written(emotk):
    random = np.random.default_rng(0)
    rows = [
        Entry(f"u{n}", random.normal(size=(n % 7, 3)).astype("f4"), frames=np.arange(n % 7) + n)
        for n in range(200)
    ]
    write_table("f.h5", Lineage(), rows)
    return rows


def test_no_entrys_dataset_is_opened(written, monkeypatch):
    opened, open_dataset = [], hdf5.open_dataset
    monkeypatch.setattr(hdf5, "open_dataset", lambda *a: opened.append(a[1]) or open_dataset(*a))
    found = entries("f.h5")
    assert opened
    assert not set(opened) & set(found)
    with h5py.File("f.h5") as file:
        for entry in written:
            np.testing.assert_array_equal(found[entry.key].values, entry.values)
            np.testing.assert_array_equal(found[entry.key].frames, entry.frames)
            np.testing.assert_array_equal(file[entry.key], entry.values)


def scale(file):
    file["u3"][...] *= 2


def replace(file):
    del file["u3"]
    file["u3"] = np.ones((2, 3))


def empty(file):
    del file["u3"]
    file["u3"] = np.ones((0, 3), "f4")


def swap(file):
    for old, new in (("u3", "x"), ("u10", "u3"), ("x", "u10")):
        file.move(old, new)


def repack(file):
    with h5py.File("g.h5", "w") as copy:
        for name in file:
            file.copy(name, copy)
    Path("g.h5").replace("f.h5")


@pytest.mark.parametrize("edit", [scale, replace, empty, swap, repack])
def test_what_h5py_changes_is_what_emotk_reads(written, edit):
    with h5py.File("f.h5", "r+") as file:
        edit(file)
    found = entries("f.h5")
    with h5py.File("f.h5") as file:
        for entry in written:
            np.testing.assert_array_equal(found[entry.key].values, file[entry.key])
