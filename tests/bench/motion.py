"""What key frames and segment features are worth on UTD-MHAD, and what they cost.

`python -m tests.bench.motion FOLDER` keeps the program's outputs in FOLDER and reuses them.
One plain classifier judges every kind of input, so that only the input differs.
"""

import json
import resource
import subprocess
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..harness import DATA, PROGRAM

Matrix = NDArray[np.float64]
Line = dict[str, Any]

CLIPS = sorted((DATA / "actions/utd_mhad").glob("*.mp4"))
ACTIONS, SUBJECTS = np.array([[int(p[1:]) for p in c.name.split("_")[:2]] for c in CLIPS]).T
TEACHERS = (1, 3, 5, 7)
JOINTS = [
    f"{side}_{joint}"
    for joint in ("shoulder", "hip", "elbow", "wrist")
    for side in ("left", "right")
]


def run(folder: Path, name: str, *arguments: str) -> tuple[list[list[Line]], float]:
    """Each clip's lines, and the CPU seconds that all of them took."""
    kept = folder / f"{name}.json"
    if not kept.exists():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output = subprocess.check_output([PROGRAM, "-q", *arguments, *map(str, CLIPS)], text=True)
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        kept.write_text(json.dumps([output, cpu_s]))
    output, cpu_s = json.loads(kept.read_text())
    by_file = defaultdict(list)
    for line in map(json.loads, output.splitlines()):
        by_file[line["file"]].append(line)
    return list(by_file.values()), cpu_s


def poses(messages: list[Line]) -> dict[int, list[list[float]]]:
    """By frame."""
    return {
        message["frame"]["index"]: [person["body"]["keypoints"][joint][:2] for joint in JOINTS]
        for message in messages
        for person in message["people"][:1]
        if person["body"]
    }


def unrepeated(by_frame: dict[int, Any]) -> dict[int, Any]:
    pairs = pairwise([(-1, None), *by_frame.items()])
    return {frame: pose for (_, before), (frame, pose) in pairs if pose != before}


def statistics(by_frame: dict[int, Any]) -> Matrix:
    """The range of each joint, and how far it moves each way in each third of the clip."""
    frames, places = list(by_frame), np.array(list(by_frame.values())) * [4, 3]
    places -= places[:, :2].mean(1, keepdims=True)
    places /= np.linalg.norm(places[:, 2:4].mean(1), axis=1).mean()
    times = np.linspace(frames[0], frames[-1], 31)
    even = np.array([np.interp(times, frames, axis) for axis in places.reshape(len(frames), -1).T])
    thirds = np.diff(even).reshape(len(even), 3, -1)
    travel = [np.sqrt(np.maximum(way * thirds, 0).sum(2)).ravel() for way in (1, -1)]
    return np.concatenate([even.mean(1), even.min(1), even.max(1), *travel])


def distances(vectors: Any) -> Matrix:
    """Squared, in units of their mean among the teaching subjects."""
    products = np.array(vectors) @ np.array(vectors).T
    squares = np.diag(products)[:, None] + np.diag(products) - 2 * products
    teaching = np.isin(SUBJECTS, TEACHERS)
    return squares / squares[teaching][:, teaching].mean()


def accuracy(squares: Matrix, teachers: Any, pupils: Any) -> float:
    """Of kernel ridge regression from five examples a class, as a mean of ten draws."""
    kernel, random, scores = np.exp(-squares / 2), np.random.default_rng(0), []
    asked, labels = np.isin(SUBJECTS, pupils), np.unique(ACTIONS)
    pools = [np.flatnonzero((label == ACTIONS) & np.isin(SUBJECTS, teachers)) for label in labels]
    for _ in range(10):
        shown = np.concatenate([random.choice(pool, 5, replace=False) for pool in pools])
        gram = kernel[shown][:, shown] + 0.01 * np.eye(len(shown))
        weights = np.linalg.solve(gram, ACTIONS[shown, None] == labels)
        answers = labels[(kernel[asked][:, shown] @ weights).argmax(1)]
        scores.append((answers == ACTIONS[asked]).mean())
    return float(np.mean(scores))


def report(name: str, squares: Matrix, note: str = "") -> None:
    folds = [accuracy(squares, np.setdiff1d(TEACHERS, [one]), [one]) for one in TEACHERS]
    tested = accuracy(squares, TEACHERS, (2, 4))
    print(f"{name:32} teaching subjects {np.mean(folds):6.1%}  test subjects {tested:6.1%}  {note}")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    runs = {
        "analyze": ["analyze"],
        "low-power": ["analyze", "--set", "nodes.bodies.low_power=true"],
        "magnitude": ["motion"],
        "signed": ["motion", "--signed"],
        "magnitude-8": ["motion", "--key-frames=8"],
        "signed-8": ["motion", "--key-frames=8", "--signed"],
        "segments": ["motion", "--segments"],
    }
    outputs = {name: run(folder, name, *arguments) for name, arguments in runs.items()}
    frames = sum(map(len, outputs["analyze"][0]))
    for name, (_, cpu_s) in outputs.items():
        print(f"attune {' '.join(runs[name]):46} {1000 * cpu_s / frames:.2f} ms of CPU a frame")

    every = [poses(clip) for clip in outputs["analyze"][0]]
    choices = {"all frames": every}
    choices["low power"] = [unrepeated(poses(clip)) for clip in outputs["low-power"][0]]
    for name in ("magnitude", "signed", "magnitude-8", "signed-8"):
        clips = zip(every, outputs[name][0], strict=True)
        choices[name] = [{at: c[at] for at in line["key_frames"] if at in c} for c, [line] in clips]
    for count in (24, 8):
        spaced = [np.linspace(min(clip), max(clip), count).round() for clip in every]
        clips_at = zip(every, spaced, strict=True)
        choices[f"even-{count}"] = [{at: c[at] for at in c if at in ats} for c, ats in clips_at]
    for name, chosen in choices.items():
        share = f"poses on {sum(map(len, chosen)) / frames:.0%} of frames"
        report(f"skeleton, {name}", distances([statistics(clip) for clip in chosen]), share)

    people = [line["segments"].values() for [line] in outputs["segments"][0]]
    features = np.array([max(some, key=lambda one: one["segments"])["features"] for some in people])
    report("RGB", distances(features[:, :512]))
    report("flow", distances(features[:, 512:]))
    report("fused", distances(features))
    skeleton = distances([statistics(clip) for clip in every])
    report("skeleton and fused", (skeleton + distances(features)) / 2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
