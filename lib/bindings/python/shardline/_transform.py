"""Running a Python function on each sample, on the workers."""

import ctypes as c
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError
from ._fields import read_field
from ._structs import shl_error, shl_sample

_Callback = c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(shl_sample), c.POINTER(shl_error))


class Sample(dict[str, NDArray[Any]]):
    """One row of a batch. Its arrays are the row itself, and only until the transform returns."""

    id: int
    epoch: int
    position: int
    seed: int  # a function of the loader's seed, the epoch and the position
    worker: int  # from 0; no two calls with the same number run at once

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


Transform = Callable[[Sample], Mapping[str, ArrayLike] | None]


def _view(row: Any) -> Sample:
    sample = Sample()
    sample.id, sample.epoch, sample.position = row.id, row.epoch, row.position
    sample.seed, sample.worker = row.seed, row.worker
    for i in range(row.field_count):
        name, field = read_field(row.fields[i])
        memory = (c.c_char * row.sizes[i]).from_address(row.data[i])
        values = np.frombuffer(memory, field.dtype)
        is_full = values.size == math.prod(field.shape)
        sample[name] = values.reshape(field.shape if is_full else (-1, *field.shape[1:]))
    return sample


class Hook:
    """The callback for a transform. It keeps the first exception, for the caller's thread."""

    def __init__(self, transform: Transform) -> None:
        self.failure: BaseException | None = None
        self._transform = transform
        self.callback = _Callback(self._run)

    def _apply(self, sample: Sample) -> None:
        row = dict(sample)
        result = self._transform(sample)
        for name, value in {**sample, **(result or {})}.items():
            if name not in row:
                raise ArgumentError(f"the batch has no field {name}; declare it in extra_fields")
            if np.shape(value) != row[name].shape:
                raise ArgumentError(
                    f"{name} has the shape {row[name].shape}, not {np.shape(value)}; for another, "
                    "declare a field in extra_fields"
                )
            if value is not row[name]:
                np.copyto(row[name], value)

    def _run(self, context: int, row: Any, error: Any) -> int:
        try:
            self._apply(_view(row[0]))
        except BaseException as failure:
            self.failure = self.failure or failure
            error[0].message = repr(failure).encode(errors="replace")[:800]
            return 1
        return 0
