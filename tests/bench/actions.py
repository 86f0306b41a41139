"""Accuracy, forgetting, spotting and teaching time of action recognition."""

import json
import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import harness

Json = dict[str, Any]
Skeleton = list[Json]

UTD = harness.DATA / "actions/utd_mhad"
LABELS = ("a1", "a2", "a3", "a4", "a5")
TEACHERS, TEST_SUBJECTS = ("s1", "s3", "s5", "s7"), ("s2", "s4")
FPS = 15
PAIRS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = ["nose"] + [f"{side}_{pair}" for pair in PAIRS for side in ("left", "right")]
JHMDB_JOINTS = [2, 4, 3, 8, 7, 12, 11, 6, 5, 10, 9, 14, 13]
# FFmpeg filters. The teaching clips are always as filmed.
VIEWS = {
    "as filmed": None,
    "from the waist up": "crop=400:270:120:20,scale=640:432",
    "half the size, off centre": "scale=320:240,pad=640:480:300:60:gray",
    "7.5 fps": "framestep=2",
    "a turning camera": "crop=440:480:100+90*sin(t):0",
}


def main() -> None:
    if not harness.DATA.is_dir():
        print("actions: skipped, ../shared/data is absent")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clips = skeletons(harness.analyze(UTD, "--state", folder / "unused"))
        new_people(folder, clips)
        continuous(folder, clips)
        for method in ("instant", "icarl"):
            teaching_time(folder, clips, method)
        for method, phases in (
            ("instant", 1),
            ("instant", 7),
            ("icarl", 1),
            ("icarl", 7),
            ("fine_tuning", 7),
        ):
            jhmdb(folder, method, phases)


def skeletons(messages: list[Json]) -> dict[str, Skeleton]:
    clips = defaultdict(list)
    for message in messages:
        aspect = message["frame"]["width"] / message["frame"]["height"]
        for body in [it["body"] for it in message["people"] if it["body"]][:1]:
            joints = [[x * aspect, y, seen] for x, y, seen in map(body["keypoints"].get, JOINTS)]
            pose = {"time_s": message["captured_ns"] / 1e9, "joints": joints}
            clips[Path(message["file"]).name].append(pose)
    return clips


def is_test(name: str) -> bool:
    return name.split("_")[1] in TEST_SUBJECTS


def lone_plugin(folder: Path, method: str = "instant") -> Any:
    """A host with nothing but the plugin, to be taught from skeletons."""
    folder.mkdir(exist_ok=True)
    config = folder / "lone.toml"
    config.write_text(f"[nodes.actions]\nplugin = 'actions'\nsettings.method = '{method}'")
    return harness.Host(folder, config)


def teach(host: Any, label: str, shown: list[Skeleton]) -> None:
    reply = host.call(
        "actions", "teach", label=label, clips=[{"name": "", "skeleton": it} for it in shown]
    )
    assert "ok" in reply, reply


def teach_five_each(host: Any, clips: dict[str, Skeleton], seed: int) -> None:
    dice = random.Random(seed)
    for label in LABELS:
        names = sorted(it for it in clips if it.startswith(label) and not is_test(it))
        host.call("actions", "forget", label=label)
        teach(host, label, [clips[it] for it in dice.sample(names, 5)])


def new_people(folder: Path, clips: dict[str, Skeleton]) -> None:
    """As `attune actions classify` answers, so that no label counts as a wrong one."""
    host, right = lone_plugin(folder / "new-people"), []
    try:
        for seed in range(10):
            teach_five_each(host, clips, seed)
            for name in filter(is_test, clips):
                action = host.call("actions", "classify", name=name, skeleton=clips[name])["ok"]
                right.append(bool(action) and action["label"] == name[:2])
    finally:
        host.stop()
    print(f"UTD-MHAD, five examples, ten draws: {np.mean(right):.1%}")


def end_s(skeleton: Skeleton) -> float:
    """When both wrists come to within a tenth of a torso of where they stay."""
    joints = np.array([pose["joints"] for pose in skeleton])[..., :2]
    torso = np.linalg.norm(joints[-1, 1:3].mean(0) - joints[-1, 7:9].mean(0))
    away = np.linalg.norm(joints[:, 5:7] - joints[-1, 5:7], axis=2).max(1) > 0.1 * torso
    return skeleton[np.flatnonzero(away)[-1] + 1]["time_s"]


def actions_in(video: Path, state: Path) -> list[tuple[float, str]]:
    events = state / "events.jsonl"
    harness.attune("analyze", video, "--events", events, "--state", state)
    told = harness.json_lines(events.read_text())
    return [(it["captured_ns"] / 1e9, it["label"]) for it in told if it["kind"] == "action"]


def spot(
    names: list[str], clips: dict[str, Skeleton], state: Path, view: str | None = None
) -> list[list[tuple[float, str]]]:
    """Joins the clips into one video, and gives each one's events, timed from its action's end."""
    playlist = state / "playlist.txt"
    playlist.write_text("".join(f"file '{UTD / name}'\n" for name in names))
    output = ("-vf", view) if view else ("-c", "copy")
    options = ("-f", "concat", "-safe", 0, "-i", playlist, *output)
    told, start_s, found = (
        actions_in(harness.ffmpeg(*options, state / "joined.mp4"), state),
        0.0,
        [],
    )
    for name in names:
        next_s, ended_s = (
            start_s + clips[name][-1]["time_s"] + 1 / FPS,
            start_s + end_s(clips[name]),
        )
        # No action ends within half a second of its clip's start, so such an event is a late one.
        found.append([(at - ended_s, label) for at, label in told if start_s < at - 0.5 <= next_s])
        start_s = next_s
    return found


def continuous(folder: Path, clips: dict[str, Skeleton]) -> None:
    names = sorted(filter(is_test, clips))
    random.Random(0).shuffle(names)
    host = lone_plugin(folder / "continuous")
    try:
        teach_five_each(host, clips, 0)
        for case, view in VIEWS.items():
            found = zip(names, spot(names, clips, host.state, view), strict=True)
            delays = [told[0][0] for name, told in found if [it[1] for it in told] == [name[:2]]]
            timely = sum(abs(delay) <= 0.5 for delay in delays)
            print(
                f"{case}: one right event for {len(delays)} of {len(names)}, {timely} within 0.5 s"
                f" of the end, median delay {np.median(delays):.2f} s"
            )
        print(
            "events in one_by_one.mp4:",
            actions_in(harness.DATA / "clips/one_by_one.mp4", host.state),
        )
        silent = 0
        for label in LABELS:
            teach_five_each(host, clips, 0)
            host.call("actions", "forget", label=label)
            spotted = spot([it for it in names if it.startswith(label)], clips, host.state)
            print(f"{label} untaught:", [[it[1] for it in told] for told in spotted])
            silent += sum(all(it[1] not in LABELS for it in told) for told in spotted)
        print(f"untaught performances that get no taught label: {silent} of {len(names)}")
    finally:
        host.stop()


def teaching_time(folder: Path, clips: dict[str, Skeleton], method: str) -> None:
    """The labels are arbitrary, which makes no difference to the time."""
    host, dice = lone_plugin(folder / method, method), random.Random(0)
    try:
        for labels in (range(50), [50]):
            began = time.monotonic()
            for label in labels:
                teach(host, str(label), dice.sample(list(clips.values()), 5))
            harness.eventually(lambda: host.call("actions", "list")["ok"]["training"] is None, 3600)
        print(f"{method}: the 51st action is saved and usable in {time.monotonic() - began:.2f} s")
    finally:
        host.stop()


def evaluate(file: Path, lines: list[Json], *options: str | int) -> Json:
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return json.loads(harness.attune("eval", "actions", file, "--json", *options).stdout)


def forced_choice(
    folder: Path,
    clips: dict[str, Skeleton],
    tested: tuple[str, ...],
    *options: str,
    extra: Json | None = None,
) -> float:
    """Without rejection: these subjects, as taught by the other teaching subjects."""
    lines = [
        {
            "label": name[:2],
            "split": "test" if name[3:5] in tested else "train",
            "skeleton": skeleton,
            "trim": True,
            "extra": extra[name] if extra else {},
        }
        for name, skeleton in clips.items()
        if name[3:5] in tested or not is_test(name)
    ]
    return evaluate(folder / "utd.jsonl", lines, "--examples", 5, "--draws", 10, *options)[
        "accuracy"
    ]


def jhmdb(folder: Path, method: str, phases: int) -> None:
    data, reports = dict(np.load(harness.DATA / "jhmdb/jhmdb_gt.npz")), []
    joints = np.pad(data["frames"][:, JHMDB_JOINTS], ((0, 0), (0, 0), (0, 1)), constant_values=1)
    shown = [
        [{"time_s": index / 30, "joints": pose.tolist()} for index, pose in enumerate(clip)]
        for clip in np.split(joints, data["offsets"][1:-1])
    ]
    for split in data["split"].T:
        lines = [
            {"label": str(label), "split": "train" if code == 1 else "test", "skeleton": skeleton}
            for label, code, skeleton in zip(data["label"], split, shown, strict=True)
        ]
        reports.append(
            evaluate(folder / "jhmdb.jsonl", lines, "--method", method, "--phases", phases)
        )
    accuracy, forgetting = (
        np.mean([it[key] for it in reports]) for key in ("accuracy", "forgetting")
    )
    print(f"JHMDB, {method}, {phases} phases: {accuracy:.1%}, forgetting {forgetting:.1%}")
