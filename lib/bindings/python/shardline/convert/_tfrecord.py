"""TFRecords of Examples or SequenceExamples, through TensorFlow, which checks their checksums."""

import os
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import DataError
from ._source import Part, Request, Source, need, numbered

_EITHER_HEADER = 32 + zlib.MAX_WBITS
_FRAMING = 16  # bytes round a record


def _tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    return need("tensorflow", "tfrecord")


def _records(path: Path, compression: str) -> Any:
    return _tensorflow().data.TFRecordDataset(os.fsencode(path), compression).as_numpy_iterator()


def _compression_of(path: Path) -> str:
    """That with which the first record has its checksums. A mark may be a record's length too."""
    with path.open("rb") as file:
        likeliest = {b"\x1f": "GZIP", b"\x78": "ZLIB"}.get(file.read(1), "")
    for compression in dict.fromkeys((likeliest, "")):
        try:
            next(_records(path, compression), None)
        except _tensorflow().errors.DataLossError:
            continue
        return compression
    raise DataError(f"{path}: this is no TFRecord, or its first record is damaged")


def _whole_size(path: Path, compression: str) -> int:
    """Inflated; or -1 if that is cut short. TensorFlow takes such an end for the last record's."""
    if not compression:
        return path.stat().st_size
    size, inflater = 0, zlib.decompressobj(_EITHER_HEADER)
    with path.open("rb") as file:
        while data := inflater.unused_data or file.read(1 << 14):
            inflater = zlib.decompressobj(_EITHER_HEADER) if inflater.eof else inflater
            size += len(inflater.decompress(data))
    return size if inflater.eof else -1


def _value(feature: Any) -> Any:
    if (kind := feature.WhichOneof("kind")) is None:
        return None
    values = getattr(feature, kind).value
    if kind == "bytes_list":
        return [*values]
    return np.array(values, np.float32 if kind == "float_list" else np.int64)


def _steps(features: Any) -> Any:
    steps = [*map(_value, features)]
    return (
        [item for step in steps for item in step]
        if all(isinstance(s, list) and len(s) == 1 for s in steps)
        else steps
    )


def _samples(request: Request, path: Path) -> Iterator[dict[str, Any]]:
    kind = _tensorflow().train.SequenceExample  # an Example is one with only its context
    compression, size = _compression_of(path), 0
    for record in _records(path, compression):
        size += len(record) + _FRAMING
        example = kind.FromString(record)
        features, lists = example.context.feature, example.feature_lists.feature_list
        if record and not features and not lists:
            raise DataError(
                f"{path}: its records are no tf.train.Examples; read them into a Writer"
            )
        sample = {name: _value(features[name]) for name in sorted(features) if request.wants(name)}
        yield sample | {
            name: _steps(lists[name].feature) for name in sorted(lists) if request.wants(name)
        }
    if size != _whole_size(path, compression):
        raise DataError(f"{path} is cut short")


def _read(request: Request, path: Path) -> Any:
    return numbered(path, _samples(request, path))


def open_tfrecords(request: Request) -> Source:
    _tensorflow()
    parts = [
        Part(path, partial(_read, request, path), path.stat().st_size) for path in request.paths
    ]
    source = Source(parts, is_untyped=True)
    for names in request.paths[0].parent.glob("*.labels.txt"):  # as TensorFlow Datasets has them
        source.classes[names.name.removesuffix(".labels.txt")] = names.read_text(
            "utf-8"
        ).splitlines()
    return source
