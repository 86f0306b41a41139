"""A running host, as a behaviour engine and an integrator meet it."""

import json
import signal
import stat
import subprocess
import time
from pathlib import Path

import msgpack
import pytest
import zmq

from .harness import (
    PROGRAM,
    assert_visits_are_closed,
    attune,
    connect,
    decode,
    eventually,
    ffmpeg,
    free_port,
    ids_in,
    json_lines,
    people_in,
    refusal,
    sample,
)
from .test_protocol import COCO


def test_a_plain_subscriber_hears_people_arrive_and_leave(run, tmp_path):
    clip = ffmpeg("-i", sample("face-noface"), "-vf", "fps=15,scale=640:-2", tmp_path / "clip.mp4")
    started_ns = time.time_ns()
    host = run("--source", clip, "--set", "nodes.camera.fov_deg=60")
    heard = host.listen("people/camera\0", "events/")
    assert host.wait() == 0

    messages = heard.on("people/")
    assert [message["seq"] for message in messages] == list(range(len(messages)))
    assert len(messages) > 0.8 * messages[-1]["frame"]["index"] > 60
    assert all(started_ns < m["captured_ns"] < m["published_ns"] < time.time_ns() for m in messages)
    assert messages[-1]["people"] == []
    person = people_in(messages)[10]
    assert set(person["face"]["head"]) == {"yaw_deg", "pitch_deg", "roll_deg"}
    assert person["face"]["emotion"]["label"] in person["face"]["emotion"]["scores"]
    assert list(person["body"]["keypoints"]) == COCO
    assert 0.3 < person["position_m"][0] < 2
    assert_visits_are_closed(heard)
    assert ids_in(messages) == {heard.on("events/arrived")[0]["person"]}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_and_ends_every_visit(run, man, how):
    host = run("--source", man, "--loop")
    heard = host.listen("events/")
    eventually(lambda: heard.on("events/arrived"))
    assert host.stop(how) == 0
    assert_visits_are_closed(heard)


def test_only_what_has_a_subscriber_is_computed(run, man):
    host = run("--source", man, "--loop")
    health = host.listen("health/")

    def working():
        nodes = health.next("health/", 2)["nodes"]
        assert all(node["idle"] == (node["rate_hz"] == 0) for node in nodes)
        return {node["name"] for node in nodes if not node["idle"]}

    assert working() == set()
    faces = host.listen("faces/camera\0")
    faces.next("faces/")
    assert working() == {"camera", "faces"}
    faces.close()
    host.wait_for("faces", idle=True)
    assert working() == set()


def test_pixels_go_only_to_the_owner(run, man):
    host = run("--source", man, "--loop")
    public = host.listen("", "frames/", "crops/", "landmarks/")
    public.next("people/")
    for topic in ("frames/camera", "crops/camera", "landmarks/camera"):
        [message] = json_lines(attune("echo", topic, "-n", 1, "--state", host.state).stdout)
        assert message["topic"] == topic
    public.next("health/")
    families = {topic.split("/")[0] for topic, *_ in public.heard}
    assert families == {"people", "faces", "bodies", "emotions", "identities", "events", "health"}
    assert stat.S_IMODE(host.state.stat().st_mode) == 0o700
    limits = Path(f"/proc/{host.process.pid}/limits").read_text().splitlines()
    assert next(line for line in limits if "core" in line).split()[4:6] == ["0", "0"]


def test_a_reader_that_stops_reading_costs_nothing(run):
    frames = "videotestsrc is-live=true ! video/x-raw,width=640,height=480,framerate=20/1"
    host = run("--source", frames)
    heard = host.listen("people/")
    newest = connect(zmq.SUB, host.endpoint, conflate=1, subscribe=b"people/camera\0")
    heard.next("people/", 40)
    before_mb = host.resident_mb()

    endpoints = [host.endpoint] * 50 + [f"ipc://{host.state}/sensitive.sock"]
    stalled = [connect(zmq.SUB, at, rcvhwm=1, rcvbuf=1024, subscribe=b"") for at in endpoints]
    first = heard.next("people/")
    last = heard.next("people/", 100)
    assert last["frame"]["index"] - first["frame"]["index"] < 115
    # Those frames alone are 90 MB.
    assert host.resident_mb() - before_mb < 30
    assert decode(newest.recv())[1]["seq"] >= last["seq"] - 1
    assert decode(stalled[-1].recv())[0].split("/")[0] in ("frames", "crops", "landmarks")
    for reader in [newest, *stalled]:
        reader.close()


def test_a_paused_camera_stays_paused_through_a_crash(run, man):
    host = run("--source", man, "--loop")
    assert host.call("camera", "pause") == {"ok": None}
    host.stop(signal.SIGKILL)

    host = run("--source", man, "--loop")
    heard = host.listen("people/", "health/")
    host.wait_for("camera", state="paused")
    heard.next("health/", 2)
    assert heard.on("people/") == []
    attune("call", "camera", "resume", "--state", host.state)
    assert heard.next("people/", 5)["people"]


def test_bad_commands_get_an_answer_and_do_no_harm(run, man):
    host = run("--source", man, "--loop")
    command = {"v": 1, "node": "faces", "command": "ping"}
    for request, cause in [
        (b"\xc1", "not a MessagePack map"),
        (b"\x81\xa1x" * 5000 + b"\xc0", "nested"),
        (msgpack.packb({**command, "args": bytes(2 << 20)}), "limit"),
        (msgpack.packb({**command, "v": 2}), "version 2"),
        (msgpack.packb({**command, "node": "face"}), "did you mean `faces`"),
        (msgpack.packb({**command, "command": "drill"}), "no command `drill`"),
        (msgpack.packb({**command, "node": "host", "command": "restart"}), "missing field `node`"),
    ]:
        assert cause in host.ask(request)["error"]
    assert all(host.call(name, "ping") == {"ok": None} for name in host.nodes())
    assert all(node["restarts"] == 0 for node in host.nodes().values())


def test_status_echo_and_doctor_see_a_running_host(run, man):
    host = run("--source", man, "--loop", name="a state folder with a long name " * 4)
    host.listen("people/").next("people/", 20)
    state = ("--state", host.state)

    nodes = json.loads(attune("status", "--json", *state).stdout)["nodes"]
    assert {node["name"] for node in nodes} == {
        "camera",
        "faces",
        "emotion",
        "identity",
        "bodies",
        "people",
        "actions",
    }
    assert all(node["state"] == "running" for node in nodes)
    assert all(node["rate_hz"] > 0 for node in nodes if node["kind"] != "plugin")
    assert {node["device"] for node in nodes} >= {None, "cpu"}
    assert "running" in attune("status", *state).stdout
    assert "ok    bodies: running" in attune("doctor", *state).stdout
    assert len(json_lines(attune("echo", "-n", 3, "--connect", host.endpoint).stdout)) == 3
    assert "did you mean `people/camera`" in refusal("echo", "peple/camera", *state)

    echo = subprocess.Popen([PROGRAM, "echo", *state], stdout=subprocess.PIPE)
    echo.stdout.readline()
    echo.stdout.close()
    assert echo.wait(10) == 0

    host.stop(signal.SIGKILL)
    assert "no host answers" in refusal("status", *state)


def test_a_second_host_cannot_take_the_port_or_the_folder(run, man):
    host = run("--source", man, "--loop")
    host.wait_for("camera", state="running")
    second = ("run", "--source", man, "--publish")
    assert f"{host.endpoint} is already in use" in refusal(*second, host.endpoint)
    elsewhere = f"tcp://127.0.0.1:{free_port()}"
    assert "in use by another attune" in refusal(*second, elsewhere, "--state", host.state)
    assert host.call("faces", "ping") == {"ok": None}


def test_an_ipc_address_is_never_taken_from_a_file_or_another_host(run, man, tmp_path):
    host = run("--source", man, "--loop", endpoint=f"ipc://{tmp_path}/taken")
    host.wait_for("camera", state="running")
    (tmp_path / "notes").write_text("keep")
    for name, cause in [("taken", "already in use"), ("notes", "a file is there")]:
        assert cause in refusal("run", "--source", man, "--publish", f"ipc://{tmp_path}/{name}")
    assert host.listen("health/").next("health/")
    assert (tmp_path / "notes").read_text() == "keep"


def test_the_demo_tells_what_it_sees(man):
    lines = attune("demo", "--source", man, "--publish", "tcp://127.0.0.1:*").stdout.splitlines()
    assert lines[0].endswith("arrived")
    assert "happy" in lines[-2]
    assert lines[-1].endswith("left")
