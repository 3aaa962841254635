from typing import Any, final

@final
class Array:
    def __dlpack__(
        self,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def bits(self) -> Array: ...

# A status; then the batch's facts and arrays, or a message. The facts are its epoch, step, count,
# global count, skipped rows and their reason, the batches that are lent, its address, and a
# warning.
def take(loader: int, seconds: float, stream: int, /) -> tuple[int, Any, tuple[Any, ...]]: ...
