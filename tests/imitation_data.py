"""Folders for `attune eval imitation`, made of links to the public data and crops of it."""

from collections.abc import Iterable
from pathlib import Path

import cv2

from .harness import DATA, sample


def linked(folder: Path, files: Iterable[tuple[str, Path]]) -> Path:
    folder.mkdir()
    for name, file in files:
        (folder / name).symlink_to(file.resolve())
    return folder


def yale(folder: Path, subjects: Iterable[int]) -> Path:
    files = (file for number in subjects for file in DATA.glob(f"yale/subject{number:02}_*"))
    return linked(folder, ((file.name, file) for file in files))


def ravdess(folder: Path, fold: int, folds: int) -> tuple[Path, Path]:
    """The neutral and surprised takes, dealt in order of name: those to learn, and this fold."""
    takes = [
        (f"actor_{expression}_{file.name}", file)
        for code, expression in (("01", "neutral"), ("08", "surprised"))
        for file in sorted(DATA.glob(f"ravdess/0?-01-{code}-*"))
    ]
    tested = takes[fold::folds]
    learned = [take for take in takes if take not in tested]
    name = f"{fold}-of-{folds}"
    return linked(folder / f"not-{name}", learned), linked(folder / name, tested)


def empty_scenes(folder: Path) -> Path:
    """Real frames, and parts of frames, that have nobody in them."""
    whole = (0.0, 0.0, 1.0, 1.0)
    room = DATA / "clips/one_by_one.mp4"
    scenes = [
        (room, whole),
        (room, (0.0, 0.0, 0.5, 0.67)),
        (room, (0.33, 0.12, 0.83, 0.79)),
        (room, (0.5, 0.33, 1.0, 1.0)),
        (DATA / "clips/three_people.mp4", (0.75, 0.0, 1.0, 0.33)),
        (DATA / "actions/kth/person07_running_d3_uncomp.mp4", whole),
        (DATA / "actions/kth/person15_running_d1_uncomp.mp4", whole),
        (DATA / "actions/utd_mhad/a1_s1_t1_color.mp4", (0.0, 0.62, 0.37, 1.0)),
        (DATA / "actions/utd_mhad/a1_s1_t1_color.mp4", (0.63, 0.3, 1.0, 0.68)),
        (sample("no-face"), whole),
    ]
    folder.mkdir()
    for number, (clip, (x0, y0, x1, y1)) in enumerate(scenes):
        frame = cv2.VideoCapture(str(clip)).read()[1]
        height, width = frame.shape[:2]
        part = frame[int(y0 * height) : int(y1 * height), int(x0 * width) : int(x1 * width)]
        cv2.imwrite(str(folder / f"{number}.png"), part)
    return folder


def quick_game(album: Path) -> list[str]:
    """The flags for short turns, with a partner who is prompt and never wrong or away."""
    settings = {
        "partner.settings.pictures": album,
        "partner.settings.absence": 0,
        "partner.settings.mistakes": 0,
        "partner.settings.delay_s": "[0.2, 0.3]",
        "imitation.settings.turn_s": 1.5,
        "imitation.settings.reaction_s": 0.8,
    }
    return [f"--set=nodes.{key}={value}" for key, value in settings.items()]
