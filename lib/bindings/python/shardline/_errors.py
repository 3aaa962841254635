"""The library's failures, as exceptions."""


class Error(Exception):
    """The base of all that Shardline raises."""


class ArgumentError(Error, ValueError):
    """A wrong option, or a call out of turn."""


class StorageError(Error, OSError):
    """The file system refused."""


class DataError(Error):
    """Damaged or malformed data."""


class UnsupportedError(Error):
    """Beyond this version or build, or above a limit."""


class OutOfMemoryError(Error, MemoryError):
    """Out of memory or threads, or more than the cgroup allows."""


class DeviceError(Error):
    """CUDA failed, or there is no GPU."""


class MismatchError(Error):
    """Ranks disagree, or a state is of another job."""


class DeadlineError(Error, TimeoutError):
    """A wait for other ranks passed its deadline."""


_CALLBACK = 10

# By shl_status.
KINDS: dict[int, type[Error]] = {
    2: ArgumentError,
    3: StorageError,
    4: DataError,
    5: UnsupportedError,
    6: OutOfMemoryError,
    7: DeviceError,
    11: MismatchError,
    12: DeadlineError,
}


def error_of(status: int, message: bytes) -> Error:
    return KINDS.get(status, Error)(message.decode(errors="replace"))


def status_of(failure: Exception) -> int:
    """For which `error_of` gives the failure's class, or Error if that is none of these."""
    return next((status for status, kind in KINDS.items() if isinstance(failure, kind)), _CALLBACK)
