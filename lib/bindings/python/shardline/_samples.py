"""A sample as Python programs have it, as the flat values of fields."""

import io
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._fields import Field, stored_dtype
from ._values import Bytes, to_bytes

PRESENT = ".present"
IGNORED_LABEL = -100


class Picture(bytes):
    """Known to be a picture's file, whatever it starts with."""


def is_picture(value: Bytes, is_a_file: bool = False) -> bool:
    """TIFF and PNM have such short marks that they count only in what is known to be a file."""
    is_webp = value[:4] == b"RIFF" and value[8:12] == b"WEBP"
    is_bmp = value[:2] == b"BM" and value[15:18] == bytes(3)
    starts = [b"\xff\xd8\xff", b"\x89PNG", b"GIF87a", b"GIF89a"]
    starts += [b"II*\0", b"MM\0*", b"P4\n", b"P5\n", b"P6\n"] * is_a_file
    return (
        isinstance(value, Picture)
        or is_webp
        or is_bmp
        or bytes(value[:6]).startswith(tuple(starts))
    )


def is_pil(value: Any) -> bool:
    return "PIL.Image" in sys.modules and isinstance(value, sys.modules["PIL.Image"].Image)


def _encode_pil(name: str, picture: Any, is_to_keep: bool) -> Picture:
    """Its own file while that has not been decoded, and so cannot have been changed."""
    is_untouched = getattr(picture, "tile", None) and picture.fp and picture.tell() == 0
    if is_untouched and not picture.decoderconfig:  # which a draft has
        picture.fp.seek(0)
        if is_picture(data := picture.fp.read()):
            return Picture(data)
    file = io.BytesIO()
    if picture.mode in ("RGB", "L") and not is_to_keep:
        picture.save(file, "PPM")
    elif picture.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):
        picture.save(file, "PNG", compress_level=6 * is_to_keep)
    elif picture.mode in ("CMYK", "YCbCr"):
        return _encode_pil(name, picture.convert("RGB"), is_to_keep)
    else:
        raise ArgumentError(
            f"{name} is a picture of mode {picture.mode}; give numpy.asarray of it, or convert it"
        )
    return Picture(file.getvalue())


def _read_file(name: str, struct: Mapping[str, Any], folder: Path) -> bytes | None:
    """Hugging Face's form of a picture or a sound."""
    if (data := struct["bytes"]) is None and struct["path"] is not None:
        try:
            data = (folder / struct["path"]).read_bytes()
        except OSError as cause:
            raise ArgumentError(
                f"{name} holds only a path, which cannot be read: {cause}"
            ) from cause
    return Picture(data) if data and is_picture(data, True) else data


def _flatten(name: str, value: Any, is_to_keep: bool, folder: Path) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | tuple) and value and all(isinstance(v, Mapping) for v in value):
        keys = dict.fromkeys(key for each in value for key in each)
        if keys.keys() == {"bytes", "path"}:
            raise ArgumentError(f"{name} is a list of files; give each a field, or leave it out")
        value = {key: [each.get(key) for each in value] for key in keys}
    if isinstance(value, Mapping) and value.keys() == {"bytes", "path"}:
        yield name, _read_file(name, value, folder)
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flatten(f"{name}.{key}", inner, is_to_keep, folder)
    elif is_pil(value):
        yield name, _encode_pil(name, value, is_to_keep)
    elif hasattr(value, "detach"):  # PyTorch's
        value = value.detach().cpu()
        yield name, (value.float() if "bfloat16" in str(value.dtype) else value).numpy()
    elif isinstance(value, np.ndarray) and value.dtype.kind in "UO":  # as pandas has texts
        yield name, value.tolist()
    else:
        yield name, value


def flatten(
    sample: Mapping[Any, Any], is_to_keep: bool = True, folder: Path = Path()
) -> dict[str, Any]:
    """A dict's entries become `name.key`, and those of a list of dicts lists. Pictures become
    files, which are compressed only if they are to be kept. Paths start from `folder`.
    """
    flat: dict[str, Any] = {}
    for key, value in sample.items():
        is_plain = isinstance(value, int | float | bytes | str)
        for name, part in [(key, value)] if is_plain else _flatten(key, value, is_to_keep, folder):
            if name in flat:
                raise ArgumentError(f"two values of a sample have the name {name}; rename one")
            flat[name] = part
    return flat


def _stand_in(name: str, field: Field) -> Any:
    """For a value that is missing."""
    if field.kind == "image":
        return b"P6\n1 1\n255\n\0\0\0"
    if field.kind != "tensor":
        return b"" if field.kind in ("bytes", "text") else []
    if "float" in field.dtype or "complex" in field.dtype:
        return np.full(field.shape, np.nan)
    is_label = name == "label" and field.dtype.startswith("int")
    return np.full(field.shape, IGNORED_LABEL * is_label, stored_dtype(field.dtype))


def _value_of(name: str, flat: Mapping[str, Any], is_optional: bool) -> Any:
    """A dict that is missing, or an empty list of dicts, stands for all that it would hold."""
    outer = name
    while outer and outer not in flat:
        outer = outer.rpartition(".")[0]
    if outer == name or (outer and is_blank(flat[outer])):
        return flat[outer]
    if not is_optional:
        raise KeyError(name)
    return None


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple) and not value)


def encode_sample(
    flat: Mapping[str, Any],
    fields: Mapping[str, Field],
    optional: list[str],
    missed: set[str] | None = None,
) -> list[NDArray[np.uint8]]:
    """The bytes of each field, and then whether each optional one is present. With `missed`, other
    values may be missing too if their stand-ins cannot be taken for data; it gets their names.
    """
    try:
        values = flat
        if flat.keys() != fields.keys():
            values = {name: _value_of(name, flat, name in optional) for name in fields}
            if any(not is_blank(flat[name]) for name in flat.keys() - fields.keys()):
                raise KeyError
    except KeyError:
        raise ArgumentError(f"a sample has the fields {[*fields]}, not {[*flat]}") from None
    arrays = []
    for name, field in fields.items():
        if (value := values[name]) is None:
            value = _stand_in(name, field)
            is_plain = field.kind == "image" or (field.kind == "tensor" and not value.any())
            if name not in optional and (missed is None or is_plain):
                raise ArgumentError(f"{name} is missing in a sample; name it in `optional`")
            if name not in optional and missed is not None:
                missed.add(name)
        hint = "; if its length varies, name it in `ragged`" if field.kind == "tensor" else ""
        arrays.append(to_bytes(name, field, value, hint))
    return arrays + [np.array([values[name] is not None], np.uint8) for name in optional]


def with_flags(fields: Mapping[str, Field], optional: list[str]) -> dict[str, Field]:
    if unknown := set(optional) - fields.keys():
        raise ArgumentError(f"`optional` names {min(unknown)}, which is no field")
    if taken := {name + PRESENT for name in optional} & fields.keys():
        raise ArgumentError(
            f"the name {min(taken)} is needed to tell of missing values; rename that field"
        )
    return {**fields, **{name + PRESENT: Field("bool") for name in optional}}
