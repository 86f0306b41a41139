"""How the cost grows with people, resolution and cameras."""

import json
import tempfile
from pathlib import Path

from .. import harness
from .program import busy_cores

SECONDS = 4


def cost(clip: Path) -> str:
    """By `attune bench`, which leaves decoding out."""
    report = json.loads(harness.attune("bench", clip, "--json").stdout)
    total_ms = sum(node["mean_ms"] for node in report["nodes"])
    return f"{total_ms:.1f} ms a frame, {report['people_in_clip']:.1f} people"


def cameras(folder: Path, clip: Path, count: int) -> float:
    """Cores that are busy beyond decoding, at 10 frames a second each."""
    kinds = ("faces", "emotion", "bodies", "people")
    text = "".join(
        f"[nodes.c{at}]\nsource = '{clip}'\n"
        + "".join(f"[nodes.{kind}{at}]\nkind = '{kind}'\ninput = 'c{at}'\n" for kind in kinds)
        for at in range(count)
    )
    (folder / "cameras.toml").write_text(text)
    host = harness.Host(folder / "cameras", folder / "cameras.toml", "--loop")
    try:
        host.wait_for(f"bodies{count - 1}", state="running")
        decoding = busy_cores(host.process.pid, SECONDS)
        host.listen("people/").next("people/", 5 * count)
        return busy_cores(host.process.pid, SECONDS) - decoding
    finally:
        host.stop()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The laughing half, in which no hand hides her face.
        start = ("-ss", 10, "-t", 8, "-i", harness.sample("clip"), "-an", "-preset", "ultrafast")
        for people in (1, 2, 4, 6):
            copies = "".join(f"[{at}]" for at in range(people))
            row = f"crop=300:360,split={people}" + copies.replace("[", "[p")
            row += ";" + copies.replace("[", "[p") + f"hstack={people}" if people > 1 else ""
            row = row if people > 1 else "crop=300:360"
            clip = harness.ffmpeg(*start, "-filter_complex", row, folder / "row.mp4")
            print(f"{people} side by side:", cost(clip))
        for height in (480, 720, 1080):
            clip = harness.ffmpeg(*start, "-vf", f"scale=-2:{height}", folder / "sized.mp4")
            print(f"{height}p:", cost(clip))
        clip = harness.ffmpeg(*start, "-r", 10, folder / "slow.mp4")
        for count in (1, 2, 4):
            print(f"{count} cameras at 10 fps: {cameras(folder, clip, count):.2f} cores")
