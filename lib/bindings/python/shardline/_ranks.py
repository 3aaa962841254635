"""Which rank this is, and how ranks meet. All meetings are made of non-blocking sums."""

import hashlib
import os
import pickle
import socket
import sys
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, DeadlineError, Error, MismatchError

# Starts the sum of an array, in place, and returns a test of whether that is done.
Reducer = Callable[[NDArray[Any]], Callable[[], bool]]

_LAUNCHERS = ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_LOCAL_RANKS = ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")
_WORDS = 16

# MPI may still write to the arrays of a wait that was given up.
_abandoned: list[object] = []


def _hash(value: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(value).encode()).digest()[:8], "little")


def _mpi_reducer(comm: Any) -> Reducer:
    mpi = sys.modules["mpi4py.MPI"]

    def start(values: NDArray[Any]) -> Callable[[], bool]:
        request = comm.Iallreduce(mpi.IN_PLACE, values, mpi.SUM)
        return lambda: any(request.Test() for _ in range(16))  # each may advance it by one step

    return start


# Gloo's thread needs the GIL to free a tensor, and PyTorch may hold it while it ends that thread.
# So the last few stay alive here, and that thread is never the one to free them.
_reduced: deque[Any] = deque(maxlen=64)


def _torch_reducer(group: Any) -> Reducer:
    torch = sys.modules["torch"]

    def start(values: NDArray[Any]) -> Callable[[], bool]:
        _reduced.append(tensor := torch.from_numpy(values))
        work = torch.distributed.all_reduce(tensor, group=group, async_op=True)

        def test() -> bool:
            if is_done := bool(work.is_completed()):
                try:
                    work.wait()
                except RuntimeError as cause:
                    raise Error(f"the ranks could not meet: {cause}") from cause
            return is_done

        return test

    return start


def _read_cgroup() -> bytes:
    path = Path("/proc/self/cgroup")
    return path.read_bytes() if path.exists() else b""


class Place(NamedTuple):
    local_rank: int
    sharers: int  # ranks that may use some of this one's CPUs, with itself
    nodes: int
    memory_sharers: int  # ranks in its cgroup, with itself


class Ranks:
    """The processes that share an epoch. Given only numbers, they never meet, or check anything."""

    def __init__(self, rank: int = 0, world: int = 1, local_rank: int | None = None) -> None:
        self.rank, self.world = rank, world
        self.timeout = 600.0
        self._seconds_waited = 0.0
        launched = next(filter(None, map(os.getenv, _LOCAL_RANKS)), "0")
        self._local_rank = int(launched) if local_rank is None else local_rank
        self._reducer: Reducer | None = None

    @classmethod
    def of_mpi(cls, comm: Any, timeout: float = 600) -> "Ranks":
        """Collective over a communicator of mpi4py's, which is duplicated."""
        ranks = cls(comm.rank, comm.size)
        ranks.timeout = timeout
        own, request = comm.Idup()
        ranks._wait(request.Test, "start")
        ranks._reducer = _mpi_reducer(own)
        return ranks

    @classmethod
    def of_torch(cls, group: Any = None, timeout: float = 600) -> "Ranks":
        """Of a gloo group that nothing else uses; or collectively, of a new one over all ranks."""
        distributed = sys.modules["torch"].distributed
        if group is None:
            group = distributed.new_group(backend="gloo", timeout=timedelta(seconds=2 * timeout))
        ranks = cls(distributed.get_rank(group), distributed.get_world_size(group))
        ranks.timeout = timeout
        ranks._reducer = _torch_reducer(group)
        return ranks

    def _wait(self, is_done: Callable[[], bool], purpose: str) -> None:
        start = time.monotonic()
        _abandoned.append(is_done)
        while not is_done():
            if (waited := time.monotonic() - start) > self.timeout:
                raise DeadlineError(
                    f"waited {self.timeout:g} s for the other ranks to {purpose}; one has stalled "
                    "or died, or the timeout is too short"
                )
            time.sleep(min(waited / 16, 1e-3))
        _abandoned.remove(is_done)
        self._seconds_waited += time.monotonic() - start

    @property
    def _meet(self) -> bool:
        return self._reducer is not None and self.world > 1

    def _start_summing(self, values: NDArray[Any], purpose: str) -> Callable[[], NDArray[Any]]:
        test = self._reducer(values) if self._reducer and self._meet else lambda: True

        def finish() -> NDArray[Any]:
            self._wait(test, purpose)
            return values

        return finish

    def _start_meeting(self, numbers: list[int], purpose: str) -> Callable[[], list[int]]:
        """Returns a function that waits for the sums of a few numbers, modulo 2^64.

        Every meeting starts so, at one size, so that ranks with different purposes can tell.
        """
        words = np.zeros(_WORDS, np.uint64)
        words[: len(numbers) + 1] = [_hash(purpose), *numbers]
        summed = self._start_summing(words.view(np.int64), purpose)

        def finish() -> list[int]:
            sums: list[int] = summed().view(np.uint64).tolist()
            if not self._is_everyones(_hash(purpose), sums[0]):
                raise MismatchError(
                    f"rank {self.rank} came to {purpose}, but others did not; a loader of only one "
                    "rank needs ranks=shardline.Ranks()"
                )
            return sums[1 : len(numbers) + 1]

        return finish

    def _is_everyones(self, hashed: int, total: int) -> bool:
        return total == hashed * (self.world if self._meet else 1) % 2**64

    def _gather(self, mine: bytes, purpose: str) -> list[bytes]:
        if not self._meet:
            return [mine]
        (total,) = self._start_meeting([len(mine)], purpose)()
        if total == 0:
            return [b""] * self.world
        sizes, joined = np.zeros(self.world + 1, np.int64), np.zeros(total, np.uint8)
        sizes[self.rank + 1] = len(mine)
        edges = self._start_summing(sizes, purpose)().cumsum()
        joined[edges[self.rank] : edges[self.rank + 1]] = np.frombuffer(mine, np.uint8)
        self._start_summing(joined, purpose)()
        return [joined[edges[r] : edges[r + 1]].tobytes() for r in range(self.world)]

    def _agree(self, purpose: str, failure: Exception | None) -> None:
        """On ranks without a failure, raises that of the first with one."""
        kind = type(failure) if isinstance(failure, Error) else Error
        mine = pickle.dumps(kind(f"rank {self.rank}: {failure}")) if failure else b""
        failures = [theirs for theirs in self._gather(mine, purpose) if theirs]
        if failures and not failure:
            raise pickle.loads(failures[0])

    @contextmanager
    def _agreeing(self, purpose: str) -> Iterator[None]:
        """If the body fails on one rank, it fails on all."""
        try:
            yield
        except Exception as failure:
            self._agree(purpose, failure)
            raise
        self._agree(purpose, None)

    def _compare(self, settings: Mapping[str, object], purpose: str) -> None:
        """Fails, naming the first that differs, unless all ranks have the same."""
        hashes = [_hash(value) for value in settings.values()]
        sums = self._start_meeting(hashes, purpose)()
        for (name, value), hashed, total in zip(settings.items(), hashes, sums, strict=True):
            if not self._is_everyones(hashed, total):
                raise MismatchError(f"ranks disagree on {name}: rank {self.rank} has {value}")

    @cached_property
    def _place(self) -> Place:
        """Collective, the first time."""
        if not self._meet:
            return Place(self._local_rank, 1, 1, 1)
        host, cpus, cgroup = socket.gethostname(), os.sched_getaffinity(0), _read_cgroup()
        gathered = self._gather(pickle.dumps((host, cpus, cgroup)), "start")
        hosts, masks, cgroups = zip(*map(pickle.loads, gathered), strict=True)
        neighbours = [rank for rank in range(self.world) if hosts[rank] == host]
        return Place(
            neighbours.index(self.rank),
            sum(not cpus.isdisjoint(masks[rank]) for rank in neighbours),
            len(set(hosts)),
            sum(cgroups[rank] == cgroup for rank in neighbours),
        )


_of_torch: "weakref.WeakKeyDictionary[Any, Ranks]" = weakref.WeakKeyDictionary()
_of_mpi: list[Ranks] = []


def _running_torch() -> Any:
    distributed = sys.modules.get("torch.distributed")
    is_running = distributed and distributed.is_available() and distributed.is_initialized()
    return distributed if is_running else None


def count_ranks() -> tuple[int, int]:
    """This rank and the number of all, without a meeting."""
    if distributed := _running_torch():
        return distributed.get_rank(), distributed.get_world_size()
    if (mpi := sys.modules.get("mpi4py.MPI")) and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1:
        return mpi.COMM_WORLD.rank, mpi.COMM_WORLD.size
    for variable in _LAUNCHERS:
        if os.environ.get(variable, "1") not in ("", "1") and os.getenv("SHARDLINE_ALONE") != "1":
            raise ArgumentError(
                f"{variable} is {os.environ[variable]}, but each process would take all samples; "
                "first call torch.distributed.init_process_group or import mpi4py.MPI, or pass "
                "ranks=shardline.Ranks(rank, world)"
            )
    return 0, 1


def find_ranks() -> Ranks:
    """Those of torch.distributed if it is running, or else MPI's. Collective, the first time."""
    if count_ranks()[1] == 1:
        return Ranks()
    if distributed := _running_torch():
        if distributed.group.WORLD not in _of_torch:
            _of_torch[distributed.group.WORLD] = Ranks.of_torch()
        return _of_torch[distributed.group.WORLD]
    if not _of_mpi:
        _of_mpi.append(Ranks.of_mpi(sys.modules["mpi4py.MPI"].COMM_WORLD))
    return _of_mpi[0]
