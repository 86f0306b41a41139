"""The imitation game: what a frame costs, and, when run as a module, how well it learns."""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..harness import DATA, PROGRAM, attune, sample
from ..imitation_data import empty_scenes, linked, ravdess, yale
from . import peer
from .efficiency import ROUNDS, decode
from .program import cpu_seconds

# Every choice was made on subjects 1 to 5, so the others are the strangers.
PARTNERS, STRANGERS = range(1, 6), range(6, 11)
# An evaluation shows each picture four times, for two frames.
FRAMES_A_PICTURE = 8
EXTRA_PICTURES = 400
FOLDS = 3


def game(partners: Path, strangers: Path, seeds: int, *options: str | Path) -> list[str | Path]:
    folders: list[str | Path] = ["--partners", partners, "--strangers", strangers]
    counts = ["--seeds", str(seeds), "--tests", "1"]
    return ["eval", "imitation", "--json", "--quiet", *folders, *counts, *options]


def main() -> None:
    """The cost of showing more pictures after the same game, so filming and pipes are included."""
    if not DATA.is_dir():
        print("imitation: skipped, ../shared/data is absent")
        return
    clips = [sample("clip")]
    with tempfile.TemporaryDirectory() as name:
        partners = yale(Path(name, "partners"), PARTNERS)
        faces = sorted(DATA.glob("yale/*_happy.png"))
        many = [(f"{at}_happy.png", faces[at % len(faces)]) for at in range(EXTRA_PICTURES + 1)]
        short = game(partners, linked(Path(name, "one"), many[:1]), 1)
        long = game(partners, linked(Path(name, "many"), many), 1)
        memory = json.loads(attune(*short).stdout)["memory"]
        ours, theirs = [], []
        for _ in range(ROUNDS):
            extra_s = cpu_seconds(PROGRAM, *long) - cpu_seconds(PROGRAM, *short)
            ours.append(extra_s / (EXTRA_PICTURES * FRAMES_A_PICTURE) * 1000)
            theirs.append(peer.cpu_seconds(clips) / decode(clips)[0] * 1000)
    our_ms, their_ms = statistics.median(ours), statistics.median(theirs)
    print(
        f"mirroring with {memory['categories']} categories and {memory['episodes']} episodes:"
        f" {our_ms:.2f} ms of CPU a frame,"
        f" MediaPipe {their_ms:.2f} ms, ratio {our_ms / their_ms:.2f}"
    )


def row(name: str, partners: Path, strangers: Path, *options: str | Path, seeds: int = 5) -> Any:
    report = json.loads(attune(*game(partners, strangers, seeds, *options)).stdout)
    keys = ["partners_accuracy", "strangers_accuracy", "empty_accuracy"]
    keys += ["strangers_called_faces", "empty_called_non_faces"]
    cells = ("" if report[key] is None else f"{report[key]:.1%}" for key in keys)
    each = " ".join(f"{end['strangers_accuracy']:.0%}" for end in report["games"])
    print("", name, *cells, each, "", sep=" | ", flush=True)
    return report


def figures(folder: Path, groups: list[str]) -> None:
    people = yale(folder / "partners", PARTNERS), yale(folder / "strangers", STRANGERS)
    scenes = ("--empty", empty_scenes(folder / "empty"))
    print(" | game | partners | strangers | empty | faces | non-faces | strangers by seed |")
    if "features" in groups:
        for preset in ("default", "paper"):
            for features in ("gabor", "log_polar", "both"):
                recipe = ("--set", f"preset={preset}", "--set", f"features={features}")
                row(f"{preset}, {features}", *people, *scenes, *recipe)
    if "controls" in groups:
        # Whatever it learns by accident holds for a whole game, so this takes more games.
        row("no imitation", *people, *scenes, "--no-imitation", seeds=20)
        for where, lingers in (("out of view", ()), ("in view", ("--lingers",))):
            for gating in ("true", "false"):
                away = ("--absence", "0.5", "--set", f"gating={gating}", *lingers)
                for visit_s in ("120", "30"):
                    name = f"away {where}, gating {gating}, {visit_s} s"
                    row(name, *people, *scenes, *away, "--visit-s", visit_s)
    if "video" in groups:
        for options in (["--visit-s=120"], ["--visit-s=300"], ["--set=features=both"]):
            right = shown = 0
            for fold in range(FOLDS):
                takes = ravdess(Path(tempfile.mkdtemp(dir=folder)), fold, FOLDS)
                report = row(f"fold {fold}", *takes, "--expressions=neutral,surprised", *options)
                right += sum(counts[at] for at, counts in enumerate(report["strangers_confusion"]))
                shown += sum(map(sum, report["strangers_confusion"]))
            print(f" | all folds, {options[0]} | | {right / shown:.1%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        figures(Path(scratch), sys.argv[1:] or ["features", "controls", "video"])
