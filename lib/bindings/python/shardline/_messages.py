"""What the library needs of mpi4py's MPI, to move a shared cache's messages without the GIL."""

import ctypes as c
import sys
from typing import Any

_FUNCTIONS = (
    "Isend",
    "Irecv",
    "Ibarrier",
    "Cancel",
    "Testsome",
    "Comm_create_keyval",
    "Comm_set_attr",
)


class _Mpi(c.Structure):
    """As in messages.c."""

    _fields_ = (
        *((name, c.c_void_p) for name in (*_FUNCTIONS, "comm", "self", "byte")),
        *((name, c.c_int32) for name in ("any_source", "request_size", "is_multiple")),
    )


class Messages:
    """Starts to duplicate the communicator. It lasts for good, and so keeps its group open."""

    group: object = None

    def __init__(self, comm: Any) -> None:
        mpi = sys.modules["mpi4py.MPI"]
        library = c.CDLL(mpi.__file__)  # through which its own libraries' names are found too
        self._table = _Mpi(
            *(c.cast(library[f"MPI_{name}"], c.c_void_p) for name in _FUNCTIONS),
            self=mpi._handleof(mpi.COMM_SELF),
            byte=mpi._handleof(mpi.BYTE),
            any_source=mpi.ANY_SOURCE,
            request_size=mpi._sizeof(mpi.Request),
            is_multiple=mpi.Query_thread() == mpi.THREAD_MULTIPLE,
        )
        c.pythonapi.Py_IncRef(c.py_object(self))  # MPI ends only after Python
        self.address = c.addressof(self._table)
        self._comm, self._request = comm.Idup()

    def is_ready(self) -> bool:
        if ready := bool(self._request.Test()):
            self._table.comm = sys.modules["mpi4py.MPI"]._handleof(self._comm)
        return ready
