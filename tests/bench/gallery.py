"""Whether a large gallery costs anything."""

import sqlite3
import tempfile
from pathlib import Path

import numpy as np

from .. import harness
from .split import latencies_ms, summary, vga_clip


def main() -> None:
    if not harness.DATA.is_dir():
        print("gallery: skipped, ../shared/data is absent")
        return
    harness.attune("models", "fetch", "face-identity", "--from", harness.DATA.parent / "models")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip, state = vga_clip(folder), folder / "state"
        harness.attune(
            "people", "enroll", "someone", harness.sample("single-face"), "--state", state
        )
        for people in (1, 1000):
            fill(state / "gallery.sqlite", people - 1)
            host = harness.Host(folder, "--source", clip, "--loop")
            try:
                print(f"a gallery of {people}:", summary(latencies_ms(host.listen("people/"))))
            finally:
                host.stop()


def fill(gallery: Path, people: int) -> None:
    """With eight random views each, which cost as much to compare as real ones."""
    views = np.random.default_rng(0).normal(size=(people * 8, 128)).astype("<f4")
    views /= np.linalg.norm(views, axis=1, keepdims=True)
    with sqlite3.connect(gallery) as database:
        model = database.execute("SELECT model, fingerprint FROM views").fetchone()
        rows = [
            (f"person {index // 8}", *model, view.tobytes()) for index, view in enumerate(views)
        ]
        database.executemany("INSERT INTO views VALUES (?, ?, ?, ?)", rows)
