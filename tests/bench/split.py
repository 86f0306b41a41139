"""What a second computer costs, and how soon results resume after each kind of outage."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from .. import harness, test_outages
from ..robot import Robot, best_network

SECONDS = 15


def latencies_ms(listener: harness.Listener) -> list[float]:
    """From capture to this subscriber."""
    listener.next("people/", 60)
    since, wall_ahead = time.monotonic(), time.time() - time.monotonic()
    time.sleep(SECONDS)
    heard = zip(listener.times("people/", since), listener.on("people/", since), strict=False)
    return [(at + wall_ahead) * 1e3 - message["captured_ns"] / 1e6 for at, message in heard]


def summary(latencies: list[float]) -> str:
    median, worst = statistics.median(latencies), statistics.quantiles(latencies, n=100)[-1]
    fps = len(latencies) / SECONDS
    return f"median {median:.1f} ms, 99th percentile {worst:.1f} ms, {fps:.1f} fps"


def vga_clip(folder: Path) -> Path:
    """The sample clip at 640x480 and 30 frames a second."""
    vga = ("-vf", "crop=ih*4/3:ih,scale=640:480,setpts=N/30/TB", "-r", 30, "-crf", 18, "-an")
    return harness.ffmpeg("-i", harness.sample("clip"), *vga, folder / "clip.mp4")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = vga_clip(folder)

        single = harness.Host(folder / "single", "--source", clip, "--loop")
        try:
            print("one host:", summary(latencies_ms(single.listen("people/"))))
        finally:
            single.stop()

        for fallback in (False, True):
            pair = Robot(folder, best_network(), clip, fallback=fallback)
            try:
                pair.start_both()
                (measure_takeover if fallback else measure_link)(pair)
            finally:
                pair.close()


def measure_link(pair: Robot) -> None:
    latencies = latencies_ms(pair.heard)
    rates = []
    for _ in range(SECONDS):
        time.sleep(1)
        link = pair.link()
        rates.append(link["sent_mbit_s"] + link["received_mbit_s"])
    print(f"two hosts: {summary(latencies)}, at most {max(rates):.1f} Mbit/s")
    outages: dict[str, Callable[[Robot], None]] = test_outages.OUTAGES
    for name, outage in outages.items():
        outage(pair)
        print(f"{name}: results resume after {pair.wait_for_people():.2f} s")


def measure_takeover(pair: Robot) -> None:
    time.sleep(2)
    pair.hosts["gpu"].process.kill()
    print(f"kill gpu, with a fallback: results resume after {pair.wait_for_people():.2f} s")
