"""Running a Python function on each sample, on the workers."""

import ctypes as c
import math
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError, Error, OutOfMemoryError
from ._fields import convert_exactly, from_stored, read_field, stored_dtype
from ._structs import shl_error, shl_sample

_Callback = c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(shl_sample), c.POINTER(shl_error))


class Sample(dict[str, NDArray[Any]]):
    """One row of a batch. What its arrays hold afterwards goes back into the row."""

    id: int
    epoch: int
    position: int
    seed: int  # a function of the loader's seed, the epoch and the position
    worker: int  # from 0; no two calls with the same number run at once

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


Transform = Callable[[Sample], Mapping[str, ArrayLike] | None]


def _view(row: Any) -> dict[str, tuple[NDArray[Any], str]]:
    """Each field's memory, and its type."""
    arrays = {}
    for i in range(row.field_count):
        name, field = read_field(row.fields[i])
        memory = (c.c_char * row.sizes[i]).from_address(row.data[i])
        values = np.frombuffer(memory, stored_dtype(field.dtype))
        is_full = values.size == math.prod(field.shape)
        arrays[name] = (
            values.reshape(field.shape if is_full else (-1, *field.shape[1:])),
            field.dtype,
        )
    return arrays


def _copy(row: Any) -> Sample:
    """No view of the row may reach the transform: even a traceback could outlive the loader."""
    sample = Sample({name: from_stored(a.copy(), dtype) for name, (a, dtype) in _view(row).items()})
    sample.id, sample.epoch, sample.position = row.id, row.epoch, row.position
    sample.seed, sample.worker = row.seed, row.worker
    return sample


def _apply(transform: Transform, row: Any) -> dict[str, NDArray[Any]]:
    forms = {name: (array.shape, dtype) for name, (array, dtype) in _view(row).items()}
    sample = _copy(row)
    result, checked = transform(sample), {}
    for name, value in {**sample, **(result or {})}.items():
        if name not in forms:
            raise ArgumentError(f"the batch has no field {name}; declare it in extra_fields")
        shape, dtype = forms[name]
        if np.shape(value) != shape:
            raise ArgumentError(
                f"{name} has the shape {shape}, not {np.shape(value)}; for another, declare a "
                "field in extra_fields"
            )
        checked[name] = convert_exactly(name, np.asarray(value), dtype)
    return checked


def transform_failure(message: bytes, cause: Exception) -> Exception:
    """It names the sample, and is caught both as the transform's own exception and as an Error."""
    text = message.decode(errors="replace").replace("transform returned 1:", "transform raised", 1)
    own: Any = OutOfMemoryError if isinstance(cause, MemoryError) else type(cause)
    members = {"__str__": lambda _: text, "__reduce__": lambda _: (Error, (text,))}
    failure: Exception = Error(text)
    if not isinstance(cause, StopIteration | SyntaxError):  # which Python treats in its own ways
        with suppress(TypeError, AttributeError):  # the class cannot be extended
            kind: Any = type(
                own.__name__, (own,) if issubclass(own, Error) else (Error, own), members
            )
            failure = kind() if own is OutOfMemoryError else kind.__new__(kind)
            failure.args = cause.args
            vars(failure).update(vars(cause))
            for name in ("errno", "strerror", "filename", "name"):
                if getattr(cause, name, None) is not None:
                    setattr(failure, name, getattr(cause, name))
    failure.__cause__ = cause
    return failure


class Hook:
    """A loader's transform, and its first exception, for the caller's thread."""

    def __init__(self, transform: Transform) -> None:
        self.transform = transform
        self.failure: BaseException | None = None


def callback_for(hook: Hook) -> Any:
    """It outlasts the loader, and so must not keep a transform alive that refers to that."""
    reference = weakref.ref(hook)

    def run(context: int, row: Any, error: Any) -> int:
        if (hook := reference()) is None:
            return 1
        try:
            values = _apply(hook.transform, row[0])
        except BaseException as failure:
            hook.failure = hook.failure or failure
            error[0].message = repr(failure).encode(errors="replace")[:800]
            return 1
        for name, (array, _) in _view(row[0]).items():
            array[...] = values.get(name, array)
        return 0

    return _Callback(run)
