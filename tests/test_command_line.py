"""What every command has in common, and the schemas."""

import copy
import functools
import json
import os
import subprocess
import tomllib
import typing
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from attune import _messages as python_types

from .harness import PATIENCE_S, PROGRAM, ROOT, Host, attune, eventually, short_recording
from .manual import shell

PIPELINE = ("faces", "emotion", "identity", "bodies", "motion", "people")


@pytest.fixture(scope="module")
def host(tmp_path_factory, steady):
    folder = tmp_path_factory.mktemp("command-line")
    nodes = "".join(f"[nodes.{name}]\n" for name in PIPELINE)
    (folder / "robot.toml").write_text(f"[nodes.camera]\nsource = '{steady}'\nloop = true\n{nodes}")
    host = Host(folder, folder / "robot.toml")
    host.wait_for("camera", state="running")
    yield host
    host.stop()


def each(function, items):
    """Most of a short command's time goes to loading libraries, so two run at once."""
    with ThreadPoolExecutor(2) as threads:
        return dict(zip(items, threads.map(function, items), strict=True))


def test_every_listing_gives_json(host, tmp_path):
    robot = tmp_path / "robot.toml"
    robot.write_text((ROOT / "deploy/robot.toml").read_text())
    # As a companion leaves it that has recorded nothing.
    (host.state / "plugin-data/companion/files").mkdir(parents=True)
    listings = ["status", "topics", f"check {robot}", f"keys {robot}", "doctor"]
    listings += [f"{it} list" for it in ("models", "plugin", "people", "actions", "sessions")]
    said = each(lambda it: attune(*it.split(), "--json", "--state", host.state).stdout, listings)
    said = {listing.split()[0]: json.loads(text) for listing, text in said.items()}

    faces = next(node for node in said["check"] if node["name"] == "faces")
    assert (faces["host"], faces["fallback"], faces["takes"]) == ("gpu", "head", ["frames/camera"])
    assert {"role": "operator", "file": str(tmp_path / "keys/operator.key")} in said["keys"]
    assert {"subject": "camera", "ok": True, "finding": "running"} in said["doctor"]
    assert said["people"] == said["actions"] == said["sessions"] == []


def test_doctor_lists_what_failed_in_json_too(tmp_path):
    options = ("--source", tmp_path / "none.mp4", "--publish", "tcp://127.0.0.1:*")
    done = attune("doctor", "--json", *options, check=False)
    assert done.returncode == 1
    assert [it["subject"] for it in json.loads(done.stdout) if not it["ok"]] == ["camera"]


def test_every_command_ends_quietly_when_its_reader_has_gone(host, portrait, steady, tmp_path):
    short_recording(host, tmp_path / "r.mcap")
    (tmp_path / "robot.toml").write_text("[hosts.head]\naddress = '127.0.0.1'")
    (tmp_path / "a_happy.png").symlink_to(portrait)
    commands = f"""
        --help
        completions zsh
        schema
        demo --source {steady} --publish tcp://127.0.0.1:* --state demo
        analyze {portrait}
        analyze {portrait} {steady} --format csv
        motion {steady}
        echo
        status
        top
        topics --json
        call host status
        plugin new looks --lang c
        plugin check actions
        plugin list
        replay r.mcap
        keys robot.toml
        check
        doctor
        people list
        actions list
        sessions key therapist.key
        eval emotion a_happy.png
        models list
        models path sample-clip
    """

    def complaint(command):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "w") as closed:
            done = subprocess.run(
                [PROGRAM, "--quiet", *command.split()],
                stdout=closed,
                stderr=subprocess.PIPE,
                cwd=tmp_path,
                env={**os.environ, "ATTUNE_STATE": str(host.state)},
                timeout=PATIENCE_S,
            )
        return done.stderr or done.returncode

    complaints = each(complaint, commands.strip().splitlines())
    assert not {command: said for command, said in complaints.items() if said}


def test_another_broken_pipe_is_still_an_error(steady, tmp_path):
    reader, writer = os.pipe()
    command = [PROGRAM, "analyze", steady, "--events", f"/dev/fd/{writer}", "--format", "csv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pass_fds": [writer]}
    with subprocess.Popen(command, **pipes) as analysis:
        os.close(writer)
        assert os.read(reader, 1)
        os.close(reader)
        assert b"Broken pipe" in analysis.communicate()[1]
    assert analysis.returncode == 1


def test_help_has_examples_and_bash_completes(tmp_path):
    assert "\n  attune people enroll Ada\n" in attune("people", "enroll", "--help").stdout
    script = """
        source <(attune completions bash)
        COMP_WORDS=(attune plugin new --lang p) COMP_CWORD=4
        _attune attune p --lang
        echo "${COMPREPLY[@]}"
    """
    assert shell(script, tmp_path) == "python\n"


@functools.cache
def validator(subject):
    schema = json.loads(attune("schema", subject).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def misspellings(document):
    """The document again for each of its keys, with that one misspelt."""
    places = document.items() if isinstance(document, dict) else enumerate(document[:1])
    for key, value in places:
        if isinstance(key, str):
            yield [key], {f"{it}x" if it == key else it: document[it] for it in document}
        if isinstance(value, dict | list):
            for path, changed in misspellings(value):
                outer = copy.copy(document)
                outer[key] = changed
                yield [key, *path], outer


def test_the_configuration_schema_takes_our_files_and_no_misspelt_key():
    schema = validator("config")
    files = sorted(ROOT.glob("deploy/*.toml"))
    assert len(files) >= 4
    for file in files:
        document = tomllib.loads(file.read_text())
        schema.validate(document)
        for path, misspelt in misspellings(document):
            is_a_name = len(path) == 2 and path[0] in ("hosts", "nodes")
            assert is_a_name or "settings" in path[:-1] or not schema.is_valid(misspelt), path


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("[nodes.eye]\nsource = 'rtsp://camera/a'\n[nodes.look]\nkind = 'faces'", True),
        ("[nodes.camera]\n[nodes.motion]\nwindow_s = 2.5\nmetric = 'signed'", True),
        ("[nodes.camera]\n[nodes.facse]", False),
        ("[nodes.camera]\n[nodes.faces]\nkind = 'face'", False),
        ("[nodes.camera]\n[nodes.faces]\nlow_power = true", False),
        ("[nodes.camera]\nfov_deg = 180", False),
        ("[nodes.camera]\nrotate = 45", False),
        ("[hosts.head]", False),
    ],
)
def test_the_configuration_schema_agrees_with_check(text, is_valid, tmp_path):
    (tmp_path / "robot.toml").write_text(text)
    assert (attune("check", tmp_path / "robot.toml", check=False).returncode == 0) == is_valid
    assert validator("config").is_valid(tomllib.loads(text)) == is_valid


def test_real_messages_fit_their_schemas_and_a_misspelt_key_does_not(host):
    results = host.listen("", "history/me\0")
    pixels = host.listen(
        "frames/", "crops/", "landmarks/", endpoint=f"ipc://{host.state}/sensitive.sock"
    )
    eventually(lambda: results.on("events/emotion"))
    families = [
        "people",
        "events",
        "health",
        "history",
        "faces",
        "bodies",
        "emotions",
        "identities",
        "motion",
    ]
    messages = {name: eventually(lambda it=name: results.on(f"{it}/")) for name in families}
    messages |= {name: [pixels.next(f"{name}/")] for name in ("frames", "crops", "landmarks")}
    pixels.close()
    results.close()
    messages["reply"] = [host.call("host", "status"), host.call("nobody", "ping")]
    messages["status"] = [messages["reply"][0]["ok"]]
    messages["command"] = [{"v": 1, "node": "host", "command": "status"}]

    schemas = each(validator, list(messages))
    for name, schema in schemas.items():
        for message in messages[name][-5:]:
            schema.validate(message)
    person = next(it for it in reversed(messages["people"]) if it["people"])
    for path, misspelt in misspellings(person):
        assert not schemas["people"].is_valid(misspelt), path
    assert not schemas["people"].is_valid({**person, "v": 2})


def test_the_python_clients_types_have_the_keys_of_the_schemas():
    subjects = {"People": "people", "Event": "events", "History": "history"}
    schemas = {name: validator(subject).schema for name, subject in subjects.items()}
    schemas |= schemas["People"]["definitions"]
    types = {name: it for name, it in vars(python_types).items() if typing.is_typeddict(it)}
    for name in types.keys() - {"_SaidByPlugins"}:
        assert types[name].__annotations__.keys() == schemas[name]["properties"].keys(), name
        assert types[name].__required_keys__ == set(schemas[name]["required"]), name
    for name in "EmotionLabel", "Engagement":
        assert list(typing.get_args(getattr(python_types, name))) == schemas[name]["enum"]
