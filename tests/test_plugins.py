"""What a researcher does with plugins."""

import json
import re
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest

from .harness import ROOT, attune, eventually, json_lines, people_in, refusal
from .manual import shell, snippets
from .plugins import EXAMPLES, counter, drop, info, last_error, python
from .robot import Loopback


def test_the_tutorial_makes_a_python_learner_that_puts_fields_on_people(run, steady, tmp_path):
    host = run("--source", steady, "--loop")
    heard = host.listen("people/", "looks/")
    eventually(lambda: any(p["face"] and p["face"]["head"] for p in people_in(heard.on("people/"))))
    steps = snippets("docs/plugins.md", "sh", "Your first learner")
    shell(steps[0], tmp_path, ATTUNE_STATE=host.state)
    eventually(lambda: heard.next("looks/camera")["labels"])
    said = shell("".join(steps[1:]), tmp_path / "looks", ATTUNE_STATE=host.state)

    assert '"screen"' in said
    assert info(host, "looks")["descriptor"]["version"] == "0.2.0"

    def fields():
        return [p.get("plugins", {}).get("looks") for p in heard.next("people/")["people"]]

    eventually(lambda: fields() == [{"looking_at": "screen"}])

    (host.state / "plugins/looks.py").unlink()
    eventually(lambda: "looks" not in host.nodes())
    eventually(lambda: fields() == [None])


def test_a_c_scaffold_builds_and_gets_used_to_what_it_sees(bare, tmp_path):
    host = bare()
    heard = host.listen("my_habit/")
    commands = attune("plugin", "new", tmp_path / "my-habit", "--lang", "c").stdout
    shell(commands, tmp_path / "my-habit", ATTUNE_STATE=host.state, CFLAGS="-Wall -Wextra -Werror")
    heard.next("my_habit/camera", 3)
    first, *_, last = heard.on("my_habit/")
    assert first["surprise"] > 5 > last["surprise"]
    assert "loads: my_habit" in attune("plugin", "check", "my-habit", cwd=tmp_path).stdout
    assert "not empty" in refusal("plugin", "new", tmp_path / "my-habit")


def test_a_rust_scaffold_builds_learns_and_survives_its_own_panic(bare, tmp_path):
    project, target = tmp_path / "views", ROOT / "target/scaffold"
    attune("plugin", "new", project, "--lang", "rust")
    source = project / "src/lib.rs"
    lesson = "let Lesson { label } = command.args()?;"
    source.write_text(source.read_text().replace(lesson, lesson + 'assert!(label != "!", "oops");'))
    shell("cargo build --quiet", project, CARGO_TARGET_DIR=target)
    built = target / "debug/libviews.so"
    assert "saves and restores" in attune("plugin", "check", built).stdout

    host = bare()
    heard = host.listen("views/")
    drop(host, built.name, built.read_bytes())
    assert heard.next("views/camera")["label"] is None
    assert host.call("views", "teach", label="man") == {"ok": 1}
    assert "missing field `label`" in host.call("views", "teach")["error"]
    assert "panicked: oops" in host.call("views", "teach", label="!")["error"]
    host.wait_for("views", restarts=1, state="running")
    assert "panicked: oops" in last_error(host, "views")
    assert heard.next("views/camera")["label"] == "man"


def test_python_gets_arrays_and_pixels_stay_off_the_results_address(bare):
    host = bare()
    results = host.listen("seen", "copy")
    sensitive = host.listen("copy", endpoint=f"ipc://{host.state}/sensitive.sock")
    body = """
        inputs = [{"topic": "frames/{source}", "width": 48, "format": "rgb", "max_rate_hz": 2}]
        outputs = [{"topic": "seen", "class": "results"}, "copy"]
        def message(self, topic, frame):
            picture = frame["value"]
            self.publish("copy", {"picture": attune.image(picture, "rgb")})
            facts = {"shape": picture.shape, "mean": picture.mean(), "at": frame["captured_ns"]}
            self.publish("seen", facts)
    """
    drop(host, "eye.py", python(body))
    assert results.next("seen", 4)["shape"] == [27, 48, 3]
    assert len(sensitive.next("copy")["picture"]["pixels"]) == 27 * 48 * 3
    assert not results.on("copy")
    times = [message["at"] for message in results.on("seen")]
    assert (times[-1] - times[0]) / (len(times) - 1) > 0.3e9


def test_a_perceiver_idles_until_wanted_and_speaks_of_people_by_face_track(bare):
    host = bare("[nodes.faces]\n[nodes.people]\n")
    body = """
        inputs, outputs, on_demand = ["crops/{source}"], ["fields/{name}", "events/wink"], True
        def message(self, topic, crops):
            action = {"label": "wink", "score": 0.5}
            dimensions = {c["track"]: c["value"]["image"].ndim for c in crops["value"]}
            self.attach(crops, {t: {"ndim": n, "action": action} for t, n in dimensions.items()})
            self.publish("events/wink", {"label": "left"})
    """
    drop(host, "winks.py", python(body))
    host.wait_for("winks", state="running", idle=True)
    heard = host.listen("people/", "events/wink")
    person = eventually(lambda: [p for p in people_in(heard.on("people/")) if p["action"]])[0]
    assert person["action"] == {"label": "wink", "score": 0.5}
    assert person["plugins"]["winks"]["ndim"] == 3
    first, second = heard.next("events/wink"), heard.next("events/wink")
    assert {"v": 1, "source": "camera", "kind": "wink", "person": None}.items() <= first.items()
    assert (second["run"], second["seq"] > first["seq"]) == (first["run"], True)


def test_a_configured_sensor_feeds_another_plugin(run, tmp_path):
    sensor = """
        outputs, settings = ["frames/{name}"], {"shade": 1, "other": 2}
        def tick(self):
            import numpy
            picture = attune.image(numpy.full((4, 8), self.settings["shade"], numpy.uint8))
            frame = {"index": 0, "width": 8, "height": 4}
            about = {"v": 1, "source": self.node, "captured_ns": self.now_ns, "frame": frame}
            footage = {"scene": 0, "still": False, "lens": None}
            self.publish("frames/{name}", {**about, "footage": footage, "value": picture})
            self.wake_in(0.05)
    """
    reader = """
        inputs, outputs = ["frames/{source}"], [{"topic": "shade", "class": "results"}]
        def message(self, topic, frame):
            self.publish("shade", {"topic": topic, "shade": frame["value"].max()})
    """
    (tmp_path / "sensor.py").write_bytes(python(sensor))
    (tmp_path / "reader.py").write_bytes(python(reader))
    file = tmp_path / "robot.toml"
    file.write_text(
        "[nodes.sim]\nplugin = 'sensor.py'\nsettings = { shade = 77 }\n"
        "[nodes.reader]\nplugin = 'reader.py'\ninput = 'sim'\n"
    )
    assert re.search(r"reader +plugin +local +frames/sim +shade", attune("check", file).stdout)
    assert "did you mean `shade`" in refusal("check", file, "--set", "nodes.sim.settings.shad=1")
    heard = run(file).listen("shade").next("shade")
    assert (heard["topic"], heard["shade"]) == ("frames/sim", 77)


def test_background_training_is_no_hang_and_prints_and_tracebacks_reach_the_log(bare):
    host = bare("[nodes.heavy]\nkind = 'plugin'\ncall_timeout_s = 2\n")
    assert eventually(lambda: "there is no plugin `heavy`" in last_error(host, "heavy"))
    body = """
        commands = ["train", "done", "divide"]
        def command(self, name, args):
            print("asked to", name)
            if name == "train":
                def train():
                    end = time.monotonic() + 2.5
                    while time.monotonic() < end: pass
                self.job = self.background(train)
            return 1 / 0 if name == "divide" else self.job.done()
    """
    drop(host, "heavy.py", python(body))
    host.wait_for("heavy", state="running")
    assert host.call("heavy", "train") == {"ok": False}
    eventually(lambda: host.call("heavy", "done")["ok"])
    assert "ZeroDivisionError" in host.call("heavy", "divide")["error"]
    assert "did you mean `train`" in host.call("heavy", "trian")["error"]
    assert host.nodes()["heavy"]["restarts"] == 0

    def logs():
        return attune("plugin", "logs", "heavy", "-n", 9999, "--state", host.state).stdout

    assert "asked to train" in eventually(lambda: "ZeroDivisionError" in logs() and logs())
    assert re.search(r'heavy.py", line \d+, in command', logs())
    listed = json.loads(attune("plugin", "list", "--json", "--state", host.state).stdout)[0]
    assert (listed["name"], listed["state"]) == ("heavy", "running")
    assert listed["descriptor"]["commands"][0]["name"] == "train"


def test_a_venv_beside_a_linked_plugin_is_its_interpreter(bare, tmp_path):
    host = bare()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    packages = next(tmp_path.glob(".venv/lib/*/site-packages"))
    (packages / "msgpack").symlink_to(Path(msgpack.__file__).parent)
    (packages / "only_here.py").write_text("WORD = 'venv'")
    (tmp_path / "helper.py").write_text("WORD = 'beside'")
    body = "import only_here, helper\nversion = only_here.WORD + helper.WORD"
    (tmp_path / "own.py").write_bytes(python(body).partition(b"\n")[2])
    attune("plugin", "install", "--link", tmp_path / "own.py", "--state", host.state)
    assert info(host, "own")["descriptor"]["version"] == "venvbeside"


def test_it_runs_in_the_foreground_under_a_debugger(bare, tmp_path):
    host, file = bare(), tmp_path / "slow.py"
    body = """
        inputs, outputs, limits = ["frames/{source}"], ["out"], {"call_timeout_s": 0.001}
        def message(self, topic, frame):
            answer = 0
            time.sleep(0.2)
            breakpoint()
            self.publish("out", {"answer": answer, "under": os.environ.get("UNDER")})
    """
    file.write_bytes(python(body))
    command = ("plugin", "run", file, "-n", 1, "--state", host.state)
    assert "hung" in refusal(*command)
    done = attune(*command, "--under", "env UNDER=yes", input="!answer = 42\ncontinue\n")
    assert json_lines(done.stdout) == [{"topic": "out", "answer": 42, "under": "yes"}]


def test_an_operator_installs_on_the_other_host_and_a_subscriber_cannot(robot, tmp_path):
    both = robot(network=Loopback())
    head, gpu = both.start_both()
    heard = head.listen("count/")
    file = tmp_path / "remote.so"
    # Several pieces' worth. The loader ignores what follows a library.
    file.write_bytes(counter() + bytes(1_500_000))
    install = ("plugin", "install", file, "--host", "gpu", "--key")
    assert "operator" in refusal(*install, tmp_path / "keys/subscriber.key")
    attune(*install, tmp_path / "keys/operator.key")
    assert (gpu.state / "plugins/remote.so").read_bytes() == file.read_bytes()
    assert head.nodes()["remote"]["host"] == "gpu"
    assert head.call("remote", "teach") == {"ok": 1}
    eventually(lambda: heard.next("count/remote")["lessons"] == 1)
    logs = attune("plugin", "logs", "remote", "--key", tmp_path / "keys/operator.key")
    assert "running counter 1" in logs.stdout


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("def save(self): return b'x'\ndef restore(self, v, s): 1 / 0", "cannot restore what it"),
        ("commands = [{'name': 'teach', 'teaches': True}]", "`save` gives nothing"),
        ("inputs = ['people/']\ndef message(self, t, m): m['people'][1]['face']['box']", "good in"),
        ("inputs = ['people/']\ndef message(self, t, m): m or os.abort()", "on a bad `people/"),
        ("inputs = [{'topic': 'frames/', 'widht': 1}]", "unknown field `widht`"),
    ],
)
def test_check_finds_what_is_wrong(tmp_path, body, finding):
    (tmp_path / "p.py").write_bytes(python(body))
    assert finding in refusal("plugin", "check", tmp_path / "p.py")


def test_the_python_example_needs_nothing_installed():
    done = attune("plugin", "check", EXAMPLES / "python/gaze.py", "--python", sys._base_executable)
    assert "published 60 messages" in done.stdout


def test_the_c_header_reads_every_kind_of_number(bare):
    host = bare()
    drop(host, "c.so", counter())
    host.wait_for("c", state="running")
    clutter = {"a": [None, True, {"x": "x" * 300}, b"b" * 70000, list(range(20))]}
    integers = [
        sign * (2**bits - 1) for bits in (0, 4, 7, 8, 15, 16, 31, 32, 62) for sign in (1, -1)
    ]
    for x in integers:
        assert host.call("c", "read", **clutter, x=x) == {"ok": [float(x), x]}
    assert host.call("c", "read", x=-0.1) == {"ok": [-0.1, 0]}
    assert "not finite" in host.call("c", "read", x="text")["error"]
