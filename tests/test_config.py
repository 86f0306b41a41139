"""Mistakes are refused before anything starts, with their place and their likely fix."""

import shutil
from pathlib import Path

import pytest

from .harness import ROOT, attune, refusal

CAMERA = "[nodes.camera]\nsource = 0\n"


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "robot.toml").write_bytes(text.encode(encoding))
        return tmp_path / "robot.toml"

    return write


@pytest.mark.parametrize(
    ("text", "line", "hint"),
    [
        ("publsh = 1", 1, "did you mean `publish`?"),
        ("\n[node.camera]", 2, "did you mean `nodes`?"),
        ("[supervision]\nmax_restart = 2", 2, "did you mean `max_restarts`?"),
        ("[supervision]\nmax_restarts = 2.5", 2, "invalid type"),
        ("[supervision]\nhang_timeout_s = nan", 2, "seconds"),
        (
            CAMERA + "miror = true",
            3,
            "nodes.camera.miror: unknown key `miror`; did you mean `mirror`?",
        ),
        (CAMERA + "rotate = 45", 3, "0, 90, 180 or 270"),
        (CAMERA + "[nodes.a]\nkind = 'face'", 4, "unknown node kind `face`; did you mean `faces`?"),
        (CAMERA + "[nodes.a]", 3, "expected one of source, "),
        (CAMERA + "[nodes.faces]\ninptu = 'camera'", 4, "did you mean `input`?"),
        (CAMERA + "[nodes.faces]\ninput = 'camra'", 4, "did you mean `camera`?"),
        (CAMERA + "[nodes.faces]\ndevice = 'gpu'", 4, "cpu"),
        (CAMERA + "[nodes.emotion]", 3, 'nothing produces; add a node with kind = "faces"'),
        (CAMERA + "[nodes.faces]\n[nodes.more]\nkind = 'faces'", 4, "already produces"),
        (CAMERA + "[nodes.rear]\nsource = 1\n[nodes.faces]", 5, "camera or rear"),
        ("[nodes.faces]", 1, "nothing produces frames"),
        ("[nodes.'../up']\nsource = 0", 1, "letters, digits"),
        ("publish = 'tcp://0.0.0.0:7400'", 1, "loopback"),
    ],
)
def test_a_mistake_in_the_file(written, text, line, hint):
    message = refusal("check", written(text))
    assert f"robot.toml:{line}: " in message
    assert hint in message


def test_run_refuses_before_it_touches_anything(written, tmp_path):
    assert "did you mean" in refusal("run", written("publsh = 1"), "--state", tmp_path / "state")
    assert not (tmp_path / "state").exists()


def test_a_mistake_in_the_environment_or_a_flag_is_blamed_on_it():
    assert "$ATTUNE__NODES__CAMERA__FSP: " in refusal(
        "check", env={"ATTUNE__NODES__CAMERA__FSP": "5"}
    )
    assert "--set engine.thread: " in refusal("check", "--set", "engine.thread=2")


def test_flags_beat_the_environment_which_beats_the_file(written, tmp_path):
    file = written("[nodes.head]\nsource = 'filed.mp4'")
    env = {"ATTUNE__NODES__HEAD__SOURCE": "exported.mp4"}
    assert f"play {tmp_path}/filed.mp4" in refusal("run", file)
    assert "play exported.mp4" in refusal("run", file, env=env)
    assert "play flagged.mp4" in refusal("run", file, "--source", "flagged.mp4", env=env)


def test_a_file_saved_on_windows(written):
    text = "# Caméra\n[nodes.camera]\n[nodes.faces]\n"
    clean = attune("check", written(text)).stdout
    assert attune("check", written(text.replace("\n", "\r\n"), "utf-8-sig")).stdout == clean
    assert "save it as UTF-8" in refusal("check", written(text, "utf-16"))
    assert "line 2" in refusal("check", written("\nsource = C:\\clips"))


@pytest.mark.parametrize("path", sorted(ROOT.glob("deploy/*.toml")), ids=lambda path: path.name)
def test_the_shipped_configurations_are_valid(path, portrait, tmp_path):
    if path.stem == "imitation":
        (tmp_path / "man_happy.png").symlink_to(portrait)
        pictures = f"--set=nodes.partner.settings.pictures={tmp_path}"
        assert "expression/" in attune("check", path, pictures).stdout
    else:
        assert "people/" in attune("check", path).stdout


def test_doctor_tries_each_part(man):
    setup = ("doctor", "--publish", "tcp://127.0.0.1:*", "--source")
    assert "640x360" in attune(*setup, man).stdout
    broken = attune(*setup, 97, check=False)
    assert broken.returncode == 1
    assert [line.split()[1] for line in broken.stdout.splitlines() if "FAIL" in line] == ["camera:"]


def test_a_corrupt_model_is_named_with_its_cure(man, tmp_path):
    mesh = Path(attune("models", "path", "face-mesh").stdout.strip())
    cache = shutil.copytree(mesh.parent, tmp_path / "cache")
    corrupt = cache / mesh.name
    corrupt.write_bytes(corrupt.read_bytes()[:-100])
    for command in (["analyze", man], ["run", "--source", man, "--publish", "tcp://127.0.0.1:*"]):
        message = refusal(*command, "--cache", cache)
        assert corrupt.name in message
        assert "attune models fetch" in message
    assert "corrupt" in attune("models", "list", "--cache", cache).stdout
