"""What the doll costs in an empty, still room beside a busy one, and how soon it wakes."""

import tempfile
import time
from pathlib import Path

from .. import harness
from ..doll import Doll
from .program import busy_cores
from .split import vga_clip

SECONDS, FPS = 15, 30
EMPTY_S = 6


def cpu_ms_a_second(host: harness.Host) -> float:
    time.sleep(6)
    cores = busy_cores(host.process.pid, SECONDS)
    host.stop()
    return cores * 1000


def beyond_decoding(doll: Doll, clip: Path) -> float:
    """A source that nobody subscribes to decodes, and does nothing else."""
    bare = doll.folder / "bare.toml"
    bare.write_text("[nodes.camera]")
    decoding = cpu_ms_a_second(harness.Host(doll.folder / "bare", bare, "--source", clip, "--loop"))
    whole = harness.Host(doll.folder / "whole", *doll.whole(clip), "--loop")
    return cpu_ms_a_second(whole) - decoding


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        doll, busy = Doll(folder), vga_clip(folder)
        # A textured wall, with a camera's noise.
        wall = "mandelbrot=s=640x480,trim=end_frame=1,loop=-1:1,noise=alls=6:allf=t"
        wall = f"{wall},setpts=N/{FPS}/TB,format=yuv420p"
        empty = harness.ffmpeg("-f", "lavfi", "-i", wall, "-t", 25, "-r", FPS, folder / "empty.mp4")
        idle_ms, busy_ms = beyond_decoding(doll, empty), beyond_decoding(doll, busy)
        print(
            f"an empty room: {idle_ms:.1f} ms of CPU a second, a busy one {busy_ms:.1f} ms,"
            f" ratio {idle_ms / busy_ms:.3f}"
        )

        both = ("-t", EMPTY_S, "-i", empty, "-t", 2, "-i", busy, "-filter_complex")
        clip = harness.ffmpeg(*both, "[1]setsar=1[b];[0][b]concat", "-r", FPS, folder / "wake.mp4")
        host = harness.Host(folder / "wake", *doll.whole(clip))
        heard = host.listen("people/")
        host.wait()
        first = next(message for message in heard.on("people/") if message["people"])
        late_s = first["frame"]["index"] / FPS - EMPTY_S
        late_s += (first["published_ns"] - first["captured_ns"]) / 1e9
        print(f"a face is noticed after {late_s:.2f} s")
