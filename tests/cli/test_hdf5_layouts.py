"""Each way that HDF5 can store an array gives h5py's values, by the route that it should."""

import resource

import h5py
import netCDF4
import numpy as np
import pytest
import zstandard
from commands import dump, report, shardline
from numpy.testing import assert_allclose, assert_array_equal

random = np.random.default_rng(6)
VALUES = random.integers(0, 40, (13, 9, 70))


@pytest.fixture
def read(tmp_path):
    def run(*settings, path="a.h5", route="direct"):
        flags = ["--field", "x=/x", *(word for each in settings for word in ("--set", each))]
        assert report("info", path, *flags)["fields"][0]["read"] == route
        flags += ["--shuffle", "none", "--workers", 3, "--batch", 5]
        rows = dump(path, tmp_path / "dump", *flags)
        return (rows["fields/x"], rows["lengths/x"]) if "lengths/x" in rows else rows["fields/x"]

    return run


def write(data, file_options=None, **options):
    with h5py.File("a.h5", "w", **(file_options or {})) as file:
        file.create_dataset("x", data=data, **options)


FILTERS = {
    "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "lz4": {"compression": 32004},
    "lz4-blocks": {"compression": 32004, "compression_opts": (256,), "fletcher32": True},
    "blosc-lz4": {"compression": 32001, "compression_opts": (0, 0, 0, 0, 5, 1, 1)},
    "blosc-zstd-bits": {"compression": 32001, "compression_opts": (0, 0, 0, 0, 5, 2, 5)},
    "bitshuffle": {"compression": 32008},
    "bitshuffle-lz4": {"compression": 32008, "compression_opts": (0, 2)},
}


@pytest.mark.parametrize("name", FILTERS)
def test_filters(read, name):
    code = FILTERS[name]["compression"]
    if isinstance(code, int) and not h5py.h5z.filter_avail(code):
        pytest.skip(f"h5py lacks the plugin that writes {name}")
    values = VALUES.astype(">i4")
    values[:4] = random.integers(-(2**31), 2**31, (4, 9, 70))  # which some filters leave as it is
    write(values, {"userblock_size": 1024}, chunks=(4, 4, 64), **FILTERS[name])
    assert_array_equal(read(), values)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f8", "S3"])
@pytest.mark.parametrize("codec", [0, 2, 3])
def test_bitshuffle_with_a_short_block_and_elements_left_over(read, dtype, codec):
    values = random.integers(0, 250, (2, 181)).astype(dtype)
    size, chunks = values.itemsize, []
    for row in values:
        chunk = row.nbytes.to_bytes(8, "big") + (64 * size).to_bytes(4, "big") if codec else b""
        for block in row[:64], row[64:128], row[128:176]:
            bits = np.unpackbits(block.view("u1").reshape(-1, size), axis=1, bitorder="little")
            data = np.packbits(bits.T, axis=1, bitorder="little").tobytes()
            if codec == 2:  # an LZ4 block of literals alone
                data = (
                    b"\xf0"
                    + b"\xff" * ((len(data) - 15) // 255)
                    + bytes([(len(data) - 15) % 255])
                    + data
                )
            data = zstandard.compress(data) if codec == 3 else data
            chunk += (len(data).to_bytes(4, "big") if codec else b"") + data
        chunks.append(chunk + row[176:].tobytes())
    has_plugin = h5py.h5z.filter_avail(32008)  # which puts three numbers of its own first
    options = (64, codec) if has_plugin else (0, 3, size, 64, codec)
    write(
        None,
        shape=values.shape,
        dtype=dtype,
        chunks=(1, 181),
        compression=32008,
        compression_opts=options,
        allow_unknown_filter=True,
    )
    with h5py.File("a.h5", "r+") as file:
        for i, chunk in enumerate(chunks):
            file["x"].id.write_direct_chunk((i, 0), chunk)
    assert read().tobytes() == values.tobytes()


def test_zstd_needs_no_plugin(read):
    write(np.zeros_like(VALUES), chunks=(1, 9, 70), compression=32015, allow_unknown_filter=True)
    with h5py.File("a.h5", "r+") as file:
        for i, row in enumerate(VALUES):
            file["x"].id.write_direct_chunk((i, 0, 0), zstandard.compress(row.tobytes()))
    assert_array_equal(read(), VALUES)


@pytest.mark.parametrize("dtype", ["f2", ">f2", ">f8", "?", "c8", ">c16", ">u8", "i1"])
def test_types_arrive_as_their_own_in_native_order(read, dtype):
    values = (VALUES + (1j if "c" in dtype else 0) * VALUES[::-1]).astype("c16")
    values = (values if "c" in dtype else values.real).astype(dtype)
    write(values)
    got = read()
    assert got.dtype == values.dtype.newbyteorder("=")
    assert_array_equal(got, values)


def test_complex_numbers_convert_or_come_apart(read):
    values = VALUES + 1j * VALUES[::-1]
    write(values)
    assert_array_equal(read("x.dtype=c64", "x.transpose=[1,0]"), values.transpose(0, 2, 1))
    assert_array_equal(read("x.dtype=f16"), np.stack([values.real, values.imag], axis=-1))


def test_enums_texts_and_unusual_numbers(read):
    write(VALUES % 3, dtype=h5py.enum_dtype({"a": 0, "b": 1, "c": 2}, "i2"))
    assert_array_equal(read(), VALUES % 3)
    write(np.array([b"one", b"three"]))
    assert read().tobytes() == b"one\0\0three"
    write(VALUES.astype(np.longdouble))
    assert_array_equal(read(route="library"), VALUES)


@pytest.mark.parametrize("has_text", [False, True])
@pytest.mark.parametrize("options", [{}, {"chunks": (4,), "compression": "gzip"}])
def test_compound_members(read, has_text, options):
    inner = [("id", "u1"), ("position", ">f4", (2, 3))]
    text = [("name", h5py.string_dtype())] if has_text else []
    records = np.zeros(13, [*text, ("flag", "u1"), ("body", inner), ("a.b", "i2")])
    records["body"]["position"], records["a.b"] = VALUES[:, :2, :3], VALUES[:, 0, 0]
    if has_text:
        records["name"] = [f"n{i}" for i in range(13)]
    write(records, **options)
    route = "library" if has_text else "direct"
    got = read("x.member=body.position", "x.select=:,1:", route=route)
    assert_array_equal(got, VALUES[:, :2, 1:3])
    assert_array_equal(read("x.member=a.b", route=route), VALUES[:, 0, 0])


@pytest.mark.parametrize("direct", ["true", "false"])
@pytest.mark.parametrize("options", [{}, {"chunks": (7,), "compression": "gzip"}])
def test_variable_length_elements(read, direct, options):
    lists = [random.random(length, "f4") for length in [3, 0, 3000, *range(300)]]
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        dataset = file.create_dataset("x", (len(lists) + 9,), h5py.vlen_dtype("f4"), **options)
        for i, values in enumerate(lists):
            dataset[i] = values
    route = "direct" if direct == "true" else "library"
    got, lengths = read(f"x.direct={direct}", "x.dtype=f64", route=route)
    assert list(lengths) == [*map(len, lists)] + [0] * 9
    assert_array_equal(got[: len(lists)], [np.pad(each, (0, 3000 - len(each))) for each in lists])
    got, lengths = read(f"x.direct={direct}", "x.select=:2", route=route)
    assert (got.shape[1], list(lengths[:5])) == (2, [2, 0, 2, 0, 1])
    write(["naïve", "", "text"], dtype=h5py.string_dtype())
    got, lengths = read(f"x.direct={direct}", route=route)
    assert [bytes(row[:n]).decode() for row, n in zip(got, lengths, strict=True)] == [
        "naïve",
        "",
        "text",
    ]


def test_ragged_files_arrive_padded_also_once_packed(tmp_path):
    clouds = [random.random((count, 3), "f4") for count in (50, 0, 90)]
    for i, cloud in enumerate(clouds):
        with h5py.File(f"c{i}.h5", "w") as file:
            file["x"] = cloud
    flags = ["--field", "x=/x", "--set", "sample_axes=0", "--set", "x.ragged=true"]
    shardline("pack", "c*.h5", "shards", *flags, "--no-shuffle", "--compression", 3)
    for data, described in [("c*.h5", flags), ("shards", [])]:
        rows = dump(data, tmp_path / "dump", *described, "--shuffle", "none")
        assert list(rows["lengths/x"]) == [50, 0, 90]
        assert_array_equal(
            rows["fields/x"], [np.pad(c, [(0, 90 - len(c)), (0, 0)]) for c in clouds]
        )


def test_virtual_linked_external_and_compact_datasets(read, tmp_path):
    (tmp_path / "parts").mkdir()
    layout = h5py.VirtualLayout(VALUES.shape, "i8")
    for i, row in enumerate(VALUES):
        with h5py.File(f"parts/{i}.h5", "w") as file:
            file.create_dataset("row", data=row, compression="gzip")
        layout[i] = h5py.VirtualSource(f"{i}.h5", "row", row.shape)
    with h5py.File("parts/all.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    got = read("x.select=::-2,[5,1]", path="parts/all.h5", route="library")
    assert_array_equal(got, VALUES[:, ::-2, [5, 1]])

    with h5py.File("parts/link.h5", "w") as file:
        file["x"] = h5py.ExternalLink("3.h5", "row")
    assert_array_equal(read(path="parts/link.h5"), VALUES[3])

    write(VALUES, external=[(str(tmp_path / "raw"), 0, h5py.h5f.UNLIMITED)])
    assert_array_equal(read(route="library"), VALUES)
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    write(VALUES.astype(">i2"), dcpl=compact)
    assert_array_equal(read(), VALUES)


@pytest.mark.parametrize("options", [{"compression": "szip"}, {"scaleoffset": 0}])
def test_filters_that_only_hdf5_has(read, options):
    write(VALUES.astype("i4"), **options)
    assert_array_equal(read(route="library"), VALUES)


def test_packed_netcdf_is_unpacked_on_request(read):
    values = np.ma.masked_greater(random.normal(280, 10, (6, 5, 4)), 290)
    with netCDF4.Dataset("a.nc", "w") as file:
        axes = [
            file.createDimension(name, size) for name, size in [("t", None), ("y", 5), ("z", 4)]
        ]
        variable = file.createVariable("x", "i2", axes, zlib=True, fill_value=-32767)
        variable.scale_factor, variable.add_offset = 0.002, 280.0
        variable[:] = values
        expected = variable[:].filled(np.nan)
    assert np.isnan(expected).any()
    assert_allclose(read("x.unpack=true", path="a.nc"), expected, rtol=2e-7)
    assert_allclose(
        read("x.unpack=true", "x.nan=0", path="a.nc"), np.nan_to_num(expected), rtol=2e-7
    )
    assert '"unpack"' in shardline("run", "a.nc", "--field", "x=/x").stderr
    assert shardline("run", "a.nc", "--field", "x=/x", "--set", "x.unpack=false").stderr == ""


def test_only_the_bytes_of_a_selection_are_read():
    write(np.zeros((4, 10, 100, 1000), "f4"))
    merged = 10 * (50 * 1000 - 500)  # gaps of less than a page are read with their neighbours
    cases = [("[1,2,7]", 3e5), (":,::2,500:", 25e4), (":,:50,500:", merged), ("3,:,::2", 99998)]
    for selection, values in cases:
        result = report("run", "a.h5", "--field", "x=/x", "--set", f"x.select={selection}")
        assert result["epochs"][0]["stored_bytes"] == 4 * 4 * values


def test_shared_chunks_are_inflated_once_or_else_a_warning_names_the_cure():
    write(random.integers(0, 9, (3000, 1000), "i4"), chunks=(750, 1000), compression="gzip")
    with h5py.File("a.h5") as file:
        stored = file["x"].id.get_storage_size()
    job = ["run", "a.h5", "--field", "x=/x", "--workers", 4]
    assert report(*job)["epochs"][0]["stored_bytes"] == stored
    assert shardline(*job).stderr == ""
    warning = shardline(*job, "--steps", 1, "--batch", 2, "--chunk-cache", "4M").stderr
    assert "again and again; use `shardline pack`, or a --chunk-cache above 11M" in warning


def test_many_chunks(read):
    values = random.integers(0, 256, (1000, 100, 2), "u1")
    write(values, chunks=(1, 1, 2))
    assert_array_equal(read(), values)


def test_many_files_need_few_descriptors(tmp_path):
    write(np.int32([-559038737]))
    template = (tmp_path / "a.h5").read_bytes()
    (tmp_path / "many").mkdir()
    for i in range(10_000):
        data = template.replace(np.int32(-559038737).tobytes(), np.int32(i).tobytes())
        (tmp_path / f"many/{i:05}.h5").write_bytes(data)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))}
    job = ["--field", "x=/x", "--batch", 1000, "--workers", 8]
    rows = dump("many", tmp_path / "dump", *job, ranks=2, **limit)
    assert_array_equal(rows["fields/x"], rows["id"])
    assert len(rows["id"]) == 10_000

    layout = h5py.VirtualLayout((400,), "i4")
    for i in range(400):
        layout[i : i + 1] = h5py.VirtualSource(f"many/{i:05}.h5", "x", (1,))
    with h5py.File("all.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
    rows = dump("all.h5", tmp_path / "virtual", *job, **limit)
    assert_array_equal(rows["fields/x"], rows["id"])


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize(
    ("stored", "attributes"),
    [
        ("f4", {}),
        ("i2", {"scale_factor": 0.5}),
        ("f4", {"missing_value": np.float32([-99.9, 7])}),
        ("i4", {"valid_range": np.int32([0, 100])}),
        ("f8", {"valid_max": 50.0}),
        ("i2", {"_Unsigned": "true", "_FillValue": np.int16(-99)}),
    ],
)
def test_unpacking_masks_what_netcdf_masks(read, stored, attributes, dtype):
    with netCDF4.Dataset("a.nc", "w") as file:
        fill, axis = attributes.get("_FillValue"), file.createDimension("t", 7)
        variable = file.createVariable("x", stored, [axis], fill_value=fill)
        variable[:6] = np.array([-99.9, -3, 0, 7, 100, 120]).astype(stored)
        variable.setncatts({key: attributes[key] for key in attributes.keys() - {"_FillValue"}})
    with netCDF4.Dataset("a.nc") as file:
        expected = file["x"][:].astype("f8").filled(np.nan)
    assert np.isnan(expected[6])
    assert_array_equal(
        read("x.unpack=true", f"x.dtype={dtype}", path="a.nc"), expected.astype(f"float{dtype[1:]}")
    )


def test_a_wider_missing_value_still_matches(read):
    write(np.float32([1, -999.9]))
    with h5py.File("a.h5", "r+") as file:
        file["x"].attrs["missing_value"] = -999.9
    assert_array_equal(read("x.unpack=true", "x.dtype=f64"), [1, np.nan])


def test_values_at_the_edges_of_types(read):
    write(np.float32([1e7, 1e7 + 1]))
    assert list(read("x.normalise.mean=10000000.5", "x.normalise.std=0.5")) == [-1, 1]
    write([1e19])
    assert list(read("x.dtype=u64")) == [10**19]
    write([0, 5], dtype=h5py.enum_dtype({"FALSE": 0, "maybe": 5}, "i1"))
    assert list(read()) == [0, 5]
