"""The only difference between blocking and asyncio.

Whatever has to wait is written once, as a generator that yields what it is waiting for.
"""

from __future__ import annotations

import asyncio
import select
from typing import Generator, List, Optional, Tuple, TypeVar

T = TypeVar("T")
#: Until one of these descriptors is readable, but no longer than so many seconds.
Wait = Tuple[List[int], Optional[float]]
Steps = Generator[Wait, None, T]


def block(steps: Steps[T]) -> T:
    try:
        while True:
            descriptors, timeout_s = next(steps)
            poll = select.poll()
            for descriptor in descriptors:
                poll.register(descriptor, select.POLLIN)
            poll.poll(timeout_s and timeout_s * 1000)
    except StopIteration as done:
        return done.value
    finally:
        steps.close()


async def wait(steps: Steps[T]) -> T:
    # A reader that is slower than its topic never has to wait, and would starve the other tasks.
    await asyncio.sleep(0)
    try:
        while True:
            await _readable(*next(steps))
    except StopIteration as done:
        return done.value
    finally:
        steps.close()


async def _readable(descriptors: list[int], timeout_s: float | None) -> None:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    timer = None if timeout_s is None else loop.call_later(timeout_s, woken.set)
    for descriptor in descriptors:
        loop.add_reader(descriptor, woken.set)
    try:
        await woken.wait()
    finally:
        for descriptor in descriptors:
            loop.remove_reader(descriptor)
        if timer:
            timer.cancel()
