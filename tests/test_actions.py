"""Teaching and recognising actions with the real program, on real video."""

import json
import shutil
import signal
import subprocess

import msgpack
import pytest

from .harness import (
    DATA,
    PROGRAM,
    analyze,
    attune,
    eventually,
    ffmpeg,
    json_lines,
    needs_data,
    people_in,
    refusal,
    sample,
)

SWIPE_LEFT, SWIPE_RIGHT, WAVE, CLAP, THROW = 1, 2, 3, 4, 5
AT_EASE = [(0.33, 0), (0.4, 0.5), (0.43, 1), (0.18, 1), (0.18, 1.7), (0.18, 2.35)]


def clip(action, subject=1):
    return DATA / f"actions/utd_mhad/a{action}_s{subject}_t1_color.mp4"


def listed(*options):
    return {
        it["label"]: it for it in json.loads(attune("actions", "list", "--json", *options).stdout)
    }


def classified(*arguments):
    return [it["label"] for it in json_lines(attune("actions", "classify", *arguments).stdout)]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("actions")
    state = ("--state", folder / "state")
    attune("actions", "teach", "swipe", clip(SWIPE_LEFT), clip(SWIPE_LEFT, 3), *state)
    attune("actions", "teach", "拍手", clip(CLAP), clip(CLAP, 3), *state)
    attune("actions", "export", folder / "taught", *state)
    return folder / "taught"


@needs_data
def test_a_new_person_is_understood_in_clips_and_in_analyze(exported, tmp_path):
    for _ in range(2):
        attune("actions", "import", exported)
    assert listed()["swipe"] == {"label": "swipe", "held": False, "demonstrations": 2}
    assert classified(clip(SWIPE_LEFT, 5), clip(SWIPE_RIGHT, 5)) == ["swipe", None]

    events = tmp_path / "events.jsonl"
    people = people_in(analyze(clip(CLAP, 5), clip(WAVE, 5), "--events", events))
    assert {it["action"]["label"] for it in people if it["action"]} == {"拍手", "wave"}
    told = [it["label"] for it in json_lines(events.read_text()) if it["kind"] == "action"]
    assert told == ["拍手", "wave"]

    attune("actions", "forget", "swipe")
    assert list(listed()) == ["拍手"]


@needs_data
def test_a_swipe_is_known_from_the_waist_up_and_a_throw_is_refused(exported, tmp_path):
    attune("actions", "import", exported)
    close = "crop=400:270:120:20,scale=640:432"
    swipe = ffmpeg("-i", clip(SWIPE_LEFT, 5), "-vf", close, tmp_path / "close.mp4")
    throws = [clip(THROW, subject) for subject in (5, 7)]
    assert classified(swipe, *throws) == ["swipe", None, None]


@needs_data
def test_a_live_lesson_is_recognised_and_survives_a_kill(run, tmp_path):
    # Two still pictures in turn, so that it does not matter how many frames are dropped.
    stills = "select='eq(n,0)+eq(n,26)',setpts=N*3/TB,tpad=stop_mode=clone:stop_duration=3,fps=5"
    video = ffmpeg("-i", clip(SWIPE_RIGHT), "-vf", stills, tmp_path / "pose.mp4")
    host = run("--source", video, "--loop")
    state, heard = ("--state", host.state), host.listen("events/action", "people/")
    host.wait_for("actions", state="running")
    attune("actions", "teach", "salute", "--pose", "--count", 1, "--countdown", 0, *state)
    eventually(lambda: "salute" in [it["label"] for it in heard.on("events/action")])
    actions = lambda: [it["action"] or {} for it in people_in(heard.on("people/"))]  # noqa: E731
    eventually(lambda: "salute" in [it.get("label") for it in actions()])

    attune("actions", "teach", "clap", clip(CLAP), *state)
    host.stop(signal.SIGKILL)
    assert {label: it["held"] for label, it in listed(*state).items()} == {
        "salute": True,
        "clap": False,
    }


@needs_data
def test_segment_features_alone_can_name_a_movement(tmp_path):
    settings = ["segments.flow_weight=1", "actions.plugin=actions"]
    settings += [f"actions.settings.weights.{it}" for it in ("skeleton=0", "segments=1")]
    options = [word for it in settings for word in ("--set", f"nodes.{it}")]
    # Without the features every score is 0, and the first label would win.
    attune("actions", "teach", "a swipe", clip(SWIPE_LEFT), *options)
    attune("actions", "teach", "clap", clip(CLAP), *options)
    assert classified(clip(CLAP), *options) == ["clap"]
    events = tmp_path / "events.jsonl"
    longer = ffmpeg("-i", clip(CLAP), "-vf", "tpad=stop_mode=clone:stop=8", tmp_path / "clap.mp4")
    analyze(longer, "--events", events, *options)
    told = [it["label"] for it in json_lines(events.read_text()) if it["kind"] == "action"]
    assert told == ["clap"]


def test_an_interrupted_lesson_is_cancelled(run):
    host = run("--source", sample("single-face"), "--loop")
    host.wait_for("actions", state="running")
    state = lambda: host.call("actions", "lesson_state")["ok"]["state"]  # noqa: E731
    teach = [PROGRAM, "actions", "teach", "x", "--countdown", "300", "--state", host.state]
    with subprocess.Popen(teach, stderr=subprocess.PIPE, text=True) as teacher:
        eventually(lambda: state() == "countdown")
        teacher.send_signal(signal.SIGINT)
        assert "cancelled" in teacher.communicate()[1]
    assert state() == "idle"


def raising(wrist):
    """A stick figure that lifts one hand and lowers it."""
    at_ease = [(0, -0.4)] + [(side * x, y) for x, y in AT_EASE for side in (1, -1)]
    poses = []
    for step in range(20):
        joints = [[x, y, 1.0] for x, y in at_ease]
        joints[wrist][1] -= max(0, 1.5 - abs(step - 10) / 5)
        poses.append({"time_s": step / 10, "joints": joints})
    return poses


def export_of(path, **skeletons):
    shown = {k: {"held": False, "demonstrations": [{"skeleton": v}]} for k, v in skeletons.items()}
    path.write_bytes(msgpack.packb({"format": 1, "actions": shown}))
    return path


def test_a_damaged_export_adds_nothing(tmp_path):
    damaged = raising(6)
    damaged[3]["joints"][0][0] = float("nan")
    file = export_of(tmp_path / "damaged", left=raising(5), right=damaged)
    assert "in `right`" in refusal("actions", "import", file)
    assert listed() == {}


def test_a_command_without_settings_keeps_the_method_that_was_trained(tmp_path):
    icarl = [f"--set=nodes.actions.settings.{it}" for it in ("method=icarl", "icarl.epochs=1")]
    both = export_of(tmp_path / "both", left=raising(5), right=raising(6))
    state = ("--state", tmp_path / "state")
    attune("actions", "import", both, *icarl, *state)
    attune("actions", "forget", "right", *state)
    # Only a network takes this much room.
    assert sum(it.stat().st_size for it in state[1].rglob("*") if it.is_file()) > 500_000


def test_eval_reads_files_as_people_save_them_and_refuses_unknown_features(tmp_path):
    lines = [
        json.dumps({"label": wrist, "split": split, "skeleton": raising(wrist)})
        for wrist in (5, 6)
        for split in ("train", "test")
    ]
    file = tmp_path / "data.jsonl"
    file.write_text("\r\n".join([*lines, "", ""]), encoding="utf-8-sig")
    evaluate = ("eval", "actions", file, "--json", "--settings")
    assert json.loads(attune(*evaluate, '{"weights": {}}').stdout)["accuracy"] == 1
    assert "`flwo`" in refusal(*evaluate, '{"weights": {"flwo": 1}}')
    file.write_text("\n".join(lines[:-1]))
    assert "`6` needs both" in refusal(*evaluate, "{}")


def test_bad_lessons_are_refused(tmp_path):
    nobody = ffmpeg("-i", sample("no-face"), "-t", 0.2, tmp_path / "nobody.mp4")
    assert "shows nobody" in refusal("actions", "teach", "x", nobody)
    assert "attune run" in refusal("actions", "teach", "x")
    assert "no action is called `x`" in refusal("actions", "forget", "x")
    assert "as exported actions" in refusal("actions", "import", nobody)
    assert "exists" in refusal("actions", "export", nobody)
    assert "no node is called `typo`" in refusal("actions", "list", "--node", "typo")
    assert classified(nobody) == [None]


@needs_data
def test_eval_reports_each_phase_and_draws_it(tmp_path):
    for split, subject in (("train", 1), ("test", 3)):
        for action in (SWIPE_LEFT, CLAP):
            (folder := tmp_path / split / str(action)).mkdir(parents=True)
            shutil.copy(clip(action, subject), folder)
    (tmp_path / "train/.ipynb_checkpoints").mkdir()
    plot, fused = tmp_path / "plot.png", ("--settings", '{"weights": {"segments": 0.5}}')
    done = attune("eval", "actions", tmp_path, "--phases", 2, "--json", "--plot", plot, *fused)
    phases = json.loads(done.stdout)["phases"]
    assert [(it["classes"], it["accuracy"], it["forgetting"]) for it in phases] == [
        (1, 1, 0),
        (2, 1, 0),
    ]
    assert plot.read_bytes().startswith(b"\x89PNG")
