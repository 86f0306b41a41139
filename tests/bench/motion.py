"""What each kind of input and each method is worth on UTD-MHAD, and what it costs."""

import json
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from .. import harness
from .actions import FPS, TEACHERS, TEST_SUBJECTS, UTD, Json, Skeleton, forced_choice, skeletons
from .program import children_cpu_seconds


def timed(*arguments: str) -> tuple[list[Json], float]:
    """The lines that all the clips give, and the CPU seconds that they take."""
    before = children_cpu_seconds()
    lines = harness.json_lines(harness.attune(*arguments, UTD).stdout)
    return lines, children_cpu_seconds() - before


def only(clips: dict[str, Skeleton], frames: dict[str, list[int]]) -> dict[str, Skeleton]:
    """The first and last poses stay, since they show the rest that a movement is cut from."""
    return {
        name: [
            clip[0],
            *(pose for pose in clip[1:-1] if round(pose["time_s"] * FPS) in frames[name]),
            clip[-1],
        ]
        for name, clip in clips.items()
    }


def compare(folder: Path) -> None:
    messages, pose_s = timed("analyze")
    clips, frames = skeletons(messages), len(messages)

    def row(
        name: str,
        shown: dict[str, Skeleton],
        cpu_s: float | None,
        *options: str,
        extra: Json | None = None,
    ) -> None:
        def accuracy(tested: tuple[str, ...]) -> float:
            return forced_choice(folder, shown, tested, *options, extra=extra)

        teaching, test = np.mean([accuracy((it,)) for it in TEACHERS]), accuracy(TEST_SUBJECTS)
        fresh = sum(a["joints"] != b["joints"] for it in shown.values() for a, b in pairwise(it))
        share = f"{(fresh + len(shown)) / frames:.0%}"
        cost = f"{1000 * cpu_s / frames:.1f}" if cpu_s else ""
        print("", name, share, f"{teaching:.1%}", f"{test:.1%}", cost, "", sep=" | ", flush=True)

    print(" | input | frames with a pose | teaching subjects | test subjects | CPU ms a frame |")
    row("all frames", clips, pose_s)
    frugal, cpu_s = timed("analyze", "--set", "nodes.bodies.low_power=true")
    row("low power", skeletons(frugal), cpu_s)
    for options in (["--key-frames=24"], ["--signed"], ["--key-frames=8"]):
        lines, cpu_s = timed("motion", *options)
        keys = {Path(it["file"]).name: it["key_frames"] for it in lines}
        row(f"key frames, {options[0]}", only(clips, keys), cpu_s)
    even = {name: list(np.linspace(0, len(it), 10).round()) for name, it in clips.items()}
    row("8 evenly spaced frames", only(clips, even), None)

    lines, cpu_s = timed("motion", "--segments")
    extra = {}
    for line in lines:
        both = max(line["segments"].values(), key=lambda it: it["segments"])["features"]
        extra[Path(line["file"]).name] = {"rgb": both[:512], "flow": both[512:], "segments": both}
    for weights in ({"rgb": 1}, {"flow": 1}, {"segments": 1}, {"skeleton": 1, "segments": 0.5}):
        settings = json.dumps({"weights": {"skeleton": 0} | weights})
        row(str(weights), clips, cpu_s, "--settings", settings, extra=extra)
    for method in ("icarl", "fine_tuning"):
        row(f"{method}, two phases", clips, pose_s, "--method", method, "--phases=2")


def main() -> None:
    if not harness.DATA.is_dir():
        print("motion: skipped, ../shared/data is absent")
        return
    with tempfile.TemporaryDirectory() as name:
        compare(Path(name))
