"""Stock msgpack reads the bytes that the Rust tests pin."""

import msgpack

from .harness import ROOT, decode

COCO = ["nose"] + [
    f"{side}_{part}"
    for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in ("left", "right")
]


def golden(name):
    return (ROOT / f"protocol/tests/golden/{name}.bin").read_bytes()


def test_people():
    topic, message = decode(golden("people"))
    seen, unseen = message.pop("people")
    assert topic == "people/camera"
    assert message == {
        "v": 1,
        "source": "camera",
        "seq": 41,
        "captured_ns": 1798900000000000000,
        "published_ns": 1798900000006100000,
        "frame": {"index": 41, "width": 640, "height": 480},
    }
    assert seen == {
        "id": "p3-k7f2",
        "name": "Zoë",
        "engagement": "engaged",
        "looking_at_robot": True,
        "speaking": False,
        "position_m": [1.5, -0.25, 0.125],
        "face": {
            "box": [0.375, 0.125, 0.625, 0.5],
            "score": 1.0,
            "head": {"yaw_deg": -4.0, "pitch_deg": 2.5, "roll_deg": 1.0},
            "emotion": {
                "label": "happy",
                "scores": {"happy": 0.75, "neutral": 0.25},
                "valence": 0.5,
                "arousal": 0.25,
            },
        },
        "body": {
            "box": [0.25, 0.125, 0.75, 1.0],
            "score": 0.875,
            "keypoints": {name: [0.5, index / 16, 1.0] for index, name in enumerate(COCO)},
        },
        "action": {"label": "wave", "score": 0.75},
    }
    assert unseen == {**dict.fromkeys(seen), "id": "p4-k7f2", "engagement": "unknown"}


def test_event():
    expected = {
        "v": 1,
        "source": "camera",
        "run": "r8",
        "seq": 2,
        "captured_ns": 1798900000000000000,
        "kind": "arrived",
        "person": "p3-k7f2",
        "label": None,
    }
    assert decode(golden("event")) == ("events/arrived", expected)


def test_commands_are_byte_for_byte_what_python_writes():
    command = {"v": 1, "node": "host", "command": "restart", "args": {"node": "faces"}}
    assert golden("command") == msgpack.packb(command)
    assert golden("reply_ok") == msgpack.packb({"ok": None})
    assert golden("reply_error") == msgpack.packb({"error": "no such node"})


def test_health_and_frames():
    health = msgpack.unpackb(golden("node_health"))
    assert {
        "name": "faces",
        "host": "robot",
        "state": "running",
        "restarts": 1,
    }.items() <= health.items()
    image = decode(golden("frame"))[1]["value"]
    assert image == {"width": 2, "height": 1, "format": "bgr", "pixels": b"abcdef"}
