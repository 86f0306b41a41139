"""The companion: reactions, modes and records."""

import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from .doll import Doll, records_in, rows_of, sessions
from .harness import attune, eventually, ffmpeg, refusal, sample
from .robot import three_free_ports

NASTY = '=1+1 <img src=x onerror="alert(1)">,&'
# Stands in for perception, where a test is about the records alone.
CHATTER = """
from attune_plugin import Plugin, export

class Chatter(Plugin):
    name, version = "chatter", "1"
    outputs = ("events/action",)

    def tick(self):
        self.publish("events/action", {"person": "p1", "label": %r})
        self.wake_at(self.now_ns + 20_000_000)

export(Chatter)
"""


@pytest.fixture
def doll(tmp_path):
    return Doll(tmp_path)


@pytest.fixture
def chatter(tmp_path):
    (tmp_path / "chatter.py").write_text(CHATTER % NASTY)
    return f"[nodes.chatter]\nplugin = 'chatter.py'\npython = '{sys.executable}'\n"


def state_of(host, **change):
    return host.call("companion", "mode", **change)["ok"]


def labels(events, kind):
    return [event["label"] for event in events if event["kind"] == kind]


def test_crying_then_laughing_is_answered_aloud_and_recorded(run, doll, tmp_path):
    host = run(*doll.alone())
    state_of(host, mode="play_and_record")
    host.stop()
    attune("sessions", "delete", sessions("--state", host.state)[0]["id"], "--state", host.state)
    doll.sound.unlink(missing_ok=True)

    clip = ffmpeg("-i", sample("clip"), "-r", 12, "-s", "640x360", tmp_path / "clip.mp4")
    host = run(*doll.whole(clip))
    heard = host.listen("events/")
    doll.shows("blue")
    assert host.wait() == 0
    doll.shows()

    emotions = labels(heard.on("events/"), "emotion")
    reactions = labels(heard.on("events/"), "reaction")
    assert emotions.index("sad") < emotions.index("happy")
    expected = ["welcome", "arrived", "emotion.sad", "emotion.happy"]
    assert [it for it in dict.fromkeys(reactions) if it in expected] == expected
    assert all(event["say"] for event in heard.on("events/reaction"))
    sound = np.frombuffer(doll.sound.read_bytes(), np.int16)
    assert len(sound) > len(expected) * 22050 / 2
    assert sound.std() > 1000

    state = ("--state", host.state)
    record = attune("sessions", "download", "-o", tmp_path / "got", *state).stdout.strip()
    rows = doll.decrypted(record)
    assert labels(rows, "emotion") == emotions
    samples = [row for row in rows if row["kind"] == "sample" and row["label"]]
    assert float(samples[0]["valence"]) < 0 < float(samples[-1]["valence"])
    assert rows_of(attune("sessions", "export", record, "-i", doll.key).stdout) == rows
    page = attune("sessions", "export", record, "-i", doll.key, "--format", "html").stdout
    assert page.count('<rect class="happy"') >= 1 <= page.count('<rect class="sad"')


def test_the_button_goes_round_the_modes_and_the_mode_survives_a_kill(run, doll):
    host = run(*doll.alone())
    told = host.listen("companion/")
    doll.shows("green")
    for colour, mode in (("red", "record"), ("blue", "play_and_record"), ("green", "play")):
        doll.press()
        doll.shows(colour)
        state = told.next("companion/", 2)
        assert (state["mode"], state["colour"]) == (mode, colour)
        assert (state["session"] is None) == (mode == "play")
    assert len(sessions("--state", host.state)) == 1
    assert "unknown variant `sleep`" in host.call("companion", "mode", mode="sleep")["error"]

    state_of(host, mode="record")
    host.stop(signal.SIGKILL)
    host = run(*doll.alone())
    assert state_of(host)["colour"] == "red"
    assert not [it for it in host.call("host", "history")["ok"]["events"] if "say" in it]


def test_nothing_is_recorded_without_the_light_or_without_a_key(run, doll, tmp_path):
    host = run(*doll.alone())
    assert state_of(host, mode="record")["session"]
    (tmp_path / "red").rename(tmp_path / "unplugged")
    eventually(lambda: state_of(host)["session"] is None)
    assert "not recording: cannot set the LED" in host.nodes()["companion"]["last_error"]
    (tmp_path / "unplugged").rename(tmp_path / "red")
    eventually(lambda: state_of(host)["session"])
    state_of(host, mode="play")
    host.stop()

    del doll.settings["therapist"]
    host = run(*doll.alone())
    assert "attune sessions key" in host.call("companion", "mode", mode="record")["error"]
    doll.press()
    eventually(lambda: "attune sessions key" in (host.nodes()["companion"]["last_error"] or ""))
    assert (state_of(host)["mode"], doll.lit()) == ("play", ["green"])
    assert len(records_in(host.state)) == 2

    doll.settings["therapist"] = secret = doll.key.read_text().split()[-1]
    message = refusal("check", *doll.alone())
    assert "not a public key" in message
    assert secret not in message


def test_own_sounds_play_one_at_a_time_and_edits_take_effect(run, doll, chatter, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=440:d=0.2", tmp_path / "-a [tone].mp3")
    own = tmp_path / "own.toml"
    own.write_text("pause_s = 0\n[action.other]\nplay = '-a [tone].mp3'\ncooldown_s = 0")
    log = tmp_path / "device.log"
    slow = f"echo open >> {log}; cat >> {doll.sound}; sleep 1.3; echo shut >> {log}"
    doll.settings |= {"reactions": "own.toml", "sound_device": f"file:'|{slow}',raw"}
    host = run(*doll.alone(chatter))
    heard = host.listen("events/reaction")
    assert heard.next("events/", 3)["sound"] == str(tmp_path / "-a [tone].mp3")
    assert log.read_text().split()[:4] == ["open", "shut"] * 2
    tone = np.frombuffer(doll.sound.read_bytes(), np.int16)[:8820]
    assert np.abs(np.fft.rfft(tone)).argmax() * 5 == 440

    own.write_text("[action.other]\nsya = 'Hi'")
    eventually(lambda: "unknown field `sya`" in (state_of(host)["trouble"] or ""))
    own.write_bytes("\ufeff[action.other]\r\nsay = 'Ça va?'\r\ncooldown_s = 0\r\n".encode())
    eventually(lambda: heard.on("events/")[-1]["say"] == "Ça va?")
    assert state_of(host)["trouble"] is None


def test_a_missing_sound_device_is_reported_and_stops_nothing(run, doll, chatter):
    doll.settings["sound_device"] = "unplugged"
    host = run(*doll.alone(chatter))
    heard = host.listen("events/reaction")
    assert state_of(host, mode="play_and_record")["session"]
    eventually(lambda: "no sound on `unplugged`" in (state_of(host)["trouble"] or ""))
    eventually(lambda: f"action.{NASTY}" in labels(heard.on("events/"), "reaction"))
    assert state_of(host)["session"]
    assert host.nodes()["companion"]["restarts"] == 0


def test_a_kill_at_any_moment_loses_little_and_damages_nothing(run, doll, chatter):
    chance, earlier = random.Random(1), {}
    doll.settings["sound"] = "false"
    for _ in range(5):
        host = run(*doll.alone(chatter))
        session = state_of(host, mode="record")["session"]
        heard = host.listen("events/action")
        heard.next("events/")
        (record,) = (it for it in records_in(host.state) if session in it.name)
        eventually(lambda record=record: len(doll.decrypted(record)) > 1)
        saved = doll.decrypted(record)
        time.sleep(chance.uniform(0.7, 1.1))
        host.stop(signal.SIGKILL)
        assert doll.decrypted(record)[: len(saved)] == saved
        assert all(path.read_bytes() == sealed for path, sealed in earlier.items())
        earlier[record] = record.read_bytes()


def test_a_full_disk_stops_the_recording_and_harms_no_record(run, doll, chatter, tmp_path):
    disk = tmp_path / "host/state/plugin-data/companion/files/records"
    disk.mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", disk]).returncode:
        pytest.skip("needs the right to mount")
    try:
        host = run(*doll.alone(chatter))
        first = state_of(host, mode="record")["session"]
        state_of(host, mode="play")
        state_of(host, mode="play_and_record")

        def fill():
            subprocess.run(f"cat /dev/zero >> {disk}/filler", shell=True, capture_output=True)
            return state_of(host)["session"] is None

        eventually(fill)
        assert "recording has stopped" in host.nodes()["companion"]["last_error"]
        assert "No space left" in state_of(host)["trouble"]
        doll.shows("green")
        assert [doll.decrypted(it)[0]["kind"] for it in records_in(host.state)] == ["record"] * 2
        (disk / "filler").unlink()
        attune("sessions", "delete", first, "--state", host.state)
        doll.shows("blue")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_recording_is_switched_off_for_good_on_a_full_disk(run, doll, tmp_path):
    (disk := tmp_path / "host/state").mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "small", disk]).returncode:
        pytest.skip("needs the right to mount")
    try:
        host = run(*doll.alone())
        state_of(host, mode="record")
        subprocess.run(f"cat /dev/zero >> {disk}/filler", shell=True, capture_output=True)
        assert state_of(host, mode="play")["mode"] == "play"
        host.stop(signal.SIGKILL)
        (disk / "filler").unlink()
        assert state_of(run(*doll.alone()))["mode"] == "play"
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_doll_starts_in_spite_of_a_mistake_in_its_reactions(run, doll, tmp_path):
    (tmp_path / "own.toml").write_text("[welcome\n")
    host = run(*doll.alone("settings.reactions = 'own.toml'"))
    state = state_of(host, mode="record")
    assert state["session"]
    assert "own.toml" in state["trouble"]


def test_looking_for_records_in_the_wrong_place_is_said():
    assert "--key" in refusal("sessions", "list")


def test_an_operator_fetches_records_in_which_text_stays_text(run, doll, chatter, tmp_path):
    options = doll.alone(f"{chatter}[hosts.doll]\naddress = '127.0.0.1:{three_free_ports()}'")
    attune("keys", options[0])
    host = run(*options)
    session = state_of(host, mode="record")["session"]
    host.listen("events/").next("events/action", 2)
    key = ("--key", tmp_path / "keys/operator.key")
    assert [(it["id"], it["recording"]) for it in sessions(*key)] == [(session, True)]
    assert "being recorded" in refusal("sessions", "delete", session, *key)
    assert "operator" in refusal("sessions", "list", "--key", tmp_path / "keys/subscriber.key")
    state_of(host, mode="play")

    export = ("sessions", "export", session, "-i", doll.key, *key)
    assert set(labels(rows_of(attune(*export).stdout), "action")) == {f"'{NASTY}"}
    attune(*export, "-o", tmp_path / "Report.HTML")
    page = (tmp_path / "Report.HTML").read_text()
    assert '=1+1 &lt;img src=x onerror="alert(1)"&gt;,&amp;' in page
    assert not any(fetcher in page for fetcher in ("<img", "<script", "<link", "url("))
    assert "exists" in refusal(*export, "-o", tmp_path / "Report.HTML")

    record = attune("sessions", "download", session, "-o", tmp_path, *key).stdout.strip()
    subprocess.run(["age-keygen", "-o", tmp_path / "other.key"], check=True, capture_output=True)
    assert "another key" in refusal("sessions", "export", record, "-i", tmp_path / "other.key")
    assert "not a session record" in refusal("sessions", "export", options[0], "-i", doll.key)
    assert "no session" in host.call("companion", "download", id="../../log")["error"]
    attune("sessions", "delete", session, *key)
    assert sessions(*key) == []


def test_both_plugins_pass_the_check():
    attune("plugin", "check", "companion")
    attune("plugin", "check", "imu")
