"""A batch, as tensors of the caller's framework."""

import os
import sys
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, get_args

from ._fields import DTYPES
from ._library import choose
from ._structs import shl_tensor

Tensors = Literal["torch", "numpy", "cupy"]


class Framework:
    """What differs between the libraries that take tensors."""

    def __init__(self, name: Tensors | None) -> None:
        self.name = name or ("torch" if "torch" in sys.modules else "numpy")
        choose("tensors", self.name, get_args(Tensors))
        self.module: Any = import_module(self.name)
        self.boolean = self.module.bool if self.name == "torch" else self.module.bool_

    def has_gpu(self) -> bool:
        return self.name == "cupy" or (self.name == "torch" and self.module.cuda.is_available())

    def chosen_gpu(self) -> int | None:
        """The one that the program has made current, if it has used any."""
        if self.name == "cupy":
            return int(self.module.cuda.runtime.getDevice())
        cuda = self.module.cuda
        return int(cuda.current_device()) if cuda.is_initialized() else None

    def current_stream(self, gpu: int) -> int:
        if self.name == "torch":
            return int(self.module.cuda.current_stream(gpu).cuda_stream)
        with self.module.cuda.Device(gpu):
            return int(self.module.cuda.get_current_stream().ptr)

    def importer(self, is_on_gpu: bool) -> Callable[[Any], Any]:
        take: Callable[[Any], Any] = self.module.from_dlpack
        if self.name == "torch" and not is_on_gpu:  # its own handshake takes longer than the rest
            return lambda array: take(array.__dlpack__())
        return take

    def copy(self, tensor: Any) -> Any:
        return tensor.clone() if self.name == "torch" else tensor.copy()


@dataclass(frozen=True)
class Layout:
    """What all batches of a loader share. Places are those of _native.take's arrays."""

    places: dict[str, int]
    booleans: frozenset[int]
    framework: Framework
    take: Callable[[Any], Any]

    @classmethod
    def of(cls, batch: Any, framework: Framework, is_on_gpu: bool) -> "Layout":
        tensors = [shl_tensor.from_address(at) for at in batch.fields[: batch.field_count]]
        places = {os.fsdecode(tensor.name): 2 + 4 * i for i, tensor in enumerate(tensors)}
        booleans = [2 + 4 * i for i, t in enumerate(tensors) if DTYPES[t.dtype] == "bool"]
        return cls(places, frozenset([1, *booleans]), framework, framework.importer(is_on_gpu))

    def tensor(self, arrays: tuple[Any, ...], place: int) -> Any:
        tensor = self.take(arrays[place])
        return tensor.view(self.framework.boolean) if place in self.booleans else tensor


class Batch:
    """Its fields by name or number; it unpacks like a tuple. All stay valid for as long as you like.

    Only the first `count` rows hold samples. `global_count` is their sum over all ranks.
    """

    def __init__(self, batch: Any, arrays: tuple[Any, ...], layout: Layout, copies: bool) -> None:
        self.epoch: int = batch.epoch
        self.step: int = batch.step
        self.count: int = batch.count
        self.global_count: int = batch.global_count
        self.skipped: int = batch.skipped
        self.skip_reason: str | None = os.fsdecode(batch.skip_reason) if self.skipped else None
        self._layout, self._arrays = layout, arrays
        self._tensors: dict[int, Any] = {}
        if copies:
            for place in (place for place, array in enumerate(arrays) if array is not None):
                self._tensors[place] = layout.framework.copy(layout.tensor(arrays, place))
            self._arrays = (None,) * len(arrays)
        self._fields = {name: self._at(place) for name, place in layout.places.items()}

    def _at(self, place: int) -> Any:
        if place not in self._tensors and self._arrays[place] is not None:
            self._tensors[place] = self._layout.tensor(self._arrays, place)
        return self._tensors.get(place)

    @property
    def ids(self) -> Any:
        """Of each row's sample; -1 for padding."""
        return self._at(0)

    @property
    def valid(self) -> Any:
        """False for the rows that are padding, or were skipped."""
        return self._at(1)

    def lengths(self, field: str) -> Any:
        """How much of each row's first axis is filled; None unless the field varies in size."""
        return self._at(self._layout.places[field] + 1)

    def crops(self, field: str) -> Any:
        """The x, y, width and height of each row in its source; None but for decoded pictures."""
        return self._at(self._layout.places[field] + 2)

    def flips(self, field: str) -> Any:
        """1 for a mirrored picture, plus 2 if it is upside down."""
        return self._at(self._layout.places[field] + 3)

    def __getitem__(self, key: str | int) -> Any:
        return self._fields[key] if isinstance(key, str) else tuple(self)[key]

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def __iter__(self) -> Iterator[Any]:
        return iter(self._fields.values())

    def __len__(self) -> int:
        return len(self._fields)

    def keys(self) -> KeysView[str]:
        return self._fields.keys()

    def values(self) -> ValuesView[Any]:
        return self._fields.values()

    def items(self) -> ItemsView[str, Any]:
        return self._fields.items()

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}: {tuple(value.shape)}" for name, value in self.items())
        return f"<Batch of {self.count} in epoch {self.epoch}; {shapes}>"
