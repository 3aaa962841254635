"""Parquet, Arrow, TFRecord, LMDB and MDS into shards. docs/converting.md is the manual."""

from ._convert import convert

__all__ = ["convert"]
