"""What the whole pipeline sees in real clips."""

import collections
import itertools
import math

import pytest

from .bench import peer
from .harness import DATA, analyze, ffmpeg, ids_in, json_lines, needs_data, people_in, sample


def emotions_in(messages):
    faces = [person["face"] for person in people_in(messages) if person["face"]]
    labels = [face["emotion"]["label"] for face in faces if face["emotion"]]
    return [label for label, _ in itertools.groupby(labels)]


def is_whole(person):
    if not (person["face"] and person["body"]):
        return False
    (x0, y0, x1, y1), (x, y, _) = person["face"]["box"], person["body"]["keypoints"]["nose"]
    return x0 <= x <= x1 and y0 <= y <= y1


def test_one_man_goes_from_neutral_to_happy():
    messages = analyze(sample("single-face"))
    assert [message["frame"]["index"] for message in messages] == list(range(72))
    assert messages[-1]["captured_ns"] == pytest.approx(71 / 30 * 1e9, rel=1e-3)
    assert len(ids_in(messages)) == 1
    assert emotions_in(messages) == ["neutral", "happy"]
    assert analyze(sample("single-face")) == messages


def test_nobody_is_reported_on_a_title():
    cut = 72
    is_seen = [bool(message["people"]) for message in analyze(sample("face-noface"))]
    assert all(is_seen[2:cut])
    assert not any(is_seen[cut + 5 :])
    assert people_in(analyze(sample("no-face"))) == []


@needs_data
@pytest.mark.parametrize("widths_a_second", [0, 1])
def test_three_people_keep_their_ids(widths_a_second, tmp_path):
    clip = DATA / "clips/three_people.mp4"
    if widths_a_second:
        # To and fro over a third of the picture, so that nobody leaves it.
        pan = f"pad=640:270:80,crop=480:270:'abs(mod(80+t*480*{widths_a_second},320)-160)':0"
        clip = ffmpeg("-i", clip, "-vf", pan, "-crf", 12, tmp_path / "pan.mp4")
    messages = analyze(clip)
    assert len(ids_in(messages)) == 3

    def from_the_left(message):
        whole = [person for person in message["people"] if is_whole(person)]
        return tuple(person["id"] for person in sorted(whole, key=lambda it: it["face"]["box"][0]))

    orders = [order for order in map(from_the_left, messages) if len(order) == 3]
    whole = collections.Counter(id for message in messages for id in from_the_left(message))
    assert min(whole[id] for id in ids_in(messages)) >= 0.9 * len(messages)
    assert len(set(orders)) == 1


@needs_data
def test_a_swinging_arm_makes_no_second_person():
    assert len(ids_in(analyze(DATA / "actions/utd_mhad/a1_s2_t3_color.mp4"))) == 1


@needs_data
def test_a_small_jogger_is_found_side_on_at_each_of_four_passes():
    assert len(ids_in(analyze(DATA / "actions/kth/person15_jogging_d1_uncomp.mp4"))) == 4


@needs_data
def test_a_beard_and_glasses_hide_no_expression():
    faces = [it["face"] for it in people_in(analyze(DATA / "clips/three_people.mp4")) if it["face"]]
    assert sum(bool(face["emotion"]) for face in faces) >= 0.95 * len(faces) > 100


@needs_data
def test_six_visitors_come_and_go(tmp_path):
    analyze(DATA / "clips/one_by_one.mp4", "--events", tmp_path / "events")
    events = json_lines((tmp_path / "events").read_text())
    visits = [event["kind"] for event in events if event["kind"] in ("arrived", "left")]
    assert visits == ["arrived", "left"] * 6
    assert len({event["person"] for event in events}) == 6


@pytest.mark.parametrize(
    "clips",
    [
        pytest.param(lambda: [sample("single-face")], id="sample"),
        pytest.param(
            lambda: sorted(DATA.glob("actions/utd_mhad/a?_s[24]_t1_*")), id="utd", marks=needs_data
        ),
    ],
)
def test_keypoints_agree_with_mediapipe(clips):
    errors = []
    for clip in clips():
        for message, theirs in zip(analyze(clip), peer.skeletons(clip), strict=True):
            bodies = [person["body"] for person in message["people"] if person["body"]]
            if theirs is None or not bodies:
                continue
            size = message["frame"]["width"], message["frame"]["height"]

            def pixels(*points, size=size):
                return [
                    sum(point[axis] for point in points) / len(points) * size[axis]
                    for axis in (0, 1)
                ]

            torso = math.dist(
                pixels(theirs["left_shoulder"], theirs["right_shoulder"]),
                pixels(theirs["left_hip"], theirs["right_hip"]),
            )
            ours = bodies[0]["keypoints"]
            visible = [name for name, point in theirs.items() if point[2] > 0.5]
            errors += [
                math.dist(pixels(ours[name]), pixels(theirs[name])) / torso for name in visible
            ]
    assert len(errors) > 400
    within = sum(error <= 0.2 for error in errors) / len(errors)
    print(f"{within:.2%} of {len(errors)} keypoints")
    assert within >= 0.95
