"""Scenes made from real faces, for the tests and the benchmark."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Picture = Any


def write_video(path: Path, frames: Iterable[Picture], fps: float) -> Path:
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(
            str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"HFYU"), fps, frame.shape[1::-1]
        )
        writer.write(frame)
    assert writer
    writer.release()
    return path


def strangers(data: Path, count: int) -> list[Picture]:
    """The middles of LFW pictures, each of another person. A face fills 5/8 of the width."""
    folders = sorted(path for path in (data / "lfw").iterdir() if path.is_dir())[:count]
    pictures: list[Picture] = [cv2.imread(str(min(folder.iterdir()))) for folder in folders]
    return [picture[35:235, 45:205] for picture in pictures]


def classroom(pupils: list[Picture], faces_px: list[int]) -> Picture:
    """1080p, in rows of five. `faces_px` is about how large a face is in each row."""
    room = np.full((1080, 1920, 3), 120, np.uint8)
    for seat, pupil in enumerate(pupils):
        row, column = divmod(seat, 5)
        scale = faces_px[row] / 100
        small = cv2.resize(pupil, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        top, left = 10 + 260 * row, 60 + 370 * column
        room[top : top + small.shape[0], left : left + small.shape[1]] = small
    return room


def turned(picture: Picture, box: list[float], yaw_deg: float, pitch_deg: float) -> Picture:
    """Turns the face in `box`, as if it were painted on a dome."""
    height, width = picture.shape[:2]
    x0, y0, x1, y1 = np.array(box) * [width, height, width, height]
    x, y = np.meshgrid(np.arange(width), np.arange(height))
    radius_squared = ((2 * x - x0 - x1) / (x1 - x0)) ** 2 + ((2 * y - y0 - y1) / (y1 - y0)) ** 2
    depth = 0.7 * (x1 - x0) * np.exp(-radius_squared)
    right, up = np.sin(np.radians([yaw_deg, pitch_deg]))
    source = np.dstack([x - depth * right, y + depth * up]).astype(np.float32)
    return cv2.remap(picture, source[..., 0], source[..., 1], cv2.INTER_LINEAR)


def export_fer_plus(data: Path, folder: Path) -> Path:
    """The test pictures on which most taggers agree, in a folder for each emotion."""
    names = json.loads((data / "fer2013/classes.json").read_text())["votes"]
    with np.load(data / "fer2013/public_test.npz") as test:
        for number, (image, votes) in enumerate(zip(test["images"], test["votes"], strict=True)):
            agreed = votes * (votes > 1)
            if agreed[:8].max() > agreed.sum() / 2:
                path = folder / names[agreed.argmax()] / f"{number}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(path), image)
    return folder
