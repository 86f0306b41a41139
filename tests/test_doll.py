"""The doll's camera, which is carried about and runs on a battery, and its privacy lock."""

import json
import socket
import sys
import time
import zlib

import cv2
import pytest

from .doll import Doll
from .harness import ROOT, attune, eventually, ffmpeg, json_lines, people_in, refusal, sample
from .robot import three_free_ports

TURNS = {0: "null", 90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}
LOCKED = "privacy lock"
PLUGIN = """
from attune_plugin import Plugin, export

class Outsider(Plugin):
    name, version = "outsider", "1"
    inputs = (%r,)
    state_holds_pixels = %r

export(Outsider)
"""


@pytest.fixture
def doll(tmp_path):
    return Doll(tmp_path)


@pytest.fixture(scope="module")
def turned(tmp_path_factory):
    """The crying-then-laughing clip without loss, by its turn in degrees."""
    folder = tmp_path_factory.mktemp("turned")
    small = ffmpeg("-i", sample("clip"), "-r", 8, "-s", "640x360", "-an", folder / "small.mp4")
    lossless = ("-preset", "ultrafast", "-qp", 0)
    return {
        degrees: ffmpeg("-i", small, "-vf", turn, *lossless, folder / f"{degrees}.mp4")
        for degrees, turn in TURNS.items()
    }


def emotions_in(events):
    return [event["label"] for event in events if event["kind"] == "emotion"]


def test_faces_turn_the_clip_upright_and_the_emotions_stay_the_same(turned, tmp_path):
    file = tmp_path / "events.jsonl"
    attune("analyze", *turned.values(), "--config", ROOT / "deploy/doll.toml", "--events", file)
    events = json_lines(file.read_text())
    upright, *others = (
        emotions_in(it for it in events if it["file"] == str(clip)) for clip in turned.values()
    )
    assert [label for label in upright if label != "neutral"] == ["sad", "happy"]
    assert others == [upright] * 3
    assert sum(event["kind"] == "arrived" for event in events) == len(turned)


def test_an_imu_turns_the_clip_upright_and_the_emotions_stay_the_same(run, turned, tmp_path):
    listeners = []
    for degrees in (90, 180, 270):
        (tmp_path / str(degrees)).mkdir()
        doll = Doll(tmp_path / str(degrees))
        doll.hold(degrees)
        host = run(*doll.whole(turned[degrees]), name=f"{degrees}/host")
        listeners.append((host, host.listen("events/", "people/")))
    for host, heard in listeners:
        assert host.wait() == 0
        emotions = emotions_in(heard.on("events/"))
        assert [label for label in emotions if label != "neutral"] == ["sad", "happy"]
        assert {it["frame"]["width"] for it in heard.on("people/")} == {640}


def test_an_empty_room_idles_until_the_imu_or_a_face_wakes_it(run, doll, portrait, tmp_path):
    room = ("-f", "lavfi", "-i", "color=gray:s=320x180:r=10:d=14,noise=alls=4:allf=t")
    man = ("-loop", 1, "-t", 7, "-r", 10, "-i", portrait)
    joined = ("-filter_complex", "[1]scale=320:180,setsar=1[man];[0][man]concat", "-r", 10)
    host = run(*doll.whole(ffmpeg(*room, *man, *joined, tmp_path / "room.mp4")))
    heard = host.listen("people/")

    def last_step():
        indices = [message["frame"]["index"] for message in heard.on("people/")[-2:]]
        return indices[-1] - indices[0] if indices else 0

    eventually(lambda: last_step() >= 9)
    # With no face in view, only the IMU can have turned the picture.
    doll.hold(90)
    eventually(lambda: heard.on("people/")[-1]["frame"]["width"] == 180 and last_step() == 1)
    doll.hold(0)
    eventually(lambda: last_step() >= 9)
    assert not people_in(heard.on("people/"))

    assert host.wait() == 0
    seen = [message["frame"]["index"] for message in heard.on("people/") if message["people"]]
    assert 140 <= seen[0] <= 145
    assert len([index for index in seen if index >= 190]) > 10, "a still person is no empty room"


def test_under_the_lock_no_route_leads_to_pixels(run, doll, steady, tmp_path, monkeypatch):
    port, file = three_free_ports(), tmp_path / "doll.toml"
    hosts = f"[hosts.doll]\naddress = '127.0.0.1:{port}'\n"
    imitation = "[nodes.imitation]\nplugin = 'imitation'\nsettings.features = 'log_polar'\n"
    file.write_text((ROOT / "deploy/doll.toml").read_text() + hosts + imitation)
    attune("keys", file)
    plugins = tmp_path / "host/state/plugins"
    plugins.mkdir(parents=True)
    outsiders = {
        "peeker": ("frames/{source}", False),
        "cropper": ("crops/", False),
        "hoarder": ("people/", True),
        "harmless": ("people/", False),
    }
    for name, declared in outsiders.items():
        (plugins / f"{name}.py").write_text(f"#!{sys.executable}{PLUGIN % declared}")
    (tmp_path / "host/tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "host/tmp"))
    host = run(file, *doll.whole(steady)[1:], "--loop")
    everything = host.listen("")
    stolen = host.listen("", endpoint=f"ipc://{host.state}/sensitive.sock")
    assert host.call("companion", "mode", mode="play_and_record")["ok"]["session"]
    eventually(lambda: people_in(everything.on("people/")))

    for name in ("peeker", "cropper", "hoarder", "imitation"):
        eventually(lambda name=name: LOCKED in (host.nodes()[name]["last_error"] or ""))
    host.wait_for("harmless", state="running")
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port + 2)) != 0
    for way in (("--state", host.state), ("--key", tmp_path / "keys/operator.key")):
        for topic in ("frames/", "crops/", "landmarks/"):
            assert LOCKED in refusal("echo", topic, *way)
        assert LOCKED in refusal("record", tmp_path / "host/pixels.mcap", "--pixels", *way)
        assert LOCKED in refusal("plugin", "install", plugins / "harmless.py", *way)
    attune("record", tmp_path / "host/results.mcap", "--duration", 0.5, "--state", host.state)
    assert LOCKED in refusal("analyze", steady, "--config", file, "--annotate", tmp_path / "a.mp4")
    assert "only the file" in refusal("check", file, "--set", "privacy_lock=false")
    assert "only the file" in refusal("check", file, env={"ATTUNE__PRIVACY_LOCK": "false"})
    assert "only one" in refusal("check", file, "--set", "hosts.other.address=127.0.0.2")
    time.sleep(1)
    assert host.stop() == 0

    assert not stolen.heard
    # JSON has no way to write bytes.
    assert '"people/camera"' in json.dumps(everything.heard)
    frame = cv2.VideoCapture(str(steady)).read()[1]
    middle = frame[135, 232:248]
    traces = [b"\xff\xd8\xff\xe0", b"\x89PNG", b"pixels\xc6", b"pixels\xc5"]
    traces += [middle.tobytes(), middle[:, ::-1].tobytes()]
    written = [path for path in (tmp_path / "host").rglob("*") if path.is_file()]
    assert any(path.suffix == ".age" for path in written)
    for path in written:
        content = path.read_bytes()
        assert not any(trace in content for trace in traces), path
        # A face takes more than this, however it is encoded.
        assert path.suffix == ".age" or len(zlib.compress(content)) < 4000, path
    for record in (path for path in written if path.suffix == ".age"):
        assert max(len(cell) for row in doll.decrypted(record) for cell in row.values()) < 64
