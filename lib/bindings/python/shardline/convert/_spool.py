"""Samples on disk, between reading them in the source's order and writing them in another.

Each rank writes two files, and any rank reads them: the samples, and where each ends.
"""

import marshal
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._samples import is_blank
from .._values import Bytes, as_array, is_texts

_OPEN_FILES = 128


def _pack(value: Any) -> Any:
    if isinstance(value, Bytes):
        return bytes(value)
    if value is None or isinstance(value, str):
        return value if value is None else str(value)
    if is_blank(value) or is_texts(value):
        return [*map(str, value)]
    array = as_array("", value)
    return array.dtype.str, array.shape, array.tobytes()


def _unpack(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape)


class SpoolWriter:
    def __init__(self, folder: Path, rank: int) -> None:
        self._samples, self._ends = (
            (folder / f"{rank}.{kind}").open("wb") for kind in ("samples", "ends")
        )
        self._ends.write(bytes(8))

    def append(self, name: str, flat: Mapping[str, Any]) -> None:
        marshal.dump((name, {key: _pack(value) for key, value in flat.items()}), self._samples)
        self._ends.write(self._samples.tell().to_bytes(8, "little"))

    def close(self) -> None:
        with self._samples, self._ends:
            pass


class SpoolReader:
    """Its numbers count through rank 0's samples, then rank 1's, and so on."""

    def __init__(self, folder: Path, counts: list[int]) -> None:
        self._folder, self._starts = folder, [0, *accumulate(counts)]
        self._files: dict[str, BinaryIO] = {}

    def _read(self, name: str, start: int, end: int) -> bytes:
        if name not in self._files:
            if len(self._files) == _OPEN_FILES:
                self._files.popitem()[1].close()
            self._files[name] = (self._folder / name).open("rb")
        self._files[name].seek(start)
        return self._files[name].read(end - start)

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def __getitem__(self, number: int) -> tuple[str, dict[str, Any]]:
        rank = bisect_right(self._starts, number) - 1
        place = 8 * (number - self._starts[rank])
        span = np.frombuffer(self._read(f"{rank}.ends", place, place + 16), "<i8").tolist()
        name, packed = marshal.loads(self._read(f"{rank}.samples", *span))
        return name, {key: _unpack(value) for key, value in packed.items()}
