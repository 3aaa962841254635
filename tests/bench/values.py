#!/usr/bin/env python3
"""Compares every numeric dataset of some HDF5 files with h5py's values. Fails on any difference.

Usage: tests/bench/values.py FILE...
"""

import collections
import contextlib
import json
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import read_dump, report, shardline

with contextlib.suppress(ImportError):
    import hdf5plugin  # noqa: F401 (it registers filters)


def numeric_members(dtype, names=()):
    base = np.dtype(h5py.check_vlen_dtype(dtype.base) or dtype.base)
    if not base.names:
        return [names] if base.kind in "biufc" else []
    return [found for name in base.names for found in numeric_members(base[name], (*names, name))]


def is_same(got, expected):
    expected = np.asarray(expected)
    return got.shape == expected.shape and np.array_equal(got, expected, equal_nan=True)


def compare(path, dataset, members, sample_axes, scratch):
    """The route that was taken, or what is wrong."""
    expected = dataset[()]
    for member in members:
        expected = expected[member]
    field = {"path": dataset.name} | ({"member": ".".join(members)} if members else {})
    description = {"sample_axes": sample_axes, "fields": {"x": field}}
    (scratch / "x.json").write_text(json.dumps(description))
    job = [path, "--description", scratch / "x.json"]
    result = shardline("run", *job, "--shuffle", "none", "--dump", scratch / "dump", status=None)
    if result.returncode:
        return f"WRONG: {result.stderr.strip()}"
    rows = read_dump(scratch / "dump")[0]
    expected = np.reshape(expected, (-1, *np.shape(expected)[sample_axes:]))
    got = rows["fields/x"]
    if "lengths/x" in rows:
        got = [row[:length] for row, length in zip(got, rows["lengths/x"], strict=True)]
    if len(got) != len(expected) or not all(map(is_same, got, expected)):
        return "WRONG: other values"
    return report("info", *job)["fields"][0]["read"]


def check_file(path, scratch, counts):
    def check(name, item):
        if not isinstance(item, h5py.Dataset) or not item.size:
            return
        for members in numeric_members(item.dtype):
            dtype = item.dtype
            for member in members:
                dtype = dtype.base[member]
            is_list = h5py.check_vlen_dtype(dtype.base) is not None
            results = {  # whole, and row by row; a list is a sample of its own
                compare(path, item, members, axes, scratch)
                for axes in ({item.ndim} if is_list else {0, min(item.ndim, 1)})
            }
            for result in results:
                counts[result.split(":")[0]] += 1
                if result.startswith("WRONG"):
                    print(f"{path}: {name} {'.'.join(members)}: {result}")

    with h5py.File(path) as file:
        file.visititems(check)


def main(*paths):
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            check_file(path, Path(folder), counts)
    print(f"equal by the direct route: {counts['direct']}; through HDF5: {counts['library']}")
    sys.exit(f"{counts['WRONG']} differ" if counts["WRONG"] else 0 if counts else __doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
