"""Emotion, engagement, speech and head gestures, as the real program reads them."""

import itertools
import json
import math

import cv2
import numpy as np
import onnx
import pytest

from .harness import (
    DATA,
    analyze,
    attune,
    ids_in,
    json_lines,
    needs_data,
    people_in,
    refusal,
    sample,
)
from .staging import classroom, export_fer_plus, strangers, turned, write_video

FPS = 15
NO_BODIES = ("--set", "nodes.bodies.max_people=0")


def evaluate(*arguments):
    return json.loads(attune("eval", "emotion", "--json", *arguments).stdout)


@pytest.fixture
def watch(tmp_path):
    """Everyone in each frame of a clip, and the labels of its events by kind."""

    def watch(clip, *arguments):
        if not hasattr(clip, "exists"):
            clip = write_video(tmp_path / "staged.avi", clip, FPS)
        people = people_in(analyze(clip, "--events", tmp_path / "events", *NO_BODIES, *arguments))
        told = {"emotion": [], "engagement": [], "action": []}
        for event in json_lines((tmp_path / "events").read_text()):
            assert event["person"] == people[0]["id"]
            told.get(event["kind"], []).append(event["label"])
        return people, told

    return watch


@pytest.fixture(scope="module")
def face(portrait):
    """A smiling man, and his face's box."""
    picture = cv2.resize(cv2.imread(str(portrait)), (640, 360), interpolation=cv2.INTER_AREA)
    return picture, analyze(portrait)[0]["people"][0]["face"]["box"]


def emotion_of(picture, tmp_path, *arguments):
    cv2.imwrite(str(tmp_path / "still.png"), picture)
    [person] = people_in(analyze(tmp_path / "still.png", *NO_BODIES, *arguments))
    return person["face"]["emotion"]


@needs_data
def test_fer_plus(tmp_path):
    report = evaluate("--face-crops", export_fer_plus(DATA, tmp_path))
    assert (report["pictures"], report["pairs"]) == (3199, 0)
    assert report["accuracy"] >= 0.88
    assert report["mean_recall"] >= 0.75
    assert report["calibration_error"] < 0.04


@needs_data
def test_whole_yale_pictures():
    report = evaluate(DATA / "yale", *NO_BODIES)
    recalls = [report["emotions"][label]["recall"] for label in ("neutral", "happy", "surprised")]
    assert sum(recalls) / 3 >= 0.85
    assert report["pairs"] == 29
    assert min(report["peak"], report["trend"]) > 0.7


def test_eval_needs_labels(portrait):
    assert "happy/ada.png" in refusal("eval", "emotion", portrait)


def test_crying_then_laughing_does_not_flicker(watch):
    people, told = watch(sample("clip"))
    assert [label for label in told["emotion"] if label != "neutral"] == ["sad", "happy"]
    assert told["emotion"][-1] == "happy"
    assert len(told["emotion"]) <= 4
    assert told["action"] == []
    valences = [it["face"]["emotion"]["valence"] for it in people if it["face"]["emotion"]]
    assert min(valences[:100]) < -0.3 < 0.5 < valences[-1]


def test_a_smile_is_not_speech(watch):
    people, told = watch(sample("single-face"))
    assert [it for it, _ in itertools.groupby(it["speaking"] for it in people)] == [None, False]
    assert told == {
        "emotion": ["neutral", "happy"],
        "engagement": ["engaging", "engaged"],
        "action": [],
    }


@needs_data
def test_an_actor_speaks_to_the_robot_and_does_not_nod():
    messages = analyze(DATA / "ravdess", *NO_BODIES)
    for file, frames in itertools.groupby(messages, lambda message: message["file"]):
        people = people_in(frames)
        assert all(it["looking_at_robot"] and not it["action"] for it in people), file
        # Each clip is a second of silence, a sentence and silence again.
        assert not any(it["speaking"] for it in people[:20]), file
        assert sum(it["speaking"] is True for it in people) >= 20, file


@pytest.mark.parametrize("change", ["tilt", "distance", "dim light"])
def test_a_smile_survives(face, change, tmp_path):
    picture, _ = face
    tilt = cv2.getRotationMatrix2D((320, 180), 30, 1)
    noise = np.random.default_rng(0).normal(0, 2, picture.shape)
    changed = {
        "tilt": cv2.warpAffine(picture, tilt, (640, 360)),
        "distance": cv2.resize(picture, (128, 72), interpolation=cv2.INTER_AREA),
        "dim light": (picture / 5 + noise).clip(0, 255).astype(np.uint8),
    }
    assert emotion_of(changed[change], tmp_path)["label"] == "happy"


@pytest.mark.parametrize("hidden", [(0.58, 1), (0.15, 0.42)], ids=["mouth", "eyes"])
def test_a_face_has_no_emotion_while_it_is_covered(face, hidden, watch):
    picture, (x0, y0, x1, y1) = face
    top, bottom = (round(360 * (y0 + share * (y1 - y0))) for share in hidden)
    covered = picture.copy()
    covered[top:bottom, round(640 * x0) + 10 : round(640 * x1) - 10] = (190, 170, 150)
    people, _ = watch([picture] * 5 + [covered] * 10 + [picture] * 10)
    assert all(it["face"] and not it["face"]["emotion"] for it in people[7:15])
    assert people[-1]["face"]["emotion"]["label"] == "happy"


def test_a_face_has_no_emotion_when_it_is_tiny(face, tmp_path):
    tiny = cv2.resize(face[0], (72, 40), interpolation=cv2.INTER_AREA)
    assert emotion_of(tiny, tmp_path) is None


@pytest.mark.parametrize(("label", "yaw_deg", "pitch_deg"), [("nod", 0, 10), ("head_shake", 14, 0)])
def test_a_gesture_is_told_once_even_as_the_camera_turns(face, watch, label, yaw_deg, pitch_deg):
    def frame(index):
        swing = math.sin(math.tau * 2 * min(max(index / FPS - 1, 0), 1.5))
        return turned(*face, yaw_deg * swing, pitch_deg * swing)[:, 2 * index :][:, :500]

    people, told = watch(map(frame, range(4 * FPS)))
    assert told["action"] == [label]
    actions = [it["action"] and it["action"]["label"] for it in people]
    assert [action for action, _ in itertools.groupby(actions)] == [None, label, None]


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0, 0, 2)], ids=["tilt", "pan", "roll"])
def test_a_camera_that_swings_gives_no_gesture_and_no_speech(face, watch, axis):
    lens = np.array([[600, 0, 320], [0, 600, 180], [0, 0, 1]])

    def frame(index):
        angle = math.radians(6) * math.sin(math.tau * 1.5 * index / FPS)
        turn = lens @ cv2.Rodrigues(np.array(axis) * angle)[0] @ np.linalg.inv(lens)
        return cv2.warpPerspective(face[0], turn, (640, 360), borderMode=cv2.BORDER_REPLICATE)

    people, told = watch(map(frame, range(3 * FPS)))
    assert len(people) == 3 * FPS
    assert told["action"] == []
    assert not any(it["speaking"] for it in people)


@needs_data
def test_someone_who_turns_away_disengages_and_shows_no_emotion(watch):
    side_on = DATA / "lfw/Bill_Frist/Bill_Frist_0002.jpg"
    facing = DATA / "lfw/Abdul_Rahman/Abdul_Rahman_0001.jpg"
    seen = analyze(side_on, *NO_BODIES)[0]["people"][0]["face"]
    further = math.copysign(32, seen["head"]["yaw_deg"])
    away = turned(cv2.imread(str(side_on)), seen["box"], further, 0)
    people, told = watch([cv2.imread(str(facing))] * 2 * FPS + [away] * 4 * FPS)
    assert people[-1]["face"]["emotion"] is None
    assert told["engagement"] == ["engaging", "engaged", "disengaging", "disengaged"]
    assert (people[0]["looking_at_robot"], people[-1]["looking_at_robot"]) == (True, False)


def test_someone_far_off_looks_but_is_not_engaged(face, watch):
    people, told = watch([face[0]] * FPS, "--set", "nodes.camera.fov_deg=6")
    assert people[-1]["position_m"][0] > 5
    assert (people[-1]["looking_at_robot"], told["engagement"]) == (True, ["disengaged"])


@needs_data
def test_a_classroom_is_tracked_within_a_second_with_bodies_for_the_nearest(tmp_path):
    pupils, faces_px = strangers(DATA, 20), [50, 60, 80, 120]
    back_rows, everyone = classroom(pupils[:15], faces_px), classroom(pupils, faces_px)
    clip = write_video(tmp_path / "class.avi", [back_rows] * 2 + [everyone] * 12, 10)
    messages = analyze(clip, "--set", "nodes.bodies.max_people=3")
    people = messages[12]["people"]
    assert sum(bool(it["face"]) for it in people) >= 19
    assert len(ids_in(messages)) <= 20
    assert [it["face"]["box"][1] > 0.7 for it in people if it["body"]] == [True] * 3


def foreign_model(folder, logits, **manifest):
    """A 32x24 colour network that gives these logits, and the picture's mean red as valence."""
    graph = f"""<ir_version: 8, opset_import: ["" : 17]>
        foreign (float[1,3,24,32] x) => (float[1,{len(logits)}] y, float[1,1,1,1] v) {{
            y = Constant <value = float[1,{len(logits)}] {{{str(logits)[1:-1]}}}> ()
            means = GlobalAveragePool (x)
            v, green, blue = Split <axis = 1> (means)
        }}"""
    onnx.save(onnx.parser.parse_model(graph), folder / "foreign.onnx")
    (folder / "foreign.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in manifest.items())
        + """version = 1
        name = "foreign"
        task = "emotion"
        licence = "MIT"
        source = {kind = "file", path = "foreign.onnx"}
        input = {width = 32, height = 24, colour = "rgb", mean = [0], deviation = [255]}
        outputs = {scores = "y", valence = "v"}"""
    )
    return "--set", f"nodes.emotion.model={folder / 'foreign.toml'}"


def test_a_manifest_plugs_in_another_model(face, tmp_path):
    def read(logits, activation, picture=face[0]):
        labels = ["sad", "other", "angry"]
        model = foreign_model(tmp_path, logits, labels=labels, activation=activation)
        return emotion_of(picture, tmp_path, *model)

    one = read([0.0, 0.0, math.log(6)], "softmax")
    assert (one["label"], one["scores"]) == ("angry", pytest.approx({"sad": 1 / 8, "angry": 6 / 8}))
    many = read([math.log(9), 0.0, math.log(4)], "sigmoid", face[0] // 2)
    assert (many["label"], many["scores"]) == ("sad", pytest.approx({"sad": 0.9, "angry": 0.8}))
    assert one["valence"] == pytest.approx(2 * many["valence"], abs=0.02)
    assert many["valence"] > 0.1
    assert read([0.0, 5.0, 0.0], "softmax") is None
    assert read([-1.0, -2.0, -2.0], "sigmoid") is None


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ({"labels": ["sad", "happy"]}, "need an `activation`"),
        ({"labels": ["sad"], "activation": "softmax"}, "2 scores for 1 labels"),
        ({"labels": ["sad", "glum"], "activation": "softmax"}, "`glum`"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused_before_any_face(manifest, cause, tmp_path):
    model = foreign_model(tmp_path, [-3.0, 2.0], **manifest)
    assert cause in refusal("analyze", sample("no-face"), *model)
