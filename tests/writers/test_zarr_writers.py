"""What zarr 3, xarray and tensorstore write. `.ci/full zarr` installs them, and runs this."""

import numpy as np
import pytest
import tensorstore
import xarray as xr
import zarr
from described import run
from numpy.testing import assert_allclose, assert_array_equal
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, TransposeCodec

VALUES = np.random.default_rng(0).integers(1, 100, (7, 9, 10))
PLAIN = {"fields": {"x": {}}}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "shards", [None, (4, 8, 6), {"shape": (2, 4, 12), "index_location": "start"}]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compressors": None, "serializer": BytesCodec(endian="big")},
        {"compressors": [BloscCodec(shuffle="bitshuffle"), Crc32cCodec()]},
        {"compressors": GzipCodec(), "filters": TransposeCodec(order=(2, 0, 1))},
    ],
)
def test_zarr_3(shards, options):
    values = VALUES.astype("f4")
    zarr.open_group("s.zarr").create_array(
        "x", data=values, chunks=(2, 4, 6), shards=shards, **options
    )
    assert_array_equal(run("s.zarr", PLAIN)["x"], values)


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "c16", "m8[s]"])
@pytest.mark.parametrize("version", [2, 3])
def test_types(dtype, version):
    values = VALUES.astype(dtype)
    zarr.open_group("s.zarr", zarr_format=version).create_array("x", data=values)
    assert_array_equal(run("s.zarr", PLAIN)["x"].astype(dtype), values)


@pytest.mark.parametrize("texts", ["U3", object])
@pytest.mark.parametrize("version", [2, 3])
def test_xarray(version, texts):
    time = np.datetime64("2001-01-01", "ns") + np.arange(7) * np.timedelta64(1, "D")
    x, dims = np.where(VALUES > 90, np.nan, VALUES / 4), ("time", "channel", "lon")
    channels = np.array([f"é{i}" for i in range(9)], texts)
    data = xr.Dataset(
        {"x": (dims, x), "y": (dims, x)}, {"time": time, "channel": channels}, {"gap": np.nan}
    )
    encoding = {
        "x": {"dtype": "i2", "scale_factor": 0.25, "_FillValue": -1},
        "y": {"_FillValue": -9.5},
    }
    data.to_zarr("s.zarr", zarr_format=version, encoding=encoding)
    fields = {name: {"unpack": True, "at": {"channel": "é4"}} for name in "xy"}
    rows = run(
        "s.zarr", {"range": ["2001-01-03", None], "fields": fields | {"gap": {"attribute": "gap"}}}
    )
    for name in "xy":
        assert_allclose(rows[name], x[2:, 4])
    assert np.isnan(rows["gap"]).all()


@pytest.mark.parametrize("driver", ["zarr", "zarr3"])
def test_tensorstore(driver):
    inner = {"read_chunk_shape": [2, 4, 3]} if driver == "zarr3" else {}
    layout = tensorstore.ChunkLayout(write_chunk_shape=[4, 4, 6], inner_order=[2, 1, 0], **inner)
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": "x.zarr"}}
    array = tensorstore.open(
        spec, create=True, dtype="int64", shape=VALUES.shape, chunk_layout=layout
    )
    array.result().write(VALUES).result()
    assert_array_equal(run("x.zarr", PLAIN)["x"], VALUES)
