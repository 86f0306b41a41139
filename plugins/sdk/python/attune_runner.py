"""The child process of a Python plugin: the other end of runtime/src/plugin/line.rs."""

from __future__ import annotations

import faulthandler
import os
import signal
import socket
import struct
import sys
import threading
import traceback
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attune_plugin
from attune_plugin import Message, Plugin

try:
    import msgpack
except ImportError:
    # pip's slower copy lets a first plugin run in an interpreter that has nothing installed.
    from pip._vendor import msgpack  # type: ignore[no-redef]

OK, ERROR, FATAL = range(3)
SIZES = struct.Struct("<II")


def pack(value: Any) -> bytes:
    def plain(other: Any) -> Any:
        if hasattr(other, "tolist"):
            return other.tolist()
        raise TypeError(f"a message cannot hold a {type(other).__name__}")

    return msgpack.packb(value, default=plain)


def as_array(fields: Message) -> Any:
    if fields.keys() != {"width", "height", "format", "pixels"} or fields["format"] == "jpeg":
        return fields
    import numpy

    shape = (fields["height"], fields["width"], *(() if fields["format"] == "grey" else (3,)))
    return numpy.frombuffer(fields["pixels"], numpy.uint8).reshape(shape).copy()


class Line:
    def __init__(self) -> None:
        self.socket = socket.socket(fileno=int(os.environ.pop("ATTUNE_PLUGIN_LINE")))
        self.socket.set_inheritable(False)
        self.reader = self.socket.makefile("rb")

    def receive(self) -> tuple[Message, bytes]:
        sizes = self.reader.read(SIZES.size)
        if not sizes:
            os._exit(0)
        header_size, body_size = SIZES.unpack(sizes)
        return msgpack.unpackb(self.reader.read(header_size)), self.reader.read(body_size)

    def send(self, header: Message, body: bytes) -> None:
        packed = pack(header)
        self.socket.sendall(SIZES.pack(len(packed), len(body)) + packed + body)


class Turn:
    def __init__(self, line: Line, request: Message) -> None:
        self.line = line
        self.now_ns: int = request["now_ns"]
        self.wanted: list[str] = request["wanted"]
        self.wake_ns: int | None = None
        self.checkpoint = False
        self.trouble: str | None = None

    def publish(self, topic: str, message: Mapping[str, Any]) -> None:
        if threading.current_thread() is not threading.main_thread():
            raise RuntimeError("publish from `message`, `tick` or `command`, not from a thread")
        self.line.send({"publish": topic}, pack(message))

    def finish(self, status: int, answer: bytes) -> None:
        asked = {"wake_ns": self.wake_ns, "checkpoint": self.checkpoint, "trouble": self.trouble}
        self.line.send({"done": {"status": status, **asked}}, answer)


def load(copy: str, origin: str) -> None:
    """Runs the private copy under the original's name, for tracebacks and for its imports."""
    # Last, or a plugin called `random.py` would break all the others in its folder.
    sys.path.append(os.path.dirname(origin))
    module = sys.modules["plugin"] = types.ModuleType("plugin")
    module.__file__ = origin
    exec(compile(Path(copy).read_bytes(), origin, "exec", dont_inherit=True), module.__dict__)
    if not attune_plugin.exported:
        raise ImportError("the file does not end with `attune.export(TheClass)`")


def describe(plugin: type[Plugin]) -> Message:
    keys = "name version about settings state_version also_restores state_holds_pixels on_demand"
    descriptor = {key: getattr(plugin, key) for key in [*keys.split(), "limits"]}
    for key, main in (("inputs", "topic"), ("outputs", "topic"), ("commands", "name")):
        descriptor[key] = [{main: it} if isinstance(it, str) else it for it in getattr(plugin, key)]
    return descriptor


class Runner:
    plugin: Plugin

    def __init__(self, code: Message) -> None:
        self.code = code

    def call(self, call: Message, body: bytes, turn: Turn) -> bytes:
        kind = call["call"]
        if kind == "describe":
            if not attune_plugin.exported:
                load(self.code["copy"], self.code["origin"])
            return pack(describe(attune_plugin.exported[-1]))
        if kind == "create":
            setup = msgpack.unpackb(body)
            self.plugin = new = attune_plugin.exported[-1]()
            new.node, new.source, new.live = setup["name"], setup["source"], setup["live"]
            new.folder, new.base = Path(setup["folder"]), Path(setup["base"])
            new.settings = setup["settings"]
        self.plugin._turn = turn
        if kind == "save":
            return memoryview(self.plugin.save()).tobytes()
        if kind == "command":
            return pack(self.plugin.command(call["name"], msgpack.unpackb(body)))
        if kind == "message":
            self.plugin.message(call["topic"], msgpack.unpackb(body, object_hook=as_array))
        elif kind == "restore":
            self.plugin.restore(call["version"], body)
        else:
            getattr(self.plugin, kind)()
        return b""


def main() -> None:
    faulthandler.enable()
    # A service manager signals every process at once, and the host has yet to save our state.
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    line = Line()
    runner = Runner(line.receive()[0])
    while True:
        request, body = line.receive()
        turn = Turn(line, request)
        try:
            status, answer = OK, runner.call(request["call"], body, turn)
        except Exception as error:
            traceback.print_exc()
            status = FATAL if isinstance(error, MemoryError) else ERROR
            answer = f"{type(error).__name__}: {error}".encode(errors="replace")
        turn.finish(status, answer)


if __name__ == "__main__":
    main()
