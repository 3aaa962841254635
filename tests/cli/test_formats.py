"""Classic netCDF, .npy files and our own shards under a description; and attributes of all."""

import shlex
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from commands import assert_same_rows, dump, pretending, report, shardline, take_counts
from described import flags, refusal, run, write
from numpy.testing import assert_allclose, assert_array_equal

random = np.random.default_rng(3)
VALUES = random.integers(1, 100, (7, 3, 5))
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
PLAIN = {"fields": {"x": "x"}}


def write_netcdf(path, kind, types, records=True, start=0):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.setncatts({"title": "run é", "seed": np.int32(7), "history": "x" * 40000})
        for name, length in {"time": None if records else 7, "level": 3, "x": 5}.items():
            file.createDimension(name, length)
        file.createVariable("level", "f4", ["level"])[:] = [0.1, 0.2, 0.3]
        for dtype in types:
            file.createVariable(dtype, dtype, ["time", "level", "x"])[:] = VALUES + start
            file[dtype].range = np.array([1, 99], dtype)


@pytest.mark.parametrize("kind", CLASSIC)
@pytest.mark.parametrize("records", [False, True])
@pytest.mark.parametrize("types", [["i1"], ["i2"], ["i1", "i2", "i4", "f4", "f8"]])
def test_classic_netcdf(kind, records, types):
    types = types + ["u1", "u2", "u4", "i8", "u8"] * (kind == CLASSIC[2] and len(types) > 1)
    write_netcdf("a.nc", kind, types, records)
    fields = {name: {"steps": "0:2", "at": {"level": 0.2}} for name in types}
    rows = run("a.nc", {"fields": fields}, "--reads", 2 * records)
    for name in types:
        assert rows[name].dtype == name
        assert_array_equal(rows[name], np.stack([VALUES[:-1, 1], VALUES[1:, 1]], 1))


def test_classic_netcdf_means_what_netcdf_4_does():
    Path("w").mkdir()
    for number, kind in enumerate([*CLASSIC, "NETCDF4"]):
        with netCDF4.Dataset(f"w/{3 - number}.nc", "w", format=kind) as file:
            for name, length in {"time": None, "name": 3, "letters": 4}.items():
                file.createDimension(name, length)
            file.createVariable(
                "time", "f8", ["time"]
            ).units = f"days since 2001-01-{1 + 2 * number}"
            file["time"][:] = [0, 1]
            names = np.array(["u", "v", "t2m"][:: (-1) ** number], "S4")
            file.createVariable("name", "S1", ["name", "letters"])[:] = netCDF4.stringtochar(names)
            x = file.createVariable("x", "i2", ["time", "name"], fill_value=-9)
            x.scale_factor = 0.5 / (number + 1)
            x[:] = np.ma.masked_equal([[1, 2, 3], [4, 5, 6]], 4)[:, :: (-1) ** number]
    fields = {"x": {"unpack": True, "at": {"name": ["t2m", "u"]}}, "time": {}}
    rows = run("w", {"continuous": True, "fields": fields})
    assert_allclose(rows["x"], [[3, 1], [6, np.nan]] * 4)
    assert_array_equal(rows["time"], range(8))


def test_a_classic_file_that_was_streamed_cut_short_or_damaged():
    write_netcdf("a.nc", CLASSIC[0], ["i2", "f4"])
    whole, description = Path("a.nc").read_bytes(), {"fields": {"f4": {}}}
    last = VALUES[-1].astype(">f4").tobytes()
    whole = whole[: whole.index(last)] + last  # the library leaves some bytes behind those
    Path("a.nc").write_bytes(whole[:4] + b"\xff" * 4 + whole[8:])
    assert_array_equal(run("a.nc", description)["f4"], VALUES)
    for content, cause in [
        (whole[:-1], "a.nc: /f4: its bytes reach past the file's end"),
        (whole[:100], "a.nc: its netCDF header is cut short"),
        (whole[:11] + b"\7" + whole[12:], "a.nc: its netCDF header is damaged"),
    ]:
        Path("a.nc").write_bytes(content)
        assert cause in refusal("a.nc", description)


@pytest.mark.parametrize("kind", [CLASSIC[0], "NETCDF4"])
def test_attributes_arrive_with_each_sample(kind):
    write_netcdf("a.nc", kind, ["f4"])
    fields = {name: {"attribute": name} for name in ("title", "seed")}
    rows = run(
        "a.nc", {"fields": fields | {"f4": {}, "range": {"path": "f4", "attribute": "range"}}}
    )
    assert rows["title"][6].tobytes().decode() == "run é"
    assert (rows["seed"].dtype, rows["seed"].tolist()) == ("i8", [7] * 7)
    assert rows["range"].tolist() == [[1, 99]] * 7
    said = refusal("a.nc", {"fields": {"f4": {}, "a": {"path": "f4", "attribute": "gone"}}})
    assert "a.nc: /f4, attribute gone: there is no such attribute" in said


def test_attributes_of_groups_differ_and_stack():
    with h5py.File("a.h5", "w") as file:
        for number, name in enumerate(["", "long name", "é"]):
            group = file.create_group(f"run{number}")
            group["x"] = VALUES[number]
            group.attrs.update(
                title=name, Re=number / 4, Pr=2**60 + number, grid=np.eye(2) * number
            )
    fields = {name: {"attribute": name} for name in ("title", "Pr", "grid")}
    fields |= {"x": {}, "both": {"attribute": ["Re", "Pr"], "dtype": "f32"}}
    rows = run("a.h5", {"groups": "run*", "sample_axes": 0, "fields": fields})
    assert [
        row[:n].tobytes().decode()
        for row, n in zip(rows["title"], rows["lengths/title"], strict=True)
    ] == ["", "long name", "é"]
    assert rows["Pr"].tolist() == [2**60, 2**60 + 1, 2**60 + 2]
    assert_array_equal(rows["grid"], [np.eye(2) * number for number in range(3)])
    assert_array_equal(rows["both"], [[number / 4, 2**60] for number in range(3)])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["u1", ">f4", "c8"])
def test_a_folder_with_a_npy_for_each_field(order, dtype):
    Path("d").mkdir()
    np.save("d/x.npy", VALUES.astype(dtype, order))
    np.save("d/label.npy", np.arange(7))
    rows = run("d", {"fields": {"x": {"select": "1:, ::-2"}, "y": "label"}})
    assert_array_equal(rows["x"], VALUES[:, 1:, ::-2])
    assert_array_equal(rows["y"], range(7))


def save_cases(pattern):
    for number in range(3):
        for name, array in {"x": VALUES + number, "y": np.full(2, number)}.items():
            (path := Path(pattern.format(number=number, name=name))).parent.mkdir(
                parents=True, exist_ok=True
            )
            np.save(path, array)


@pytest.mark.parametrize(
    ("pattern", "data", "fields"),
    [
        ("d/case_{number}_{name}.npy", "d", {"x": {}, "y": {}}),
        ("d/{name}_{number:03}.npy", "d", {"x": "x_*", "y": "y_*"}),
        ("d/{number}/{name}.npy", "d/*", {"x": {}, "y": {}}),
        ("d/{name}/{number}.npy", "d/x", {"x": "/", "y": {"files": "d/y"}}),
    ],
)
def test_a_npy_for_each_sample_and_field(pattern, data, fields):
    save_cases(pattern)
    rows = run(data, {"sample_axes": 0, "fields": fields})
    assert_array_equal(rows["x"], [VALUES + number for number in range(3)])
    assert_array_equal(rows["y"][:, 0], range(3))
    assert report(*shlex.split(report("info", data)["suggestion"])[1:])["total"]["samples"] in (
        3,
        21,
    )


def test_a_pair_of_files_whose_numbers_differ_gets_a_warning():
    save_cases("d/case_{number}_{name}.npy")
    Path("d/case_1_y.npy").rename("d/case_7_y.npy")
    warning = "d/case_2_y.npy: /y goes with d/case_1_x.npy: /x"
    run("d", {"sample_axes": 0, "fields": {"x": {}, "y": {}}}, warns=warning)


def test_records_and_bad_npy_files():
    table = np.zeros((6, 2), [("a", ">i2"), ("name", "U3"), ("b", "f4", (3,))], order="F")
    table["a"], table["b"] = np.arange(12).reshape(6, 2), random.random((6, 2, 3))
    np.save("t.npy", table)
    rows = run("t.npy", {"fields": {name: {"path": "t", "member": name} for name in "ab"}})
    assert_array_equal(rows["a"], table["a"])
    assert_array_equal(rows["b"], table["b"])
    assert "must be one of: a name b" in refusal("t.npy", {"fields": {"t": {}}})
    assert "t.npy: /x: there is no such dataset" in refusal("t.npy", PLAIN)
    Path("t.npy").write_bytes(Path("t.npy").read_bytes()[:-1])
    assert "t.npy: it is cut short" in refusal("t.npy", {"fields": {"t": {}}})


@pytest.mark.parametrize("compression", [0, 1])
def test_shards_take_what_the_files_that_they_came_from_do(compression):
    write("a.h5", x=random.random((9, 6, 40, 50), "f4"), y=np.arange(9))
    plain = flags({"fields": {"x": {}, "y": {}}})
    shardline(
        "pack",
        "a.h5",
        "d",
        *plain,
        "--no-shuffle",
        "--shard-size",
        "150K",
        "--compression",
        compression,
    )
    cut = {"x": {"patch": True, "select": "[4, 0]", "steps": "0:3"}, "y": {"steps": 2}}
    within = {"x": {"steps": [0, 2], "dtype": "f16"}, "y": {"sample_axes": 1}}
    words = ["--shuffle", "global", "--global-batch", 3, "--epochs", 2]
    for description in (
        {"patch": {"shape": [8, 8], "turn": True}, "fields": cut},
        {"sample_axes": 2, "fields": within},
    ):
        expected = run("a.h5", description, *words)
        for more, ranks in [([], None), (["--reads", 4, "--cache", "cache"], 3)]:
            rows = run("d", description, *words, *more, ranks=ranks)
            assert_same_rows(rows | {"name": 0}, expected | {"name": 0})
    assert run("d", PLAIN)["name"][2] == "a.h5[2]"


def test_a_patch_of_shards_reads_and_checks_its_blocks(tmp_path):
    np.save("x.npy", x := random.random((1, 16, 512, 512), "f4"))
    shardline("pack", "x.npy", "d")
    name, within = (
        report("info", "d")["fields"][0]["name"],
        pretending(tmp_path / "d", log=tmp_path / "log"),
    )
    description = {"fields": {name: {"select": "3:5, 100:108, 100:108"}}}
    for reads in (0, 4):
        assert_array_equal(
            run("d", description, "--reads", reads, within=within)[name],
            x[:, 3:5, 100:108, 100:108],
        )
        assert 2 << 20 <= take_counts(tmp_path / "log")["bytes"] < 2.2 * 2**20
    [shard] = Path("d").glob("shard-*.h5")
    shard.write_bytes(shard.read_bytes().replace(x[0, 4, 0].tobytes(), bytes(2048)))
    assert "checksum mismatch" in refusal("d", description)


def test_ragged_fields_of_shards_take_patches():
    Path("v").mkdir()
    for number, depth in enumerate([5, 9, 2]):
        np.savez(f"v/{number}.npz", x=np.arange(depth * 4).reshape(depth, 4), y=number)
    shardline("pack", "v", "d", "--ragged", "x", "--no-shuffle")
    assert run("d", {"fields": {"x": {"select": ":, 1"}}})["lengths/x"].tolist() == [5, 9, 2]
    fields = {"x": {"patch": True}, "y": {}, "origin": {"index": "origin"}}
    rows = run("d", {"patch": {"shape": [2, 3]}, "fields": fields}, "--epochs", 9)
    assert_array_equal(rows["x"][:, 0, 0], rows["origin"] @ [4, 1])
    assert rows["origin"][rows["y"] == 1, 0].max() > 3
    windows = run("d", {"sample_axes": 2, "fields": {"x": {"steps": "0:3"}}})
    assert windows["x"][:, 0, 0].tolist() == [0, 4, 8, *range(0, 28, 4)]


def test_pictures_pass_through_and_shuffled_shards_have_no_steps(shards, tmp_path):
    words = ["--image", "train", "--size", 32, "--shuffle", "global"]
    rows, expected = (
        run(shards, {"fields": {"image": {}, "label": {}}}, *words),
        dump(shards, tmp_path / "e", *words),
    )
    for name in ("image", "label"):
        assert_array_equal(rows[name], expected[f"fields/{name}"])
    assert_array_equal(rows["name"], expected["name"])
    assert "pack them with --no-shuffle" in refusal(shards, {"fields": {"label": {"steps": "0:2"}}})
    assert "has no field x; it has: image label" in refusal(shards, PLAIN)
    assert len(run(shards, {"fields": {"label": "/fields/label"}})["id"]) == 26  # as HDF5 files


def test_a_ragged_field_of_shards_leaves_the_samples_as_they_are():
    Path("v").mkdir()
    for number in range(7):
        np.savez(f"v/{number}.npz", x=np.arange(number + 1), y=number)
    shardline("pack", "v", "d", "--ragged", "x", "--no-shuffle")
    fields = {"x": {}, "last": {"path": "x", "select": "-1"}, "y": {}, "row": {"index": "row"}}
    rows = run("d", {"stride": 2, "range": [1, None], "fields": fields})
    assert rows["y"].tolist() == rows["row"].tolist() == rows["last"].tolist() == [1, 3, 5]
    windows = {"fields": {"x": {}, "y": {"steps": "0:2"}}}
    assert "next sample of shards" in refusal("d", windows)
    assert run("d", windows | {"continuous": True})["y"].tolist() == [[i, i + 1] for i in range(6)]
