"""Which sample comes at which position."""

import ctypes as c
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ArgumentError
from ._library import assign, call, choose, closing, defaults, open_handle
from ._ranks import count_ranks
from ._structs import shl_sampler_options

Shuffle = bool | Literal["global", "none", "block", "local"]


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """The further options of docs/sampling.md."""

    subset: ArrayLike | None = None
    split: Literal["train", "validation"] | None = None
    validation_share: float = 0.1
    split_seed: int = 0
    epoch_length: int | None = None
    repeats: int | None = None
    weights: ArrayLike | None = None
    balance: ArrayLike | None = None  # each sample's class
    mix: ArrayLike | None = None
    replicas: int | None = None
    block: int | None = None
    window: int | None = None
    nodes: int | None = None


def sampler_options(
    shuffle: Shuffle, drop_last: bool | None, sampling: SamplingOptions | None, **values: int | None
) -> tuple[Any, list[Any]]:
    """Also returns the tables that they point to."""
    s, options, tables = sampling or SamplingOptions(), defaults(shl_sampler_options), []
    kind = shuffle if isinstance(shuffle, str) else "global" if shuffle else "none"
    assign(
        options,
        shuffle=choose("shuffle", kind, ("global", "none", "block", "local")),
        tail=kind != "none" if drop_last is None else drop_last,
        split=choose("split", s.split, (None, "train", "validation")),
        validation_share=s.validation_share if s.split else None,
        split_seed=s.split_seed,
        epoch_length=s.epoch_length,
        repeats=s.repeats,
        replicas=s.replicas,
        block=s.block,
        window=s.window,
        nodes=s.nodes,
        **values,
    )
    for member, count, given, dtype in (
        ("subset", "subset_count", s.subset, np.int64),
        ("weights", "weight_count", s.weights, np.float64),
        ("balance_labels", "balance_label_count", s.balance, np.int64),
        ("shares", "share_count", s.mix, np.float64),
    ):
        if given is None:
            continue
        table = np.asarray(given)
        if table.ndim != 1 or table.dtype.kind not in ("iu" if dtype is np.int64 else "biuf"):
            raise ArgumentError(
                f"the {member} must be one row of numbers, whole for ids or classes"
            )
        tables.append(np.ascontiguousarray(table, dtype))
        assign(options, **{member: tables[-1].ctypes.data, count: table.size})
    return options, tables


class DistributedSampler:
    """Stands in for PyTorch's DistributedSampler, with any dataset or its length.

    It never repeats a sample to even out the ranks. With `drop_last`, the default if it shuffles,
    all ranks get equally many; without, some may get one fewer. Epochs advance by themselves.
    """

    def __init__(
        self,
        dataset: Sized | int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: Shuffle = True,
        seed: int = 0,
        drop_last: bool | None = None,
        sampling: SamplingOptions | None = None,
    ) -> None:
        found = count_ranks() if rank is None or num_replicas is None else (rank, num_replicas)
        self.rank = found[0] if rank is None else rank
        self.num_replicas = found[1] if num_replicas is None else num_replicas
        self.epoch = 0
        options, _tables = sampler_options(
            shuffle,
            drop_last,
            sampling,
            batch=1,
            seed=seed,
            rank=self.rank,
            world=self.num_replicas,
        )
        samples = len(dataset) if isinstance(dataset, Sized) else dataset
        if samples < 0:
            raise ArgumentError("the number of samples is negative")
        self._handle = open_handle("sampler_open", c.c_uint64(samples), c.byref(options))
        closing(self._handle, "sampler_close").atexit = False
        replicas = options.replicas or 1
        stride = self.num_replicas // replicas
        steps = call("sampler_steps", self._handle, returns=c.c_uint64)
        self._positions = range(self.rank // replicas, steps * stride, stride)
        if self._at(0, self._positions[-1]) == 2**64 - 1:
            self._positions = self._positions[:-1]

    def _at(self, epoch: int, position: int) -> int:
        place = c.c_uint64(epoch), c.c_uint64(position)
        return int(call("sampler_at", self._handle, *place, returns=c.c_uint64))

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[int]:
        epoch, self.epoch = self.epoch, self.epoch + 1
        for position in self._positions:
            yield self._at(epoch, position)

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
