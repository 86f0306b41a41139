"""How long each command takes from start to end, on a small input and on a large one."""

import datetime
import os
import subprocess
import tempfile
import time
from pathlib import Path

import msgpack
from mcap.writer import Writer

from .. import harness
from ..plugins import EXAMPLES

PICTURES = int(os.environ.get("ATTUNE_BENCH_PICTURES", 10_000))
COLUMNS = "time_utc,kind,person,name,label,valence,arousal"
COLUMNS += ",neutral,happy,surprised,sad,angry,disgusted,scared,contempt"


def timed(name: str, *arguments: str | Path) -> None:
    began = time.monotonic()
    subprocess.run([harness.PROGRAM, "-q", *arguments], check=True, stdout=subprocess.DEVNULL)
    print(f"{name}: {time.monotonic() - began:.2f} s", flush=True)


def recording(path: Path, count: int) -> Path:
    message = harness.analyze(harness.sample("multi-face"))[0]
    with path.open("wb") as file:
        writer = Writer(file, use_chunking=False)
        writer.start("attune/1")
        kind = {"class": "results", "delivery": "state"}
        channel = writer.register_channel("people/camera", "msgpack", 0, kind)
        for time_ns in range(0, count * 33_000_000, 33_000_000):
            packed = msgpack.packb(message | {"captured_ns": time_ns}, use_single_float=True)
            writer.add_message(channel, time_ns, packed, time_ns)
        writer.finish()  # type: ignore[no-untyped-call]
    return path


def session(path: Path, recipient: str, seconds: int) -> Path:
    start = datetime.datetime(2027, 1, 1)
    times = [f"{(start + datetime.timedelta(seconds=at)).isoformat()}Z" for at in range(seconds)]
    rows = [COLUMNS, f"{times[0]},record,,,format 1{',' * 10}"]
    rows += [f"{at},sample,p1,,happy,0.8,0.3,0,1,0,0,0,0,0,0" for at in times]
    subprocess.run(["age", "-r", recipient, "-o", path], input="\n".join(rows).encode(), check=True)
    return path


def with_data(folder: Path) -> None:
    faces, many = sorted(harness.DATA.glob("lfw/*/*.jpg")), folder / "many"
    many.mkdir()
    for at in range(PICTURES):
        (many / f"{at}.jpg").symlink_to(faces[at % len(faces)].resolve())
    timed("analyze, one picture", "analyze", faces[0])
    timed(f"analyze, {PICTURES} pictures", "analyze", many)
    harness.attune("models", "fetch", "face-identity", "--from", harness.DATA.parent / "models")
    timed("enroll, one picture", "people", "enroll", "one", faces[0])
    timed("enroll, a video of 20 s", "people", "enroll", "other", harness.sample("clip"))
    clips = sorted(harness.DATA.glob("actions/utd_mhad/a3_*"))
    timed("teach, one clip", "actions", "teach", "wave", clips[0])
    timed("teach, ten clips", "actions", "teach", "wave", *clips[1:11])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["ATTUNE_STATE"] = str(folder / "state")
        timed("--version", "--version")
        learner = ("--plugin", EXAMPLES / "python/gaze.py", "--python", ".venv/bin/python")
        for count in (30, 18_000):
            file = recording(folder / "people.mcap", count)
            timed(f"replay, {count} frames of five people", "replay", file)
            timed("the same, to a Python learner", "replay", file, *learner)
        key = folder / "key"
        recipient = harness.attune("sessions", "key", key).stdout.strip()
        for seconds, records in ((60, 1), (3600, 100)):
            files = [session(folder / "record.age", recipient, seconds)] * records
            export = ("sessions", "export", "--format", "html", "-i", key)
            timed(f"export, {records} records of {seconds} s", *export, *files)
        if harness.DATA.is_dir():
            with_data(folder)
        del os.environ["ATTUNE_STATE"]
