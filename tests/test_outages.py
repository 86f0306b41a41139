"""Nobody will be there to restart anything."""

import itertools
import os
import random
import signal
import time
from pathlib import Path

import pytest

from .harness import assert_visits_are_closed, eventually, ids_in
from .robot import PERCEIVERS

# With room for a busy test machine. The benchmark measures it.
RESUMES_WITHIN_S = 5


def kill(pair, name):
    pair.hosts[name].process.kill()
    pair.hosts[name].process.wait()
    pair.start(name, "--loop")


def freeze(pair, name, seconds=2.0):
    pair.hosts[name].process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    pair.hosts[name].process.send_signal(signal.SIGCONT)


def lose_packets(pair, percent, seconds):
    pair.network.lose(percent)
    time.sleep(seconds)
    pair.network.lose(0)


OUTAGES = {
    "kill gpu": lambda pair: kill(pair, "gpu"),
    "kill head": lambda pair: kill(pair, "head"),
    "freeze gpu": lambda pair: freeze(pair, "gpu", 3),
    "freeze head": lambda pair: freeze(pair, "head", 3),
    "5% loss": lambda pair: lose_packets(pair, 5, 3),
    "30 s partition": lambda pair: lose_packets(pair, 100, 30),
}


def assert_nothing_was_stale(heard):
    messages = heard.on("people/")
    assert all(message["published_ns"] - message["captured_ns"] < 1.6e9 for message in messages)
    assert all(a["captured_ns"] < b["captured_ns"] for a, b in itertools.pairwise(messages))


def test_results_resume_after_every_kind_of_outage(robot):
    pair = robot()
    pair.start_both()
    for name, outage in OUTAGES.items():
        outage(pair)
        assert pair.wait_for_people() < RESUMES_WITHIN_S, name
    assert_nothing_was_stale(pair.heard)
    assert all(node["restarts"] == 0 for node in pair.hosts["head"].nodes().values())
    pair.heard.close()


def test_visits_end_when_the_host_that_saw_them_does(robot):
    pair = robot(people_on="gpu")
    head, gpu = pair.start_both()
    freeze(pair, "head", 6)
    pair.wait_for_people()
    assert_nothing_was_stale(pair.heard)
    assert [
        event["kind"] for event in pair.heard.on("events/") if event["kind"] in ("arrived", "left")
    ] == ["arrived", "left", "arrived"]
    gpu.stop(signal.SIGKILL)
    eventually(lambda: len(pair.heard.on("events/left")) == 2)
    pair.start("gpu")
    pair.wait_for_people()
    kill(pair, "gpu")
    pair.wait_for_people()
    assert head.stop() == 0
    arrived, left = (
        [event["person"] for event in pair.heard.on(f"events/{kind}")]
        for kind in ("arrived", "left")
    )
    assert arrived == left
    assert len(set(arrived)) >= 3


def test_the_fallback_takes_over_and_hands_back(robot):
    pair = robot(fallback=True)
    head, gpu = pair.start_both()

    def working():
        nodes = head.call("host", "status")["ok"]["nodes"]
        return {node["host"] for node in nodes if node["name"] in PERCEIVERS and node["rate_hz"]}

    eventually(lambda: working() == {"gpu"})
    since = time.monotonic()
    gpu.stop(signal.SIGKILL)
    eventually(lambda: working() == {"head"})
    pair.start("gpu")
    eventually(lambda: working() == {"gpu"})
    times = [since, *pair.heard.times("people/", since), time.monotonic()]
    assert max(b - a for a, b in itertools.pairwise(times)) < 3
    assert len(ids_in(pair.heard.on("people/"))) == 1
    assert_nothing_was_stale(pair.heard)


def test_the_fallback_stands_in_for_a_node_that_is_slow_to_start(robot, tmp_path):
    os.mkfifo(tmp_path / "never.toml")
    pair = robot(fallback=True)
    pair.start("gpu", "--set", f"nodes.emotion.model={tmp_path}/never.toml")
    pair.heard = pair.start("head", "--loop").listen("people/")
    pair.wait_for_people()
    assert pair.hosts["gpu"].call("host", "status")["ok"]["links"][0]["up"]


def holdings(host):
    process = Path(f"/proc/{host.process.pid}")
    children = sum(len(path.read_text().split()) for path in process.glob("task/*/children"))
    return len(os.listdir(process / "task")), len(os.listdir(process / "fd")), children


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can count a host's descriptors")
def test_fifty_random_faults_leak_nothing(robot):
    pair = robot(fallback=True)
    head, _ = pair.start_both()
    time.sleep(1)
    before = {name: holdings(host) for name, host in pair.hosts.items()}

    dice = random.Random(3)

    def drill(fault):
        head.call(dice.choice(["camera", *PERCEIVERS, "people"]), "drill", fault=fault, seconds=1.3)

    faults = [
        lambda: drill("panic"),
        lambda: drill("error"),
        lambda: drill("hang"),
        lambda: head.call("host", "restart", node=dice.choice(PERCEIVERS)),
        lambda: freeze(pair, dice.choice(["head", "gpu"]), dice.uniform(0, 1.5)),
        lambda: lose_packets(pair, dice.choice([5, 100]), dice.uniform(0, 1.5)),
        lambda: kill(pair, "gpu"),
    ]
    for _ in range(50):
        dice.choice(faults)()
        pair.wait_for_people()

    def nothing_is_left():
        now = {name: holdings(host) for name, host in pair.hosts.items()}
        print(before, now)
        return all(a <= b for name in now for a, b in zip(now[name], before[name], strict=True))

    eventually(lambda: pair.link()["up"])
    eventually(nothing_is_left)
    assert_nothing_was_stale(pair.heard)
    assert head.stop() == 0
    assert_visits_are_closed(pair.heard)
