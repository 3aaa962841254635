"""Which format some paths have, and which files they stand for."""

import glob
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from .._dataset import StrPath
from .._errors import ArgumentError
from . import _arrow, _lmdb, _mds, _tfrecord
from ._source import Request, Source

FORMATS: dict[str, Callable[[Request], Source]] = {
    "parquet": _arrow.open_parquet,
    "arrow": _arrow.open_arrow,
    "tfrecord": _tfrecord.open_tfrecords,
    "lmdb": _lmdb.open_lmdb,
    "mds": _mds.open_mds,
}
_NAMES = {
    "parquet": r"\.(parquet|parq|pq)$",
    "arrow": r"\.(arrow|arrows|feather|ipc)$",
    "tfrecord": r"\.(tfrecords?|tfrec|record)\b|-\d{5}-of-\d{5}$",
    "lmdb": r"(?<!lock)\.l?mdb$",
    "mds": r"^index\.json$",
}
_SPLIT = re.compile(r"(?<![a-z])(train|test|val|valid|validation|dev|eval)(?![a-z])")


def _format_of(path: Path) -> str | None:
    found = (name for name, pattern in _NAMES.items() if re.search(pattern, path.name.lower()))
    return next(found, None)


def _in_order(paths: Sequence[Path]) -> list[Path]:
    """part-2 comes before part-10."""
    return sorted(paths, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p)))


def _files_in(folder: Path, wanted: str | None) -> list[Path]:
    if wanted in (None, "mds") and (folder / "index.json").exists():
        return [folder / "index.json"]
    if (
        wanted in (None, "arrow") and (folder / "state.json").exists()
    ):  # beside which caches may lie
        listed = json.loads((folder / "state.json").read_bytes())["_data_files"]
        return [folder / each["filename"] for each in listed]
    found = []
    for entry in _in_order([*folder.iterdir()]):
        if entry.name.startswith((".", "_", "cache-")):  # the last are left by a `map`
            continue
        if entry.is_dir():
            found += _files_in(entry, wanted)
        elif (own := _format_of(entry)) and wanted in (None, own):
            found.append(entry)
    return found


def _check_one_split(folder: Path, files: list[Path]) -> None:
    splits = {
        found[-1]
        for file in files
        if (found := _SPLIT.findall(str(file.relative_to(folder)).lower()))
    }
    if len(splits) > 1:
        raise ArgumentError(
            f"{folder} holds the splits {' and '.join(sorted(splits))}; "
            "name the files or the folder of one"
        )


def _expand(given: StrPath, wanted: str | None) -> list[Path]:
    if (path := Path(given)).is_dir():
        if not (files := _files_in(path, wanted)):
            raise ArgumentError(f"{path}: no file in it is named like {wanted or 'a known format'}")
        _check_one_split(path, files)
        return files
    if path.exists():
        return [path]
    if not (matches := glob.glob(os.fspath(given))):
        raise ArgumentError(f"{path}: there is no such file")
    return [file for match in _in_order([*map(Path, matches)]) for file in _expand(match, wanted)]


def find_files(sources: Sequence[StrPath], wanted: str | None) -> tuple[str, list[Path]]:
    files = [file for source in sources for file in _expand(source, wanted)]
    if len({file.resolve() for file in files}) < len(files):
        raise ArgumentError("a file is named twice, and its samples would be too")
    if wanted is not None:
        if wanted not in FORMATS:
            raise ArgumentError(f"the format is one of {', '.join(FORMATS)}, not {wanted!r}")
        return wanted, files
    formats = {_format_of(file): file for file in files}
    if None in formats or len(formats) != 1:
        names = " and ".join(map(str, formats.values())) if None not in formats else formats[None]
        raise ArgumentError(f"cannot tell one format by the name of {names}; give --format")
    return str(*formats), files
