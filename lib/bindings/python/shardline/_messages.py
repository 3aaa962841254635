"""What the library needs of mpi4py's MPI, to move a shared cache's messages without the GIL."""

import atexit
import ctypes as c
import sys
from collections.abc import Callable
from typing import Any

_FUNCTIONS = ("Isend", "Irecv", "Ibarrier", "Cancel", "Testsome")


class _Mpi(c.Structure):
    """As in messages.c."""

    _fields_ = (
        *((name, c.c_void_p) for name in (*_FUNCTIONS, "comm", "byte")),
        *((name, c.c_int32) for name in ("any_source", "request_size", "is_multiple")),
    )


class Messages:
    """Starts to duplicate the communicator."""

    def __init__(self, comm: Any) -> None:
        mpi = sys.modules["mpi4py.MPI"]
        library = c.CDLL(mpi.__file__)  # through which its own libraries' names are found too
        self._table = _Mpi(
            *(c.cast(library[f"MPI_{name}"], c.c_void_p) for name in _FUNCTIONS),
            byte=mpi._handleof(mpi.BYTE),
            any_source=mpi.ANY_SOURCE,
            request_size=mpi._sizeof(mpi.Request),
            is_multiple=mpi.Query_thread() == mpi.THREAD_MULTIPLE,
        )
        self.address = c.addressof(self._table)
        self._comm, self._request = comm.Idup()

    def is_ready(self) -> bool:
        if ready := bool(self._request.Test()):
            self._table.comm = sys.modules["mpi4py.MPI"]._handleof(self._comm)
        return ready


def before_mpi_ends(action: Callable[[], None]) -> None:
    """As Python ends, and in MPI.Finalize() if that comes first."""
    mpi = sys.modules["mpi4py.MPI"]
    atexit.register(action)
    mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=lambda *_: action()), None)
