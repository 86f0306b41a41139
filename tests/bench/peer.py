"""MediaPipe 0.10.14: the reference for keypoints, and the peer for speed."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
from mediapipe.python.solutions import face_mesh, pose

# MediaPipe's number for each COCO keypoint.
COCO = {"nose": 0, "left_eye": 2, "right_eye": 5, "left_ear": 7, "right_ear": 8} | {
    f"{side}_{part}": left + offset
    for part, left in {
        "shoulder": 11,
        "elbow": 13,
        "wrist": 15,
        "hip": 23,
        "knee": 25,
        "ankle": 27,
    }.items()
    for offset, side in enumerate(("left", "right"))
}

Skeleton = dict[str, tuple[float, float, float]]


def rgb_frames(clip: Path) -> Iterator[Any]:
    video = cv2.VideoCapture(str(clip))
    while (read := video.read())[0]:
        frame = cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)
        # MediaPipe copies any frame that could still be written to.
        frame.flags.writeable = False
        yield frame


def skeletons(clip: Path) -> Iterator[Skeleton | None]:
    with pose.Pose(model_complexity=1) as tracker:
        for frame in rgb_frames(clip):
            found = tracker.process(frame).pose_landmarks
            points = found and {name: found.landmark[number] for name, number in COCO.items()}
            yield points and {name: (it.x, it.y, it.visibility) for name, it in points.items()}


def live(clip: Path, fps: float) -> list[float]:
    """The milliseconds that each frame takes when frames come at a camera's pace."""
    taken = []
    with face_mesh.FaceMesh(max_num_faces=1) as faces, pose.Pose(model_complexity=1) as body:
        for frame in rgb_frames(clip):
            began = time.monotonic()
            faces.process(frame)
            body.process(frame)
            taken.append((time.monotonic() - began) * 1000)
            time.sleep(max(0, began + 1 / fps - time.monotonic()))
    # The first frames load the models and find the person.
    return taken[10:]


def cpu_seconds(clips: list[Path]) -> float:
    """For face mesh and pose on every frame, on all threads, without start-up or decoding."""
    total = 0.0
    for clip in clips:
        frames = list(rgb_frames(clip))
        with face_mesh.FaceMesh(max_num_faces=1) as faces, pose.Pose(model_complexity=1) as body:
            # The graphs load their models on the first frame, which is start-up.
            blank = frames[0] * 0
            faces.process(blank)
            body.process(blank)
            started = time.process_time()
            for frame in frames:
                faces.process(frame)
                body.process(frame)
            total += time.process_time() - started
    return total


if __name__ == "__main__":
    live(Path(sys.argv[1]), 1000)
    # The peak, in megabytes. `getrusage` would count the parent's too.
    print(int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024)
