"""Writes arrays as the specification of Zarr 3 has them. Debian's zarr has only version 2."""

import json
from pathlib import Path

import numcodecs
import numpy as np

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
CRC32C = {"name": "crc32c"}


def codec(name, **configuration):
    return {"name": name, "configuration": configuration}


def sharding(shape, codecs, index_codecs=(BYTES, CRC32C), **more):
    return codec(
        "sharding_indexed", chunk_shape=shape, codecs=codecs, index_codecs=index_codecs, **more
    )


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return (crc ^ 0xFFFFFFFF).to_bytes(4, "little")


def blocks(array, shape, fill):
    """Each with its place in the grid, and padded to the whole shape."""
    grid = -(-np.array(array.shape, int) // np.array(shape, int))
    for place in np.ndindex(*grid):
        part = array[tuple(slice(i * n, i * n + n) for i, n in zip(place, shape, strict=True))]
        block = np.full(shape, fill, array.dtype)
        block[tuple(map(slice, part.shape))] = part
        yield place, block


def encode_shard(array, fill, chunk_shape, codecs, index_codecs, index_location="end"):
    """The last chunk comes first, and those of the fill value alone are left out."""
    chunks = [*blocks(array, chunk_shape, fill)]
    index, body = np.full((len(chunks), 2), 2**64 - 1, "u8"), b""
    start = len(encode(index, index_codecs, 0)) if index_location == "start" else 0
    for number, (_, chunk) in reversed([*enumerate(chunks)]):
        if (chunk != fill).any():
            data = encode(chunk, codecs, fill)
            index[number] = start + len(body), len(data)
            body += data
    index = encode(index, index_codecs, 0)
    return index + body if start else body + index


def encode(data, codecs, fill):
    for each in codecs:
        name, settings = each["name"], each.get("configuration", {})
        if name == "transpose":
            data = data.transpose(settings["order"])
        elif name == "bytes":
            data = data.astype(data.dtype.newbyteorder(settings["endian"])).tobytes()
        elif name == "sharding_indexed":
            data = encode_shard(data, fill, **settings)
        elif name == "crc32c":
            data += crc32c(data)
        else:
            data = numcodecs.get_codec({"id": name}).encode(data)
    return data


def write_array(path, array, chunks, codecs=(BYTES,), fill=0, **metadata):
    """The folder above it becomes a group."""
    folder = Path(path)
    folder.mkdir(parents=True)
    if folder.parent != Path():
        (folder.parent / "zarr.json").write_text('{"zarr_format": 3, "node_type": "group"}')
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": array.shape,
        "data_type": array.dtype.name,
        "chunk_grid": codec("regular", chunk_shape=chunks),
        "chunk_key_encoding": codec("default", separator="/"),
        "fill_value": fill,
        "codecs": codecs,
    } | metadata
    (folder / "zarr.json").write_text(json.dumps(metadata))
    naming = metadata["chunk_key_encoding"]
    for place, block in blocks(array, chunks, fill):
        words = ["c"] * (naming["name"] == "default") + [*map(str, place)]
        file = folder / naming["configuration"]["separator"].join(words)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encode(block, codecs, fill))
