"""What each format's reader gives."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from .._errors import DataError, Error, UnsupportedError


@dataclass(frozen=True)
class Part:
    """What one rank reads whole. It yields each sample's name and columns."""

    path: Path
    read: Callable[[], Iterable[tuple[str, dict[str, Any]]]]
    size: int  # in any unit that the source's parts share


@dataclass
class Source:
    parts: list[Part] = field(default_factory=list)
    samples: int | None = None
    classes: dict[str, list[str]] = field(default_factory=dict)  # by column
    kinds: dict[str, str] = field(default_factory=dict)  # that the format states
    # It has only lists, and no texts: lists that all have one item are numbers, and UTF-8 is text.
    is_untyped: bool = False


@dataclass(frozen=True)
class Request:
    paths: list[Path]
    dropped: set[str]
    as_json: set[str]
    ranks: int
    table: str | None
    scratch: Path
    offered: set[str] = field(default_factory=set)  # the columns that were asked about

    def wants(self, column: str) -> bool:
        self.offered.add(column)
        return column not in self.dropped


def need(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as cause:
        raise UnsupportedError(
            f"{cause}; install it with: pip install 'shardline[{extra}]'"
        ) from cause


def numbered(
    path: Path, samples: Iterable[dict[str, Any]], first: int = 0
) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((f"{path.name}:{number}", sample) for number, sample in enumerate(samples, first))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever its library raises."""
    try:
        yield
    except Error:
        raise
    except Exception as cause:
        raise DataError(f"{path}: {cause or repr(cause)}") from cause
