"""Finding the fields that fit some samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import ArgumentError
from ._fields import Field, Kind
from ._library import listed
from ._samples import is_blank, is_picture
from ._values import Bytes, as_array, is_texts

Ragged = Iterable[str] | Mapping[str, Sequence[int]]


@dataclass
class Form:
    """What some values of a field have in common."""

    count: int = 0  # that are not missing
    kind: str | None = None  # "numbers", "bytes", "text" or "texts"
    dtype: str | None = None
    shape: list[int] | None = None  # with 0 where it varies
    has_empty: bool = False
    pictures: int = 0
    largest: int = 0  # in bytes

    def add(self, name: str, other: "Form") -> None:
        if self.kind and other.kind and self.kind != other.kind:
            kinds = {self.kind, other.kind}
            if kinds not in ({"text", "bytes"}, {"text", "texts"}):
                raise ArgumentError(f"{name} holds both {self.kind} and {other.kind}")
            (self.kind,) = kinds - {"text"}
        if self.dtype and other.dtype and self.dtype != other.dtype:
            self.dtype = np.promote_types(self.dtype, other.dtype).name
        if self.shape is None:
            self.shape = other.shape
        elif other.shape is not None and self.shape != other.shape:
            if len(self.shape) != len(other.shape):
                raise ArgumentError(
                    f"{name} has both {len(self.shape)} and {len(other.shape)} axes"
                )
            self.shape = [a * (a == b) for a, b in zip(self.shape, other.shape, strict=True)]
        self.kind, self.dtype = self.kind or other.kind, self.dtype or other.dtype
        self.count += other.count
        self.has_empty |= other.has_empty
        self.pictures += other.pictures
        self.largest = max(self.largest, other.largest)

    def field(self, name: str, ragged: Sequence[int] = ()) -> Field:
        if self.kind is None:
            raise ArgumentError(
                f"{name} is always empty or missing, and so has no type; give `fields`"
            )
        if self.kind != "numbers":
            other: Any = (
                "image" if self.kind == "bytes" and 2 * self.pictures > self.count else self.kind
            )
            return Field(kind=other)
        shape = [0] if self.shape is None else self.shape or [0] * bool(ragged)
        if any(not -len(shape) <= axis < len(shape) for axis in ragged):
            raise ArgumentError(f"`ragged` names an axis of {name}, which has only {len(shape)}")
        if self.has_empty and not shape:
            raise ArgumentError(f"{name} holds both single numbers and lists")
        axes = {axis % len(shape) for axis in ragged} | ({0} if self.has_empty else set())
        shape = [0 if axis in axes else length for axis, length in enumerate(shape)]
        kind: Kind = "shaped" if 0 in shape[1:] else "ragged" if 0 in shape else "tensor"
        return Field(self.dtype or "", tuple(shape), kind)


def form_of(name: str, value: Any) -> Form:
    if is_blank(value):
        return Form(int(value is not None), has_empty=value is not None)
    if isinstance(value, str):
        return Form(1, "text", largest=4 * len(value))
    if isinstance(value, Bytes):
        return Form(1, "bytes", pictures=is_picture(value), largest=len(value))
    if is_texts(value):
        return Form(1, "texts", largest=sum(4 * len(text) + 1 for text in value))
    array = as_array(name, value)
    shape = None if array.shape == (0,) else [*array.shape]
    return Form(1, "numbers", array.dtype.name, shape, shape is None, largest=array.nbytes)


class Survey:
    def __init__(self) -> None:
        self.samples = 0
        self._forms: dict[str, Form] = {}

    def add_forms(self, samples: int, forms: Iterable[tuple[str, Form]]) -> None:
        self.samples += samples
        for name, form in forms:
            self._forms.setdefault(name, Form()).add(name, form)

    def add(self, flat: Mapping[str, Any]) -> None:
        self.add_forms(1, [(name, form_of(name, value)) for name, value in flat.items()])

    @property
    def seen(self) -> dict[str, Form]:
        return self._forms

    def forms(self) -> dict[str, Form]:
        """Without the dicts that some samples left missing or empty. Their fields count those."""
        forms = {name: Form(**vars(form)) for name, form in self._forms.items()}
        for outer, form in self._forms.items():
            inner = [name for name in forms if name.startswith(f"{outer}.")]
            if inner and form.kind is None:
                del forms[outer]
                for name in inner:
                    forms[name].add(name, form)
        return forms

    def missing(self) -> list[str]:
        return [name for name, form in self.forms().items() if form.count < self.samples]

    def fields(self, ragged: Ragged = (), takes_blanks: bool = False) -> dict[str, Field]:
        """With `takes_blanks`, what is always missing is a text, and what is always empty texts."""
        axes = ragged if isinstance(ragged, Mapping) else dict.fromkeys(listed(ragged), (0,))
        forms = self.forms()
        if unknown := axes.keys() - forms.keys():
            raise ArgumentError(f"`ragged` names {min(unknown)}, which the sample lacks")
        for form in forms.values() if takes_blanks else ():
            form.kind = form.kind or ("texts" if form.has_empty else "text")
        return {name: form.field(name, axes.get(name, ())) for name, form in forms.items()}
