"""info, stats and pack on users' own files."""

import json
import re
import shlex
import shutil

import h5py
import numpy as np
import pytest
from commands import ROOT, dump, report, shardline
from numpy.testing import assert_allclose, assert_array_equal

random = np.random.default_rng(7)


def run_suggestion(path):
    return report(*shlex.split(report("info", path)["suggestion"])[1:])


def test_info_lists_datasets_and_suggests_a_command_that_works():
    with h5py.File("my file.h5", "w") as file:
        file.create_dataset("it's/x", (9, 20), ">f4", chunks=(2, 20), shuffle=True, compression=4)
        file.create_dataset("y", data=range(9), scaleoffset=0)
        file["records"] = np.zeros(3, "i4,f4")
        file["lost"] = h5py.SoftLink("/nowhere")
    text = shardline("info", "my file.h5").stdout
    assert (
        "/it's/x: big-endian f32 (9, 20), chunked (2, 20), shuffle, deflate; read directly" in text
    )
    assert "read through HDF5: only HDF5 has the filter scale-offset" in text
    assert '/records: it is a compound; choose a "member" among: f0 f1' in text
    assert "/lost: HDF5 cannot open it" in text
    listed = {item["path"]: item for item in report("info", "my file.h5")["datasets"]}
    assert (listed["/it's/x"]["chunks"], listed["/y"]["read"]) == ([2, 20], "library")
    assert run_suggestion("my file.h5")["total"]["samples"] == 9

    with h5py.File("groups.h5", "w") as file:
        for i in range(50):
            file[f"run_{i:02}/data"] = np.zeros((3, 4))
    assert "and 10 more" in shardline("info", "groups.h5").stdout
    assert run_suggestion("groups.h5")["total"]["samples"] == 50


def test_info_says_that_matlabs_axes_are_reversed():
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file["x"] = np.ones((3, 4))
    with open("a.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert "axes are the reverse" in shardline("info", "a.mat").stdout
    assert run_suggestion("a.mat")["total"]["samples"] == 3


def test_the_fingerprint_follows_contents_and_description_but_not_paths(tmp_path):
    def fingerprint(path, *flags):
        return report("info", path, "--field", "x=/x", *flags)["fingerprint"]

    for name in ("a.h5", "b.h5"):
        with h5py.File(name, "w") as file:
            file["x"] = random.random((9, 9))
    shutil.copy("a.h5", "copy.h5")
    assert fingerprint("a.h5") == fingerprint(tmp_path / "copy.h5") != fingerprint("b.h5")
    assert fingerprint("a.h5") != fingerprint("a.h5", "--set", "x.select=::-1")


@pytest.mark.parametrize("ranks", [None, 3])
def test_stats_are_numpys_and_normalise_reads_them(tmp_path, ranks):
    parts = [
        random.normal(1e6, [1, 2, 3, 4], (rows, width, 4)) for rows, width in [(9, 700), (8, 600)]
    ]
    parts[0][2, 5, 3] = np.nan
    for i, part in enumerate(parts):
        with h5py.File(f"p{i}.h5", "w") as file:
            file["x"], file["y"] = part, np.arange(len(part), dtype="i2")
    flags = ["--field", "x=/x", "--field", "y=/y", "--set", "x.channel_axis=-1"]
    flags += ["--set", "x.fit=[700,null]", "--set", "x.select=:,[3,0,1,2]"]
    text = shardline("stats", "p*.h5", *flags, "--workers", 3, ranks=ranks).stdout
    x = json.loads(text)["fields"]["x"]
    values = np.concatenate([part.reshape(-1, 4) for part in parts])[:, [3, 0, 1, 2]]
    assert (x["channels"], x["count"]) == ([3, 0, 1, 2], [11099, 11100, 11100, 11100])
    for key, compute in [
        ("mean", np.nanmean),
        ("std", np.nanstd),
        ("min", np.nanmin),
        ("max", np.nanmax),
    ]:
        assert_allclose(x[key], compute(values, axis=0), rtol=1e-9)
    assert json.loads(text)["fields"]["y"]["max"] == [8]

    (tmp_path / "s.json").write_text(text)
    scaling = [
        "z.channel_axis=1",
        "z.normalise.min=s.json:x",
        "z.normalise.max=s.json:x",
        "z.dtype=f32",
    ]
    flags = ["--field", "z=/x", *(word for each in scaling for word in ("--set", each))]
    got = dump("p1.h5", tmp_path / "dump", *flags, "--shuffle", "none")["fields/z"]
    low, high = (np.roll(x[key], -1) for key in ("min", "max"))
    assert_allclose(got, (parts[1] - low) / (high - low), atol=1e-7)
    assert json.loads(shardline("stats", "p1.h5", "--field", "y=/y", "--samples", 3).stdout)[
        "fields"
    ]["y"]["count"] == [3]


def test_pack_applies_the_description_and_compresses_on_request(tmp_path):
    x = random.integers(0, 4, (40, 30, 50), "i2")
    with h5py.File("a.h5", "w") as file:
        file["x"] = x
    flags = [
        "--field",
        "x=/x",
        "--set",
        "x.dtype=f32",
        "--set",
        "x.transpose=[1,0]",
        "--set",
        "t.index=time",
    ]
    shardline("pack", "a.h5", "plain", *flags)
    shardline("pack", "a.h5", "small", *flags, "--compression", 3, "--shard-size", "20K", ranks=2)
    plain, small = report("info", "plain"), report("info", "small")
    assert plain["fingerprint"] == small["fingerprint"]
    assert small["bytes"] < plain["bytes"] / 2
    shardline("verify", "small")
    rows = dump("small", tmp_path / "dump", "--shuffle", "none")
    assert sorted(rows["fields/t"]) == list(range(40)) != list(rows["fields/t"])
    assert_array_equal(rows["fields/x"], x[rows["fields/t"]].transpose(0, 2, 1))
    assert list(rows["name"]) == [f"a.h5[{t}]" for t in rows["fields/t"]]

    [example] = re.findall(
        r"```python\n(import h5py, numpy.*?)```", (ROOT / "docs/format.md").read_text(), re.S
    )
    names = {}
    exec(example.replace("fields.shards", "small"), names)
    assert_array_equal(names["value"], rows["fields/x"][0])


def test_pack_shuffles_large_compressed_files_by_runs_of_neighbours(tmp_path):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (1030, 1 << 17), "u1", chunks=(20, 1 << 17), compression=1)
    flags = ["--field", "x=/x", "--set", "x.select=:4", "--set", "t.index=time"]
    shardline("pack", "a.h5", "shards", *flags)
    times = dump("shards", tmp_path / "dump", "--shuffle", "none")["fields/t"]
    assert sorted(times) == list(range(1030))
    assert 30 < len(set(times[:700] // 20)) < 40
    assert np.mean(times[1:] // 20 == times[:-1] // 20) < 0.1
