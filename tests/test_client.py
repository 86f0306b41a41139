"""The Python client and the example behaviour engines, against real hosts."""

import asyncio
import contextlib
import os
import random
import re
import select
import signal
import subprocess
import sys

import attune
import msgpack
import pytest
import zmq
from attune import Client, Gap
from attune._events import Tally

from .harness import PATIENCE_S, PROGRAM, ROOT, Host, eventually, free_port
from .manual import shell, snippets
from .plugins import python
from .relay import Relay

BELL = """
    outputs = [{"topic": f"events/{kind}", "delivery": "event"} for kind in ("ding", "dong")]
    outputs += ["rung"]
    commands = ["ring"]
    def command(self, name, args):
        for label in args["labels"]:
            self.publish(f"events/{args['kind']}", {"label": label})
            self.publish("rung", {"label": label})
"""


@pytest.fixture
def belfry(run, tmp_path):
    """Starts a host that makes the events that it is told to."""
    (tmp_path / "bell.py").write_bytes(python(BELL, "bell"))
    (tmp_path / "bell.toml").write_text("[nodes.bell]\nplugin = 'bell.py'")

    def start(**options):
        host = run(tmp_path / "bell.toml", **options)
        host.wait_for("bell", state="running")
        return host

    return start


def ring(host, kind, *labels):
    assert host.call("bell", "ring", kind=kind, labels=labels) == {"ok": None}


def await_connection(host, stream):
    """Rings until the stream hears it, and reads up to the last ring."""
    eventually(lambda: ring(host, "ding", "anyone?") or stream.receive(0.05))
    ring(host, "ding", "over")
    while "over" not in str(heard := stream.receive(PATIENCE_S)):
        assert heard


@contextlib.contextmanager
def running(command, environment, output):
    with subprocess.Popen(command, env=environment, stdout=output, text=True) as engine:
        try:
            yield engine
        finally:
            engine.kill()


@pytest.fixture(scope="module")
def watching(tmp_path_factory, steady):
    """A host that sees one man, in a folder too deep for a socket's path."""
    folder = tmp_path_factory.mktemp("watching") / ("deep" * 25)
    host = Host(folder, "--source", steady, "--loop")
    host.wait_for("people", state="running")
    yield host
    host.stop()


def test_the_wheel_in_a_clean_environment_runs_the_readmes_example(watching, tmp_path):
    (example,) = snippets("README.md", "python")
    assert len(example.splitlines()) <= 5
    shell(
        f"""
        python -m pip wheel --quiet --no-deps {ROOT}/protocol/python
        python -m venv --without-pip clean
        python -m pip --python clean/bin/python install --quiet --no-compile attune_client-*.whl
        ls clean/lib/*/site-packages/attune/py.typed
        """,
        tmp_path,
    )
    command, said = [tmp_path / "clean/bin/python", "-Iuc", example], tmp_path / "said"
    with said.open("w") as output, running(command, {"ATTUNE_STATE": watching.state}, output):
        eventually(lambda: re.search(r"^p\S+ [a-z]+ \{'label': '[a-z]+'", said.read_text(), re.M))


def test_the_manuals_engines_run(watching):
    examples = snippets("docs/engines.md", "python")
    assert len(examples) == 3
    environment = {"ATTUNE_STATE": watching.state, "PYTHONPATH": ROOT / "protocol/python"}
    for example, words in zip(examples, ("look at p", " None", " in view"), strict=True):
        with running([sys.executable, "-uc", example], environment, subprocess.PIPE) as engine:

            def has_spoken(output=engine.stdout):
                if select.select([output], [], [], 1)[0]:
                    return True
                # Everyone leaves and arrives anew, for an engine that waits for events.
                watching.call("host", "restart", node="people")

            eventually(has_spoken)
            assert words in engine.stdout.readline()


def test_pixels_need_the_state_folder_and_a_word_that_says_so(watching):
    robot = Client(watching.endpoint, state=watching.state)
    with (
        robot.newest("frames/camera") as results,
        robot.newest("frames/camera", sensitive=True) as frames,
        robot.people("camera") as people,
        robot.people("cam") as others,
    ):
        assert len(frames.receive(PATIENCE_S)["value"]["pixels"]) == 480 * 270 * 3
        eventually(lambda: people.receive(PATIENCE_S)["people"])
        assert (results.receive(0), others.receive(0)) == (None, None)
        assert robot.history()["present"]


def test_a_slow_reader_gets_the_newest_and_another_gets_every_one(belfry):
    host = belfry()
    robot = Client(host.endpoint)
    with robot.newest("rung") as newest, robot.every("rung") as every:
        await_connection(host, newest)
        await_connection(host, every)
        every_label = [str(number) for number in range(50)]
        ring(host, "ding", *every_label)
        labels = []
        while labels[-1:] != ["49"]:
            labels.append(every.receive(PATIENCE_S)[1]["label"])
        assert labels[-50:] == every_label
        got = []
        while got[-1:] != ["49"]:
            got.append(newest.receive(PATIENCE_S)["label"])
        assert len(got) < 25


def test_an_outage_and_a_restart_are_reported_without_waiting_for_an_event(belfry):
    host, told = belfry(), []
    ring(host, "dong", "before we came")
    with (
        contextlib.closing(Relay(host.endpoint)) as cable,
        Client(cable.endpoint).events(
            on_gap=told.append, on_restart=lambda: told.append("restart")
        ) as events,
    ):
        await_connection(host, events)
        with cable.pulled():
            ring(host, "ding", "a", "b")
            ring(host, "dong", "c")
        eventually(lambda: events.receive(0) or len(told) == 2)
        assert told == [Gap("ding", 2), Gap("dong", 1)]
        missed = Client(cable.endpoint).history()["events"][-3:]
        assert [event["label"] for event in missed] == ["a", "b", "c"]

        host.stop(signal.SIGKILL)
        host = belfry(endpoint=host.endpoint)
        eventually(lambda: events.receive(0) or len(told) == 3)
        ring(host, "dong", "d")
        assert events.receive(PATIENCE_S)["label"] == "d"
        assert told[2:] == ["restart"]


def test_with_no_callbacks_a_gap_and_a_restart_are_logged(caplog):
    with zmq.Context.instance().socket(zmq.XPUB) as host:
        host.bind("tcp://127.0.0.1:*")
        with Client(host.last_endpoint.decode()).events("left") as events:
            assert host.poll(PATIENCE_S * 1000)
            host.recv()
            for run, seq in ("a", 4), ("a", 7), ("b", 0):
                host.send(b"events/left\0" + msgpack.packb({"v": 1, "run": run, "seq": seq}))
                assert events.receive(PATIENCE_S)["seq"] == seq
            assert "missed 2 `left`" in caplog.messages[0]
            assert "started again" in caplog.messages[1]

            for bad, cause in (b"\x81\xa1v\x02", "version 2"), (b"\xc1", "map"), (b"\x90", "map"):
                host.send(b"events/left\0" + bad)
                with pytest.raises(attune.Error, match=cause):
                    events.receive(PATIENCE_S)


@pytest.mark.parametrize("seed", range(5))
def test_every_event_of_a_chosen_kind_is_either_read_or_reported(seed):
    chance, gaps, counts, read = random.Random(seed), [], {"events/a": 3}, 0
    tally = Tally(["a", "b"], gaps.append, pytest.fail)

    def history():
        assert tally.read(b"history/x\0" + msgpack.packb({"run": "r", "counts": counts})) is None

    history()
    for _ in range(300):
        topic = f"events/{chance.choice('abc')}"
        counts[topic] = counts.get(topic, 0) + 1
        if topic != "events/c" and chance.random() < 0.7:
            event = msgpack.packb({"run": "r", "seq": counts[topic] - 1})
            read += bool(tally.read(f"{topic}\0".encode() + event))
        if chance.random() < 0.1:
            history()
    history()
    assert read + sum(gap.missed for gap in gaps) == counts["events/a"] + counts["events/b"] - 3


def test_commands_answer_refuse_and_are_not_delivered_after_a_timeout(belfry, tmp_path):
    robot = Client(state=tmp_path / "host/state")
    with pytest.raises(TimeoutError, match=r"control\.sock"):
        robot.call("bell", "ring", {"kind": "ding", "labels": ["too late"]}, timeout_s=0.05)
    belfry()
    assert robot.call("bell", "ring", {"kind": "ding", "labels": ["Zoë"]}) is None
    assert [event["label"] for event in robot.history()["events"]] == ["Zoë"]
    with pytest.raises(attune.Refused, match="did you mean `bell`"):
        robot.call("bel", "ping")


def test_asyncio_waits_without_blocking_and_a_cancelled_wait_loses_nothing(belfry):
    host = belfry()
    robot = Client(state=host.state)

    async def main(events):
        assert await events.receive_async(0.01) is None
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(events), 0.01)
        waiting = asyncio.create_task(events.receive_async(PATIENCE_S))
        await robot.call_async("bell", "ring", {"kind": "ding", "labels": ["a", "b", "c"]})
        assert (await waiting)["label"] == "a"
        assert (await robot.history_async())["events"][-1]["label"] == "c"

        other = asyncio.create_task(asyncio.sleep(0))
        assert [(await anext(events))["label"] for _ in "bc"] == ["b", "c"]
        assert other.done()

    with robot.events("ding") as events:
        await_connection(host, events)
        asyncio.run(main(events))


def test_keys_reach_what_their_role_allows_and_a_refusal_is_an_error(keyed, tmp_path, monkeypatch):
    operator, subscriber = (tmp_path / f"keys/{name}.key" for name in ("operator", "subscriber"))
    assert Client(key=operator).call("host", "status", timeout_s=PATIENCE_S)["host"] == "head"
    assert Client(key=operator).newest("frames/camera", sensitive=True).receive(PATIENCE_S)

    monkeypatch.setenv("ATTUNE_KEY", str(subscriber))
    assert Client().people().receive(PATIENCE_S)["source"] == "camera"
    with pytest.raises(attune.Refused, match="refuses this key"):
        Client().call("host", "status", timeout_s=PATIENCE_S)
    with pytest.raises(attune.Refused, match="refuses this key"):
        asyncio.run(Client().newest("frames/camera", sensitive=True).receive_async(PATIENCE_S))

    with pytest.raises(attune.Error, match="no host `arm`, only: head"):
        Client(via="arm")
    subscriber.chmod(0o644)
    for key, cause in (
        (subscriber, "chmod 600"),
        (tmp_path / "keyed.toml", "not a key"),
        ("nowhere", "cannot read"),
    ):
        with pytest.raises(attune.Error, match=cause):
            Client(key=key)


def test_a_bad_address_is_named_and_streams_leave_nothing_open():
    with pytest.raises(attune.Error, match="cannot connect to 7400"):
        Client("7400").people()
    robot, before = Client(f"tcp://127.0.0.1:{free_port()}"), len(os.listdir("/proc/self/fd"))
    for _ in range(100):
        robot.people().receive(0)
    eventually(lambda: len(os.listdir("/proc/self/fd")) < before + 10)


def test_the_three_engines_greet_and_tell_of_a_missed_event_and_a_restart(run, steady, tmp_path):
    examples = ROOT / "protocol/examples"
    shell(f"c++ -std=c++17 -Wall -Wextra -Werror {examples}/greeter.cpp -lzmq -o greeter", tmp_path)
    commands = {
        "python": [sys.executable, examples / "greeter.py"],
        "rust": [os.path.join(os.path.dirname(PROGRAM), "examples/greeter")],
        "c++": [tmp_path / "greeter"],
    }
    host = run("--source", steady, "--loop")
    witness = host.listen("events/arrived")

    def all_say(words):
        return all(words in (tmp_path / name).read_text() for name in commands)

    def come_again():
        """A `people` node that is rebuilt ends each visit and starts another."""
        known = len(eventually(lambda: witness.on("events/")))
        host.call("host", "restart", node="people")
        return eventually(lambda: witness.on("events/")[known:])[0]["person"]

    with contextlib.ExitStack() as stack:
        cable = stack.enter_context(contextlib.closing(Relay(host.endpoint)))
        for name, command in commands.items():
            said = stack.enter_context((tmp_path / name).open("w"))
            environment = {"PYTHONPATH": ROOT / "protocol/python"}
            stack.enter_context(running([*command, cable.endpoint], environment, said))

        def all_greet():
            person = come_again()
            with contextlib.suppress(AssertionError):
                return eventually(lambda: all_say(f"hello {person}\n"), patience_s=1) and person

        eventually(lambda: all_say("looking "))
        person = eventually(all_greet)
        come_again()
        eventually(lambda: all_say(f"goodbye {person}\n"))
        assert not any("missed" in (tmp_path / name).read_text() for name in commands)

        with cable.pulled():
            come_again()
        eventually(all_greet)
        assert all_say("missed ")

        host.stop()
        host = run("--source", steady, "--loop", endpoint=host.endpoint)
        witness = host.listen("events/arrived")
        eventually(all_greet)
        assert all_say("the robot has restarted\n")
