"""The parts of a sample."""

import ctypes as c
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._library import choose, encode
from ._structs import shl_field

Kind = Literal["tensor", "bytes", "image", "ragged"]

# NumPy's names, by shl_dtype.
DTYPES = (
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
    *("float16", "bfloat16", "float32", "float64", "bool", "complex64", "complex128"),
)


@dataclass(frozen=True)
class Field:
    """An "image" is a picture file's bytes. A "ragged" tensor has 0 for its first axis."""

    dtype: str = "uint8"
    shape: tuple[int, ...] = ()
    kind: Kind = "tensor"


def convert_exactly(name: str, array: NDArray[Any], dtype: str) -> NDArray[Any]:
    """In C order. Floats may be rounded, but no value may wrap or overflow."""
    if array.dtype.kind not in ("biufc" if "complex" in dtype else "biuf"):
        raise ArgumentError(f"field {name} takes {dtype}, not {array.dtype}")
    with np.errstate(invalid="ignore", over="ignore"):
        converted = np.asarray(array, dtype, order="C")
    if converted.dtype != array.dtype:
        is_whole = converted.dtype.kind in "biu"
        if (converted != array if is_whole else np.isinf(converted) != np.isinf(array)).any():
            raise ArgumentError(f"field {name} is {dtype}, which cannot hold this value")
    return converted


def read_field(address: int) -> tuple[str, Field]:
    field = shl_field.from_address(address)
    shape = tuple(field.shape[: field.ndim])
    return os.fsdecode(field.name), Field(DTYPES[field.dtype], shape, get_args(Kind)[field.kind])


def write_fields(fields: Mapping[str, Field]) -> Any:
    structs = (shl_field * len(fields))()
    for struct, (name, field) in zip(structs, fields.items(), strict=True):
        if len(field.shape) > len(struct.shape):
            raise ArgumentError(f"field {name} has more than {len(struct.shape)} axes")
        struct.struct_size, struct.name = c.sizeof(struct), encode(name)
        struct.kind = choose(f"the kind of {name}", field.kind, get_args(Kind))
        struct.dtype = choose(f"the type of {name}", field.dtype, DTYPES)
        struct.ndim = len(field.shape)
        struct.shape[: struct.ndim] = field.shape
    return structs
