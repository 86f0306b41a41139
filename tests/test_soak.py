"""The two-host robot with every bundled plugin, under seeded faults."""

import os
import random
import signal
import statistics
import sys
import time
from pathlib import Path

import pytest

from .bench.program import family
from .doll import Doll
from .harness import assert_visits_are_closed, eventually, ffmpeg, sample
from .plugins import EXAMPLES, info
from .robot import PERCEIVERS, Robot, best_network
from .test_outages import assert_nothing_was_stale, freeze, lose_packets

PLUGINS = ("actions", "companion", "imu", "imitation", "partner", "gaze")
SECONDS = float(os.environ.get("ATTUNE_SOAK_S", 60))
# A minute is too short for every node to have been restarted once.
MEMORY_SLACK_MB = 10 if SECONDS > 600 else 50


def holdings(host):
    """Threads, descriptors and megabytes of the host's own memory, then its processes."""
    process = Path(f"/proc/{host.process.pid}")
    status = dict(line.split(":") for line in (process / "status").read_text().splitlines())
    counts = [len(os.listdir(process / folder)) for folder in ("task", "fd")]
    return *counts, int(status["RssAnon"].split()[0]) / 1024, len(family(host.process.pid))


def assemble(folder):
    clip = ffmpeg("-i", sample("clip"), "-r", 10, "-s", "480x270", "-an", folder / "clip.mp4")
    (folder / "album").mkdir()
    for name, start in (("normal", 0), ("happy", 2.2)):
        picture = folder / f"album/man_{name}.png"
        ffmpeg("-ss", start, "-i", sample("single-face"), "-frames:v", 1, picture)
    doll, pair = Doll(folder), Robot(folder, best_network(), clip, fallback=True)
    settings = doll.settings | {"sound_device": "null"}
    tables = {
        "identity": "",
        "actions": "plugin = 'actions'",
        "companion": "plugin = 'companion'\n"
        + "".join(f"settings.{key} = '{value}'\n" for key, value in settings.items()),
        "imu": f"plugin = 'imu'\nsettings.device = '{doll.accelerometer}'",
        "gaze": f"plugin = '{EXAMPLES}/python/gaze.py'\npython = '{sys.executable}'\nhost = 'gpu'",
    }
    text = pair.file.read_text() + "".join(f"[nodes.{n}]\n{t}\n" for n, t in tables.items())
    # With a second source, each node has to say which one it is about.
    for name in (*PERCEIVERS, "people", *tables):
        text = text.replace(f"[nodes.{name}]\n", f"[nodes.{name}]\ninput = 'camera'\n")
    pair.file.write_text(
        text + "[nodes.partner]\nplugin = 'partner'\nsettings.pictures = "
        f"'{folder}/album'\n[nodes.imitation]\nplugin = 'imitation'\ninput = 'partner'\n"
        "host = 'gpu'\nsettings = { start = 'babble', expressions = ['neutral', 'happy'] }\n"
    )
    return pair


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can count a host's descriptors")
def test_memory_threads_and_descriptors_stay_flat(tmp_path):
    pair, dice = assemble(tmp_path), random.Random(5)
    try:
        head, _ = pair.start_both()
        assert head.call("companion", "mode", mode="play_and_record")["ok"]["session"]

        def kill_plugin():
            if pid := info(head, dice.choice(PLUGINS)).get("pid"):
                os.kill(pid, signal.SIGKILL)

        def drill(fault):
            node = dice.choice(["camera", *PERCEIVERS, "identity", "people"])
            head.call(node, "drill", fault=fault, seconds=1.3)

        # No host is killed, since that would wipe out whatever it had leaked.
        faults = [
            lambda: drill(dice.choice(["panic", "error", "hang"])),
            lambda: freeze(pair, dice.choice(["head", "gpu"]), dice.uniform(0, 2)),
            lambda: lose_packets(pair, dice.choice([5, 100]), dice.uniform(0, 2)),
            kill_plugin,
        ]
        began, samples = time.monotonic(), []
        while time.monotonic() < began + SECONDS:
            dice.choice(faults)()
            pair.wait_for_people()
            time.sleep(2)
            samples.append({name: holdings(host) for name, host in pair.hosts.items()})

        eventually(
            lambda: all(it["state"] in ("running", "standby") for it in head.nodes().values())
        )
        # The first half is the warm-up, in which fallbacks first run and each node first restarts.
        third, last = samples[len(samples) // 2 : -len(samples) // 4], samples[-len(samples) // 4 :]
        for name in pair.hosts:
            before, after = (
                [
                    statistics.median(column)
                    for column in zip(*(it[name] for it in part), strict=True)
                ]
                for part in (third, last)
            )
            print(
                f"{name}, {len(samples)} faults; threads, descriptors, MB, processes:",
                before,
                after,
            )
            slack = (2, 4, MEMORY_SLACK_MB, 2)
            assert all(a <= b + room for a, b, room in zip(after, before, slack, strict=True))
        assert_nothing_was_stale(pair.heard)
        assert head.stop() == 0
        assert_visits_are_closed(pair.heard)
    finally:
        pair.close()
        print(*(host.log[-3000:] for host in pair.hosts.values()), sep="---\n")
