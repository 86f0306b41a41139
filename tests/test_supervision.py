"""Faults in one node, injected with the `drill` command or caused for real."""

import itertools
import os
import signal
import time

import pytest

from .harness import assert_visits_are_closed, eventually, ids_in

DRILLS = ("--set", "supervision.drills=true", "--set", "supervision.hang_timeout_s=1")
OUTPUT = {
    "camera": "faces/",
    "faces": "faces/",
    "emotion": "emotions/",
    "identity": "identities/",
    "bodies": "bodies/",
    "people": "people/",
}
UNAFFECTED = {
    "camera": [],
    "faces": ["bodies/", "people/"],
    "emotion": ["faces/", "bodies/", "people/"],
    "identity": ["faces/", "emotions/", "bodies/", "people/"],
    "bodies": ["faces/", "emotions/", "people/"],
    "people": ["faces/", "emotions/", "bodies/"],
}


@pytest.mark.parametrize("node", OUTPUT)
def test_a_failed_node_is_rebuilt_while_the_others_go_on(run, man, node):
    host = run("--source", man, "--loop", *DRILLS)
    heard = host.listen("")
    heard.next("people/", 10)

    faults = {"error": "failed: this is a drill", "panic": "panicked", "hang": "hung"}
    for restarts, (fault, cause) in enumerate(faults.items(), 1):
        injected = time.monotonic()
        # The caller is answered when the supervisor notices.
        assert cause in host.call(node, "drill", fault=fault)["error"]
        noticed = time.monotonic()
        heard.next(OUTPUT[node], 5)
        assert heard.times(OUTPUT[node], noticed)[1] - noticed < 2
        for topic in UNAFFECTED[node]:
            times = [injected, *heard.times(topic, injected), time.monotonic()]
            assert max(b - a for a, b in itertools.pairwise(times)) < 0.7, topic

        nodes = host.nodes()
        assert cause in nodes[node]["last_error"]
        assert {name: it["restarts"] for name, it in nodes.items() if it["restarts"]} == {
            node: restarts
        }
        assert nodes[node]["state"] == "running"

    assert host.stop() == 0
    assert_visits_are_closed(heard)
    assert all(message["people"] for message in heard.on("people/")[5:]) or node == "people"
    assert len(ids_in(heard.on("people/"))) == (4 if node == "people" else 1)


def test_past_its_limit_a_node_is_failed_and_vouches_for_no_empty_room(run):
    room = "videotestsrc is-live=true ! video/x-raw,width=320,height=240,framerate=15/1"
    host = run("--source", room, *DRILLS, "--set", "supervision.max_restarts=2")
    heard = host.listen("people/", "faces/")
    assert heard.next("people/")["people"] == []

    for _ in range(3):
        host.call("bodies", "drill", fault="panic")
    assert {"state": "failed", "restarts": 2}.items() <= host.nodes()["bodies"].items()
    assert "has failed" in host.call("bodies", "ping")["error"]
    heard.next("faces/", 12)
    since = time.monotonic()
    heard.next("faces/", 15)
    assert heard.on("people/", since) == []

    assert host.call("host", "restart", node="bodies") == {"ok": None}
    assert heard.next("people/")["people"] == []


def test_hangs_at_start_up_count_and_too_many_end_the_process(run, tmp_path):
    # Opening a pipe that nobody writes to blocks for ever.
    os.mkfifo(tmp_path / "camera.mp4")
    (tmp_path / "robot.toml").write_text(
        'nodes.camera.source = "camera.mp4"\nsupervision.start_timeout_s = 0.3'
    )
    host = run(tmp_path / "robot.toml")
    assert "hung" in eventually(lambda: host.nodes()["camera"]["last_error"])
    assert host.wait() == 1
    assert "threads are hung" in host.log


def test_a_frozen_host_does_not_make_up_for_lost_time(run, man):
    host = run("--source", man, "--loop", *DRILLS)
    heard = host.listen("people/", "health/")
    heard.next("people/")
    host.process.send_signal(signal.SIGSTOP)
    time.sleep(3.5)
    host.process.send_signal(signal.SIGCONT)
    heard.next("health/", 2)
    times_ns = [health["published_ns"] for health in heard.on("health/")]
    assert min(b - a for a, b in itertools.pairwise(times_ns)) > 0.9e9
    assert all(node["restarts"] == 0 for node in host.nodes().values())


def test_a_hung_node_does_not_keep_the_host_from_stopping(run, man):
    host = run("--source", man, "--loop", "--set", "supervision.drills=true")
    heard = host.listen("events/")
    eventually(lambda: heard.on("events/arrived"))
    assert "hung" in host.call("emotion", "drill", fault="hang")["error"]
    assert host.stop() == 0
    assert_visits_are_closed(heard)
