"""The messages are plain dictionaries, so their types cost nothing at run time.

Coordinates run from 0 to 1 from the top left of the picture, and what is not known is `None`.
"""

from __future__ import annotations

from typing import Any, Dict, Literal, TypedDict

import msgpack

from ._errors import Error

VERSION = 1

Message = Dict[str, Any]
EmotionLabel = Literal[
    "neutral", "happy", "surprised", "sad", "angry", "disgusted", "scared", "contempt"
]
Engagement = Literal["unknown", "disengaged", "engaging", "engaged", "disengaging"]


class FrameInfo(TypedDict):
    index: int
    width: int
    height: int


class HeadPose(TypedDict):
    #: Positive when the person turns to their own left.
    yaw_deg: float
    #: Positive when they look up.
    pitch_deg: float
    #: Positive when the head leans clockwise in the picture.
    roll_deg: float


class Emotion(TypedDict):
    label: EmotionLabel
    scores: dict[EmotionLabel, float]
    valence: float
    arousal: float


class Face(TypedDict):
    #: `[x0, y0, x1, y1]`.
    box: list[float]
    score: float
    head: HeadPose | None
    emotion: Emotion | None


class Body(TypedDict):
    box: list[float]
    score: float
    #: `[x, y, confidence]` under each of the 17 COCO names.
    keypoints: dict[str, list[float]]


class Action(TypedDict):
    label: str
    score: float


class _SaidByPlugins(TypedDict, total=False):
    plugins: dict[str, Message]


class Person(_SaidByPlugins):
    id: str
    name: str | None
    engagement: Engagement
    looking_at_robot: bool | None
    speaking: bool | None
    #: The head as seen from the camera: x forward, y left, z up.
    position_m: list[float] | None
    face: Face | None
    body: Body | None
    action: Action | None


class People(TypedDict):
    """Everyone in one frame. An empty list means that nobody is there."""

    v: int
    source: str
    seq: int
    captured_ns: int
    published_ns: int
    frame: FrameInfo
    people: list[Person]


class Event(TypedDict):
    v: int
    source: str
    run: str
    seq: int
    captured_ns: int
    kind: str
    person: str | None
    label: str | None


class History(TypedDict):
    v: int
    run: str
    #: The last thousand or so, oldest first.
    events: list[Event]
    #: How many events each topic has had in this run.
    counts: dict[str, int]
    #: The ids of all who have arrived and not left.
    present: list[str]


def decode(raw: bytes) -> tuple[str, Any]:
    """The topic and the map of one published message."""
    try:
        end = raw.index(0)
        topic, message = raw[:end].decode(), msgpack.unpackb(memoryview(raw)[end + 1 :])
        version = message.get("v", VERSION)
    except (ValueError, AttributeError) as error:
        raise Error("the message is not a topic, a NUL byte and a MessagePack map") from error
    if version != VERSION:
        raise Error(f"the message is protocol version {version}, and this client is {VERSION}")
    return topic, message
