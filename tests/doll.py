"""The doll of deploy/doll.toml, with files that stand in for its devices."""

import csv
import io
import json
import os
import struct
import subprocess

from .harness import ROOT, attune, eventually

COLOURS = ("green", "red", "blue")
EV_KEY, EV_SYN, BTN_0 = 1, 0, 256


class Doll:
    def __init__(self, folder):
        self.folder, self.key = folder, folder / "therapist.key"
        self.sound, self.accelerometer = folder / "heard.raw", folder / "iio:device0"
        self.accelerometer.mkdir()
        (self.accelerometer / "in_accel_scale").write_text("0.009810\n")
        self.hold(0)
        for colour in COLOURS:
            (folder / colour).mkdir()
            (folder / colour / "max_brightness").write_text("255\n")
            (folder / colour / "brightness").write_text("0\n")
        os.mkfifo(folder / "button")
        self._button = os.fdopen(os.open(folder / "button", os.O_RDWR), "wb", buffering=0)
        self.settings = {
            "therapist": attune("sessions", "key", self.key).stdout.strip(),
            # ALSA's own file sink, so the whole real path is taken.
            "sound_device": f"file:'|cat >> {self.sound}',raw",
            "button": folder / "button",
            **{f"leds.{colour}": folder / colour for colour in COLOURS},
        }

    def options(self):
        settings = self.settings.items()
        return [f"--set=nodes.companion.settings.{key}={value}" for key, value in settings]

    def whole(self, source):
        imu = f"--set=nodes.imu.settings.device={self.accelerometer}"
        return [ROOT / "deploy/doll.toml", "--source", source, imu, *self.options()]

    def alone(self, more=""):
        """The companion with no perception."""
        file = self.folder / "alone.toml"
        file.write_text(f"[nodes.companion]\nplugin = 'companion'\n{more}")
        return [file, *self.options()]

    def hold(self, clockwise_deg):
        """So that the picture comes turned by that much."""
        left, up = {0: (0, 1000), 90: (-1000, 0), 180: (0, -1000), 270: (1000, 0)}[clockwise_deg]
        for axis, raw in zip("xyz", (12, left, up), strict=True):
            (self.accelerometer / "new").write_text(f"{raw}\n")
            (self.accelerometer / "new").replace(self.accelerometer / f"in_accel_{axis}_raw")

    def press(self):
        for kind, value in ((EV_KEY, 1), (EV_SYN, 0), (EV_KEY, 2), (EV_KEY, 0), (EV_SYN, 0)):
            self._button.write(struct.pack("llHHi", 0, 0, kind, BTN_0 * kind, value))

    def lit(self):
        return [it for it in COLOURS if (self.folder / it / "brightness").read_text() == "255\n"]

    def shows(self, *colours):
        eventually(lambda: self.lit() == list(colours))

    def decrypted(self, record):
        """By the standard program."""
        command = ["age", "--decrypt", "--identity", self.key, record]
        return rows_of(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def records_in(state):
    return sorted(state.glob("plugin-data/companion/files/records/*.age"))


def sessions(*options):
    return json.loads(attune("sessions", "list", "--json", *options).stdout)
