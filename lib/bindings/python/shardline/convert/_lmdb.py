"""An LMDB's keys and values, through py-lmdb."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from .._errors import ArgumentError
from ._source import Part, Request, Source, need, reading

_BYTES_PER_OPENING = 1 << 24  # what has been read of its map stays resident until it is closed
_BYTES_PER_KEY = 256


@contextmanager
def _cursor(path: Path, table: str | None) -> Iterator[tuple[Any, Any, int]]:
    lmdb = need("lmdb", "lmdb")
    with lmdb.open(
        str(path), subdir=False, readonly=True, lock=False, readahead=False, max_dbs=1
    ) as file:
        db = file.open_db(table and table.encode(), create=False)
        with file.begin(db) as transaction:
            yield file, transaction.cursor(), transaction.stat(db)["entries"]


def _read(
    request: Request, path: Path, first: int, end: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    number, key = 0, b""
    while number < end:
        with _cursor(path, request.table) as (_, cursor, _):
            touched = 0
            cursor.set_range(key)
            # A key may have several values, among which there is no going on.
            while number < end and (touched < _BYTES_PER_OPENING or cursor.key() == key):
                key, touched = cursor.key(), touched + _BYTES_PER_KEY
                if number >= first:
                    sample = {"key": key, "value": cursor.value()}
                    touched += len(sample["value"])
                    name = key.decode(errors="backslashreplace").replace("\0", "\\0")
                    yield (
                        name,
                        {column: sample[column] for column in sample if request.wants(column)},
                    )
                number += 1
                cursor.next()
            key = cursor.key()


def _count(path: Path, table: str | None) -> int:
    with _cursor(path, table) as (file, cursor, entries):
        if table is None and cursor.first():
            with suppress(
                need("lmdb", "lmdb").Error
            ):  # as it is for any key that is no table's name
                file.open_db(cursor.key(), create=False)
                name = cursor.key().decode(errors="replace")
                raise ArgumentError(f"{path} holds tables, such as {name}; give --table")
        return int(entries)


def open_lmdb(request: Request) -> Source:
    source, samples = Source(is_untyped=True), 0
    for path in request.paths:
        with reading(path):
            entries = _count(path, request.table)
        bounds = [entries * rank // request.ranks for rank in range(request.ranks + 1)]
        for first, end in pairwise(bounds):
            source.parts.append(Part(path, partial(_read, request, path, first, end), end - first))
        samples += entries
    source.samples = samples
    return source
