"""Learns what people are looking at, from how they hold their heads.

Look at something and name it, with `attune call gaze teach '{"label": "screen"}'`.
"""

from __future__ import annotations

import json
import math

import attune_plugin as attune


class Learner(attune.Plugin):
    name = "gaze"
    version = "0.1.0"
    about = "Names what each person is looking at"
    inputs = ("people/{source}",)
    outputs = ("{name}/{source}", "fields/{name}")
    commands = (
        {"name": "teach", "about": "Calls what is being looked at `label`", "teaches": True},
    )
    settings = {"max_error_deg": 15.0}  # noqa: RUF012
    state_version = 1

    def create(self) -> None:
        self.examples: list[tuple[str, list[float]]] = []
        self.angles: dict[str, list[float]] = {}

    def message(self, topic: str, message: attune.Message) -> None:
        self.angles = {
            person["id"]: [head["yaw_deg"], head["pitch_deg"]]
            for person in message["people"]
            if person["face"] and (head := person["face"]["head"])
        }
        labels = {person: self.nearest(angles) for person, angles in self.angles.items()}
        self.publish("{name}/{source}", {"captured_ns": message["captured_ns"], "labels": labels})
        self.attach(message, {person: {"looking_at": label} for person, label in labels.items()})

    def nearest(self, angles: list[float]) -> str | None:
        errors = [(math.dist(angles, example), label) for label, example in self.examples]
        error_deg, label = min(errors, default=(math.inf, ""))
        return label if error_deg <= self.settings["max_error_deg"] else None

    def command(self, name: str, args: attune.Message) -> int:
        if not isinstance(args.get("label"), str):
            raise ValueError("`label` must be text")
        if len(self.angles) != 1:
            raise ValueError(f"a lesson needs one face in view, not {len(self.angles)}")
        (angles,) = self.angles.values()
        self.examples.append((args["label"], angles))
        return len(self.examples)

    def save(self) -> bytes:
        return json.dumps(self.examples).encode()

    def restore(self, version: int, state: bytes) -> None:
        self.examples = json.loads(state)


attune.export(Learner)
