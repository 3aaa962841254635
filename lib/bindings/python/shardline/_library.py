"""Calling libshardline. ctypes releases the GIL during each call."""

import ctypes as c
import os
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from . import _native
from ._errors import ArgumentError, error_of
from ._structs import shl_error

# The extension has loaded it, and a handle of that finds its functions too.
_library = c.CDLL(_native.__file__)

OK, END, BAD_DATA, ALL_LENT, FAILED_CALLBACK, NOT_YET = 0, 1, 4, 8, 10, 14
AUTO = -1


def call(name: str, *arguments: Any, returns: Any = None) -> Any:
    """Arguments are ctypes values, bytes or None, since a plain int would be cut to 32 bits."""
    function = _library[f"shl_{name}"]
    function.restype = returns
    return function(*arguments)


def address_of(name: str) -> int | None:
    return c.cast(_library[f"shl_{name}"], c.c_void_p).value


def check(name: str, *arguments: Any) -> None:
    """For a function that takes an error last."""
    error = shl_error()
    if status := call(name, *arguments, c.byref(error), returns=c.c_int):
        raise error_of(status, error.message)


def open_handle(name: str, *arguments: Any) -> c.c_void_p:
    handle = c.c_void_p()
    check(name, *arguments, c.byref(handle))
    return handle


def closing(handle: c.c_void_p, closer: str) -> "weakref.finalize[..., c.c_void_p]":
    """Closes the handle once nothing refers to it; but not in a fork, which only has a copy."""

    def close(address: int | None, process: int) -> None:
        if os.getpid() == process:
            call(closer, c.c_void_p(address))

    return weakref.finalize(handle, close, handle.value, os.getpid())


def defaults(struct: Any, *arguments: Any) -> Any:
    options = struct()
    name = struct.__name__.removeprefix("shl_")
    call(f"{name}_init", c.byref(options), c.c_size_t(c.sizeof(options)), *arguments)
    return options


def assign(options: Any, **values: Any) -> None:
    """Sets the members that are not None. ctypes alone would wrap a number that does not fit."""
    for name, value in values.items():
        if value is None:
            continue
        present = getattr(options, name)
        try:
            if isinstance(present, c.Array):
                present[:] = value
            else:
                setattr(options, name, value)
        except (TypeError, ValueError) as cause:
            raise ArgumentError(f"{name} cannot be {value!r}") from cause
        if isinstance(present, int) and getattr(options, name) != value:
            raise ArgumentError(f"{name} cannot be {value!r}")


def choose(name: str, value: object, choices: Sequence[object]) -> int:
    """The choices are in the order of their enum."""
    if value not in choices:
        raise ArgumentError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ArgumentError(f"{text!r} holds a zero byte")
    return encoded


def listed(names: Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [*(names or ())]


def assign_texts(
    options: Any, name: str, count: str, texts: Iterable[str | os.PathLike[str]] | None
) -> None:
    if texts is not None:
        encoded = [encode(text) for text in ([texts] if isinstance(texts, str) else texts)]
        setattr(options, name, (c.c_char_p * len(encoded))(*encoded))
        setattr(options, count, len(encoded))


def version() -> str:
    return str(call("version", returns=c.c_char_p).decode())
