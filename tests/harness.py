"""Runs the real program, and talks to it with nothing but stock pyzmq and msgpack."""

import functools
import json
import os
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import msgpack
import pytest
import zmq

ROOT = Path(__file__).parent.parent
PROGRAM = os.environ.get("ATTUNE_PROGRAM", str(ROOT / "target/debug/attune"))
DATA = ROOT.parent / "shared/data"
PATIENCE_S = 30

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


def attune(*arguments, check=True, env=None, **options):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=1800,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert "panicked" not in done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def refusal(*arguments, **options):
    """The message with which the program fails."""
    done = attune(*arguments, check=False, **options)
    assert done.returncode == 1, done
    return done.stderr


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def analyze(*arguments):
    return json_lines(attune("analyze", *arguments).stdout)


@functools.cache
def sample(name):
    return Path(attune("models", "path", f"sample-{name}").stdout.strip())


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)
    return arguments[-1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return outcome


def connect(kind, endpoint, **options):
    client = zmq.Context.instance().socket(kind)
    for name, value in {"linger": 0, "rcvtimeo": PATIENCE_S * 1000, **options}.items():
        setattr(client, name, value)
    client.connect(endpoint)
    return client


def decode(message):
    topic, _, payload = message.partition(b"\0")
    return topic.decode(), msgpack.unpackb(payload)


class Listener:
    """Collects, in the background, every message that starts with one of these prefixes."""

    def __init__(self, endpoint, *prefixes, **options):
        self.heard = []
        self._socket = connect(zmq.SUB, endpoint, reconnect_ivl=10, **options)
        for prefix in prefixes:
            self._socket.subscribe(prefix)
        self._closing = False
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def _listen(self):
        while (is_ready := self._socket.poll(50)) or not self._closing:
            if is_ready:
                self.heard.append((*decode(self._socket.recv()), time.monotonic()))
            if self._closing and time.monotonic() > self._closing + 0.1:
                break
        self._socket.close()

    def on(self, prefix, since=0.0):
        return [body for topic, body, at in self.heard if topic.startswith(prefix) and at >= since]

    def times(self, prefix, since=0.0):
        return [at for topic, _, at in self.heard if topic.startswith(prefix) and at >= since]

    def next(self, prefix, count=1):
        now = time.monotonic()
        eventually(lambda: len(self.on(prefix, now)) >= count)
        return self.on(prefix, now)[count - 1]

    def close(self):
        self._closing = self._closing or time.monotonic()
        self._thread.join()


class Host:
    def __init__(self, folder, *arguments, endpoint=None, wrapper=()):
        self.state = folder / "state"
        self.endpoint = endpoint or f"tcp://127.0.0.1:{free_port()}"
        self._log = folder / "log"
        self._listeners = []
        folder.mkdir(exist_ok=True)
        command = [PROGRAM, "run", "--state", self.state, "--publish", self.endpoint, *arguments]
        with self._log.open("a") as log:
            self.process = subprocess.Popen([*wrapper, *map(str, command)], stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def listen(self, *prefixes, endpoint=None, **options):
        self._listeners.append(Listener(endpoint or self.endpoint, *prefixes, **options))
        return self._listeners[-1]

    def ask(self, request):
        folder = eventually(lambda: self.state.is_dir() and os.open(self.state, os.O_RDONLY))
        try:
            with connect(zmq.REQ, f"ipc:///proc/self/fd/{folder}/control.sock") as control:
                control.send(request)
                return msgpack.unpackb(control.recv())
        finally:
            os.close(folder)

    def call(self, node, command, /, **args):
        return self.ask(msgpack.packb({"v": 1, "node": node, "command": command, "args": args}))

    def nodes(self):
        return {node["name"]: node for node in self.call("host", "status")["ok"]["nodes"]}

    def wait_for(self, name, **expected):
        return eventually(lambda: expected.items() <= self.nodes().get(name, {}).items())

    def resident_mb(self):
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.wait()

    def wait(self):
        code = self.process.wait(PATIENCE_S)
        for listener in self._listeners:
            listener.close()
        return code


def short_recording(host, file):
    """Of `people`, with at least one message however busy the machine is."""

    def record():
        file.unlink(missing_ok=True)
        attune("record", file, "people/", "--duration", 0.3, "--state", host.state)
        return b"people/" in file.read_bytes()

    eventually(record)


def people_in(messages):
    return [person for message in messages for person in message["people"]]


def ids_in(messages):
    return {person["id"] for person in people_in(messages)}


def assert_visits_are_closed(listener):
    arrived, left = (listener.on(f"events/{kind}") for kind in ("arrived", "left"))
    assert arrived
    assert len({event["person"] for event in arrived}) == len(arrived)
    assert sorted(event["person"] for event in arrived) == sorted(event["person"] for event in left)
    for events in (arrived, left):
        assert [event["seq"] for event in events] == list(range(len(events)))
