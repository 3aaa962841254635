"""Records, an .npz for each sample, and many small rows."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import dump, pretending, shardline, stored, take_counts

RECORD = [("shape", ">i2"), ("größe", "f8", (2, 3)), ("name", "U3"), ("flag", "?"), ("tag", "S2")]
KEPT = ["shape", "größe", "flag"]


def records(shape, align):
    values = np.zeros(shape, np.dtype(RECORD, align))
    for name in KEPT:
        values[name] = np.random.default_rng(0).integers(0, 99, values[name].shape)
    return values


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("shape", [(7,), (7, 2), (7, 200)])
def test_the_members_of_records_are_fields(tmp_path, shape, align):
    np.save("a.npy", values := records(shape, align))
    assert (
        "--keep chooses among: shape größe name" in shardline("pack", "a.npy", "d", status=1).stderr
    )
    shardline("pack", "a.npy", "d", "--keep", ",".join(KEPT))
    for name, sample in stored("d").items():
        assert sample.keys() == {*KEPT}
        for field in KEPT:
            assert np.array_equal(sample[field], values[field][int(name[6:-1])])


def test_members_whose_types_name_no_byte_order():
    np.save("a.npy", values := np.array([(1.5, 2), (3, 4)], [("x", "<f8"), ("y", "<i2")]))
    Path("a.npy").write_bytes(Path("a.npy").read_bytes().replace(b"'<f8'", b" 'f8'"))
    shardline("pack", "a.npy", "d", "--no-shuffle")
    assert [(s["x"], s["y"]) for s in stored("d").values()] == values.tolist()


def test_records_among_other_arrays():
    np.savez("a.npz", r=(values := records(3, False)), y=np.arange(3))
    shardline("pack", "a.npz", "d", "--keep", "r.shape,y")
    assert stored("d")["a.npz[2]"] == {"r.shape": values["shape"][2], "y": 2}


def test_a_file_of_records_for_each_sample(tmp_path):
    os.mkdir("clouds")
    values = records((4, 3), True).T
    for i in range(3):
        np.save(f"clouds/{i}.npy", values[: i + 1].copy("F"))
    shardline("pack", "clouds", "d", "--keep", "x=größe", "--ragged", "x", "--no-shuffle")
    assert stored("d") == {f"{i}.npy": {"x": values["größe"][: i + 1].tobytes()} for i in range(3)}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_for_each_sample(tmp_path, save):
    x = np.arange(4 * 50000, dtype=">f4").reshape(4, 250, 200)
    for i in range(4):
        Path(f"data/{i % 2}").mkdir(parents=True, exist_ok=True)
        arrays = {"x": np.asfortranarray(x[i]), "y": np.int64(i), "z": np.arange(i)}
        save(f"data/{i % 2}/{i}.npz", **dict(sorted(arrays.items(), reverse=i == 1)))
    Path("list").write_text("".join(f"data/{i % 2}/{i}.npz,{i % 2}\n" for i in range(4)))
    for source in ("data", "list"):
        shardline("pack", source, f"{source}.shards", "--ragged", "z", ranks=2)
        rows = dump(f"{source}.shards", tmp_path / f"{source}.dump")
        assert sorted(order := rows["fields/y"]) == [0, 1, 2, 3]
        assert np.array_equal(rows["fields/x"], x[order])
        assert np.array_equal(rows["lengths/z"], order)
        assert np.array_equal(rows["fields/label"], order % 2)


def test_an_npz_that_differs_is_a_bad_sample():
    os.mkdir("data")
    for i, arrays in enumerate([{}, {"more": 1}, {"y": 1.5}, {}, {}]):
        np.savez(f"data/{i}.npz", **{"x": np.full(300, i), "y": i, **arrays})
    np.savez("data/5.npz", y=5)
    whole = Path("data/3.npz").read_bytes()
    Path("data/3.npz").write_bytes(whole[:999] + b"?" + whole[1000:])
    Path("data/4.npz").write_bytes(whole[:999])
    assert shardline("pack", "data", "d", "--on-bad", "skip").stderr.count("skipped") == 5
    shardline("pack", "data", "e", "--on-bad", "skip", "--keep", "label=y")
    assert stored("e") == {f"{i}.npz": {"label": i} for i in (0, 1, 5)}


@pytest.mark.parametrize("options", [[], ["--no-shuffle"], ["--shard-size", "4M"]])
def test_small_rows_take_few_reads(tmp_path, options):
    count = 500000  # more than one round's, with the small shards
    np.save("x.npy", x := np.arange(3 * count, dtype=">i4").reshape(count, 3))
    np.save("y.npy", np.arange(count))
    counted = pretending("x.npy", log=tmp_path / "log")
    shardline("pack", "x.npy", "y.npy", "d", *options, within=counted)
    assert 0 < take_counts(tmp_path / "log")["reads"] < 200
    shards = [h5py.File(path)["fields"] for path in sorted(Path("d").glob("*.h5"))]
    y = np.concatenate([shard["y"] for shard in shards])
    assert np.array_equal(np.concatenate([shard["x"] for shard in shards]), x[y])
    assert np.array_equal(np.sort(y), np.arange(count))


def test_rows_that_lie_far_apart():
    np.save("x.npy", x := np.arange(1000 * 6000, dtype="f4").reshape(6000, 1000))
    np.save("wide.npy", wide := np.arange(1100 * 6000, dtype="f4").reshape(6000, 1100))
    shardline("pack", "x.npy", "wide.npy", "d", ranks=3)
    for name, sample in stored("d").items():
        assert np.array_equal(sample["x"], x[int(name[6:-1])])
        assert np.array_equal(sample["wide"], wide[int(name[6:-1])])


def test_an_index_of_many_pieces(tmp_path):
    count = 300000
    np.save("y.npy", y := np.arange(count) ** 2)
    np.save("x.npy", x := np.arange(5 * count, dtype="i4").reshape(count, 5))
    shardline("pack", "x.npy", "y.npy", "d", "--no-shuffle")
    rows = dump("d", tmp_path / "dump", "--batch", 1000, "--steps", 2)
    assert np.array_equal(rows["fields/y"], y[rows["id"]])
    assert np.array_equal(rows["fields/x"], x[rows["id"]])
    with h5py.File("d/shard-00000.h5", "r+") as file:
        file["fields/y"][299999] = 1
    assert "sample 299999" in shardline("verify", "d", status=1).stderr
