"""Write a plugin for attune: subclass `Plugin`, and end the file with `export(TheClass)`.

attune brings this module along, so it need not be installed.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Dict, Protocol, TypeVar  # noqa: UP035

# A Jetson Xavier has Python 3.8.
Message = Dict[str, Any]  # noqa: UP006
T = TypeVar("T")


class Turn(Protocol):
    """The call in progress."""

    now_ns: int
    wanted: list[str]
    wake_ns: int | None
    checkpoint: bool
    trouble: str | None

    def publish(self, topic: str, message: Mapping[str, Any]) -> None: ...


class Plugin:
    """The class attributes are the descriptor, and the methods up to `destroy` the life cycle.

    An exception in `message` or `command` refuses that one input, and the plugin goes on. One in
    `tick` or `save` has it restarted from its last checkpoint.
    """

    name = ""
    version = ""
    about = ""
    inputs: Sequence[str | Mapping[str, Any]] = ()
    outputs: Sequence[str | Mapping[str, Any]] = ()
    commands: Sequence[str | Mapping[str, Any]] = ()
    #: On the class, the defaults. On an instance, with the user's settings on top.
    settings: Mapping[str, Any] = {}
    state_version = 0
    also_restores: Sequence[int] = ()
    state_holds_pixels = False
    on_demand = False
    limits: Mapping[str, float] = {}

    #: The node's name, for which `{name}` stands in a topic.
    node: str
    #: The camera that it is for, for which `{source}` stands in a topic.
    source: str
    #: False in a replay or a check, where time is simulated and no device is to be used.
    live: bool
    #: For files of its own.
    folder: Path
    #: The folder of the configuration file, from which relative paths in the settings start.
    base: Path
    _turn: Turn

    def create(self) -> None:
        """In place of `__init__`."""

    def message(self, topic: str, message: Message) -> None:
        """Frames and face crops hold NumPy arrays: `message["value"]` is a frame's picture."""

    def tick(self) -> None:
        """Called once at the start, and after that when `wake_at` asks for it."""

    def command(self, name: str, args: Message) -> Any:
        """Gets declared commands only. What it returns is the reply."""

    def save(self) -> bytes:
        """All that has been learned."""
        return b""

    def restore(self, version: int, state: bytes) -> None:
        """Gets only `state_version`, or one of `also_restores`."""

    def destroy(self) -> None:
        """The last call, unless the plugin is killed."""

    @property
    def now_ns(self) -> int:
        """On the clock of the messages' `captured_ns`, and 0 before the first `tick`."""
        return self._turn.now_ns

    def publish(self, topic: str, message: Mapping[str, Any]) -> None:
        """NumPy numbers and arrays become numbers and lists. For a picture, see `image`."""
        self._turn.publish(topic, message)

    def attach(self, frame: Message, fields: Mapping[str | int, Mapping[str, Any]]) -> None:
        """Puts fields on people, by person id or face track. Declare the output `fields/{name}`."""
        people = [{"about": about, "fields": values} for about, values in fields.items()]
        about_frame = {key: frame[key] for key in ("source", "captured_ns")}
        self.publish("fields/{name}", {**about_frame, "people": people})

    def wants(self, topic: str) -> bool:
        """Whether anything subscribes to this output."""
        return topic in self._turn.wanted

    def wake_at(self, time_ns: int) -> None:
        """Asks for one `tick`, in place of any that was asked for before."""
        self._turn.wake_ns = int(time_ns)

    def wake_in(self, seconds: float) -> None:
        self.wake_at(self.now_ns + round(seconds * 1e9))

    def checkpoint(self) -> None:
        """Has the state saved as soon as this call returns."""
        self._turn.checkpoint = True

    def trouble(self, reason: str | None) -> None:
        """Shows the plugin as waiting, for this reason, until it is given `None`."""
        self._turn.trouble = reason or ""

    def background(self, work: Callable[[], T]) -> Future[T]:
        """Runs long work, such as training, on a thread. Look at the future in later calls.

        Offline it is done at once, so that a replay does not depend on the speed of the computer.
        """
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        if self.live:
            threading.Thread(target=run, daemon=True).start()
        else:
            run()
        return future


def image(pixels: Any, colours: str = "bgr") -> Message:
    """An 8-bit NumPy array, grey or with three channels, as a message carries it."""
    if pixels.dtype != "uint8":
        raise TypeError(f"a picture is uint8, not {pixels.dtype}")
    height, width = pixels.shape[:2]
    pixel_format = "grey" if pixels.ndim == 2 else colours
    return {"width": width, "height": height, "format": pixel_format, "pixels": pixels.tobytes()}


exported: list[type[Plugin]] = []


def export(plugin: type[Plugin]) -> None:
    """Goes on the last line, so that a half-written file is no plugin."""
    exported.append(plugin)
