"""NumPy arrays into shards."""

import ctypes as c
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._dataset import StrPath
from ._errors import ArgumentError, Error
from ._fields import Field, FieldLike, Kind, field_of, write_fields
from ._library import assign, assign_texts, check, closing, defaults, encode, listed
from ._ranks import Ranks
from ._structs import shl_value, shl_writer_options
from ._values import Bytes, is_texts, to_bytes


def _is_picture(value: Bytes | str) -> bool:
    if isinstance(value, str):
        return False
    is_webp = value[:4] == b"RIFF" and value[8:12] == b"WEBP"
    is_bmp = value[:2] == b"BM" and value[15:18] == bytes(3)
    starts = (b"\xff\xd8\xff", b"\x89PNG", b"GIF87a", b"GIF89a")
    return is_webp or is_bmp or bytes(value[:6]).startswith(starts)


def _infer(name: str, value: Any, ragged: Sequence[int], is_text: bool) -> Field:
    if is_texts(value) and (value or is_text):
        return Field(kind="texts")
    if is_text or isinstance(value, Bytes | str):
        return Field(kind="text" if is_text else "image" if _is_picture(value) else "bytes")
    array = np.asarray(value)
    if array.size == 0 and not hasattr(value, "dtype"):
        raise ArgumentError(f"the first {name} is empty, and so has no type; give `fields`")
    shape = [*array.shape] or [0] * bool(ragged)
    if any(not -len(shape) <= axis < len(shape) for axis in ragged):
        raise ArgumentError(f"`ragged` names an axis of {name}, which has only {len(shape)}")
    axes = {axis % len(shape) for axis in ragged}
    shape = [0 if axis in axes else length for axis, length in enumerate(shape)]
    kind: Kind = "shaped" if axes - {0} else "ragged" if axes else "tensor"
    return Field(array.dtype.name, tuple(shape), kind)


def _convert(name: str, field: Field, value: Any) -> NDArray[Any]:
    hint = "; if its length varies, name it in `ragged`" if field.kind == "tensor" else ""
    return to_bytes(name, field, value, hint)


class Writer:
    """Writes a folder of shards. In a `with`, it commits unless there is an exception.

    Without `fields`, they are those of the first sample: a picture file's bytes are a
    picture, other bytes are bytes, and so is a str unless it is named in `texts`. A list of str is
    texts. The rest are arrays, of one shape unless named in `ragged`, which may give their axes.
    With `ranks`, which needs `fields`, each appends its own samples to one dataset.
    """

    def __init__(
        self,
        path: StrPath,
        fields: Mapping[str, FieldLike] | None = None,
        *,
        ragged: Iterable[str] | Mapping[str, Sequence[int]] = (),
        texts: Iterable[str] = (),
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
        if self._ranks.world > 1 and not (fields and self._ranks._group):
            raise ArgumentError("several ranks need `fields`, and must be of MPI or torch")
        self._ragged: Mapping[str, Sequence[int]] = (
            ragged if isinstance(ragged, Mapping) else dict.fromkeys(listed(ragged), (0,))
        )
        self._texts = listed(texts)
        self._options = options = defaults(shl_writer_options)
        assign(options, shard_size=shard_size, overwrite=overwrite, compression=compression)
        assign(options, tiles=tiles, max_side=max_side, quality=quality)
        assign(options, rank=self._ranks.rank, world=self._ranks.world)
        assign_texts(options, "classes", "class_count", classes)
        self._fields: dict[str, Field] = {}
        self._handle = c.c_void_p()
        self._is_closed = False
        if fields:
            self._open(fields)

    def _open(self, fields: Mapping[str, FieldLike]) -> None:
        with self._ranks._agreeing("open the writer"):
            structs = write_fields(fields)
            assign(self._options, fields=c.addressof(structs), field_count=len(structs))
        options = c.byref(self._options)
        self._handle = self._ranks._open("writer_open", "group_open_writer", self._path, options)
        self._closer = closing(self._handle, "writer_close")
        self._fields = {name: field_of(name, field) for name, field in fields.items()}

    def append(self, sample: Mapping[str, Any], name: str | None = None) -> None:
        """`name` shows in error messages. After a sample is refused, others may follow."""
        if self._is_closed or (self._handle and not self._closer.alive):
            raise ArgumentError("the writer is closed")
        if not self._handle:
            for option, names in (("ragged", self._ragged), ("texts", self._texts)):
                if unknown := set(names) - sample.keys():
                    raise ArgumentError(f"`{option}` names {min(unknown)}, which the sample lacks")
            self._open(
                {
                    k: _infer(k, v, self._ragged.get(k, ()), k in self._texts)
                    for k, v in sample.items()
                }
            )
        if sample.keys() != self._fields.keys():
            raise ArgumentError(f"a sample has the fields {[*self._fields]}, not {[*sample]}")
        arrays = [_convert(key, field, sample[key]) for key, field in self._fields.items()]
        values = (shl_value * len(arrays))(*((a.ctypes.data, a.nbytes) for a in arrays))
        check("writer_append", self._handle, None if name is None else encode(name), values)

    def commit(self) -> None:
        """Makes the folder a dataset, in one step, and closes the writer."""
        if not self._handle or not self._closer.alive:
            raise ArgumentError("the writer is closed, or has no samples")
        self._is_closed = True
        self._ranks._agree("finish writing", None)  # where `__exit__` brings another's failure
        with self._ranks._meeting() as group:
            if group:
                check("group_commit", group, self._handle)
            else:
                check("writer_commit", self._handle)
        self.close()

    def close(self) -> None:
        """Discards what was not committed."""
        self._is_closed = True
        if self._handle:
            self._closer()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        try:
            if failure is None and not self._is_closed:
                self.commit()
            elif isinstance(failure, Exception) and not self._is_closed:
                with suppress(Error):  # the other ranks hear of it as they commit
                    self._ranks._agree("finish writing", failure)
        finally:
            self.close()
