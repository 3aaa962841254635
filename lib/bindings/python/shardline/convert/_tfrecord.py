"""TFRecords of Examples or SequenceExamples, through TensorFlow, which checks their checksums."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._errors import DataError
from ._source import Part, Request, Source, need, numbered


def _tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    return need("tensorflow", "tfrecord")


def _records(path: Path, compression: str) -> Any:
    return _tensorflow().data.TFRecordDataset(os.fsencode(path), compression).as_numpy_iterator()


def _compression_of(path: Path) -> str:
    """That with which the first record has its checksums. Names do not tell, and nor do marks."""
    for compression in ("", "GZIP", "ZLIB"):
        try:
            next(_records(path, compression), None)
        except _tensorflow().errors.DataLossError:
            continue
        return compression
    raise DataError(f"{path}: this is no TFRecord, or its first record is damaged")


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
    for record in _records(path, _compression_of(path)):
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
