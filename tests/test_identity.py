"""Enrolling people, and knowing them again."""

import json
import signal
import sqlite3
import stat
import unicodedata

import pytest

from .harness import (
    DATA,
    analyze,
    attune,
    eventually,
    ffmpeg,
    needs_data,
    people_in,
    refusal,
    sample,
)

MODEL = DATA.parent / "models/MobileFaceNet.onnx"
# The model's own address is not used by tests.
pytestmark = needs_data


@pytest.fixture(scope="module", autouse=True)
def model():
    attune("models", "fetch", "face-identity", "--from", MODEL.parent)


@pytest.fixture(scope="module")
def woman(tmp_path_factory):
    return ffmpeg(
        "-ss", 1, "-i", sample("clip"), "-frames:v", 1, tmp_path_factory.mktemp("she") / "she.png"
    )


def enrolled(*options):
    return {
        it["name"]: it["views"]
        for it in json.loads(attune("people", "list", "--json", *options).stdout)
    }


def names_in(*arguments):
    return [person["name"] for person in people_in(analyze(*arguments))]


def test_enrol_rename_and_forget_with_no_host(portrait, woman, man, tmp_path):
    gallery = tmp_path / "default-state/gallery.sqlite"
    assert names_in(portrait) == [None]
    assert enrolled() == {}
    assert not gallery.exists()

    attune("people", "enroll", "Zoë 李'; --", woman)
    attune("people", "enroll", "Bob", portrait)
    assert names_in(woman, portrait) == ["Zoë 李'; --", "Bob"]
    assert set(names_in(man)[3:]) == {"Bob"}
    assert set(names_in(sample("multi-face"))) == {None}
    assert [stat.S_IMODE(path.stat().st_mode) for path in (gallery, gallery.parent)] == [
        0o600,
        0o700,
    ]

    attune("people", "enroll", "Bob", man)
    attune("people", "rename", unicodedata.normalize("NFD", "Zoë 李'; --"), "Ada")
    assert "already enrolled" in refusal("people", "rename", "Ada", "Bob")
    assert "did you mean `Ada`" in refusal("people", "forget", "Adda")
    assert enrolled()["Bob"] > 5

    with sqlite3.connect(gallery) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        secrets = [
            row[0][:32]
            for row in database.execute("SELECT embedding FROM views WHERE name = 'Bob'")
        ]
    attune("people", "forget", "Bob")
    left = b"".join(path.read_bytes() for path in gallery.parent.iterdir() if path.is_file())
    assert not any(secret in left for secret in [b"Bob", "李".encode(), *secrets])
    assert names_in(woman, portrait) == ["Ada", None]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ("scale=iw/6:-1", "come closer"),
        ("gblur=sigma=9:steps=6", "blurred"),
        ("lutrgb=r=val/10:g=val/10:b=val/10", "too dark"),
        ("drawbox=iw*0.4:ih*0.52:iw*0.2:ih*0.16:lightblue:t=fill", "hides"),
        ("split,hstack", "2 faces"),
        ("drawbox=t=fill", "no face"),
    ],
)
def test_a_poor_view_is_refused_with_its_cause(portrait, spoil, cause, tmp_path):
    picture = ffmpeg("-i", portrait, "-lavfi", spoil, tmp_path / "poor.png")
    assert cause in refusal("people", "enroll", "Bob", picture)
    assert enrolled() == {}


def test_one_name_is_one_person(portrait, woman, tmp_path):
    assert "different people" in refusal("people", "enroll", "Bob", portrait, woman)
    attune("people", "enroll", "Bob", portrait)
    assert "not the person" in refusal("people", "enroll", "Bob", woman)
    assert "looks like `Bob`" in refusal("people", "enroll", "Rob", portrait)
    twins = ffmpeg("-i", portrait, "-lavfi", "split,hstack", tmp_path / "twins.png")
    assert sorted(names_in(twins), key=str) == ["Bob", None]


def test_someone_who_returns_has_their_name_back_within_a_second(portrait, man, tmp_path):
    attune("people", "enroll", "Bob", portrait)
    away = "[0]split[a][b];[a]tpad=stop_duration=3[c];[c][b]concat"
    clip = ffmpeg("-i", man, "-lavfi", away, tmp_path / "back.mp4")
    analyze(clip, "--events", tmp_path / "events")
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    recognized = [event for event in events if event["kind"] == "recognized"]
    assert [event["label"] for event in recognized] == ["Bob", "Bob"]
    assert recognized[0]["person"] != recognized[1]["person"]
    assert 5.4 < recognized[1]["captured_ns"] / 1e9 < 6.4


def test_live_enrolment_survives_a_crash_and_forgetting_is_at_once(run, man):
    host = run("--source", man, "--loop")
    state = ("--state", host.state)
    host.wait_for("identity", state="running")
    attune("people", "enroll", "Bob", *state)
    host.stop(signal.SIGKILL)
    assert enrolled(*state)["Bob"] >= 4

    host = run("--source", man, "--loop")
    heard = host.listen("people/", "events/recognized")
    assert eventually(lambda: heard.on("events/"))[0]["label"] == "Bob"
    attune("people", "rename", "Bob", "Rob", *state)
    assert heard.next("people/", 10)["people"][0]["name"] == "Rob"
    attune("people", "forget", "Rob", *state)
    assert heard.next("people/", 10)["people"][0]["name"] is None
    assert len(heard.on("events/")) == 1


def test_whoever_takes_a_persons_place_gets_a_visit_of_their_own(portrait, woman, tmp_path):
    attune("people", "enroll", "Bob", portrait)
    attune("people", "enroll", "Ada", woman)
    shots = [
        part
        for picture in (portrait, woman)
        for part in ("-loop", 1, "-r", 10, "-t", 1.5, "-i", picture)
    ]
    clip = ffmpeg(*shots, "-lavfi", "concat", "-pix_fmt", "yuv420p", tmp_path / "swap.mp4")
    people = people_in(analyze(clip, "--events", tmp_path / "events"))
    named = {(person["id"], person["name"]) for person in people if person["name"]}
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    assert named == {(it["person"], it["label"]) for it in events if it["kind"] == "recognized"}
    assert len(dict(named)) == 2


def test_names_stay_on_their_people_when_the_face_node_restarts(run, portrait, woman, tmp_path):
    # He comes second, so that a restart would give out the two tracks in either order.
    scene = "[0]drawbox=t=fill:enable='lt(t,1)'[a];[a][1]hstack"
    shots = [
        part
        for picture in (portrait, woman)
        for part in ("-loop", 1, "-r", 10, "-t", 30, "-i", picture)
    ]
    clip = ffmpeg(
        *shots, "-lavfi", scene, "-preset", "ultrafast", "-pix_fmt", "yuv420p", tmp_path / "two.mp4"
    )
    for name, picture in [("Bob", portrait), ("Ada", woman)]:
        attune("people", "enroll", name, picture, "--state", tmp_path / "host/state")
    host = run("--source", clip)
    heard = host.listen("people/")
    for _ in range(2):
        eventually(
            lambda: {it["name"] for it in heard.next("people/", 8)["people"]} == {"Ada", "Bob"}
        )
        host.call("host", "restart", node="faces")
    faces = [
        person for person in people_in(heard.on("people/")) if person["face"] and person["name"]
    ]
    assert {(person["name"], person["face"]["box"][0] < 0.5) for person in faces} == {
        ("Bob", True),
        ("Ada", False),
    }


def test_a_damaged_gallery_costs_only_the_names(run, man, tmp_path):
    (tmp_path / "host/state").mkdir(parents=True)
    (tmp_path / "host/state/gallery.sqlite").write_text("junk" * 1000)
    host = run("--source", man, "--loop")
    assert host.listen("people/").next("people/", 5)["people"]
    assert host.nodes()["identity"]["state"] == "waiting"
    assert "move it away" in host.nodes()["identity"]["last_error"]
    assert (host.state / "gallery.sqlite").read_text() == "junk" * 1000


def test_a_cropped_face_is_named_too(portrait, tmp_path):
    attune("people", "enroll", "Bob", portrait)
    crop = ffmpeg("-i", portrait, "-vf", "crop=200:200:195:92", tmp_path / "face.png")
    assert names_in("--face-crops", crop) == ["Bob"]


def test_nothing_is_stored_about_a_stranger(run, man, woman):
    host = run("--source", man, "--loop")
    for name in ("identity", "actions"):
        host.wait_for(name, state="running")
    attune("people", "enroll", "Ada", woman, "--state", host.state)

    def stored():
        return {path: path.read_bytes() for path in host.state.rglob("*") if path.is_file()}

    before, heard = stored(), host.listen("events/recognized")
    assert eventually(lambda: heard.on("events/"))[0]["label"] is None
    assert stored() == before


def test_a_manifest_plugs_in_another_model_which_cannot_use_this_gallery(portrait, woman, tmp_path):
    # The same network with a description added, which makes it another file.
    (tmp_path / "other.onnx").write_bytes(MODEL.read_bytes() + b"\x32\x05other")
    (tmp_path / "other.toml").write_text("""
        version = 1
        name = "other"
        task = "face-embedding"
        licence = "Apache-2.0"
        source = { kind = "file", path = "other.onnx" }
        input = { width = 112, height = 112, colour = "rgb", mean = [115], deviation = [58] }
        outputs = { embedding = "output0" }
    """)
    other = ("--set", f"nodes.identity.model={tmp_path}/other.toml")
    attune("people", "enroll", "Bob", portrait, *other)
    assert names_in(woman, portrait, *other) == [None, "Bob"]
    for command in (["analyze"], ["people", "enroll", "Ada"]):
        assert "made by the model `other`" in refusal(*command, woman)
    attune("people", "forget", "Bob")
    attune("people", "enroll", "Ada", woman)


def test_lfw():
    figures = json.loads(attune("eval", "identity", DATA / "lfw", "--json").stdout)
    assert (figures["pairs"], figures["enrolled"]) == (600, 100)
    assert figures["pairs_accuracy"] >= 0.99
    assert figures["named_rightly"] >= 0.9
    assert figures["strangers_named"] <= 0.01
