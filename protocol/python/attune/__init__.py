"""The client of attune, a perception runtime for social robots.

import attune

for seen in attune.Client().people():
    print(len(seen["people"]), "in view")
"""

from ._client import Client
from ._errors import Error, Refused
from ._events import Gap
from ._messages import (
    Action,
    Body,
    Emotion,
    Event,
    Face,
    FrameInfo,
    HeadPose,
    History,
    Message,
    People,
    Person,
)
from ._stream import Stream

__all__ = [
    "Action",
    "Body",
    "Client",
    "Emotion",
    "Error",
    "Event",
    "Face",
    "FrameInfo",
    "Gap",
    "HeadPose",
    "History",
    "Message",
    "People",
    "Person",
    "Refused",
    "Stream",
]
