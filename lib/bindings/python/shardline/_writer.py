"""NumPy arrays into shards."""

import ctypes as c
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dataset import StrPath
from ._errors import ArgumentError
from ._fields import Field, write_fields
from ._library import assign, assign_texts, call, check, defaults, encode, open_handle
from ._ranks import Ranks
from ._structs import shl_value, shl_writer_options

_Bytes = bytes | bytearray | memoryview


def _infer(value: Any, is_ragged: bool) -> Field:
    if isinstance(value, _Bytes | str):
        return Field(kind="image" if value[:3] == b"\xff\xd8\xff" else "bytes")
    array = np.asarray(value)
    if is_ragged:
        return Field(array.dtype.name, (0, *array.shape[1:]), "ragged")
    return Field(array.dtype.name, array.shape)


def _convert(name: str, field: Field, value: Any) -> NDArray[Any]:
    if field.kind in ("bytes", "image"):
        if not isinstance(value, _Bytes | str):
            raise ArgumentError(f"field {name} takes bytes, not {type(value).__name__}")
        return np.frombuffer(value.encode() if isinstance(value, str) else value, np.uint8)
    array = np.asarray(value)
    skipped = int(field.kind == "ragged")
    if array.ndim != len(field.shape) or array.shape[skipped:] != tuple(field.shape[skipped:]):
        hint = "" if skipped else "; if its length varies, name it in `ragged`"
        raise ArgumentError(f"field {name} has the shape {field.shape}, not {array.shape}{hint}")
    if array.dtype.kind not in ("biufc" if "complex" in field.dtype else "biuf"):
        raise ArgumentError(f"field {name} takes {field.dtype}, not {array.dtype}")
    with np.errstate(invalid="ignore"):
        converted = np.asarray(array, field.dtype, order="C")
    if converted is not array and converted.dtype.kind in "biu" and (converted != array).any():
        raise ArgumentError(f"field {name} is {field.dtype}, which cannot hold this value")
    return converted


class Writer:
    """Writes a folder of shards. In a `with`, it commits unless there is an exception.

    Without `fields`, they are those of the first sample: a JPEG file's bytes are a picture, other
    bytes and texts are bytes, and the rest are arrays, of one shape unless named in `ragged`.
    With `ranks`, which needs `fields`, each appends its own samples to one dataset.
    """

    def __init__(
        self,
        path: StrPath,
        fields: Mapping[str, Field] | None = None,
        *,
        ragged: Iterable[str] = (),
        classes: Iterable[str] | None = None,
        shard_size: int | None = None,
        overwrite: bool = False,
        compression: int | None = None,
        tiles: bool = True,
        max_side: int | None = None,
        quality: int | None = None,
        ranks: Ranks | None = None,
    ) -> None:
        self._path, self._ranks = encode(path), ranks or Ranks()
        if self._ranks.world > 1 and not (fields and self._ranks.meet):
            raise ArgumentError("several ranks need `fields`, and must be of MPI or torch")
        self._ragged = {ragged} if isinstance(ragged, str) else set(ragged)
        self._options = options = defaults(shl_writer_options)
        assign(options, shard_size=shard_size, overwrite=overwrite, compression=compression)
        assign(options, tiles=tiles, max_side=max_side, quality=quality)
        assign(options, part=self._ranks.rank, parts=self._ranks.world)
        assign_texts(options, "classes", "class_count", classes)
        self._fields: dict[str, Field] = {}
        self._handle = c.c_void_p()
        self._closer = weakref.finalize(self, call, "writer_close", self._handle)
        for is_first in (True, False) if fields else ():
            with self._ranks.agreeing("open the writer"):
                if fields and is_first == (self._ranks.rank == 0):
                    self._open(fields)

    def _open(self, fields: Mapping[str, Field]) -> None:
        structs = write_fields(fields)
        assign(self._options, fields=c.addressof(structs), field_count=len(structs))
        self._handle.value = open_handle("writer_open", self._path, c.byref(self._options)).value
        self._fields = dict(fields)

    def append(self, sample: Mapping[str, Any], name: str | None = None) -> None:
        """`name` shows in error messages. After a sample is refused, others may follow."""
        if not self._closer.alive:
            raise ArgumentError("the writer is closed")
        if not self._handle:
            self._open({key: _infer(value, key in self._ragged) for key, value in sample.items()})
        if sample.keys() != self._fields.keys():
            raise ArgumentError(f"a sample has the fields {[*self._fields]}, not {[*sample]}")
        arrays = [_convert(key, field, sample[key]) for key, field in self._fields.items()]
        values = (shl_value * len(arrays))(*((a.ctypes.data, a.nbytes) for a in arrays))
        check("writer_append", self._handle, None if name is None else encode(name), values)

    def commit(self) -> None:
        """Makes the folder a dataset, in one step, and closes the writer."""
        if not self._closer.alive or not self._handle:
            raise ArgumentError("the writer is closed, or has no samples")
        with self._ranks.agreeing("finish writing"):
            check("writer_finish", self._handle)
        with self._ranks.agreeing("commit"):
            if self._ranks.rank == 0:
                check("writer_commit", self._handle)
        self.close()

    def close(self) -> None:
        """Discards what was not committed."""
        self._closer()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        try:
            if kind is None and self._closer.alive:
                self.commit()
        finally:
            self.close()
