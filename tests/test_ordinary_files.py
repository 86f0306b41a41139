"""Each ordinary file gives what a clean one does, or a message that says why not."""

import shutil
import struct

import cv2
import numpy as np
import pytest

from .harness import analyze, attune, eventually, ffmpeg, json_lines
from .test_sources import HttpCamera

FRAMES = 6
# Each is a name, and how FFmpeg makes it from the clean clip.
VIDEOS = {
    "hevc.MOV": ("-c:v", "libx265", "-x265-params", "log-level=none", "-tag:v", "hvc1"),
    "ten bits.mp4": ("-c:v", "libx264", "-pix_fmt", "yuv420p10le"),
    "vp9.webm": ("-c:v", "libvpx-vp9", "-deadline", "realtime", "-b:v", "2M"),
    "été 100%d.mkv": (),
    "-a:b.AVI": ("-c:v", "mjpeg", "-q:v", 3),
    "odd.mkv": ("-vf", "scale=641:361", "-pix_fmt", "yuv444p"),
    "名前.ts": (),
}


def by_file(messages):
    files = {}
    for message in messages:
        files.setdefault(message["file"].rpartition("/")[2], []).append(message)
    return files


def assert_alike(message, clean, name):
    [person], [expected] = message["people"], clean["people"]
    assert person["face"]["box"] == pytest.approx(expected["face"]["box"], abs=0.02), name
    assert person["face"]["emotion"]["label"] == expected["face"]["emotion"]["label"], name
    assert person["body"], name


@pytest.fixture
def clean(man, tmp_path):
    return ffmpeg("-i", man, "-frames:v", FRAMES, "-s", "640x360", "-an", tmp_path / "clean.mp4")


def test_videos(clean, tmp_path):
    for name, options in VIDEOS.items():
        ffmpeg("-i", clean, *options, f"file:{tmp_path / name}")
    varying = ("-vf", "settb=1/1000,setpts=N*N*20", "-vsync", "vfr", "-enc_time_base", "1/1000")
    ffmpeg("-i", clean, *varying, tmp_path / "varying.mp4")
    for stray in ("notes.txt", "Thumbs.db", ".DS_Store", "._clean.mp4"):
        (tmp_path / stray).write_bytes(b"\0stray")

    files = by_file(analyze(tmp_path))
    assert set(files) == {*VIDEOS, "clean.mp4", "varying.mp4"}
    for name, messages in files.items():
        assert len(messages) == FRAMES, name
        assert_alike(messages[-1], files["clean.mp4"][-1], name)
    times_ms = [message["captured_ns"] / 1e6 for message in files["varying.mp4"]]
    # OpenCV gives no time for the frames that the decoder still held at the end.
    assert times_ms[:-2] == pytest.approx([20 * index**2 for index in range(FRAMES - 2)], abs=1)
    assert times_ms == sorted(set(times_ms))


def with_orientation(jpeg, orientation):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHII I", 8, 1, 0x112, 3, 1, orientation, 0)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def test_pictures(portrait, tmp_path):
    shutil.copy(portrait, tmp_path / "clean.png")
    colour = cv2.imread(str(portrait))
    variants = {
        "grey.png": cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY),
        "alpha.png": cv2.cvtColor(colour, cv2.COLOR_BGR2BGRA),
        "deep.png": colour.astype(np.uint16) * 257,
        "deep.tiff": colour.astype(np.uint16) * 257,
        "ÉTÉ %03d.JPEG": colour,
        "odd.bmp": cv2.resize(colour, (641, 361)),
        "web.webp": colour,
    }
    for name, picture in variants.items():
        (tmp_path / name).write_bytes(cv2.imencode(f".{name.split('.')[1]}", picture)[1])
    stored = {
        3: np.rot90(colour, 2),
        6: np.rot90(colour),
        8: np.rot90(colour, 3),
        2: colour[:, ::-1],
    }
    for orientation, picture in stored.items():
        jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
        (tmp_path / f"{orientation}.jpg").write_bytes(with_orientation(jpeg, orientation))

    files = by_file(analyze(tmp_path))
    assert len(files) == len(variants) + len(stored) + 1
    for name, [message] in files.items():
        assert_alike(message, files["clean.png"][0], name)


def resized_midway(man, folder, encoder, then):
    parts = [
        ffmpeg("-i", man, "-t", 1, "-an", "-s", size, "-c:v", *encoder, folder / f"{size}.mkv")
        for size in ("320x180", then)
    ]
    if "libvpx" not in encoder[0]:
        parts = [ffmpeg("-i", part, "-c", "copy", part.with_suffix(".ts")) for part in parts]
    (folder / "parts").write_text("".join(f"file '{part}'\n" for part in parts))
    joined = ("-f", "concat", "-safe", 0, "-i", folder / "parts", "-c", "copy")
    return ffmpeg(*joined, folder / f"resized{parts[0].suffix}")


@pytest.mark.parametrize(
    ("encoder", "then"),
    [
        (("libx264",), "640x360"),
        (("libx265", "-x265-params", "log-level=none"), "160x90"),
        (("libvpx-vp9", "-deadline", "realtime"), "640x360"),
        (("libvpx", "-deadline", "realtime"), "160x90"),
    ],
    ids=lambda value: value[0],
)
def test_a_resolution_that_changes_is_named(man, portrait, encoder, then, tmp_path):
    done = attune("analyze", resized_midway(man, tmp_path, encoder, then), portrait, check=False)
    assert done.returncode == 1
    assert f"resolution changes from 320x180 to {then}" in done.stderr
    *before, picture = json_lines(done.stdout)
    assert 8 <= len(before) <= 15
    assert all(message["people"] for message in [*before, picture])


def test_a_stream_whose_resolution_changes_is_opened_again(run, portrait, tmp_path):
    def jpeg(size):
        return ffmpeg("-i", portrait, "-s", size, tmp_path / "frame.jpg").read_bytes()

    camera = HttpCamera(jpeg("320x180"))
    try:
        heard = run("--source", camera.url).listen("people/")
        first = heard.next("people/", 3)
        camera.jpeg = jpeg("640x360")
        eventually(lambda: heard.on("people/")[-1]["frame"]["width"] == 640)
        assert_alike(heard.next("people/", 5), first, "stream")
    finally:
        camera.close()
