"""Each recipe of docs/science-recipes.md gives what NumPy or xarray does, on 1 and 3 ranks."""

from pathlib import Path

import h5py
import numpy as np
import xarray as xr
from commands import assert_same_rows
from described import rows_of, write
from numpy.testing import assert_allclose, assert_array_equal
from recipes import follow_recipe, followed_in, sections

PAGE = "science-recipes.md"
random = np.random.default_rng(8)


def follow(title):
    alone, spread = ([*map(rows_of, follow_recipe(PAGE, title, ranks))] for ranks in (None, 3))
    for rows, same in zip(alone, spread, strict=True):
        assert_same_rows(same, rows)
    return alone


def test_every_recipe_has_a_test():
    assert followed_in(__file__) == set(sections(PAGE))


def test_kits19():
    Path("kits19").mkdir()
    cases = []
    for number, shape in enumerate([(130, 128, 140), (100, 200, 128), (128, 128, 128)]):
        x, y = random.random((1, *shape), "f4"), np.zeros((1, *shape), "u1")
        y[0, 40:50, 60:70, 5:9], y[0, 45, 65, 7] = 1, 2
        np.save(f"kits19/case_{number:05}_x.npy", np.asfortranarray(x) if number else x)
        np.save(f"kits19/case_{number:05}_y.npy", y)
        margin = [(0, 0), (14, 14), (0, 0), (0, 0)]
        cases.append({"x": np.pad(x, margin, constant_values=-2.2), "y": np.pad(y, margin)})
    train, validation = follow("KiTS19")
    for rows in (train, validation):
        for i, (z, y, x) in enumerate(rows["origin"]):
            for name, volume in cases[rows["case"][i]].items():
                patch = volume[:, z + 14 : z + 142, y : y + 128, x : x + 128]
                assert_array_equal(
                    rows[name][i], np.flip(patch, 1 + np.flatnonzero(rows["flips"][i]))
                )
    assert train["flips"].any()
    corners = [[z, 0, x] for z in (0, 2) for x in (0, 12)]
    assert validation["origin"].tolist() == [
        *corners,
        [-14, 0, 0],
        [-14, 64, 0],
        [-14, 72, 0],
        [0, 0, 0],
    ]


def test_fourcastnet():
    fields = random.random((5, 2, 721, 1440), "f4")
    write("years/1979.h5", fields=fields[:3])
    write("years/1980.h5", fields=fields[3:])
    mean, std = random.random((2, 1, 2, 1, 1), "f4") + 1
    np.save("global_means.npy", mean)
    np.save("global_stds.npy", std)
    for rows, (height, width) in zip(follow("FourCastNet"), [(256, 512), (720, 1440)], strict=True):
        assert sorted(rows["id"]) == [0, 1, 2, 3]
        assert len({*rows["origin"][:, 1]}) == 4
        for i, (t, (top, left)) in enumerate(zip(rows["id"], rows["origin"], strict=True)):
            pair = np.roll(fields[t : t + 2, :, :720], -left, -1)[..., top : top + height, :width]
            assert_allclose(rows["input"][i], ((pair - mean) / std)[0], atol=1e-6)
            assert_array_equal(rows["target"][i], pair[1])


def test_the_well():
    channels, time = random.random((2, 3, 15, 6, 7, 4), "f4"), np.arange(15) / 8
    for number, part in enumerate(channels):
        arrays = {"t0_fields/density": part[..., 0], "t0_fields/pressure": part[..., 1]}
        write(
            f"well/{number}.hdf5",
            **arrays,
            **{"t1_fields/velocity": part[..., 2:], "dimensions/time": time},
        )
        with h5py.File(f"well/{number}.hdf5", "a") as file:
            file.attrs["Reynolds"] = 10.0 ** (number + 3)
    [rows] = follow("The Well")
    file, trajectory, start = np.unravel_index(rows["id"], (2, 3, 3))
    steps = start[:, None] + rows["step_size"][:, None] * np.arange(5)
    assert (len(steps), {*rows["step_size"]}) == (18, {1, 2, 3})
    assert_array_equal(rows["window"], channels[file[:, None], trajectory[:, None], steps])
    assert_array_equal(rows["time"], time[steps])
    assert_array_equal(rows["Reynolds"], 10.0 ** (file + 3))


def test_weatherbench_2():
    time = np.datetime64("2019-12-29", "ns") + np.arange(20) * np.timedelta64(6, "h")
    dims, shape = ("time", "level", "longitude", "latitude"), (20, 5, 8, 4)
    variables = {
        name: (dims, random.random(shape, "f4")) for name in ("geopotential", "temperature")
    }
    variables["2m_temperature"] = (dims[0], *dims[2:]), random.random((20, 8, 4), "f4")
    variables["land_sea_mask"] = dims[2:], random.random((8, 4), "f4")
    data = xr.Dataset(variables, {"time": time, "level": [50, 500, 700, 850, 1000]})
    data.to_zarr("era5.zarr", encoding={"geopotential": {"chunks": (8, *shape[1:])}})
    data = xr.open_zarr("era5.zarr", chunks=None)
    for rows, year in zip(follow("WeatherBench 2"), ["2019", "2020"], strict=True):
        part = data.sel(time=year)
        assert len(rows["id"]) == len(part.time) - 2
        for i, t in enumerate(rows["id"] + 1):
            window = part.isel(time=[t - 1, t])
            upper = window[["geopotential", "temperature"]].sel(level=[500, 700, 850])
            surface = window[["2m_temperature", "land_sea_mask"]]
            for name, chosen in {"upper": upper, "surface": surface}.items():
                assert_array_equal(
                    rows[name][i], chosen.to_array().transpose("time", "variable", ...)
                )
            assert_array_equal(rows["z500"][i], part.geopotential.sel(level=500)[t + 1])
            assert rows["time"][i] == part.time.values[t].astype("M8[h]").astype(int)


def test_a_table_of_particles():
    members = [("pdg", "i2"), *((name, "f4") for name in ("px", "py", "pz", "energy")), ("t", "f8")]
    table = np.zeros(5000, members)
    for name in table.dtype.names:
        table[name] = random.random(5000) * 200
    write("events.h5", particles=(table, {"chunks": (700,), "compression": "lzf"}))
    [rows] = follow("A table of particles")
    samples = table[:4096].reshape(4, 1024)[rows["id"]]
    assert_array_equal(
        rows["momentum"], np.stack([samples[name] for name in ("px", "py", "pz")], -1)
    )
    assert_allclose(rows["energy"], np.log1p(samples["energy"]), rtol=1e-6)
    assert_array_equal(rows["kind"], samples["pdg"])
