"""CPU time a frame for one person, beside MediaPipe's on the same frames."""

import statistics
import tempfile
import time
from pathlib import Path

import cv2

from ..harness import DATA, PROGRAM, sample
from . import peer
from .program import cpu_seconds

ROUNDS = 3


def decode(clips: list[Path]) -> tuple[int, float]:
    """How many frames there are, and the CPU time that OpenCV takes to decode them."""
    started, frames = time.process_time(), 0
    for clip in clips:
        video = cv2.VideoCapture(str(clip))
        while video.read()[0]:
            frames += 1
    return frames, time.process_time() - started


def start_up_seconds() -> float:
    """Loading everything and, as the peer also may, looking at one blank picture."""
    with tempfile.TemporaryDirectory() as folder:
        blank = Path(folder) / "blank.pgm"
        blank.write_bytes(b"P5 64 64 255\n" + bytes(64 * 64))
        return cpu_seconds(PROGRAM, "analyze", blank)


def compare(name: str, clips: list[Path]) -> None:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        frames, decoding = decode(clips)
        whole = cpu_seconds(PROGRAM, "analyze", *clips)
        ours.append((whole - start_up_seconds() - decoding) / frames * 1000)
        theirs.append(peer.cpu_seconds(clips) / frames * 1000)
    our_ms, their_ms = statistics.median(ours), statistics.median(theirs)
    print(
        f"{name}, {frames} frames: attune {our_ms:.2f} ms of CPU a frame,"
        f" MediaPipe {their_ms:.2f} ms, ratio {our_ms / their_ms:.2f}"
    )


def main() -> None:
    compare("crying then laughing", [sample("clip")])
    if clips := sorted(DATA.glob("actions/utd_mhad/a?_s[24]_t1_*")):
        compare("UTD-MHAD", clips)
    else:
        print("UTD-MHAD: skipped, ../shared/data is absent")
