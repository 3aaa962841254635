"""The library's table of collectives, filled with mpi4py's, torch.distributed's or JAX's.

collectives.c calls these. Votes and other calls share one communicator, so that a rank which asks
its Stopper while the others end an epoch gets a MismatchError.
"""

import ctypes as c
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._messages import Messages

# Of whether an operation is complete.
Test = Callable[[], bool]

# Its sender, and its text.
Letter = tuple[int, bytes]

# By shl_reduction. Both libraries use these names.
_REDUCTIONS = (("MAX", np.int64), ("SUM", np.int64), ("BOR", np.uint8))


class Collectives(ABC):
    failure: BaseException | None = None  # that ended a wait
    messages: Messages | None = None

    def connect(self, channel: int) -> Test:
        return lambda: True

    def start_messages(self) -> tuple[Test, int] | None:
        """For a shared cache: also the address of what `messages` has for the library."""
        return None

    def reduce_at(self, reduction: int, address: int, size: int) -> Test:
        name, dtype = _REDUCTIONS[reduction]
        memory = memoryview((c.c_uint8 * size).from_address(address))
        return self.reduce(np.frombuffer(memory, dtype), name)

    @abstractmethod
    def reduce(self, values: NDArray[Any], name: str) -> Test:
        """Starts an all-reduce, in place."""

    @abstractmethod
    def post(self, rank: int, tag: int, text: bytes) -> None:
        """This and `take` serve the roll call. Neither waits for another rank."""

    @abstractmethod
    def take(self, tag: int) -> Letter | None: ...


class MpiCollectives(Collectives):
    def __init__(self, comm: Any) -> None:
        self._comm = comm
        self._sent: list[Any] = []  # which MPI may still be reading

    def connect(self, channel: int) -> Test:
        if channel > 0:
            return super().connect(channel)
        own, request = self._comm.Idup()
        self._comm = own
        return lambda: bool(request.Test() and own)  # MPI may write to `own` until then

    def start_messages(self) -> tuple[Test, int]:
        self.messages = Messages(self._comm)
        return self.messages.is_ready, self.messages.address

    def reduce(self, values: NDArray[Any], name: str) -> Test:
        mpi = sys.modules["mpi4py.MPI"]
        request = self._comm.Iallreduce(mpi.IN_PLACE, values, getattr(mpi, name))
        return lambda: any(request.Test() for _ in range(16))  # each may advance it by one step

    def post(self, rank: int, tag: int, text: bytes) -> None:
        self._sent.append(self._comm.isend((self._comm.rank, text), rank, tag))

    def take(self, tag: int) -> Letter | None:
        message = self._comm.improbe(tag=tag)
        letter: Letter | None = message and message.recv()
        return letter


class StoreCollectives(Collectives):
    """Passes letters through a store of keys, which has PyTorch's `add`, `set` and `get`."""

    _SECONDS_BETWEEN_LOOKS = 0.2  # one server answers all ranks

    def __init__(self, store: Any, rank: int) -> None:
        self._store, self._rank = store, rank
        self._letters: defaultdict[int, deque[Letter]] = defaultdict(deque)
        self._fetched, self._next_look = 0, 0.0
        self._errand: threading.Thread | None = None

    def _ask(self, errand: Callable[[], None]) -> None:
        """On a thread, since the store may lie with the very rank that has stalled or died."""

        def run() -> None:
            with suppress(RuntimeError):
                errand()

        if not (self._errand and self._errand.is_alive()):
            self._errand = threading.Thread(target=run, daemon=True)
            self._errand.start()
            self._errand.join(1)

    def post(self, rank: int, tag: int, text: bytes) -> None:
        def send() -> None:
            number = self._store.add(f"shardline/{rank}/letters", 1)
            self._store.set(f"shardline/{rank}/{number}", b"%d %d %b" % (self._rank, tag, text))

        self._ask(send)

    def _fetch(self) -> None:
        while self._fetched < self._store.add(f"shardline/{self._rank}/letters", 0):
            letter = self._store.get(f"shardline/{self._rank}/{self._fetched + 1}")
            sender, tag, text = letter.split(b" ", 2)
            self._letters[int(tag)].append((int(sender), text))
            self._fetched += 1

    def take(self, tag: int) -> Letter | None:
        if time.monotonic() > self._next_look:
            self._ask(self._fetch)
            self._next_look = time.monotonic() + self._SECONDS_BETWEEN_LOOKS
        return self._letters[tag].popleft() if self._letters[tag] else None


# Gloo's thread needs the GIL to free a tensor, and PyTorch may hold it while it ends that thread.
# So the last few stay alive here, and that thread is never the one to free them.
_reduced: deque[Any] = deque(maxlen=64)


class TorchCollectives(StoreCollectives):
    def __init__(self, group: Any, rank: int) -> None:
        _, store = sys.modules["torch.distributed.distributed_c10d"]._pg_map[group]
        super().__init__(store, rank)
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


class _JaxStore:
    """A part of the store that JAX's coordinator keeps. All ranks make theirs in the same order."""

    _numbers = count()

    def __init__(self) -> None:
        self.client = sys.modules["jax._src.distributed"].global_state.client
        self.prefix = f"shardline-{next(self._numbers)}/"

    def add(self, key: str, amount: int) -> int:
        return int(self.client.key_value_increment(self.prefix + key, amount))

    def set(self, key: str, value: bytes) -> None:
        self.client.key_value_set_bytes(self.prefix + key, value)

    def get(self, key: str) -> bytes:
        return bytes(self.client.blocking_key_value_get_bytes(self.prefix + key, 60_000))


class JaxCollectives(StoreCollectives):
    """Through the store too: JAX's own collectives block, and have no deadline."""

    def __init__(self, rank: int, world: int) -> None:
        super().__init__(_JaxStore(), rank)
        self._world, self._reductions = world, count()

    def reduce(self, values: NDArray[Any], name: str) -> Test:
        store, key = self._store, f"reduction-{next(self._reductions)}"
        store.set(f"{key}/parts/{self._rank}", values.tobytes())
        if store.add(f"{key}/arrived", 1) == self._world:  # the last to come does the work
            parts = store.client.key_value_dir_get_bytes(f"{store.prefix}{key}/parts")
            operation: np.ufunc = {"MAX": np.maximum, "SUM": np.add, "BOR": np.bitwise_or}[name]
            rows = [np.frombuffer(part, values.dtype) for _, part in parts]
            store.set(f"{key}/result", operation.reduce(rows, dtype=values.dtype).tobytes())
            store.add(f"{key}/done", 1)

        def test() -> bool:
            if is_done := bool(store.add(f"{key}/done", 0)):
                values[:] = np.frombuffer(store.get(f"{key}/result"), values.dtype)
                if store.add(f"{key}/left", 1) == self._world:
                    store.client.key_value_delete(store.prefix + key)
            return is_done

        return test
