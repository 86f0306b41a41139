"""What emotion costs for each face, and how small a face a classroom may have."""

import statistics
import tempfile
from pathlib import Path

import cv2

from ..harness import DATA, PROGRAM, analyze
from ..staging import classroom, strangers, write_video
from .program import cpu_seconds

ROUNDS = 3
FPS = 30
PUPILS = 20
FACES_ONLY = "[nodes.camera]\nsource = 0\n[nodes.faces]\n[nodes.people]\n"


def emotion_cost(folder: Path) -> None:
    """The same clip with and without the emotion node, so cutting and sending the crops counts."""
    pupils = strangers(DATA, PUPILS)
    room = cv2.vconcat([cv2.hconcat(pupils[row : row + 5]) for row in range(0, PUPILS, 5)])
    clip = write_video(folder / "wall.avi", [room] * 2 * FPS, FPS)
    without, with_emotion = folder / "without.toml", folder / "with.toml"
    without.write_text(FACES_ONLY)
    with_emotion.write_text(FACES_ONLY + "[nodes.emotion]\n")
    messages = analyze(clip, "--config", with_emotion)
    faces = sum(bool(it["face"]["emotion"]) for message in messages for it in message["people"])

    def spent(config: Path) -> float:
        return cpu_seconds(PROGRAM, "analyze", "--quiet", clip, "--config", config)

    extra = statistics.median(spent(with_emotion) - spent(without) for _ in range(ROUNDS))
    print(f"emotion at {FPS} fps: {extra / faces * 1000:.2f} ms of CPU a face, over {faces} faces")


def smallest_face(folder: Path) -> None:
    config = folder / "faces.toml"
    config.write_text(FACES_ONLY)
    for face_px in (80, 50, 40, 30):
        room = classroom(strangers(DATA, PUPILS), [face_px] * 4)
        last = analyze(write_video(folder / "room.avi", [room] * 11, 10), "--config", config)[-1]
        boxes = [person["face"]["box"] for person in last["people"]]
        height_px = statistics.median([1080 * (box[3] - box[1]) for box in boxes] or [0])
        print(f"1080p, faces {height_px:.0f} pixels high: {len(boxes)} of {PUPILS} after a second")


def main() -> None:
    if not DATA.is_dir():
        print("faces: skipped, ../shared/data is absent")
        return
    with tempfile.TemporaryDirectory() as folder:
        emotion_cost(Path(folder))
        smallest_face(Path(folder))
