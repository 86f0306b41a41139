"""Measures the layers of the body landmark network, for running it in int8.

Usage: calibrate_body.py OUTPUT.toml VIDEO...
Needs mediapipe 0.10.14, which finds the bodies and holds the network, and ai-edge-litert.
"""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

Channels = NDArray[np.float64]

NETWORK = Path(mp.__file__).parent / "modules/pose_landmark/pose_landmark_full.tflite"
SIDE_PX = 256
CROPS_PER_VIDEO = 8
# Rounding in the first two layers doubles the error, and the head is too small to gain from int8.
# The first tensor named here is therefore computed in float, and only then rounded.
FIRST_TENSOR, LAST_TENSOR = 205, 300
# Clipping the rare values beyond this leaves finer steps for the rest.
REACH_DEVIATIONS = 9


def crop(
    frame: NDArray[np.uint8], centre: NDArray[np.float64], side_px: float, angle_deg: float
) -> NDArray[np.uint8]:
    turn = cv2.getRotationMatrix2D(tuple(centre), angle_deg, SIDE_PX / side_px)
    crop_from_frame = np.asarray(turn, np.float64)
    crop_from_frame[:, 2] += SIDE_PX / 2 - centre
    return np.asarray(cv2.warpAffine(frame, crop_from_frame, (SIDE_PX, SIDE_PX)), np.uint8)


def body_crops(videos: list[str], rng: np.random.Generator) -> Iterator[NDArray[np.uint8]]:
    """RGB crops around the hips, as loosely placed as a tracker's."""
    with mp.solutions.pose.Pose(static_image_mode=True) as pose:
        for path in videos:
            video = cv2.VideoCapture(path)
            for share in rng.random(CROPS_PER_VIDEO):
                video.set(cv2.CAP_PROP_POS_FRAMES, int(share * video.get(cv2.CAP_PROP_FRAME_COUNT)))
                was_read, bgr = video.read()
                if not was_read:
                    continue
                frame = np.ascontiguousarray(bgr[..., ::-1], np.uint8)
                if found := pose.process(frame).pose_landmarks:
                    points = np.array([(p.x, p.y) for p in found.landmark]) * frame.shape[1::-1]
                    hips = points[23:25].mean(axis=0)
                    reach_px = float(np.linalg.norm(points[:25] - hips, axis=1).max())
                    yield crop(frame, hips, reach_px * rng.uniform(2.7, 3.5), rng.uniform(-12, 12))


def open_network() -> tuple[Interpreter, list[int]]:
    """The network, and the tensors to measure: the sums and convolutions behind its landmarks."""
    network = Interpreter(str(NETWORK), experimental_preserve_all_tensors=True)
    network.allocate_tensors()
    needed = {o["index"] for o in network.get_output_details() if o["name"] == "Identity"}
    measured = []
    for operator in reversed(network._get_ops_details()):
        if (output := int(operator["outputs"][0])) in needed:
            needed.update(operator["inputs"])
            if operator["op_name"] in ("ADD", "CONV_2D", "DEPTHWISE_CONV_2D"):
                measured.append(output)
    return network, sorted(index for index in measured if FIRST_TENSOR <= index <= LAST_TENSOR)


def measure(videos: list[str]) -> tuple[dict[int, Channels], dict[int, Channels]]:
    """Each channel's mean and, for tensors that no ReLU6 bounds, its reach from that mean."""
    network, tensors = open_network()
    moments: dict[int, list[list[Channels]]] = {index: [] for index in tensors}
    for picture in body_crops(videos, np.random.default_rng(0)):
        network.set_tensor(0, picture[None].astype(np.float32) / 255)
        network.invoke()
        for index, seen in moments.items():
            values = network.get_tensor(index)
            values = values.reshape(-1, values.shape[-1])
            seen.append([values.min(0), values.max(0), values.mean(0), (values**2).mean(0)])
    means, reaches = {}, {}
    for index, seen in moments.items():
        lows, highs, averages, squares = np.array(seen, np.float64).swapaxes(0, 1)
        means[index] = mean = averages.mean(0)
        if lows.min() < 0:
            deviation = np.sqrt(np.maximum(squares.mean(0) - mean**2, 1e-6))
            furthest = np.maximum(highs.max(0) - mean, mean - lows.min(0))
            reaches[index] = np.minimum(furthest, REACH_DEVIATIONS * deviation)
    return means, reaches


def steps(reach: Channels, reaches: dict[int, Channels]) -> Channels:
    """Tensors of one width are summed with each other, so their steps keep one proportion."""
    widest = np.max([other for other in reaches.values() if len(other) == len(reach)], axis=0)
    proportions = np.maximum(widest / widest.max(), 1 / 16)
    return np.asarray(proportions * (reach / proportions).max() / 127)


def main(output: str, *videos: str) -> None:
    means, reaches = measure(list(videos))
    lines = [
        "# Written by models/training/calibrate_body.py.",
        "version = 1",
        f'sha256 = "{hashlib.sha256(NETWORK.read_bytes()).hexdigest()}"',
    ]
    for index, mean in means.items():
        lines += ["", f"[tensors.{index}]", f"means = {mean.round(2).tolist()}"]
        if index in reaches:
            lines.append(f"steps = {steps(reaches[index], reaches).round(5).tolist()}")
    Path(output).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
