"""The simplest learner for the imitation game: it remembers spectra, and mirrors the nearest.

attune eval imitation --partners DIR --strangers DIR --plugin nearest_face.py
"""

import random

import attune_plugin as attune
import numpy as np

TURN_NS = 2_000_000_000


class NearestFace(attune.Plugin):
    name = "nearest-face"
    version = "0.1.0"
    inputs = ({"topic": "frames/{source}", "width": 64, "height": 48, "format": "grey"},)
    outputs = ({"topic": "expression/{name}", "class": "results"},)
    commands = ("babble", "mirror")

    def create(self) -> None:
        self.random = random.Random(0)
        self.babble: list[str] = []
        self.shown, self.since_ns = "", 0
        self.spectra: list[np.ndarray] = []
        self.states: list[str] = []

    def command(self, name: str, args: attune.Message) -> None:
        self.babble = args["expressions"] if name == "babble" else []
        self.shown, self.since_ns = "", self.now_ns - TURN_NS

    def message(self, topic: str, frame: attune.Message) -> None:
        # Its amplitudes stay the same wherever the face is.
        spectrum = np.log1p(np.abs(np.fft.rfft2(frame["value"]))).ravel()
        if self.babble and self.now_ns - self.since_ns >= TURN_NS:
            if self.shown:  # By the end of a turn the partner has answered.
                self.spectra.append(spectrum)
                self.states.append(self.shown)
            self.shown = self.random.choice([name for name in self.babble if name != self.shown])
            self.since_ns = self.now_ns
        elif not self.babble and self.states:
            self.shown = self.states[np.square(self.spectra - spectrum).sum(axis=1).argmin()]
        self.publish("expression/{name}", {**frame, "value": {"expression": self.shown or None}})


attune.export(NearestFace)
