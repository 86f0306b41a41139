"""How long a Rust plugin takes to reload and to answer, and what faulty ones cost `people`."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import msgpack
import zmq

from ..harness import PROGRAM, ROOT, Host, connect, sample
from ..plugins import counter, drop

ROUND_TRIPS = 3000
RELOADS = 20
FAULTS = ("segfault", "abort", "hang", "memory", "flood", "chatter", "garbage", "undeclared")
WINDOW_S = 5


def main() -> None:
    built = Path(PROGRAM).with_name("libscenes.so")
    if not built.exists():
        subprocess.run(["cargo", "build", "--release", "-p", "scenes"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "robot.toml").write_text("[nodes.camera]\nkind = 'push'\n")
        host = Host(folder, folder / "robot.toml", "--quiet")
        try:
            host.wait_for("camera")
            measure(host, built)
        finally:
            host.stop()
        host = Host(folder / "faults", "--source", sample("single-face"), "--loop")
        try:
            measure_faults(host)
        finally:
            host.stop()


def measure_faults(host: Host) -> None:
    heard = host.listen("people/")
    for fault in FAULTS:
        drop(host, f"{fault}.so", counter(TIMEOUT_S=3.0))
    for fault in FAULTS:
        host.wait_for(fault, state="running")
    time.sleep(10)
    for title, faults in (("healthy", ()), ("failing at once", FAULTS)):
        heard.next("people/", 10)
        since = time.monotonic()
        for fault in faults:
            host.call(fault, "fail", how=fault)
        time.sleep(WINDOW_S)
        rate_hz = len(heard.on("people/", since)) / (time.monotonic() - since)
        print(f"people, with {len(FAULTS)} plugins {title}: {rate_hz:.1f} Hz")


def measure(host: Host, built: Path) -> None:
    control = connect(zmq.REQ, f"ipc://{host.state}/control.sock")

    def call(command: str) -> dict[str, dict[str, int]]:
        control.send(msgpack.packb({"v": 1, "node": "scenes", "command": command, "args": {}}))
        return msgpack.unpackb(control.recv())

    def reload() -> None:
        before = call("plugin.info")["ok"]["reloads"]
        shutil.copyfile(built, host.state / "plugins" / built.name)
        while call("plugin.info")["ok"]["reloads"] == before:
            time.sleep(0.002)

    shutil.copyfile(built, host.state / "plugins" / built.name)
    host.wait_for("scenes", state="running")
    # The plugin's own code refuses a lesson with no label, so this goes all the way and back.
    assert "label" in str(call("teach")["error"])
    report("round trip from a client, through the host", lambda: call("teach"), ROUND_TRIPS, 0, 0.5)
    report("the same, answered short of the plugin", lambda: call("ping"), ROUND_TRIPS, 0, None)
    report("first reload, from the start of the copy", reload, 1, 7, 300)
    report("later reloads", reload, RELOADS, 0.53, 300)


def report(
    title: str, act: Callable[[], object], times: int, rest_s: float, target_ms: float | None
) -> None:
    taken_ms = []
    for _ in range(times):
        if rest_s:
            time.sleep(rest_s)
        started = time.perf_counter()
        act()
        taken_ms.append((time.perf_counter() - started) * 1000)
    target = f" (target: under {target_ms} ms)" if target_ms else ""
    print(
        f"{title}: median {statistics.median(taken_ms):.3g} ms, worst {max(taken_ms):.3g}{target}"
    )
