"""One socket to a host."""

from __future__ import annotations

import os
import time
import uuid
import weakref
from contextlib import ExitStack
from typing import Callable, Sequence, TypeVar, cast

import zmq

from ._addresses import Address
from ._errors import Error, Refused
from ._waiting import Steps

T = TypeVar("T")

# These notice a host that lost power. ZMTP heartbeats would abort it once our queue is full.
KEEP_ALIVE = {
    zmq.TCP_KEEPALIVE: 1,
    zmq.TCP_KEEPALIVE_IDLE: 1,
    zmq.TCP_KEEPALIVE_INTVL: 1,
    zmq.TCP_KEEPALIVE_CNT: 5,
}
# As plain numbers, since pyzmq's enums are slow to look up and to combine.
NOBLOCK, EVENTS, POLLIN = int(zmq.NOBLOCK), int(zmq.EVENTS), int(zmq.POLLIN)


class Line:
    """ZeroMQ connects it in the background, and again after each outage."""

    def __init__(
        self, address: Address, kind: int, prefixes: Sequence[str] = (), conflate: bool = False
    ) -> None:
        self.endpoint = address.endpoint
        self._refusals: zmq.Socket[bytes] | None = None
        with ExitStack() as resources:
            self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
            resources.enter_context(self.socket)
            options = {zmq.LINGER: 0, zmq.CONFLATE: int(conflate), **KEEP_ALIVE}
            try:
                for option, value in options.items():
                    self.socket.set(option, value)
                for prefix in prefixes:
                    self.socket.subscribe(prefix)
                if address.keys:
                    self.socket.set(zmq.CURVE_PUBLICKEY, address.keys.public)
                    self.socket.set(zmq.CURVE_SECRETKEY, address.keys.secret)
                    self.socket.set(zmq.CURVE_SERVERKEY, address.keys.host)
                    self._refusals = _watch_for_refusal(self.socket, resources)
                self.socket.connect(_within_reach(self.endpoint, resources))
            except (zmq.ZMQError, OSError) as error:
                raise Error(f"cannot connect to {self.endpoint}: {error}") from error
            #: Also called when the line is dropped, but not at exit: a thread may still be in it.
            self.close = weakref.finalize(self, resources.pop_all().close)
            self.close.atexit = False
        # After `_take` has given `None`, one of these turns readable when there may be more.
        self._descriptors = [
            cast(int, it.get(zmq.FD)) for it in (self.socket, self._refusals) if it
        ]

    def receive(
        self, read: Callable[[bytes], T | None], timeout_s: float | None, may_block: bool = False
    ) -> Steps[T | None]:
        """The first thing that `read` makes of a message, or `None` when the time is up."""
        deadline = None if timeout_s is None else time.monotonic() + timeout_s
        # With nothing else to watch for, the cheapest place to wait is inside ZeroMQ.
        flags = 0 if may_block and deadline is None and not self._refusals else NOBLOCK
        while True:
            while (raw := self._take(flags)) is not None:
                if (message := read(raw)) is not None:
                    return message
            left_s = None if deadline is None else deadline - time.monotonic()
            if left_s is not None and left_s <= 0:
                return None
            yield self._descriptors, left_s

    def _take(self, flags: int) -> bytes | None:
        try:
            return self.socket.recv(flags)
        except zmq.Again:
            # ZeroMQ never tries a refused key again, so waiting would be for ever.
            if self._refusals and cast(int, self._refusals.get(EVENTS)) & POLLIN:
                raise Refused(
                    f"{self.endpoint} refuses this key: it is not listed, or not an operator's"
                ) from None
            return None


def _watch_for_refusal(socket: zmq.Socket[bytes], resources: ExitStack) -> zmq.Socket[bytes]:
    monitor = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH, f"inproc://{uuid.uuid4()}")
    resources.enter_context(monitor)
    # This comes first, since a report to a closed monitor would block all of ZeroMQ.
    resources.callback(socket.disable_monitor)
    return monitor


def _within_reach(endpoint: str, resources: ExitStack) -> str:
    """A socket's path may have only 107 bytes, so a longer one goes through its open folder."""
    scheme, _, path = endpoint.partition("://")
    if scheme != "ipc" or len(os.fsencode(path)) <= zmq.IPC_PATH_MAX_LEN:
        return endpoint
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    resources.callback(os.close, folder)
    return f"ipc:///proc/self/fd/{folder}/{os.path.basename(path)}"
