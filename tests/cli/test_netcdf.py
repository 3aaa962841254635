"""netCDF as a data model: the right values are those of netCDF4 and xarray."""

import json
from pathlib import Path

import cftime
import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from commands import read_dump, report, shardline
from numpy.testing import assert_allclose, assert_array_equal


def read(paths, fields, ranks=None, **keys):
    """The fields of all samples in order, and the warnings."""
    Path("d.json").write_text(json.dumps({"fields": fields, **keys}))
    folder = Path(f"dump{len(list(Path().glob('dump*')))}")
    flags = ["--description", "d.json", "--shuffle", "none", "--batch", 3, "--dump", folder]
    warnings = shardline("run", *paths.split(), *flags, ranks=ranks).stderr
    rows = read_dump(folder)[0]
    return {name: rows[f"fields/{name}"] for name in fields}, warnings


def unpacked(path, **more):
    return {"path": path, "unpack": True, "dtype": "f64", **more}


def weather(year, name="t2m", steps=3, **coordinates):
    grid = {"lat": [30.0, 0.0, -30.0], "lon": [0.0, 120.0, 240.0], **coordinates}
    time = np.datetime64(f"{year}-01-01", "ns") + np.arange(steps) * np.timedelta64(6, "h")
    values = np.random.default_rng([year, *name.encode()]).random((steps, 3, 3))
    return xr.Dataset({name: (("time", "lat", "lon"), values)}, {"time": time, **grid})


def make_encoding(random, shape):
    encoding = [
        {"dtype": "f8"},
        {"dtype": "f4", "_FillValue": 1e20},
        {"dtype": "f4", "missing_value": np.float32(-999.9), "_FillValue": None},
        {"dtype": "i2", "scale_factor": random.uniform(0.01, 0.1), "_FillValue": -32768},
        {"dtype": "i2", "scale_factor": 0.02, "add_offset": random.normal(), "_FillValue": 7000},
        {"dtype": "u1", "scale_factor": 0.5, "add_offset": -1.0, "_FillValue": 255},
        {"dtype": "i4", "scale_factor": 1e-6, "_FillValue": 2**31 - 1},
    ][random.integers(7)]
    if random.random() < 0.6:
        chunks = tuple(int(random.integers(1, length + 1)) for length in shape)
        encoding |= {"chunksizes": chunks, "zlib": bool(random.integers(2))}
    return encoding


def scramble(random, data):
    """Another way to store the same data."""
    for name in data.dims.keys() - {"time"}:
        if name in data.coords:
            orders = [slice(None), slice(None, None, -1), random.permutation(data.sizes[name])]
            data = data.isel({name: orders[random.integers(3)]})
    if "lon" in data.coords and random.integers(2):
        data = data.assign_coords(lon=data.lon.copy(data=(data.lon.values + 180) % 360 - 180))
    if "lat" in data.coords and random.integers(2):
        data = data.assign_coords(lat=data.lat.astype("f4"))
    return data.transpose(*random.permutation(list(data.dims)))


@pytest.mark.parametrize("seed", range(30))
def test_varied_files_give_what_xarray_gives(seed):
    random = np.random.default_rng(seed)
    grid = {
        "lat": ("lat", np.linspace(80.1, -80.1, 4), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(4) * 90.0, {"units": "degrees_east"}),
        "channel": ("channel", ["u10", "v10", "gust"]),
    }
    sizes = {"lat": 4, "lon": 4, "channel": 3, "band": 2}
    dims = {
        name: ("time", *(d for d in sizes if random.integers(2) or d == name))
        for name in ("a", "b", "band")
    }
    calendar = random.choice(["standard", "proleptic_gregorian", "noleap", "360_day", "julian"])
    are_apart, years = random.integers(2), range(1999, 1999 + random.integers(1, 4))
    series = {name: [] for name in dims}
    for year in years:
        sizes["time"] = random.integers(1, 6)
        hours = 6 * np.arange(sizes["time"])
        time = cftime.num2date(hours, f"hours since {year}-02-28", calendar)
        stamp = random.integers(100)
        for names in [["a"], ["b"], ["band"]] if are_apart else [list(dims)]:
            data = xr.Dataset(coords={"time": time})
            for name in names:
                values = random.uniform(0, 100, [sizes[d] for d in dims[name]])
                values[random.random(values.shape) < 0.1] = np.nan
                stored = "band_" if name == "band" else name
                data[stored] = (dims[name], values)
            data = data.assign_coords({d: grid[d] for d in grid if d in data.dims})
            data = data if year == years[0] else scramble(random, data)
            encoding = {name: make_encoding(random, data[name].shape) for name in data}
            origin = f"{random.integers(1500, 2100)}-0{random.integers(1, 9)}-03 06:00:00"
            units = random.choice(["hours", "minutes", "seconds"])
            encoding["time"] = {"units": f"{units} since {origin}", "dtype": "f8"}
            order = year if names[0] == "a" else f"{stamp}_{year}"
            path = f"{names[0]}_{order}.nc"
            unlimited = ["time"] if random.integers(2) else []
            data.to_netcdf(path, encoding=encoding, unlimited_dims=unlimited)
            for name in names:
                series[name].append(path)

    def expect(name, stored):
        parts = [xr.load_dataset(path, use_cftime=True)[stored] for path in series[name]]
        for i, part in enumerate(parts):
            for d in {"lat", "lon", "channel"} & set(part.dims):
                values = part[d].values
                keys = values if d == "channel" else np.round(values.astype("f8") % 360, 3)
                wanted = grid[d][1] if d == "channel" else np.round(grid[d][1] % 360, 3)
                parts[i] = parts[i].assign_coords({d: keys}).sel({d: wanted})
        return xr.concat([part.transpose(*dims[name]) for part in parts], "time")

    # A variable whose files sort otherwise than its times starts from another first file.
    stored = {"a": "a", "b": "b", "band": "band_"}
    fields = {name: unpacked(stored[name]) for name in dims}
    fields["time"] = unpacked("time", files="a_*.nc")
    rows, warnings = read(".", fields, ranks=2 if seed < 3 else None)
    assert warnings == ""
    for name in dims:
        assert_allclose(rows[name], expect(name, stored[name]), rtol=2e-6, atol=1e-5)
    with netCDF4.Dataset(series["a"][0]) as first:
        units = first["time"].units
    times = cftime.date2num(expect("a", "a").time.values, units, calendar)
    assert_allclose(rows["time"], times, rtol=1e-14)


def test_a_variable_may_share_a_dimensions_name_and_a_placeholder_is_none():
    with netCDF4.Dataset("a.nc", "w") as file:
        for group in file, file.createGroup("g"):
            axes = [group.createDimension(name, 2) for name in ("time", "band")]
            group.createVariable("band", "f4", axes)[:] = [[1, 2], [3, 4]]
    rows, _ = read("a.nc", {"x": "band", "y": "/g/band", "z": "_nc4_non_coord_band"})
    assert [rows[name].tolist() for name in "xyz"] == [[[1, 2], [3, 4]]] * 3
    refusal = shardline("run", "a.nc", "--field", "x=/time", status=1).stderr
    assert "a.nc: /time: it is a netCDF dimension without values" in refusal
    listed = {item["path"]: item.get("shape") for item in report("info", "a.nc")["datasets"]}
    assert listed == {"/band": [2, 2], "/g/band": [2, 2], "/time": None, "/g/time": None}


@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize("fill", [None, -5, False])
@pytest.mark.parametrize("dtype", ["f4", ">i2", "i8"])
def test_an_unlimited_dimension_is_as_long_as_its_longest_variable(direct, fill, dtype):
    with netCDF4.Dataset("a.nc", "w") as file:
        axes = [file.createDimension(name) for name in "tz"]
        file.createVariable("x", "f4", axes)[:7, :5] = np.ones((7, 5))
        options = {
            "chunksizes": (2, 2),
            "zlib": True,
            "endian": "big" if ">" in dtype else "native",
        }
        short = file.createVariable("y", dtype, axes, fill_value=fill, **options)
        short[:3, :3] = np.arange(9).reshape(3, 3)
        file.createVariable("s", str, axes[:1])[0] = "only"
    expected = np.full((7, 5), fill or netCDF4.default_fillvals[dtype[-2:]], dtype)
    expected[:3, :3] = np.arange(9).reshape(3, 3)
    y = {"path": "y", "direct": direct}
    rows, warnings = read("a.nc", {"x": "x", "y": y, "z": unpacked(**y), "s": {**y, "path": "s"}})
    assert_array_equal(rows["y"], expected)
    assert_array_equal(np.isnan(rows["z"]), expected == expected[-1, -1])
    assert [bytes(row).strip(b"\0") for row in rows["s"]] == [b"only"] + [b""] * 6
    assert "a.nc: /y is shorter than its unlimited dimension" in warnings
    assert read("a.nc", {"y": y}, align=False)[0]["y"].shape == (3, 3)


@pytest.mark.parametrize(
    ("attributes", "missing", "warning"),
    [
        ({"valid_range": np.int16([-100, 2500])}, [0, 3], ""),
        ({"valid_range": np.float32([185.16, 331.16])}, [], ""),
        ({"valid_min": np.float32(185.16), "valid_max": np.int16(0)}, [2, 3], ""),
        ({"valid_range": np.int32([0, 65535])}, [], ""),
        ({"valid_range": np.float32([0, 10000])}, [0, 3], ""),
        ({"valid_range": np.float32([150, 400])}, [], "packed or in unpacked units"),
        ({"valid_range": "0, 100"}, [], "valid_range is text"),
        ({"missing_value": "none"}, [], "missing_value is text"),
        ({"missing_value": np.int16([1, 2, 3, 4, 5, 2500])}, [2], ""),
    ],
)
def test_marks_of_packed_numbers(attributes, missing, warning):
    with h5py.File("a.nc", "w") as file:
        file["x"] = np.int16([-2000, 0, 2500, 32766])
        file["x"].attrs.update(scale_factor=0.01, add_offset=280.0, **attributes)
    expected = np.array([260, 280, 305, 607.66])
    expected[missing] = np.nan
    rows, warnings = read("a.nc", {"x": unpacked("x")})
    assert_allclose(rows["x"], expected)
    assert warning in warnings
    assert bool(warning) == bool(warnings)


@pytest.mark.parametrize("fill", [1e20, np.nan, None])
def test_marks_that_would_arrive_as_numbers_get_a_warning(fill):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createVariable("x", "f4", [file.createDimension("t", 3)], fill_value=fill)[:2] = 1
    flags = ["stats", "a.nc", "--field", "x=x"]
    assert ('set "unpack" to true' in shardline(*flags).stderr) == (fill is not np.nan)
    result = shardline(*flags, "--set", "x.unpack=true")
    assert (json.loads(result.stdout)["fields"]["x"]["mean"], result.stderr) == ([1], "")


def test_files_of_other_times_get_a_warning_that_names_both():
    weather(2000).to_netcdf("t2m_2000.nc")
    weather(2001, "msl").to_netcdf("msl_2001.nc")
    fields = {"t2m": "t2m", "msl": "msl"}
    _, warnings = read(".", fields)
    assert "msl_2001.nc: /msl has time from 0 to 12 hours since 2001" in warnings
    assert "t2m_2000.nc: /t2m has time from 0 to 12 hours since 2000" in warnings
    assert read(".", fields, align=False)[1] == ""


def test_files_of_one_step_are_paired_by_their_times():
    for step, letter in enumerate("cab"):
        weather(2000).isel(time=step).to_netcdf(f"t2m_{step}.nc")
        weather(2000, "msl").isel(time=step).to_netcdf(f"msl_{letter}.nc")
    rows, warnings = read(".", {"t2m": "t2m", "msl": "msl"}, sample_axes=0)
    assert_array_equal(rows["msl"], weather(2000, "msl").msl)
    assert warnings == ""
    weather(2005, "msl").isel(time=0).to_netcdf("msl_a.nc")
    assert "msl_a.nc" in read(".", {"t2m": "t2m", "msl": "msl"}, sample_axes=0)[1]


def test_a_field_gets_the_grid_and_the_times_of_the_first_unless_it_selects():
    data = weather(2000, "msl")
    weather(2000).to_netcdf("t2m.nc")
    turned = data.isel(lat=[2, 1, 0], time=[2, 1, 0]).rename(lon="longitude")
    turned.transpose("lat", "time", "longitude").to_netcdf("msl.nc")
    for more, lat in ({}, [0, 1, 2]), ({"select": "::-1"}, [0, 1, 2]), ({"select": ":2"}, [2, 1]):
        rows, warnings = read(".", {"t2m": "t2m", "msl": {"path": "msl", **more}})
        assert_array_equal(rows["msl"], data.msl[:, lat])
        assert ("lat from -30 to 30" in warnings) == (len(lat) == 2)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (weather(2001, lat=[60.0, 45.0, 30.0]), "has lat from 60 to 30"),
        (weather(2001).drop_vars("lat").rename(lat="level"), "has level, but"),
        (weather(2001).map(lambda x: x.assign_attrs(units="degC")), 'has units of "degC"'),
        (weather(2001).map(lambda x: x.assign_attrs(units="m s**-1")), ""),
        (weather(2001).rename(lat="latitude", time="valid_time"), ""),
    ],
)
def test_what_cannot_be_aligned_arrives_with_a_warning(other, words):
    weather(2000).map(lambda x: x.assign_attrs(units="m s-1")).to_netcdf("a.nc")
    other.to_netcdf("b.nc")
    rows, warnings = read(".", {"x": "t2m"})
    assert_array_equal(rows["x"][3:], other.t2m)
    assert words in warnings
    assert ("a.nc" in warnings and "b.nc" in warnings) if words else warnings == ""


def test_fields_of_one_file_whose_dimensions_disagree():
    square = np.arange(8.0).reshape(2, 2, 2)
    dims = {"x": "tab", "turned": "tba", "other": "sab"}
    xr.Dataset({name: (tuple(d), square) for name, d in dims.items()}).to_netcdf("a.nc")
    assert "has b before a" in read("a.nc", {"x": "x", "y": "turned"})[1]
    assert read("a.nc", {"x": "x", "y": {"path": "turned", "transpose": [1, 0]}})[1] == ""
    assert "/other has s, but a.nc: /x has t" in read("a.nc", {"x": "x", "y": "other"})[1]


@pytest.mark.parametrize(
    ("units", "calendar"),
    [
        ("days since 1-1-1 00:00:0.0", "standard"),
        ("hours since 1582-10-04", "gregorian"),
        ("seconds since 1970-01-01T00:00:00Z", "proleptic_gregorian"),
        ("minutes since 1992-10-8 15:15:42.5 -06:00", "standard"),
        ("days since 1850-03-01", "all_leap"),
    ],
)
def test_times_count_from_the_first_files_origin(units, calendar):
    dates = cftime.num2date([0, 6, 9000, 9006], "hours since 2000-01-01", calendar)
    for name, own, part in ("a", "hours since 2000-01-01", dates[:2]), ("b", units, dates[2:]):
        with h5py.File(f"{name}.nc", "w") as file:
            file["t"] = cftime.date2num(part, own, calendar).astype("f8")
            file["t"].attrs.update(units=own, calendar=calendar)
    rows, warnings = read(".", {"t": "t"})
    assert_allclose(rows["t"], [0, 6, 9000, 9006], atol=1e-6)
    assert warnings == ""
    assert 'a "dtype" of f64' in read(".", {"t": {"path": "t", "dtype": "f16"}})[1]


def test_whole_times_stay_whole_and_aligning_keeps_the_fingerprint():
    for year in 2000, 2001:
        weather(year).to_netcdf(f"{year}.nc")
    times = read(".", {"t": "time"})[0]["t"]
    assert (times.dtype, times.tolist()) == ("i8", [0, 6, 12, 8784, 8790, 8796])
    job = ["info", ".", "--field", "t=time"]
    assert report(*job)["fingerprint"] == report(*job, "--set", "align=false")["fingerprint"]


@pytest.mark.parametrize("as_enum", [True, False])
def test_names_keep_the_values_of_the_first_file(as_enum):
    def write(path, codes, names):
        with h5py.File(path, "w") as file:
            dtype = h5py.enum_dtype(codes, ">i2") if as_enum else "i1"
            y = file.create_dataset("y", data=[codes[name] for name in names], dtype=dtype)
            if not as_enum:
                y.attrs.update(flag_values=[*codes.values()], flag_meanings=" ".join(codes))

    write("a.h5", {"cat": 0, "dog": 1}, ["cat", "dog"])
    write("b.h5", {"dog": 0, "cat": 1, "eel": 2}, ["cat", "dog", "eel"])
    rows, warnings = read(".", {"y": "y"})
    assert (rows["y"].tolist(), warnings) == ([0, 1, 0, 1, 2], "")
    joined = shardline("run", "a.h5", "b.h5", "--join", "--field", "y=y").stderr
    assert "a.h5 and b.h5 differ in the names of the values of y" in joined
    write("c.h5", {"cat": 0, "fox": 2}, ["fox"])
    assert "c.h5: /y has names for its values, but" in read(".", {"y": "y"})[1]


def test_joined_datasets_with_turned_grids_get_a_warning():
    weather(2000).to_netcdf("a.nc")
    for other, words in [
        (weather(2001).isel(lat=[2, 1, 0]), "order of the coordinates"),
        (weather(2001).transpose("time", "lon", "lat"), "order of the dimensions"),
    ]:
        other.to_netcdf("b.nc")
        assert words in shardline("run", "a.nc", "b.nc", "--join", "--field", "x=t2m").stderr


def test_files_of_other_variables_are_passed_over_but_not_a_gap_in_a_series():
    for name in "u10", "u100", "msl":
        for year in 2000, 2001:
            weather(year, name).to_netcdf(f"{name}_{year}.nc")
    rows, warnings = read(".", {"x": "u10"})
    assert_array_equal(rows["x"], [*weather(2000, "u10").u10, *weather(2001, "u10").u10])
    assert "passed over 4 of 6 files" in warnings
    weather(2002, "U10").to_netcdf("u10_2002.nc")
    refusal = shardline("run", ".", "--field", "x=u10", status=1).stderr
    assert "u10_2002.nc: /u10: there is no such dataset" in refusal
