"""Who can read and do what, from another computer."""

import stat

import msgpack
import pytest
import zmq

from .harness import attune, connect, eventually, json_lines, refusal
from .robot import Loopback

PING = msgpack.packb({"v": 1, "node": "people", "command": "ping"})


@pytest.fixture
def pair(robot):
    return robot(network=Loopback())


def test_each_key_gets_what_its_role_allows_and_no_more(pair):
    head, _ = pair.start_both()
    public, secret = zmq.curve_keypair()
    unlisted = {"curve_publickey": public, "curve_secretkey": secret}
    readers, callers = {}, {}
    for who in ("operator", "subscriber", "unlisted", "keyless"):
        for port in ("results", "sensitive", "control"):
            endpoint, keys = pair.curve(who if who == "subscriber" else "operator", port)
            keys = {"unlisted": keys | unlisted, "keyless": {}}.get(who, keys)
            if port == "control":
                callers[who] = connect(zmq.REQ, endpoint, **keys)
                callers[who].send(PING)
            else:
                readers[who, port] = head.listen("", endpoint=endpoint, **keys)

    readers["operator", "sensitive"].next("frames/", 15)
    readers["subscriber", "results"].next("people/")
    assert {name for name, reader in readers.items() if reader.heard} == {
        ("operator", "results"),
        ("operator", "sensitive"),
        ("subscriber", "results"),
    }
    assert {who for who, caller in callers.items() if caller.poll(0)} == {"operator"}
    families = {topic.split("/")[0] for topic, *_ in readers["subscriber", "results"].heard}
    assert not families & {"frames", "crops", "landmarks", "jpeg", "pushed"}
    assert head.call("host", "status")["ok"]["rejected"] >= 5
    for caller in callers.values():
        caller.close()


def test_the_command_line_works_with_a_key_and_a_removed_key_stops_working(pair):
    pair.start_both()
    attune("keys", pair.file, "--operator", "zoë")
    operator, subscriber = (
        ("--key", pair.folder / f"keys/{name}.key") for name in ("zoë", "subscriber")
    )
    assert "gpu to head" in attune("status", *operator, "--via", "gpu").stdout
    assert (
        json_lines(attune("echo", "jpeg/frames/", "-n", 1, *operator).stdout)[0]["value"]["format"]
        == "jpeg"
    )
    assert json_lines(attune("echo", "-n", 1, *subscriber).stdout)[0]["people"]
    assert "only reads results" in refusal("status", *subscriber)

    allowed = pair.folder / "keys/allowed.toml"
    entries = allowed.read_text().split("\n\n")
    allowed.write_text("\n\n".join(entry for entry in entries if "zoë" not in entry))
    assert "does not list this key" in refusal("call", "people", "ping", "--timeout", 1, *operator)


def test_bad_messages_from_another_host_are_counted_and_the_next_good_one_is_delivered(pair):
    head = pair.start("head", "--loop")
    heard = head.listen("extra/")
    endpoint, keys = pair.curve("gpu", "control")
    topics = [{"name": "extra/x", "delivery": "event", "class": "results"}]
    hello = {"config_digest": 0, "wall_step_ns": 0, "topics": topics, "wants": [], "nodes": []}
    run = head.listen("health/").next("health/")["run"]

    with connect(zmq.DEALER, endpoint, **keys) as impostor:
        numbers = iter(range(1, 100))

        def send(body, *packets, v=1):
            envelope = {"v": v, "run": "r", "number": next(numbers), "sent_ns": 0, "body": body}
            impostor.send_multipart([msgpack.packb(envelope), *packets])

        send("ping", v=2)
        eventually(lambda: "protocol version 2" in str(pair.link()["trouble"]))
        send({"hello": hello})
        send({"ack": {"of_run": run, "of_number": 0, "of_sent_ns": 0}})
        impostor.send(b"\xc1")
        bad = [b"junk", b"\x81\xa1x" * 5000 + b"\xc0", msgpack.packb({"big": bytes(2 << 20)})]
        packets = [b"extra/x\0" + payload for payload in bad] + [b"undeclared\0\x80"]
        send({"events": {"batch": 1}}, *packets, b"extra/x\0" + msgpack.packb({"good": True}))
        [message] = eventually(lambda: heard.on("extra/"))
    assert message["good"]
    assert pair.link()["drops"] == 6


def test_keys_are_private_and_never_replaced(pair):
    folder = pair.folder / "keys"
    before = {path.name: path.read_text() for path in folder.iterdir()}
    assert set(before) == {"allowed.toml", "head.key", "gpu.key", "operator.key", "subscriber.key"}
    assert all(stat.S_IMODE(path.stat().st_mode) == 0o600 for path in folder.glob("*.key"))
    assert all(
        pair.key(path.stem)["secret"] not in before["allowed.toml"] for path in folder.glob("*.key")
    )
    attune("keys", pair.file)
    assert {path.name: path.read_text() for path in folder.iterdir()} == before

    start = ("run", pair.file, "--host", "gpu", "--publish", "tcp://127.0.0.1:*")
    (folder / "gpu.key").chmod(0o644)
    assert "chmod 600" in refusal(*start)
    (folder / "head.key").rename(folder / "gpu.key")
    assert "not made together" in refusal(*start)
    (folder / "allowed.toml").unlink()
    assert "attune keys" in refusal(*start)
