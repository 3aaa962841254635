"""The library's table of collectives, filled with mpi4py's or torch.distributed's.

collectives.c calls these. Votes and other calls share one communicator, so that a rank which asks
its Stopper while the others end an epoch gets a MismatchError.
"""

import ctypes as c
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

# Of whether an operation is complete.
Test = Callable[[], bool]

# By shl_reduction. Both libraries use these names.
_REDUCTIONS = (("MAX", np.int64), ("SUM", np.int64), ("BOR", np.uint8))


class Collectives(ABC):
    failure: BaseException | None = None  # that ended a wait

    def connect(self, channel: int) -> Test:
        return lambda: True

    def reduce_at(self, reduction: int, address: int, size: int) -> Test:
        name, dtype = _REDUCTIONS[reduction]
        memory = memoryview((c.c_uint8 * size).from_address(address))
        return self.reduce(np.frombuffer(memory, dtype), name)

    @abstractmethod
    def reduce(self, values: NDArray[Any], name: str) -> Test:
        """Starts an all-reduce, in place."""


class MpiCollectives(Collectives):
    def __init__(self, comm: Any) -> None:
        self._comm = comm

    def connect(self, channel: int) -> Test:
        if channel > 0:
            return super().connect(channel)
        own, request = self._comm.Idup()
        self._comm = own
        return lambda: bool(request.Test() and own)  # MPI may write to `own` until then

    def reduce(self, values: NDArray[Any], name: str) -> Test:
        mpi = sys.modules["mpi4py.MPI"]
        request = self._comm.Iallreduce(mpi.IN_PLACE, values, getattr(mpi, name))
        return lambda: any(request.Test() for _ in range(16))  # each may advance it by one step


# Gloo's thread needs the GIL to free a tensor, and PyTorch may hold it while it ends that thread.
# So the last few stay alive here, and that thread is never the one to free them.
_reduced: deque[Any] = deque(maxlen=64)


class TorchCollectives(Collectives):
    def __init__(self, group: Any) -> None:
        self._group = group

    def reduce(self, values: NDArray[Any], name: str) -> Test:
        torch = sys.modules["torch"]
        _reduced.append(tensor := torch.from_numpy(values))
        operation = getattr(torch.distributed.ReduceOp, name)
        work = torch.distributed.all_reduce(tensor, operation, self._group, async_op=True)

        def test() -> bool:
            if is_done := bool(work.is_completed()):
                try:
                    work.wait()
                except RuntimeError as cause:
                    raise Error(f"the ranks could not meet: {cause}") from cause
            return is_done

        return test
