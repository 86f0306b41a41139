"""A live host: latency beside MediaPipe's, start-up, memory, three people and many subscribers."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import zmq

from .. import harness
from . import peer
from .program import busy_cores, family
from .split import SECONDS, latencies_ms, summary, vga_clip

FPS = 30


def percentiles(values: list[float]) -> tuple[float, float]:
    return statistics.median(values), statistics.quantiles(values, n=100)[-1]


def memory_mb(pid: int, key: str) -> float:
    return (
        int(Path(f"/proc/{pid}/smaps_rollup").read_text().split(f"\n{key}:")[1].split()[0]) / 1024
    )


def one_person(folder: Path, clip: Path) -> None:
    began = time.monotonic()
    host = harness.Host(folder / "one", "--source", clip, "--loop")
    try:
        heard = host.listen("people/")
        harness.eventually(lambda: harness.people_in(heard.on("people/")))
        print(f"start to first result: {heard.times('people/')[0] - began:.2f} s")
        ours = percentiles(latencies_ms(heard))
        # Libraries that the host shares with its plugins count once.
        own, *plugins = family(host.process.pid)
        our_mb = memory_mb(own, "Rss") + sum(memory_mb(it, "Anonymous") for it in plugins)

        many = [harness.connect(zmq.SUB, host.endpoint, rcvhwm=1, subscribe=b"") for _ in range(50)]
        reading = [sys.executable, "-c", READERS, host.endpoint]
        with subprocess.Popen(reading) as readers:
            print("with 100 more subscribers, 50 stalled:", summary(latencies_ms(heard)))
            readers.kill()
        for stalled in many:
            stalled.close()
    finally:
        host.stop()

    theirs = percentiles(peer.live(clip, FPS))
    for name, our_ms, their_ms in zip(("median", "99th percentile"), ours, theirs, strict=True):
        print(
            f"capture to subscriber, {name}: attune {our_ms:.1f} ms,"
            f" MediaPipe {their_ms:.1f} ms a frame, ratio {our_ms / their_ms:.2f}"
        )
    alone = [sys.executable, "-m", peer.__name__, str(clip)]
    their_mb = float(subprocess.run(alone, check=True, capture_output=True).stdout)
    print(f"resident memory: attune {our_mb:.0f} MB, MediaPipe {their_mb:.0f} MB")


READERS = """
import sys, zmq
readers = [zmq.Context.instance().socket(zmq.SUB) for _ in range(50)]
for reader in readers:
    reader.subscribe("people/")
    reader.connect(sys.argv[1])
while True:
    for reader in readers:
        reader.recv()
"""


def three_people(folder: Path) -> None:
    """To and fro, so that the loop has no cut. Every frame differs from the last."""
    there_and_back = "split[a][b];[b]reverse[c];[a][c]concat,scale=640:360,framerate=30"
    original = harness.DATA / "clips/three_people.mp4"
    clip = harness.ffmpeg("-i", original, "-filter_complex", there_and_back, folder / "three.mp4")
    state = ("--state", folder / "three/state")
    harness.attune("models", "fetch", "face-identity", "--from", harness.DATA.parent / "models")
    harness.attune("people", "enroll", "someone", harness.sample("single-face"), *state)
    for label in ("a1", "a4"):
        shown = sorted(harness.DATA.glob(f"actions/utd_mhad/{label}_s1_t[12]*"))
        harness.attune("actions", "teach", label, *shown, *state)
    host = harness.Host(folder / "three", "--source", clip, "--loop")
    try:
        heard = host.listen("people/", "bodies/")
        heard.next("people/", 30)
        began, cores = time.monotonic(), busy_cores(host.process.pid, SECONDS)
        messages = heard.on("people/", began)
        print(
            f"{len(harness.people_in(messages)) / len(messages):.1f} people, identity, actions:"
            f" {len(messages) / SECONDS:.1f} fps,"
            f" skeletons at {len(heard.on('bodies/', began)) / SECONDS:.1f} fps, {cores:.2f} cores"
        )
    finally:
        host.stop()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        one_person(Path(name), vga_clip(Path(name)))
        if harness.DATA.is_dir():
            three_people(Path(name))
