"""The library's failures, as exceptions."""


class Error(Exception):
    """The base of all that Shardline raises."""


class ArgumentError(Error, ValueError):
    """A wrong option, or a call out of turn."""


class StorageError(Error, OSError):
    """The file system refused."""


class DataError(Error):
    """Damaged or malformed data."""


class MismatchError(Error):
    """Ranks disagree, or a state is of another job."""


class Timeout(Error, TimeoutError):
    """A wait for other ranks passed its deadline."""


# By shl_status.
KINDS: dict[int, type[Error]] = {
    2: ArgumentError,
    3: StorageError,
    4: DataError,
    11: MismatchError,
    12: Timeout,
}


def error_of(status: int, message: bytes) -> Error:
    return KINDS.get(status, Error)(message.decode(errors="replace"))
