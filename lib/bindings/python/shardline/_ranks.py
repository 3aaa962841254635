"""Which rank this is, and the library's group through which it meets the others."""

import ctypes as c
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Any

from ._collectives import Collectives, MpiCollectives, TorchCollectives
from ._errors import ArgumentError, DeadlineError, Error, error_of, status_of
from ._library import OK, call, closing, open_handle
from ._structs import shl_error

_LAUNCHERS = ("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_LOCAL_RANKS = ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")


class Group:
    """An shl_group. It opens when it is first used, which is collective."""

    def __init__(self, collectives: Collectives, rank: int, world: int) -> None:
        self._collectives = collectives
        self._numbers = c.c_int32(rank), c.c_int32(world)
        self._handle = c.c_void_p()
        self._lock = threading.RLock()  # one thread at a time may use a handle

    def __deepcopy__(self, memo: object) -> "Group":
        """Copies of a setting that holds the ranks still mean the same ranks."""
        return self

    @contextmanager
    def using(self, timeout: float) -> Iterator[c.c_void_p]:
        """For calls of the library. One that an exception has ended raises that very exception."""
        seconds = c.c_double(max(timeout, 1e-9))
        with self._lock:
            try:
                if not self._handle:
                    table = c.py_object(self._collectives)
                    self._handle = open_handle("python_group_open", table, *self._numbers, seconds)
                    closing(self._handle, "group_close").atexit = False
                call("group_set_timeout", self._handle, seconds)
                yield self._handle
            except Error:
                if self._collectives.failure is None:
                    raise
            failure, self._collectives.failure = self._collectives.failure, None
        if failure is not None:
            raise failure


class Ranks:
    """The processes that share an epoch. Given only numbers, they never meet, or check anything."""

    def __init__(self, rank: int = 0, world: int = 1, local_rank: int | None = None) -> None:
        self.rank, self.world = rank, world
        self.timeout = 600.0
        launched = next(filter(None, map(os.getenv, _LOCAL_RANKS)), "0")
        self._local_rank = int(launched) if local_rank is None else local_rank
        self._group: Group | None = None

    @classmethod
    def _over(cls, collectives: Collectives, rank: int, world: int, timeout: float) -> "Ranks":
        ranks = cls(rank, world)
        ranks.timeout = timeout
        ranks._group = Group(collectives, rank, world) if world > 1 else None
        return ranks

    @classmethod
    def of_mpi(cls, comm: Any, timeout: float = 600) -> "Ranks":
        """Collective over a communicator of mpi4py's, which is duplicated."""
        return cls._over(MpiCollectives(comm), comm.rank, comm.size, timeout)._opened()

    @classmethod
    def of_torch(cls, group: Any = None, timeout: float = 600) -> "Ranks":
        """Of a gloo group that nothing else uses; or collectively, of a new one over all ranks."""
        distributed = sys.modules["torch"].distributed
        if group is None:
            group = distributed.new_group(backend="gloo", timeout=timedelta(seconds=2 * timeout))
            return cls.of_torch(group, timeout)._opened()
        rank, world = distributed.get_rank(group), distributed.get_world_size(group)
        return cls._over(TorchCollectives(group), rank, world, timeout)

    def _opened(self) -> "Ranks":
        with self._meeting():
            return self

    @contextmanager
    def _meeting(self) -> Iterator[c.c_void_p | None]:
        """The group's handle, or None for ranks that never meet."""
        with self._group.using(self.timeout) if self._group else nullcontext() as group:
            yield group

    def _open(self, alone: str, together: str, *arguments: Any) -> c.c_void_p:
        """With a function of the library, or else with its collective form."""
        with self._meeting() as group:
            if group:
                return open_handle(together, group, *arguments)
            return open_handle(alone, *arguments)

    def _agree(self, purpose: str, failure: Exception | None) -> None:
        """On ranks without a failure, raises that of the first with one."""
        status, error = OK, shl_error()
        if failure is not None:
            name = "" if self.rank else "rank 0: "  # the library names any other
            text = f"{name}{failure}".replace("\n", " ").encode(errors="replace")
            status, error.message = status_of(failure), text[: shl_error.message.size - 1]
        with self._meeting() as group:
            if not group:
                return
            status = call(
                "group_agree", group, status, purpose.encode(), c.byref(error), returns=c.c_int
            )
            first = error_of(status, error.message)
            if status and (failure is None or isinstance(first, DeadlineError)):
                raise first

    @contextmanager
    def _agreeing(self, purpose: str) -> Iterator[None]:
        """If the body fails on one rank, it fails on all."""
        try:
            yield
        except Exception as failure:
            self._agree(purpose, failure)
            raise
        self._agree(purpose, None)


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
