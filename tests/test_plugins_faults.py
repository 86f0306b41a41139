"""Nothing that a plugin does stops perception, and nothing that it has learned is lost."""

import itertools
import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

import msgpack
import pytest
import zmq

from .harness import attune, connect, eventually, refusal
from .plugins import counter, drop, info, is_alive, last_error, python, running_version

REASONS = {
    "segfault": "Segmentation fault",
    "abort": "Aborted",
    "exit": "exited with status 3",
    "hang": "hung for more than 4s",
    "memory": "memory limit of 100 MB",
    "flood": "flooded its outputs",
    "chatter": "flooded its log",
    "garbage": "bad message on `count/garbage`",
    "undeclared": "`people/camera`, which it did not declare",
    "pixels": "may be a picture",
}


def test_each_fault_restarts_its_plugin_from_its_checkpoint_while_people_go_on(run, steady):
    host = run("--source", steady, "--loop")
    heard = host.listen("people/", "count/")
    for fault in REASONS:
        drop(host, f"{fault}.so", counter(TIMEOUT_S=4.0) if fault == "hang" else counter())
    for fault in REASONS:
        host.wait_for(fault, state="running")
        assert host.call(fault, "teach") == {"ok": 1}
        assert host.call(fault, "hint") == {"ok": 2}

    heard.next("people/")
    since = time.monotonic()
    for fault in REASONS:
        host.call(fault, "fail", how=fault)
    for fault, reason in REASONS.items():
        host.wait_for(fault, restarts=1, state="running")
        assert reason in last_error(host, fault)
        # The hint is there too if a periodic checkpoint came in between.
        assert heard.next(f"count/{fault}")["lessons"] in (1, 2)

    # Nothing waited for the one that hung. The benchmark measures the rate.
    times = [since, *heard.times("people/", since), time.monotonic()]
    assert max(later - earlier for earlier, later in itertools.pairwise(times)) < 3
    assert all("people" in message for message in heard.on("people/"))
    assert not any("value" in message for message in heard.on("count/"))
    assert all(node["restarts"] == 0 for node in host.nodes().values() if node["kind"] != "plugin")
    logs = (host.state / "plugin-data/chatter").glob("log*")
    assert sum(log.stat().st_size for log in logs) < 2.2 * 2**20


def foreign(library):
    is_arm = library[18] == 183
    return library[:18] + bytes([62 if is_arm else 183]) + library[19:]


def test_a_broken_replacement_says_why_and_leaves_the_old_version_running(bare):
    host = bare()
    drop(host, "c.so", counter())
    host.wait_for("c", state="running")
    host.call("c", "hint")
    pid = info(host, "c")["pid"]
    for broken, reason in [
        (counter()[:9000], "cut short"),
        (b"this is text" * 9, "neither a Linux shared library"),
        (foreign(counter()), "this computer's architecture is"),
        (counter(ABI=99), "built for ABI version 99"),
        (counter(ENTRY="other"), "does not export the symbol `attune_plugin`"),
        (counter(ON_MESSAGE="void absent(void); absent()"), "undefined symbol: absent"),
        (counter(ON_CREATE="abort()"), "Aborted"),
        (counter(STATE_VERSION=2), "the state is version 1, and it reads version 2"),
    ]:
        drop(host, "c.so", broken)
        eventually(lambda: reason in last_error(host, "c"))  # noqa: B023
        assert (info(host, "c")["pid"], host.call("c", "count")) == (pid, {"ok": 1})
    assert "old version is still running" in refusal("plugin", "reload", "c", "--state", host.state)

    drop(host, "c.so", counter(ON_CREATE="sleep(999)"))
    eventually(lambda: info(host, "c")["loading"])
    assert host.call("c", "hint") == {"ok": 2}

    drop(host, "c.so", counter(VERSION='"crashes"', ON_MESSAGE="abort()"))
    eventually(lambda: "the new version failed" in last_error(host, "c"))
    assert (host.call("c", "count"), running_version(host, "c")) == ({"ok": 2}, "1")

    drop(host, "c.so", counter()[:9000])
    assert host.stop() == 0
    host = bare()
    assert (host.call("c", "count"), running_version(host, "c")) == ({"ok": 2}, "1")
    drop(host, "c.so", counter(VERSION='"2"'))
    eventually(lambda: running_version(host, "c") == "2")
    assert host.call("c", "count") == {"ok": 2}


def test_half_a_python_file_is_no_plugin_and_a_new_file_cures_a_failed_one(bare):
    host = bare("[supervision]\nmax_restarts = 1\n")
    drop(host, "p.py", python("def tick(self): 1 / 0"))
    host.wait_for("p", state="failed")
    assert "ZeroDivisionError" in last_error(host, "p")
    drop(host, "p.py", python("version = 'good'"))
    eventually(lambda: running_version(host, "p") == "good")
    drop(host, "p.py", python("version = 'half'").partition(b"attune.export")[0])
    eventually(lambda: "does not end with" in last_error(host, "p"))
    assert running_version(host, "p") == "good"


@pytest.mark.parametrize("writable", ["file", "folder"])
def test_what_other_users_can_write_is_refused(bare, tmp_path, writable):
    host, ran = bare(), tmp_path / "ran"
    staged = tmp_path / "p.py"
    staged.write_bytes(python(f"open({str(ran)!r}, 'w')"))
    staged.chmod(0o666 if writable == "file" else 0o644)
    (host.state / "plugins").chmod(0o777 if writable == "folder" else 0o700)
    file = staged.rename(host.state / "plugins/p.py")
    eventually(lambda: "other users can write" in last_error(host, "p"))
    assert not ran.exists()
    (file if writable == "file" else file.parent).chmod(0o700)
    host.wait_for("p", state="running")
    assert ran.exists()


def test_state_is_saved_at_intervals_and_at_shutdown_and_children_die_with_the_host(bare):
    host = bare("[nodes.c]\nkind = 'plugin'\ncheckpoint_interval_s = 0.1\n")
    drop(host, "c.so", counter())
    drop(host, "d.so", counter())
    for name in "cd":
        host.wait_for(name, state="running")
    file = host.state / "nodes/c.plugin.state"
    before = eventually(lambda: file.exists() and file.read_bytes())
    host.call("c", "hint")
    eventually(lambda: file.read_bytes() != before)
    # One that is in a call would not notice that its line has closed.
    pids = [info(host, name)["pid"] for name in "cd"]
    host.call("d", "fail", how="hang")
    time.sleep(0.3)
    host.stop(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, pids)))

    host = bare()
    assert host.call("c", "hint") == {"ok": 2}
    # As a service manager does it.
    os.kill(info(host, "c")["pid"], signal.SIGTERM)
    assert host.stop() == 0
    assert bare().call("c", "count") == {"ok": 2}


def test_state_is_exported_imported_and_reset_and_never_overwritten(bare, tmp_path):
    host, exported = bare(), tmp_path / "exported"
    state = ("--state", host.state)
    drop(host, "c.so", counter())
    host.wait_for("c", state="running")
    host.call("c", "hint")
    attune("plugin", "export", "c", exported, *state)
    assert "exists" in refusal("plugin", "export", "c", exported, *state)
    assert host.call("c", "hint") == {"ok": 2}
    attune("plugin", "import", "c", exported, *state)
    assert host.call("c", "count") == {"ok": 1}

    (tmp_path / "cut").write_bytes(exported.read_bytes()[:-1])
    assert "damaged" in refusal("plugin", "import", "c", tmp_path / "cut", *state)
    drop(host, "c.so", counter(VERSION='"2"', STATE_VERSION=2))
    eventually(lambda: "attune plugin reset c" in last_error(host, "c"))
    attune("plugin", "reset", "c", *state)
    assert (host.call("c", "count"), running_version(host, "c")) == ({"ok": 0}, "2")
    assert "it reads version 2" in refusal("plugin", "import", "c", exported, *state)

    drop(host, "c.so", counter())
    host.stop()
    attune("plugin", "import", "c", host.state / "nodes/c.plugin.1.state", *state)
    assert bare().call("c", "count") == {"ok": 2}


def test_a_lesson_that_cannot_be_saved_is_not_acknowledged(bare):
    host = bare()
    drop(host, "c.so", counter())
    host.wait_for("c", state="running")
    away = (host.state / "nodes").rename(host.state / "away")
    assert "it was not saved" in host.call("c", "teach")["error"]
    away.rename(host.state / "nodes")
    assert host.call("c", "teach") == {"ok": 2}


def test_kill_9_during_checkpoints_loses_no_acknowledged_lesson(bare):
    body = """
        commands, lessons = [{"name": "teach", "teaches": True}, "count"], 0
        def command(self, name, args):
            self.lessons += name == "teach"
            return self.lessons
        def save(self):
            return self.lessons.to_bytes(4) * 250_000
        def restore(self, version, state):
            self.lessons = int.from_bytes(state[:4])
            assert state == self.save()
    """
    chance, acknowledged = random.Random(1), 0
    teach = msgpack.packb({"v": 1, "node": "p", "command": "teach", "args": {}})
    for attempt in range(8):
        host = bare()
        if attempt == 0:
            drop(host, "p.py", python(body))
        host.wait_for("p", state="running")
        assert host.call("p", "count")["ok"] - acknowledged in (0, 1)
        acknowledged = host.call("p", "teach")["ok"]
        threading.Timer(chance.uniform(0, 0.1), host.process.kill).start()
        with connect(zmq.REQ, f"ipc://{host.state}/control.sock") as control:
            while host.process.poll() is None:
                control.send(teach)
                while not (answered := control.poll(20)) and host.process.poll() is None:
                    pass
                if answered:
                    acknowledged = msgpack.unpackb(control.recv())["ok"]


def test_a_hundred_reloads_leave_no_growth(bare):
    host = bare()
    # The first time that its clip loops, the camera's memory takes one step up.
    assert "ok" in host.call("camera", "pause")
    versions = itertools.count()
    body = """
        commands, reloads, version = ["count"], 0, "VERSION"
        def command(self, name, args): return self.reloads
        def save(self): return self.reloads.to_bytes(4) * 25_000
        def restore(self, version, state): self.reloads = int.from_bytes(state[:4]) + 1
    """

    def replace(times):
        for version in map(str, itertools.islice(versions, times)):
            drop(host, "p.py", python(body.replace("VERSION", version)))
            host.call("p", "plugin.reload")
            if version.endswith("0"):
                drop(host, "c.so", counter() + version.encode())
            eventually(lambda: running_version(host, "p") == version)  # noqa: B023

    def held():
        process = Path(f"/proc/{host.process.pid}")
        children = subprocess.run(["pgrep", "-P", process.name], capture_output=True).stdout
        copies = list(host.state.glob("plugin-data/*/scratch/*"))
        # Without root, the descriptors of a process that cannot dump core cannot be listed.
        descriptors = len(list((process / "fd").iterdir())) if os.geteuid() == 0 else 0
        return descriptors, len(list(process.glob("task/*"))), len(children.split()), len(copies)

    def settled():
        eventually(lambda: not info(host, "c")["loading"])
        time.sleep(0.3)
        return held()

    replace(1)
    host.wait_for("c", state="running")
    replace(12)
    eventually(lambda: info(host, "c")["reloads"])
    before, before_mb = settled(), host.resident_mb()
    replace(100)
    assert host.call("p", "count")["ok"] >= 112
    eventually(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))
    assert host.resident_mb() < before_mb + 5
    assert host.nodes()["p"]["restarts"] == 0
