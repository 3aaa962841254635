"""MDS gives the values that MosaicML's library reads."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from converting import assert_flat_memory, convert, plain, refusal, samples
from PIL import Image
from streaming import MDSWriter, StreamingDataset

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "a": "jpeg",
    "b": "pil",
    "label": "int",
    "s": "str",
    "t": "ndarray:uint16",
    "j": "json",
    "f": "float32",
}


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


def write(path, columns, rows, **options):
    with MDSWriter(out=path, columns=columns, **options) as writer:
        for row in rows:
            writer.write(row)
    return path


def rows():
    for i in range(40):
        picture = Image.fromarray(RANDOM.integers(256, size=(16, 16 + i, 3), dtype="u1"))
        values = (
            picture,
            picture,
            i,
            f"ß{i}",
            np.arange(1 + i, dtype="u2"),
            {"k": [i, None]},
            np.float32(i),
        )
        yield dict(zip(COLUMNS, values, strict=True)) | {"p": Trap()}


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_values(compression):
    write("m", COLUMNS, rows(), compression=compression, size_limit=20000, hashes=["xxh64"])
    before = sorted(Path("m").iterdir())
    convert("m", "d", "--no-shuffle", ranks=2)
    assert sorted(Path("m").iterdir()) == before
    for got, row in zip(samples("d"), StreamingDataset(local="m", batch_size=1), strict=True):
        for name in "ab":
            np.testing.assert_array_equal(Image.open(io.BytesIO(got.pop(name))), row.pop(name))
        assert json.loads(got.pop("j")) == row.pop("j")
        assert got == {name: plain(value) for name, value in row.items()}
    for shard in Path("m").glob("shard.00001.*"):
        shard.write_bytes(shard.read_bytes()[:-1] + b"x")
    assert "does not have the xxh64" in refusal("m")


def test_pickles_are_never_loaded():
    write("m", {"label": "int", "p": "pkl"}, rows())
    assert "column p holds pickles" in refusal("m")
    convert("m", "d", "--drop", "p", "--no-shuffle")
    assert samples("d") == [{"label": i} for i in range(40)]
    assert not Path("unpickled").exists()


def test_memory_is_flat_at_ten_times_the_size():
    def make(count):
        blobs = ({"x": RANDOM.bytes(2**15)} for _ in range(count))
        return write(str(count), {"x": "bytes"}, blobs, size_limit=2**23, compression="zstd")

    assert_flat_memory(make)
