"""A behaviour engine: greets who comes, and mirrors the expression of the nearest person.

python greeter.py [ENDPOINT]
"""

from __future__ import annotations

import asyncio
import sys

import attune


def say(words: str) -> None:
    print(words, flush=True)


async def greet(robot: attune.Client) -> None:
    with robot.events(
        "arrived",
        "left",
        on_gap=lambda gap: say(f"missed {gap.missed} {gap.kind}"),
        on_restart=lambda: say("the robot has restarted"),
    ) as events:
        async for event in events:
            say(f"{'hello' if event['kind'] == 'arrived' else 'goodbye'} {event['person']}")


async def mirror(robot: attune.Client) -> None:
    shown = None
    with robot.people() as people:
        async for seen in people:
            faces = [person["face"] for person in seen["people"] if person["face"]]
            nearest = max(faces, key=lambda face: face["box"][2] - face["box"][0], default=None)
            if nearest and nearest["emotion"] and nearest["emotion"]["label"] != shown:
                shown = nearest["emotion"]["label"]
                say(f"looking {shown}")


async def main(endpoint: str | None = None) -> None:
    robot = attune.Client(endpoint)
    await asyncio.gather(greet(robot), mirror(robot))


asyncio.run(main(*sys.argv[1:]))
