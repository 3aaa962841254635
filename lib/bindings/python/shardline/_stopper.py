"""Stopping all ranks after the same step."""

import ctypes as c
import os
import signal
import time
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

from ._errors import ArgumentError
from ._library import check, closing, open_handle
from ._ranks import Ranks, find_ranks


class Stopper:
    """Turns a signal to any rank into a stop of all. Use it in a `with`, on the main thread.

    It also heeds the file that SHARDLINE_STOP_FILE names, since torchrun passes no notice on.
    """

    def __init__(
        self,
        ranks: Ranks | None = None,
        signals: Iterable[int] = (signal.SIGUSR1, signal.SIGTERM),
    ) -> None:
        self._ranks = ranks or find_ranks()
        if self._ranks.world > 1 and not self._ranks._group:
            raise ArgumentError("only the ranks of torch.distributed or MPI can stop together")
        with self._ranks._meeting() as group:
            self._handle = group and open_handle("stopper_open", group)
        if self._handle:
            closing(self._handle, "stopper_close").atexit = False
        self._can_finish = False
        self._is_wanted = self.stopped = False
        self._file = os.environ.get("SHARDLINE_STOP_FILE") if self._ranks.rank == 0 else None
        self._next_look = 0.0
        self._handlers = {number: signal.signal(number, self._catch) for number in signals}

    def _catch(self, number: int, frame: FrameType | None) -> None:
        self.request()
        earlier = self._handlers[number]
        if callable(earlier) and earlier is not signal.default_int_handler:
            earlier(number, frame)

    def request(self) -> None:
        """Asks for a stop, as a signal does."""
        self._is_wanted = True

    def _vote(self) -> bool:
        if not self._handle:
            return self._is_wanted
        stop = c.c_int32()
        self._can_finish = False  # nobody waits again once a wait has been given up
        with self._ranks._meeting():
            check("stopper_vote", self._handle, c.c_int32(self._is_wanted), c.byref(stop))
        self._can_finish = True
        return bool(stop)

    def is_due(self) -> bool:
        """Call it on all ranks after each step. It turns true on all after the same one.

        It completes a reduction from a few steps ago, and so seldom waits.
        """
        if self._file and time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + 1
            self._is_wanted |= os.path.exists(self._file)
        if self._vote() and not self.stopped:
            self.stopped = True
            if self._file:  # which tells the job's script that there is more to do
                Path(self._file).write_text("stopped\n")
        return self.stopped

    def __enter__(self) -> "Stopper":
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self._can_finish and kind in (None, SystemExit):  # after a failure, others may not come
            with self._ranks._meeting():
                check("stopper_finish", self._handle)
