from __future__ import annotations

from typing import Callable, Generic, TypeVar, cast

from ._line import Line
from ._waiting import block, wait

T = TypeVar("T")


class Stream(Generic[T]):
    """A subscription, which outlasts outages and restarts of the host.

    Read it with `for`, `async for`, `receive` or `receive_async`, from one thread or task at a
    time. Close it, or use it in a `with`, to let the robot stop the work that nobody else wants.
    """

    def __init__(self, line: Line, read: Callable[[bytes], T | None]) -> None:
        self._line, self._read = line, read

    def receive(self, timeout_s: float | None = None) -> T | None:
        """The next message, or `None` if none comes in time. With 0 it does not wait."""
        return block(self._line.receive(self._read, timeout_s, may_block=True))

    async def receive_async(self, timeout_s: float | None = None) -> T | None:
        """The same. Cancelling it loses no message."""
        return await wait(self._line.receive(self._read, timeout_s))

    def close(self) -> None:
        self._line.close()

    def __iter__(self) -> Stream[T]:
        return self

    def __next__(self) -> T:
        return cast(T, self.receive())

    def __aiter__(self) -> Stream[T]:
        return self

    async def __anext__(self) -> T:
        return cast(T, await self.receive_async())

    def __enter__(self) -> Stream[T]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
