"""The commands that `info` suggests run, and read all that the files hold."""

import shlex
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from commands import report, shardline

MOLECULES = {"C2H6O": (5, 9), "H2O": (2, 3), "benzene": (4, 12), "methane": (3, 5)}


def ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


def in_groups(groups, make):
    return {f"{group}/{name}": x for group in groups for name, x in make(group).items()}


def atoms(name):
    count = MOLECULES[name][1]
    return {"positions": ones(count, 3), "numbers": ones(count, dtype="i1"), "energy": 1.5}


def conformers(name):
    rows, count = MOLECULES[name]
    return {"xyz": ones(rows, count, 3), "energies": ones(rows), "species": ones(count)}


# Files with their datasets; and for each command, its samples and its number of fields.
LAYOUTS = {
    "many fields": ({"a": {f"v{i}": ones(7, i + 1) for i in range(9)}}, [(7, 9)]),
    "two splits": (
        {"a": {"x_train": ones(9, 4), "y_train": ones(9), "x_test": ones(3, 4), "y_test": ones(3)}},
        [(9, 2), (3, 2)],
    ),
    "splits as groups": (
        {"a": {"train/x": ones(9, 4), "val/x": ones(4, 4), "test/x": ones(3, 4)}},
        [(9, 1), (4, 1), (3, 1)],
    ),
    "fields in files": ({"x": {"x": ones(6, 4)}, "y": {"y": ones(6)}}, [(6, 2)]),
    "rows in files": (
        {f"{i}": {"x": ones(i + 2, 4), "y": ones(i + 2)} for i in range(3)},
        [(9, 2)],
    ),
    "a file a sample": ({f"{i}": {"x": ones(8, 8), "y": ones(4)} for i in range(3)}, [(3, 2)]),
    "uneven slices": (
        {f"{i}": {"k": ones(i + 1, 2 + i, 5 + i, dtype="c8")} for i in range(3)},
        [(6, 1)],
    ),
    "molecules": ({"a": {**in_groups(MOLECULES, atoms), "meta/version": 3}}, [(4, 3)]),
    "conformers": ({"a": in_groups(MOLECULES, conformers)}, [(14, 3)]),
    "a group a file": ({f"{i}": {f"mol{i}/x": ones(4, 3)} for i in range(3)}, [(3, 1)]),
    "nested groups": (
        {"a": {f"all [1]/p{i}/scan{k}/raw/x": ones(4, 3) for i in range(3) for k in range(i + 1)}},
        [(6, 1)],
    ),
    "compound": (
        {"a": {"r": np.zeros(5, [("true", "i4"), ("b", [("c", "f4"), ("d", "S3")])])}},
        [(5, 3)],
    ),
    "texts": (
        {"a": {"x": ones(2, 99), "s": ["one", "two"], "a.b=c": ones(2), "g/x": ones(2)}},
        [(2, 4)],
    ),
    "mixed types": ({"a": {"x": ones(2, 3)}, "b": {"x": ones(4, 3, dtype="i2")}}, [(6, 1)]),
}


def run_all(*paths):
    done = []
    for command in report("info", *paths)["suggestions"]:
        words = shlex.split(command)[1:]
        done.append((report(*words)["total"]["samples"], words.count("--field")))
    return done


@pytest.mark.parametrize("layout", LAYOUTS)
def test_suggestions_run_and_leave_nothing_out(layout):
    files, expected = LAYOUTS[layout]
    for name, datasets in files.items():
        with h5py.File(f"{name}.h5", "w") as file:
            file.update(datasets)
    assert run_all(".") == expected
    assert run_all(*sorted(Path().glob("*.h5"))) == expected
    left_out = [item["path"] for item in report("info", ".")["left_out"]]
    assert left_out == (["/meta/version"] if layout == "molecules" else [])


def test_a_folder_with_files_for_each_variable():
    for year in 2000, 2001:
        grid = {"time": np.arange(3) + 10 * year, "lat": [1.0, 2.0, 3.0]}
        for name in "t2m", "msl":
            data = xr.Dataset({name: (("time", "lat"), ones(3, 3))}, grid)
            encoding = {name: {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}}
            data.to_netcdf(f"{name}_{year}.nc", encoding=encoding)
    xr.Dataset({"height": ("lat", ones(3))}, {"lat": grid["lat"]}).to_netcdf("surface.nc")
    assert run_all(".") == [(6, 3)]
    text = shardline("info", ".").stdout
    assert "--set t2m.unpack=true" in text
    assert "/lat: it is a coordinate" in text


def test_what_no_command_reads_is_named():
    with h5py.File("a.h5", "w") as file:
        file["x"] = ones(3, 2)
        options = {"chunks": (3, 9), "compression": 31999, "allow_unknown_filter": True}
        file.create_dataset("odd", (3, 9), "f4", **options)
    assert run_all("a.h5") == [(3, 1)]
    assert (
        "No command is suggested for:\n  /odd: it needs the filter" in shardline("info", ".").stdout
    )
    Path("b.h5").write_text("no HDF5")
    found = report("info", ".")
    assert (found["suggestion"], "b.h5" in found["left_out"][0]["reason"]) == ("", True)
