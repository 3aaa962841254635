"""Runs each recipe of docs/hdf5-recipes.md, as it is written, on generated files of its kind."""

import io
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import assert_same_rows, dump, read_dump, shardline
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from recipes import follow_recipe, followed_in, sections

random = np.random.default_rng(5)


def follow(title):
    return follow_recipe("hdf5-recipes.md", title)


def write(path, arrays, **options):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options)


def by_id(folder):
    rows = read_dump(folder)[0]
    order = np.argsort(rows["id"])
    assert_array_equal(rows["id"][order], np.arange(len(order)))
    return {name.removeprefix("fields/"): column[order] for name, column in rows.items()}


def test_every_recipe_has_a_test():
    assert followed_in(__file__) == set(sections("hdf5-recipes.md"))


def test_rows(tmp_path):
    x = random.integers(0, 256, (40, 96, 96, 3), np.uint8)
    y = random.integers(0, 2, (40, 1, 1, 1), np.uint8)
    write("train_x.h5", {"x": x})
    write("train_y.h5", {"y": y})
    rows = by_id(*follow("Rows: Keras, PCam"))
    assert_array_equal(rows["x"], x)
    assert_array_equal(rows["y"], y.ravel())
    assert rows["y"].dtype == np.int64
    write("both.h5", {"x": x, "y": y})
    image = ["--image", "resize", "--size", 96, "--dtype", "u8", "--shuffle", "none"]
    rows = dump("both.h5", tmp_path / "d", "--field", "x=/x", "--field", "y=/y", *image)
    assert_array_equal(rows["fields/x"], x.transpose(0, 3, 1, 2))
    assert_array_equal(rows["fields/y"], y)


def test_a_file_per_sample():
    data = random.normal(280, 30, (3, 96, 1152, 16)).astype("f4")
    labels = random.integers(0, 3, (3, 96, 1152)).astype("f4")
    for i in range(3):
        write(f"train/data-{i}.h5", {"climate/data": data[i], "climate/labels_0": labels[i]})
    low, high = data.min(axis=(0, 1, 2)), data.max(axis=(0, 1, 2))
    write("stats.h5", {"climate/minval": low, "climate/maxval": high})
    rows = by_id(*follow("A file per sample: DeepCAM"))
    expected = ((data - low) / (high - low))[..., [0, 1, 2, 10]].transpose(0, 3, 1, 2)
    assert_allclose(rows["data"], expected, atol=3e-7)
    assert_array_equal(rows["label"], labels)
    assert rows["label"].dtype == np.int64
    assert list(rows["name"]) == [f"train/data-{i}.h5" for i in range(3)]


def test_volumes(tmp_path):
    x = random.geometric(0.02, (3, 80, 128, 64, 4)).astype("i2") - 1
    y = random.random((3, 4), "f4")
    for i, options in enumerate([{}, {"compression": 1}, {"compression": 1, "shuffle": True}]):
        write(f"universes/u{i}.hdf5", {"full": x[i], "unitPar": y[i]}, **options)
    rows = by_id(*follow("Volumes: CosmoFlow"))
    assert_array_equal(rows["x"], np.log1p(x.astype("f4")).astype("f2"))
    assert_array_equal(rows["y"], y)
    packed = dump("universes.shards", tmp_path / "packed")
    assert_array_equal(packed["fields/x"][np.argsort(packed["name"])], rows["x"])


def write_years(lengths, width):
    years = [random.normal(5, 2, (length, 6, 721, width)).astype("f4") for length in lengths]
    for year, fields in enumerate(years):
        write(f"years/{1979 + year}.h5", {"fields": fields})
    return years


def test_time_windows():
    years = write_years([30, 28, 32], 4)
    mean, std = random.random((2, 1, 6, 1, 1), "f4") + 1
    np.save("global_means.npy", mean)
    np.save("global_stds.npy", std.astype(">f8"))
    orography = random.random((721, 4), "f4")
    write("orography.h5", {"orog": orography})
    train, validation, scored = map(by_id, follow("Time windows: ERA5"))
    ends = [30, 28, 72 - 58]
    windows = [(y, t) for y in range(3) for t in range(2, ends[y] - 4, 2)]
    assert list(zip(train["year"], train["time"], strict=True)) == windows
    assert list(zip(validation["year"], validation["time"], strict=True)) == [(2, 24), (2, 26)]
    for rows in (train, validation):
        for i, (year, t) in enumerate(zip(rows["year"], rows["time"], strict=True)):
            z = ((years[year] - mean) / std)[:, :, :720]
            assert_allclose(rows["input"][i], z[t - 2 : t + 1, [0, 1, 2, 5]], atol=2e-6)
            assert_allclose(rows["target"][i], z[[t + 1, t + 4]][:, [5, 0]], atol=2e-6)
            assert_array_equal(rows["orography"][i], orography[:720])
    assert_allclose(scored["x"].mean(axis=(0, 2, 3), dtype="f8"), 0, atol=1e-6)
    assert_allclose(scored["x"].std(axis=(0, 2, 3), dtype="f8"), 1, atol=1e-6)


def slabs_of(folder, name):
    files = [h5py.File(folder / f"rank-{rank}.h5") for rank in range(len(list(folder.iterdir())))]
    return [file[name][...] for file in files]


def test_slabs(tmp_path):
    years = write_years([4, 3], 20)
    [square] = follow("Slabs: ERA5, domain-parallel")
    ids = slabs_of(square, "id")
    assert all(np.array_equal(each, ids[0]) for each in ids)
    inputs = np.concatenate([year[:-1] for year in years])[ids[0], :, :720]
    targets = np.concatenate([year[1:] for year in years])[ids[0], :, :720]
    a, b, c, d = slabs_of(square, "fields/target")
    assert_array_equal(np.block([[a, b], [c, d]]), targets)
    padded = np.pad(inputs, [(0, 0), (0, 0), (2, 2), (0, 0)])
    padded = np.pad(padded, [(0, 0), (0, 0), (0, 0), (3, 3)], mode="wrap")
    for rank, slab in enumerate(slabs_of(square, "fields/input")):
        top, bottom = [(0, 300), (300, 720)][rank // 2]
        left = rank % 2 * 10
        assert_array_equal(slab, padded[..., top : bottom + 4, left : left + 16])

    strips = ["years", "--description", "slabs.json", "--set", "slabs=[1,3]", "--global-batch", 2]
    result = shardline("run", *strips, "--json", "--dump", tmp_path / "strips", ranks=3)
    assert json.loads(result.stdout)["total"]["samples"] == 5
    assert_array_equal(np.block(slabs_of(tmp_path / "strips", "fields/target")), targets)
    assert "groups of 3" in shardline("run", *strips, ranks=2, status=2).stderr

    halves = ["years", "--description", "slabs.json", "--set", "slabs=[2,1]", "--global-batch", 2]
    shardline("run", *halves, "--dump", tmp_path / "two", ranks=4)
    ids = slabs_of(tmp_path / "two", "id")
    assert sorted([*ids[0], *ids[2]]) == sorted([*ids[1], *ids[3]]) == list(range(5))


def test_trajectories():
    pressure, viscosity = random.random((3, 9, 8, 8), "f4"), random.random(3)
    write("well.hdf5", {"t0_fields/pressure": pressure, "scalars/viscosity": viscosity})
    runs = [random.random((12 + i, 16, 16, 2), "f4").round(1) for i in range(3)]
    groups = {f"{i:04}/data": run for i, run in enumerate(runs)}
    write("diffusion.h5", {**groups, "grid/x": np.arange(16)}, compression="lzf")
    well, bench = map(by_id, follow("Trajectories: The Well, PDEBench"))
    starts = [(b, t) for b in range(3) for t in range(5)]
    assert_array_equal(well["before"], [pressure[b, t : t + 4] for b, t in starts])
    assert_array_equal(well["after"], [pressure[b, t + 4] for b, t in starts])
    assert_array_equal(well["viscosity"], viscosity[well["trajectory"]])
    assert list(well["trajectory"]) == [b for b, _ in starts]
    starts = [(run, t) for run in runs for t in range(len(run) - 10)]
    assert_array_equal(bench["before"], [run[t : t + 10] for run, t in starts])
    assert_array_equal(bench["after"], [run[t + 10] for run, t in starts])
    assert bench["name"][-1] == "diffusion.h5:/0002[3]"


def test_pictures(pictures, tmp_path):
    files = [path.read_bytes() for path in sorted(pictures.glob("*/*"))]
    with h5py.File("ilsvrc2012.hdf5", "w") as file:
        images = file.create_dataset("encoded_images", (26,), h5py.vlen_dtype("u1"))
        for i, data in enumerate(files):
            images[i] = np.frombuffer(data, "u1")
        file["targets"] = np.arange(26, dtype="i2")[:, None]
    [folder] = follow("Pictures: Fuel's ImageNet")
    rows = by_id(folder)
    assert_array_equal(rows["label"], np.arange(26))
    for i, (x, y, width, height) in enumerate(rows["crop"]):
        picture = Image.open(io.BytesIO(files[i])).crop((x, y, x + width, y + height))
        expected = np.asarray(picture.resize((224, 224), Image.BILINEAR), "f4")
        got = rows["image"][i].transpose(1, 2, 0) * (0.229, 0.224, 0.225) + (0.485, 0.456, 0.406)
        assert np.abs(255 * got[:, :: -1 if rows["flip"][i] else 1] - expected).max() < 2.01
    fields = ["--field", "image=/encoded_images"]
    shardline("pack", "ilsvrc2012.hdf5", "shards", *fields, "--no-shuffle")
    direct = dump("ilsvrc2012.hdf5", tmp_path / "a", *fields, "--image", "train")
    assert_same_rows(dump("shards", tmp_path / "b", "--image", "train"), direct)


def test_slices():
    volumes = [
        random.normal(size=(slices, 2, 640, width, 2)).astype("f4").view("c8")[..., 0]
        for slices, width in [(2, 372), (3, 368), (1, 321)]
    ]
    for i, volume in enumerate(volumes):
        write(f"volumes/file{i}.h5", {"kspace": volume})
    narrow = np.pad(volumes[2], [(0, 0), (0, 0), (0, 0), (23, 24)])
    expected = np.concatenate([volumes[0][..., 2:370], volumes[1], narrow])
    rows = by_id(*follow("Slices: fastMRI"))
    assert rows["kspace"].dtype == np.complex64
    assert_array_equal(rows["kspace"], expected)


@pytest.mark.parametrize("dtype", ["u2", "u4"])
def test_tokens(dtype):
    tokens = random.integers(0, np.iinfo(dtype).max, 5 * 1024 + 1024, dtype)
    write("tokens.h5", {"tokens": tokens})
    rows = by_id(*follow("Tokens"))
    assert_array_equal(rows["x"], tokens[: 5 * 1024].reshape(5, 1024))
    assert_array_equal(rows["y"], tokens[1 : 5 * 1024 + 1].reshape(5, 1024))
