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

# A status; then the batch's address and its arrays, or a message.
def take(loader: int, seconds: float, stream: int, /) -> tuple[int, Any, tuple[Any, ...]]: ...
