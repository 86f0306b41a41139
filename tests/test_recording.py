"""`attune record` and `attune replay`."""

import signal
import subprocess
import time

import msgpack
import pytest
from mcap.reader import make_reader

from .harness import (
    PROGRAM,
    Host,
    Listener,
    assert_visits_are_closed,
    attune,
    eventually,
    free_port,
    json_lines,
    people_in,
    refusal,
)
from .plugins import counter, drop, python


def read(file):
    """With Python's own MCAP package."""
    with file.open("rb") as stream:
        messages = list(make_reader(stream, validate_crcs=True).iter_messages())
    assert all(channel.message_encoding == "msgpack" for _, channel, _ in messages)
    return [(channel.topic, msgpack.unpackb(message.data)) for _, channel, message in messages]


def record(host, file, *arguments, size, how=signal.SIGINT):
    command = [PROGRAM, "record", "--state", host.state, file, *arguments]
    with subprocess.Popen(command) as recorder:
        try:
            eventually(lambda: file.exists() and file.stat().st_size > size)
        finally:
            recorder.send_signal(how)
    assert recorder.returncode == (0 if how == signal.SIGINT else -how)
    return file


@pytest.fixture(scope="module")
def live(tmp_path_factory, steady):
    host = Host(tmp_path_factory.mktemp("live"), "--source", steady, "--loop")
    host.wait_for("people", state="running")
    yield host
    host.stop()


@pytest.fixture(scope="module")
def results(live):
    """The first recording of its host, and so one that has the arrival."""
    return record(live, live.state.parent / "results.mcap", size=20_000)


@pytest.fixture(scope="module")
def pixels(live, results):
    return record(live, results.with_name("pixels.mcap"), "--pixels", size=4_000_000)


def test_python_reads_a_recording_which_has_pixels_only_when_asked(live, results, pixels, tmp_path):
    assert {topic.split("/")[0] for topic, _ in read(results)} == {"people", "events"}
    assert people_in([body for topic, body in read(results) if topic == "people/camera"])
    frames = [body["value"] for topic, body in read(pixels) if topic == "frames/camera"]
    assert len(frames[0]["pixels"]) == 480 * 270 * 3
    assert pixels.stat().st_mode & 0o077 == 0

    state = ("--state", live.state)
    assert "--pixels" in refusal("record", tmp_path / "a.mcap", "crops/", *state)
    assert "did you mean" in refusal("record", tmp_path / "a.mcap", "poeple/camera", *state)
    assert "exists" in refusal("record", results, *state)
    everything = record(live, tmp_path / "all.mcap", "", "people/", size=20_000)
    assert not any(topic.startswith(("frames", "crops", "landm")) for topic, _ in read(everything))
    numbers = [body["seq"] for topic, body in read(everything) if topic == "people/camera"]
    assert numbers == sorted(set(numbers))


def test_a_recording_cut_off_by_a_crash_still_opens(live, results, tmp_path):
    killed = record(live, tmp_path / "killed.mcap", size=5_000, how=signal.SIGKILL)
    assert len(read(killed)) == len(json_lines(attune("replay", killed).stdout)) > 2

    whole = json_lines(attune("replay", results).stdout)
    (tmp_path / "cut.mcap").write_bytes(results.read_bytes()[:10_001])
    cut = attune("replay", tmp_path / "cut.mcap")
    assert "cut off" in cut.stderr
    assert len(lines := json_lines(cut.stdout)) > 5
    assert lines[:5] == whole[:5]
    assert "as a recording" in refusal("replay", __file__)


def test_a_replay_gives_the_same_output_at_any_speed_and_can_train(pixels, bare, tmp_path):
    body = """
        inputs = [{"topic": "frames/{source}", "width": 8, "format": "grey"}, "people/{source}"]
        outputs, commands, settings, seen = ["out", "events/beat"], ["seen"], {"gain": 1}, 0
        def message(self, topic, message):
            self.seen += self.settings["gain"]
            done = self.background(lambda: time.sleep(0.001)).done()
            shade = message["value"].mean() if "value" in message else None
            self.publish("out", {"x": [self.now_ns, shade, done, *set("abcdef")]})
        def tick(self):
            self.publish("events/beat", {})
            self.wake_in(0.03)
        def command(self, name, args): return self.seen
        def save(self): return str(self.seen).encode()
        def restore(self, version, state): self.seen = int(state)
    """
    (tmp_path / "p.py").write_bytes(python(body))
    replay = ("replay", pixels, "--plugin", tmp_path / "p.py")
    fast = attune(*replay, "--set", "gain=2", "--save", tmp_path / "learned").stdout
    started = time.monotonic()
    assert attune(*replay, "--speed", 1).stdout == fast
    beats = [line["captured_ns"] for line in json_lines(fast) if line["topic"] == "events/beat"]
    assert time.monotonic() - started > (beats[-1] - beats[0]) / 1e9 > 0.3
    assert beats == list(range(beats[0], beats[-1] + 1, 30_000_000))
    taken = [topic for topic, _ in read(pixels) if topic.endswith("/camera")]
    assert sum(line["topic"] == "out" for line in json_lines(fast)) == len(taken)

    host = bare()
    attune("plugin", "import", "p", tmp_path / "learned", "--state", host.state)
    drop(host, "p.py", python(body.replace("self.seen +=", "self.ignored =")))
    host.wait_for("p", state="running")
    assert host.call("p", "seen") == {"ok": 2 * len(taken)}


def test_a_plugin_that_crashes_ends_a_replay_with_the_reason(pixels, tmp_path):
    (tmp_path / "c.so").write_bytes(counter(ON_MESSAGE="abort()"))
    assert "Aborted" in refusal("replay", pixels, "--plugin", tmp_path / "c.so")


def serve(file):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    heard = Listener(endpoint, "")
    attune("replay", file, "--publish", endpoint, "--speed", 4)
    heard.close()
    return heard


def test_a_recording_is_served_as_a_live_robot_without_its_pixels(results, pixels):
    started_ns = time.time_ns()
    heard = serve(results)
    recorded = [body for topic, body in read(results) if topic == "people/camera"]
    assert [m["people"] for m in heard.on("people/")] == [m["people"] for m in recorded]
    for then, now in zip(recorded, heard.on("people/"), strict=True):
        assert started_ns < now["published_ns"] < time.time_ns()
        age_ns = then["published_ns"] - then["captured_ns"]
        assert now["published_ns"] - now["captured_ns"] == age_ns
    assert_visits_are_closed(heard)

    heard = serve(pixels)
    assert heard.on("people/")
    assert not heard.on("frames/")
    assert "loopback" in refusal("replay", results, "--publish", "tcp://0.0.0.0:7400")
