from __future__ import annotations

import os
import uuid
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Callable, Mapping, TypeVar

import msgpack
import zmq

from ._addresses import DEFAULT_RESULTS, Address, default_state, in_folder, in_key_file
from ._errors import Refused
from ._events import Gap, Tally, log_gap, log_restart
from ._line import Line
from ._messages import VERSION, Event, History, Message, People, decode
from ._stream import Stream
from ._waiting import Steps, block, wait

T = TypeVar("T")


class Client:
    """A robot. It need not be running yet, and any thread may use this.

    With no arguments it is the default `attune run` on this computer. Like the command line, it
    heeds `ATTUNE_STATE` and `ATTUNE_KEY`.

    Args:
        address: The host's `publish` address, if results are to come from there.
        state: The host's `--state` folder, which gives results, commands and pixels.
        key: A file from `attune keys`, to reach the robot over the network instead.
        via: Which of the key's hosts to connect to. By default, the first.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        state: str | os.PathLike[str] | None = None,
        key: str | os.PathLike[str] | None = None,
        via: str | None = None,
    ) -> None:
        if not (address or state):
            key = key or os.environ.get("ATTUNE_KEY")
        state = state or os.environ.get("ATTUNE_STATE")
        if key and address:
            raise ValueError("a key file has addresses of its own: choose among them with `via`")
        if key:
            self._at = in_key_file(Path(key), via)
        else:
            self._at = in_folder(Path(state or default_state()))
            if address or not state:
                self._at = self._at._replace(results=Address(address or DEFAULT_RESULTS))

    def people(self, source: str | None = None) -> Stream[People]:
        """Always the newest `people`, however slowly it is read. With several cameras, name one."""
        prefix = f"people/{source}\0" if source else "people/"
        return Stream(Line(self._at.results, zmq.SUB, [prefix], conflate=True), _body)

    def events(
        self,
        *kinds: str,
        on_gap: Callable[[Gap], object] = log_gap,
        on_restart: Callable[[], object] = log_restart,
    ) -> Stream[Event]:
        """Every event from now on, or those of some kinds, in order.

        While the stream is being read, `on_gap` is called where events were lost and `on_restart`
        where the host started again, which ends all earlier visits. Both log a warning by default.
        """
        prefixes = [f"events/{kind}\0" for kind in kinds] or ["events/"]
        tally = Tally(kinds, on_gap, on_restart)
        return Stream(Line(self._at.results, zmq.SUB, [*prefixes, _fresh_history()]), tally.read)

    def newest(self, topic: str, *, sensitive: bool = False) -> Stream[Message]:
        """Always the newest message of any one state topic. Pixels are `sensitive`."""
        return Stream(Line(self._outlet(sensitive), zmq.SUB, [f"{topic}\0"], conflate=True), _body)

    def every(self, *prefixes: str, sensitive: bool = False) -> Stream[tuple[str, Message]]:
        """Each topic and message, in order, of the topics that start with one of these."""
        return Stream(Line(self._outlet(sensitive), zmq.SUB, prefixes or [""]), decode)

    def call(
        self, node: str, command: str, args: Mapping[str, Any] | None = None, timeout_s: float = 10
    ) -> Any:
        """The result of a command to a node on any host. It is never sent twice.

        Raises `Refused` with the node's reason, or `TimeoutError`.
        """
        return block(self._call(node, command, args, timeout_s))

    async def call_async(
        self, node: str, command: str, args: Mapping[str, Any] | None = None, timeout_s: float = 10
    ) -> Any:
        return await wait(self._call(node, command, args, timeout_s))

    def history(self, timeout_s: float = 10) -> History:
        """The recent events, and who is present."""
        return block(self._history(timeout_s))

    async def history_async(self, timeout_s: float = 10) -> History:
        return await wait(self._history(timeout_s))

    def _outlet(self, sensitive: bool) -> Address:
        return self._at.sensitive if sensitive else self._at.results

    def _call(
        self, node: str, command: str, args: Mapping[str, Any] | None, timeout_s: float
    ) -> Steps[Any]:
        request = msgpack.packb(
            {"v": VERSION, "node": node, "command": command, "args": dict(args or {})}
        )
        # A socket of its own, so that a command that was given up on is not delivered later.
        line = Line(self._at.control, zmq.REQ)
        # A key may be refused this early, and `_only_answer` then says so.
        with suppress(zmq.Again):
            line.socket.send(request, zmq.NOBLOCK)
        reply = yield from _only_answer(line, msgpack.unpackb, timeout_s)
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["ok"]

    def _history(self, timeout_s: float) -> Steps[History]:
        line = Line(self._at.results, zmq.SUB, [_fresh_history()])
        return (yield from _only_answer(line, _body, timeout_s))


def _only_answer(line: Line, read: Callable[[bytes], T], timeout_s: float) -> Steps[T]:
    with closing(line):
        answer = yield from line.receive(read, timeout_s)
    if answer is None:
        raise TimeoutError(f"no answer from {line.endpoint} within {timeout_s} s")
    return answer


def _body(raw: bytes) -> Any:
    return decode(raw)[1]


def _fresh_history() -> str:
    return f"history/{uuid.uuid4().hex}\0"
