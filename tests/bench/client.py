"""What a `people` message costs in the Python client, beside bare pyzmq and msgpack."""

import asyncio
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable

import attune
import msgpack
import zmq
import zmq.asyncio

from ..harness import ROOT

MESSAGES, ROUNDS = 1000, 5
#: Long enough for the reader to wait for each one, as it does at a camera's pace.
INTERVAL_S = 0.001
#: Two people, one of them with a face and a body.
PEOPLE = (ROOT / "protocol/tests/golden/people.bin").read_bytes()


def publish(endpoint: str) -> None:
    socket = zmq.Context().socket(zmq.PUB)
    socket.bind(endpoint)
    while True:
        socket.send(PEOPLE)
        time.sleep(INTERVAL_S)


def subscribe(socket: zmq.Socket[bytes] | zmq.asyncio.Socket, endpoint: str) -> None:
    socket.conflate = True
    socket.subscribe(b"people/")
    socket.connect(endpoint)


def bare(endpoint: str) -> None:
    with zmq.Context().socket(zmq.SUB) as socket:
        subscribe(socket, endpoint)
        for _ in range(MESSAGES):
            msgpack.unpackb(socket.recv().partition(b"\0")[2])


def client(endpoint: str) -> None:
    with attune.Client(endpoint).people() as people:
        for _ in range(MESSAGES):
            next(people)


async def bare_async(endpoint: str) -> None:
    with zmq.asyncio.Context.instance().socket(zmq.SUB) as socket:
        subscribe(socket, endpoint)
        for _ in range(MESSAGES):
            msgpack.unpackb((await socket.recv()).partition(b"\0")[2])


async def client_async(endpoint: str) -> None:
    with attune.Client(endpoint).people() as people:
        for _ in range(MESSAGES):
            await anext(people)


READERS: dict[str, Callable[[str], None]] = {
    "bare pyzmq, blocking": bare,
    "the client, blocking": client,
    "bare pyzmq, asyncio": lambda endpoint: asyncio.run(bare_async(endpoint)),
    "the client, asyncio": lambda endpoint: asyncio.run(client_async(endpoint)),
}


def main() -> None:
    costs_us: dict[str, list[float]] = {name: [] for name in READERS}
    with tempfile.TemporaryDirectory() as folder:
        endpoint = f"ipc://{folder}/people"
        publisher = multiprocessing.Process(target=publish, args=(endpoint,), daemon=True)
        publisher.start()
        for _ in range(ROUNDS):
            for name, read in READERS.items():
                began = time.process_time()
                read(endpoint)
                costs_us[name].append((time.process_time() - began) / MESSAGES * 1e6)
        publisher.kill()
    for name, costs in costs_us.items():
        print(f"{name}: {statistics.median(costs):.0f} µs of CPU time a message")
