"""MosaicML's shards, through mosaicml-streaming."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .._errors import ArgumentError, DataError
from ._source import Part, Request, Source, need, numbered, reading

_PICTURES = ("jpeg", "png", "pil")


def _part_of(module: str) -> Any:
    return need(f"streaming.base.{module}", "mds")


def _check(path: Path, data: bytes, about: dict[str, Any]) -> None:
    if len(data) != about["bytes"]:
        raise DataError(f"{path} has {len(data)} bytes, and index.json says {about['bytes']}")
    for name, digest in [*about["hashes"].items()][:1]:
        if _part_of("hashing").get_hash(name, data) != digest:
            raise DataError(f"{path} does not have the {name} that index.json says")


def _unpacked(folder: Path, shard: dict[str, Any], scratch: Path) -> Path:
    """The checked file. The library would unpack it among the source's."""
    path: Path = folder / shard["raw_data"]["basename"]
    if path.exists() or not shard["compression"]:
        _check(path, path.read_bytes(), shard["raw_data"])
        return path
    data = (path := folder / shard["zip_data"]["basename"]).read_bytes()
    _check(path, data, shard["zip_data"])
    (scratch / "shard.mds").write_bytes(
        _part_of("compression").decompress(shard["compression"], data)
    )
    return scratch / "shard.mds"


def _samples(request: Request, folder: Path, shard: dict[str, Any]) -> Iterator[dict[str, Any]]:
    columns = [*zip(shard["column_names"], shard["column_encodings"], strict=True)]
    # Columns that are left out stay bytes, and so a pickle is never loaded. So do pictures' files.
    encodings = [
        how if request.wants(name) and how not in ("jpeg", "png") else "bytes"
        for name, how in columns
    ]
    with TemporaryDirectory(dir=request.scratch) as scratch:
        path = _unpacked(folder, shard, Path(scratch))
        own = shard | {
            "column_encodings": encodings,
            "raw_data": shard["raw_data"] | {"basename": path.name},
        }
        reader = _part_of("format").reader_from_json(str(path.parent), None, own)
        for number in range(shard["samples"]):
            sample = reader.get_item(number)
            yield {
                name: str(sample[name]) if how == "str_decimal" else sample[name]
                for name, how in columns
                if request.wants(name)
            }


def _read(request: Request, folder: Path, shard: dict[str, Any]) -> Any:
    return numbered(Path(shard["raw_data"]["basename"]), _samples(request, folder, shard))


def _note_columns(source: Source, request: Request, path: Path, shard: dict[str, Any]) -> None:
    if shard["format"] != "mds":
        raise ArgumentError(f"{path} has shards of the format {shard['format']}, not mds")
    is_safe = _part_of("format.mds.encodings").is_mds_encoding_safe
    for name, how in zip(shard["column_names"], shard["column_encodings"], strict=True):
        if request.wants(name) and not is_safe(how.partition(":")[0]):
            raise ArgumentError(
                f"{path}: column {name} holds pickles, and loading one can run any code; leave it "
                f"out with --drop {name}, or read it into a Writer yourself"
            )
        if how in (*_PICTURES, "json"):
            source.kinds[name] = "json" if how == "json" else "image"


def open_mds(request: Request) -> Source:
    source = Source()
    for path in request.paths:
        with reading(path):
            for shard in json.loads(path.read_bytes())["shards"]:
                _note_columns(source, request, path, shard)
                read = partial(_read, request, path.parent, shard)
                source.parts.append(
                    Part(path.parent / shard["raw_data"]["basename"], read, shard["samples"])
                )
    source.samples = sum(part.size for part in source.parts)
    return source
