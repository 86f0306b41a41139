"""The manual says what the program does."""

import json
import re
import shlex
import subprocess
import tomllib

import msgpack
import pytest
import zmq

from .harness import (
    PATIENCE_S,
    PROGRAM,
    ROOT,
    attune,
    eventually,
    ffmpeg,
    json_lines,
    people_in,
    short_recording,
)
from .manual import PAGES, shell, snippets


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_page_is_linked():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert set(PAGES) - linked <= {ROOT / "README.md"}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in links(page):
            assert path.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(path), f"{page.name}: {path.name}#{anchor}"


def settings(table, above=""):
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from settings(value, f"{above}{key}.")
        else:
            yield f"--set={above}{key}={json.dumps(value)}"


def test_every_configuration_in_the_manual_is_valid(tmp_path):
    """A part of one is laid over the two-computer robot's."""
    texts = [text for page in PAGES for text in snippets(page, "toml")]
    texts = [text for text in texts if {"nodes", "hosts"} & tomllib.loads(text).keys()]
    assert len(texts) >= 5
    for text in texts:
        if re.search("^source =", text, re.M):
            (tmp_path / "whole.toml").write_text(text)
            attune("check", tmp_path / "whole.toml")
        else:
            part = settings(tomllib.loads(text))
            attune("check", ROOT / "deploy/robot.toml", "--host", "head", *part)


@pytest.fixture
def desk(tmp_path, steady):
    """A folder with a `clip.mp4`, in which commands are typed."""
    ffmpeg("-i", steady, "-t", 1, tmp_path / "clip.mp4")
    return tmp_path


@pytest.fixture
def terminal(desk, monkeypatch):
    """Leaves an `attune run` going, at an address of its own and with a clip for a camera."""
    monkeypatch.setenv("ATTUNE__PUBLISH", "tcp://127.0.0.1:*")
    monkeypatch.setenv("ATTUNE__NODES__CAMERA__SOURCE", str(desk / "clip.mp4"))
    monkeypatch.setenv("ATTUNE__NODES__CAMERA__LOOP", "true")
    hosts = []

    def start(line):
        name, *arguments = shlex.split(line, comments=True)
        assert name == "attune"
        hosts.append(subprocess.Popen([PROGRAM, *arguments], cwd=desk))
        eventually(lambda: "running" in attune("status", check=False).stdout)

    yield start
    for host in hosts:
        host.terminate()
        assert host.wait(PATIENCE_S) == 0


def test_the_readme_runs_a_host_and_analyses_a_clip(terminal, desk):
    run, *others = snippets("README.md", "sh")[1].splitlines(keepends=True)
    terminal(run)
    said = shell("".join(others), desk)
    assert "RESTARTS" in said
    assert json.loads(said.splitlines()[-1])["people"]
    assert (desk / "seen.mp4").stat().st_size > 0


def test_an_integrator_gets_from_a_file_to_a_running_robot(terminal, desk):
    (desk / "robot.toml").write_text(*snippets("docs/integrating.md", "toml"))
    check, run, look = snippets("docs/integrating.md", "sh")
    assert "gives 480x270" in shell(check, desk)
    terminal(run)
    assert json.loads(shell(look, desk).splitlines()[-1])["topic"] == "people/camera"
    eventually(
        lambda: any(
            it["position_m"] for it in people_in(json_lines(attune("echo", "-n", 2).stdout))
        )
    )


def test_the_command_lines_page_writes_schemas(tmp_path):
    shell("".join(snippets("docs/command-line.md", "sh")), tmp_path)
    assert "nodes" in json.loads((tmp_path / "attune.schema.json").read_text())["properties"]


def test_the_python_examples_push_frames_use_a_key_and_read_a_recording(keyed, run, desk):
    def execute(page, section, **names):
        (example,) = snippets(page, "python", section)
        exec(example, names := {"msgpack": msgpack, "zmq": zmq, **names})
        return names

    at_hand = {"tomllib": tomllib, "Path": lambda name: desk / "keys" / name}
    with execute("docs/two-computers.md", "Clients", **at_hand)["people"] as people:
        people.subscribe("people/")
        assert people.poll(PATIENCE_S * 1000)

    short_recording(keyed, desk / "visit.mcap")
    (example,) = snippets("docs/recording.md", "python")
    assert shell('python -c "$EXAMPLE"', desk, EXAMPLE=example).startswith("people/camera {")

    (desk / "push.toml").write_text("[nodes.eye]\nkind = 'push'")
    host = run(desk / "push.toml")
    heard = host.listen("frames/", endpoint=f"ipc://{host.state}/sensitive.sock")
    with zmq.Context.instance().socket(zmq.PUSH) as frames:
        frames.linger = 0
        frames.connect(f"ipc://{host.state}/eye.push.sock")
        host.wait_for("eye", idle=False)
        picture = memoryview(bytes(640 * 480 * 3))
        execute("docs/configuration.md", "Pushed frames", frames=frames, picture=picture)
        assert eventually(lambda: heard.on("frames/"))[0]["frame"]["width"] == 640
