"""Past a limit comes a quick refusal that says how to raise it. Each runs under caps on memory and
CPU time that the work itself would break."""

import io
import json
import os
import struct
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from commands import MPIEXEC, on_own_tmpfs, report, shardline
from PIL import Image

CAPPED = ["prlimit", f"--as={2 << 30}", "--cpu=10"]


def picture(kind, **options):
    Image.new("L", (16, 16)).save(file := io.BytesIO(), kind, **options)
    return bytearray(file.getvalue())


def packing(data, name="a.jpg"):
    Path("source").mkdir()
    Path("source", name).write_bytes(data)
    return ["pack", "source", "out"]


def with_size(jpeg, marker, side):
    struct.pack_into(">2H", jpeg, jpeg.index(marker) + 5, side, side)
    return jpeg


def png_of(width, height):
    png = picture("PNG")
    struct.pack_into(">2I", png, 16, width, height)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    return png


def with_scans(side):
    jpeg = with_size(picture("JPEG", progressive=True), b"\xff\xc2", side)
    last = jpeg.rindex(b"\xff\xda")
    return jpeg[:last] + 600 * jpeg[last:-2] + jpeg[-2:]


def sparse_file():
    command = packing(b"\xff\xd8\xff")
    os.truncate("source/a.jpg", 5 << 30)
    return command


def zip_bomb():
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as file:
        with file.open("a.jpg", "w", force_zip64=True) as member:
            member.write(bytes(1000))
        file.getinfo("a.jpg").file_size = 1 << 40
    stated, claimed = struct.pack("<Q", 1000), struct.pack("<Q", 1 << 40)
    data = bytearray(Path("a.zip").read_bytes().replace(stated, claimed, 1))
    data[22:26] = 4 * b"\xff"  # which points to that
    Path("a.zip").write_bytes(data)
    return ["pack", "a.zip", "out"]


def hdf5(**options):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", dtype="u1", **options)
    return ["info", "a.h5", "--field", "x=/x"]


def listing(cells):
    packing(picture("JPEG"))
    Path("a.csv").write_text(f"source/a.jpg,{cells}\n")
    return ["pack", "a.csv", "out"]


def describing(text):
    Path("a.json").write_text(text)
    return [*hdf5(shape=(2, 2))[:2], "--description", "a.json"]


def npy(axes):
    np.save("a.npy", np.zeros(axes * [1]))
    return ["pack", "a.npy", "out"]


MANY_FIELDS = json.dumps({"fields": {f"x{i}": "/x" for i in range(4097)}})
PAST = {
    "jpeg pixels": (lambda: packing(with_size(picture("JPEG"), b"\xff\xc0", 65000)), "MAX_PIXELS"),
    "png pixels": (lambda: packing(png_of(65000, 65000)), "MAX_PIXELS"),
    "png side": (lambda: packing(png_of(70000, 1)), "65535 pixels a side; cut it"),
    "scans": (lambda: packing(with_scans(20000)), "MAX_SCANS"),
    "file": (sparse_file, "MAX_VALUE_BYTES"),
    "zip member": (zip_bomb, "MAX_VALUE_BYTES"),
    "hdf5 sample": (lambda: hdf5(shape=(2, 5 << 30)), "MAX_VALUE_BYTES"),
    "chunk": (
        lambda: hdf5(shape=(3 << 20, 512), chunks=(3 << 20, 512), compression=1),
        "MAX_CHUNK",
    ),
    "npy axes": (lambda: npy(10), "limit of 9 axes; merge"),
    "hdf5 axes": (lambda: hdf5(shape=10 * [1]), 'the limit is 8: "select"'),
    "columns": (lambda: listing(",".join(4096 * "1")), "MAX_FIELDS"),
    "described fields": (lambda: describing(MANY_FIELDS), "MAX_FIELDS"),
    "line": (lambda: listing((1 << 20) * "x"), "line 1: 1048589 bytes in a line, above the limit"),
    "json depth": (lambda: describing(10**6 * "["), "MAX_JSON_DEPTH"),
}


@pytest.mark.parametrize("case", PAST)
def test_past_a_limit(case):
    make, words = PAST[case]
    result = shardline(*make(), within=CAPPED, status=None)
    assert result.returncode in (1, 2)
    assert "limit" in result.stderr
    assert words in result.stderr


@pytest.mark.parametrize(
    ("make", "variable"),
    [
        (lambda: packing(with_scans(16)), "SCANS"),
        (PAST["hdf5 sample"][0], "VALUE_BYTES"),
        (PAST["chunk"][0], "CHUNK_BYTES"),
        (PAST["described fields"][0], "FIELDS"),
        (PAST["line"][0], "LINE_BYTES"),
    ],
)
def test_a_limit_can_be_raised(make, variable):
    command, name = make(), f"SHARDLINE_MAX_{variable}"
    assert "must be a whole number" in shardline(*command, env={name: "lots"}, status=2).stderr
    assert (
        "above the limit" not in shardline(*command, env={name: str(1 << 40)}, status=None).stderr
    )


@pytest.fixture
def small_cgroup():
    """200 MiB, for either version."""
    script = "mkdir memory && echo 209715200 | tee memory.max >memory/memory.limit_in_bytes"
    return on_own_tmpfs("/sys/fs/cgroup", "1m", script) or pytest.skip("cannot mount a file system")


def test_more_memory_than_the_cgroup_allows(pictures, shards, small_cgroup):
    job = ["run", shards, "--image", "train", "--batch", 64, "--prefetch", 2, "--workers", 1]
    assert report(*job, within=small_cgroup)["read_ahead"] < 45 << 20
    errors = shardline(*job, "--read-ahead", "100M", within=small_cgroup, status=1).stderr
    assert "needs 211 MiB, but the job's cgroup allows 200 MiB: 100 for reading ahead" in errors
    assert "+ 111 for batches (--batch, --prefetch)" in errors
    together = [*small_cgroup, MPIEXEC, "-np", 2]
    assert "on each of 2 ranks" in shardline(*job, within=together, status=1).stderr
    assert "--shard-size" in shardline("pack", pictures, "d", within=small_cgroup, status=1).stderr
    shardline("pack", pictures, "d", "--shard-size", "64M", within=small_cgroup)
