"""What the console costs its host, and how soon and how often a page shows a picture."""

import tempfile
import time
from pathlib import Path

from .. import harness
from ..browser import CONSOLE, Tablet, chromium
from .program import busy_cores

SECONDS = 8
COUNT_PICTURES = """(seconds) => new Promise((done) => {
    const frames = new Set();
    const look = () => frames.add(document.querySelector("[data-frame]")?.dataset.frame);
    setInterval(look, 10);
    setTimeout(() => done(frames.size), seconds * 1000);
})"""


def measure(folder: Path, height: int) -> None:
    sized = ("-t", 10, "-vf", f"scale=-2:{height}", "-an", "-preset", "ultrafast")
    clip = harness.ffmpeg("-i", harness.sample("clip"), *sized, folder / "clip.mp4")
    host = harness.Host(folder / str(height), "--source", clip, "--loop", *CONSOLE)
    try:
        host.listen("people/").next("people/", 30)
        without = busy_cores(host.process.pid, SECONDS)
        with chromium() as browser:
            tablet, began = Tablet(browser), time.monotonic()
            page = tablet.open(host, "live")
            page.wait_for_selector("canvas")
            shown_s = time.monotonic() - began
            watched = busy_cores(host.process.pid, SECONDS)
            pictures = page.evaluate(COUNT_PICTURES, SECONDS)
    finally:
        host.stop()
    print(
        f"console at {height}p: first picture after {shown_s:.2f} s, {pictures / SECONDS:.0f} a"
        f" second; the host takes {watched:.2f} cores, and {without:.2f} with no browser"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for height in (360, 1080):
            measure(Path(name), height)
