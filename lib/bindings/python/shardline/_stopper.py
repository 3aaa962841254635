"""Stopping all ranks after the same step."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import Any

from ._errors import ArgumentError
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
        if self._ranks.world > 1 and not self._ranks._meet:
            raise ArgumentError("only the ranks of torch.distributed or MPI can stop together")
        self._lag = 2 + (self._ranks.world - 1).bit_length() if self._ranks._meet else 0
        self._votes: deque[Callable[[], Any]] = deque()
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

    def is_due(self) -> bool:
        """Call it on all ranks after each step. It turns true on all after the same one.

        It completes a reduction from a few steps ago, and so seldom waits.
        """
        if self._file and time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + 1
            self._is_wanted |= os.path.exists(self._file)
        self._votes.append(self._ranks._start_meeting([int(self._is_wanted)], "confirm a step"))
        if len(self._votes) > self._lag and self._votes.popleft()()[0] and not self.stopped:
            self.stopped = True
            if self._file:  # which tells the job's script that there is more to do
                Path(self._file).write_text("stopped\n")
        return self.stopped

    def __enter__(self) -> "Stopper":
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        while self._votes and kind in (
            None,
            SystemExit,
        ):  # after a failure, the others may not come
            self._votes.popleft()()
