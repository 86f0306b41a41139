"""One robot on two computers: placement, the link, time and operation."""

import glob
import json
import select
import socket
import subprocess
import time

import msgpack
import pytest
import zmq

from .harness import (
    PROGRAM,
    attune,
    connect,
    decode,
    eventually,
    ffmpeg,
    ids_in,
    json_lines,
    refusal,
    sample,
)

DAYS_19_S = 19 * 86400


def test_split_and_single_host_runs_agree(robot, run, tmp_path):
    slowed = ("-vf", "setpts=3*PTS", "-r", 10)
    clip = ffmpeg("-i", sample("single-face"), *slowed, tmp_path / "slow.mp4")
    single = run("--source", clip)
    alone = single.listen("people/")
    pair = robot(clip)
    pair.start("gpu").wait_for("bodies", state="running")
    head = pair.start("head")
    split = head.listen("people/")
    assert single.wait() == head.wait() == 0

    def by_frame(heard):
        def label(person):
            return person["face"] and (person["face"]["emotion"] or {}).get("label")

        return {m["frame"]["index"]: list(map(label, m["people"])) for m in heard.on("people/")}

    ours, theirs = by_frame(split), by_frame(alone)
    # Each run starts with the first frame after its subscription has reached the camera.
    shared = sorted(ours.keys() & theirs.keys())[3:]
    assert len(shared) > 45
    assert all(len(ours[index]) == len(theirs[index]) == 1 for index in shared)
    assert sum(ours[index] == theirs[index] for index in shared) >= 0.95 * len(shared)
    assert len(ids_in(split.on("people/"))) == len(ids_in(alone.on("people/"))) == 1


def test_either_computer_operates_the_whole_robot(robot):
    pair = robot()
    head = pair.start("head", "--loop")
    head.wait_for("faces", state="unreachable", host="gpu")
    assert "which is away" in head.call("faces", "ping")["error"]
    gpu = pair.start("gpu")
    gpu.wait_for("camera", state="running", host="head")

    # With no subscriber only the hosts' own chatter crosses, and then the frames do too.
    time.sleep(2)
    quiet = pair.link()["sent_mbit_s"]
    assert 0 < quiet < 0.2
    assert gpu.listen("people/").next("people/", 25)["people"]
    assert quiet * 3 < pair.link()["sent_mbit_s"] < 5

    attune("node", "restart", "faces", "--state", head.state)
    head.wait_for("faces", restarts=1, state="running", device="cpu")
    attune("call", "camera", "pause", "--state", gpu.state)
    gpu.wait_for("camera", state="paused")
    assert gpu.call("@head", "status")["ok"]["host"] == "head"
    with subprocess.Popen([PROGRAM, "top", "--state", gpu.state], stdout=subprocess.PIPE) as top:
        screens = [
            line
            for _, line in zip(range(30), top.stdout, strict=False)
            if b"gpu to head  up" in line
        ]
        top.stdout.close()
    assert len(screens) >= 2
    assert top.returncode == 0

    doctor = [
        *pair.network.wrapper("head"),
        PROGRAM,
        "doctor",
        pair.file,
        "--host",
        "head",
        "--state",
        head.state,
    ]
    assert b"knows our key" in subprocess.run(doctor, capture_output=True, check=True).stdout
    gpu.stop()
    assert b"FAIL  host gpu: nothing answers" in subprocess.run(doctor, capture_output=True).stdout


def test_hosts_report_a_different_configuration_but_not_a_different_layout(robot):
    pair = robot()
    pair.start("head", "--loop").wait_for("camera", state="running")
    for edit, trouble in [("\n# a remark\n", False), ("[engine]\nthreads = 1\n", True)]:
        pair.file.write_text(pair.file.read_text() + edit)
        gpu = pair.start("gpu")
        eventually(lambda: pair.link("gpu")["up"] and pair.link("head")["up"])
        assert ["differs" in str(pair.link(name)["trouble"]) for name in pair.hosts] == [
            trouble
        ] * 2
        gpu.stop()


def test_ages_are_right_when_a_clock_is_19_days_off_and_when_it_steps(robot):
    pair = robot()
    offset = pair.folder / "offset"
    offset.write_text(f"+{DAYS_19_S}")
    [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    faked = [
        f"FAKETIME_TIMESTAMP_FILE={offset}",
        "FAKETIME_CACHE_DURATION=1",
        "DONT_FAKE_MONOTONIC=1",
    ]
    gpu = pair.start("gpu", wrapper=["env", f"LD_PRELOAD={library}", *faked])
    head = pair.start("head", "--loop")
    here, there = head.listen("people/"), gpu.listen("people/")

    for ahead_s in (DAYS_19_S, -3600):
        offset.write_text(f"{ahead_s:+}")
        eventually(lambda ms=ahead_s * 1000: abs((pair.link()["clock_ahead_ms"] or 0) - ms) < 5)
        since = time.monotonic()
        there.next("people/", 10)
        true_ns = {
            message["frame"]["index"]: message["captured_ns"] for message in here.on("people/")
        }
        for message in there.on("people/", since)[:9]:
            assert (
                abs(message["captured_ns"] - ahead_s * 10**9 - true_ns[message["frame"]["index"]])
                < 5e6
            )
            assert 0 < message["published_ns"] - message["captured_ns"] < 1.5e9
    assert len(ids_in(here.on("people/"))) == 1


def test_a_slow_link_lowers_the_rate_and_builds_no_backlog(robot, portrait, tmp_path):
    noisy = (
        "-loop",
        1,
        "-i",
        portrait,
        "-t",
        2,
        "-r",
        30,
        "-vf",
        "noise=alls=12:allf=t",
        "-crf",
        16,
    )
    pair = robot(
        ffmpeg(*noisy, "-preset", "ultrafast", "-pix_fmt", "yuv420p", tmp_path / "noisy.mp4")
    )
    pair.start_both()
    pair.network.throttle(2)
    first, last = pair.heard.next("people/", 3), pair.heard.next("people/", 15)
    assert last["frame"]["index"] - first["frame"]["index"] > 2 * 15
    assert last["published_ns"] - last["captured_ns"] < 1.5e9
    assert pair.link()["drops"] > 15


def test_several_cameras_one_of_them_pushed_in(robot, portrait, tmp_path):
    rear = """
        [nodes]
        rear = { kind = "push", host = "gpu" }
        rear-faces = { kind = "faces", input = "rear" }
        rear-people = { kind = "people", input = "rear" }
    """
    pair = robot()
    text = pair.file.read_text().replace("host = ", "input = 'camera'\nhost = ")
    pair.file.write_text(text + rear)
    _, gpu = pair.start_both()

    jpeg = ffmpeg("-i", portrait, tmp_path / "man.jpg").read_bytes()
    frame = {"v": 1, "width": 640, "height": 360, "format": "jpeg", "pixels": jpeg}
    with connect(zmq.PUSH, f"ipc://{gpu.state}/rear.push.sock", sndtimeo=10_000) as pusher:
        pusher.send(b"junk")
        pusher.send(msgpack.packb({**frame, "format": "bgr"}))
        eventually(lambda: "691200 bytes" in str(gpu.nodes()["rear"]["last_error"]))

        def push():
            pusher.send(msgpack.packb({**frame, "captured_ns": time.time_ns()}))
            time.sleep(0.05)
            return ids_in(pair.heard.on("people/rear"))

        [behind] = eventually(push)
    assert behind not in ids_in(pair.heard.on("people/camera"))
    arrived = pair.heard.on("events/arrived")
    assert [(event["source"], event["seq"]) for event in arrived] == [("camera", 0), ("rear", 1)]
    assert gpu.call("host", "status")["ok"]["rejected"] == 1


def test_a_late_subscriber_asks_for_what_it_missed(robot):
    pair = robot(people_on="gpu")
    head, _ = pair.start_both()
    head.call("host", "restart", node="people")
    eventually(lambda: len(pair.heard.on("events/arrived")) == 2)

    with connect(zmq.SUB, head.endpoint, subscribe=b"history/me\0") as late:
        _, history = decode(late.recv())
    missed = [(event["kind"], event["person"], event["seq"]) for event in history["events"]]
    pair.heard.next("people/")
    told = [(event["kind"], event["person"], event["seq"]) for event in pair.heard.on("events/")]
    assert len(missed) >= 3
    assert missed == told[: len(missed)]
    assert history["present"] == [pair.heard.on("events/arrived")[1]["person"]]
    echoed = json_lines(attune("echo", "--history", "--state", head.state).stdout)
    assert echoed[:3] == history["events"][:3]


def test_placement_mistakes_are_refused(robot):
    pair = robot()
    assert "--host head or --host gpu" in refusal("run", pair.file)
    assert "did you mean `gpu`" in refusal("run", pair.file, "--host", "gpus")
    for setting, cause in [
        ("nodes.faces.host=gpuu", "did you mean `gpu`"),
        ("nodes.faces.fallback=gpu", "already runs on"),
        ("nodes.camera.fallback=gpu", "stays with"),
        (f"hosts.gpu.address={pair.network.addresses['head']}", "three ports"),
    ]:
        assert cause in refusal("check", pair.file, "--set", setting)


def test_a_named_device_that_is_missing_is_an_error(steady):
    for device in ("cuda", "tensorrt"):
        done = attune("analyze", steady, "--set", f"nodes.bodies.device={device}", check=False)
        if done.returncode == 0:
            pytest.skip("this computer has a GPU")
        assert device in done.stderr.lower()


def test_systemd_hears_readiness_and_the_watchdog(run, steady, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        host = run(
            "--source", steady, "--loop", wrapper=["env", f"NOTIFY_SOCKET={tmp_path}/notify"]
        )
        assert select.select([systemd], [], [], 30)[0]
        assert systemd.recv(100).split() == [b"READY=1", b"WATCHDOG=1"]
        nodes = json.loads(attune("status", "--json", "--state", host.state).stdout)["nodes"]
        assert {node["state"] for node in nodes} == {"running"}
