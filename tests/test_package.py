"""The .deb, unpacked away from the checkout and run with no network, Python or model cache."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from .harness import PATIENCE_S, PROGRAM, ROOT, Listener, analyze, json_lines, people_in

NOBODY = 65534
UNIT = "lib/systemd/system/attune@.service"


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return output(ROOT / "deploy/package/build.sh", PROGRAM, tmp_path_factory.mktemp("deb")).strip()


@pytest.fixture(scope="module")
def root(package, steady):
    # Not among pytest's folders, which are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        output("dpkg-deb", "--extract", package, folder)
        shutil.copy(steady, Path(folder, "clip.mp4"))
        yield Path(folder)


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
        yield Path(folder)


@pytest.fixture
def offline(root, home):
    """Makes command lines that run the packaged program as a new user of an unplugged computer."""
    wrapper = ["unshare", "--net", "--map-current-user"]
    if os.geteuid() == 0:
        wrapper = ["unshare", "--net", f"--setuid={NOBODY}", f"--setgid={NOBODY}"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no network namespace")

    def command(*arguments, **variables):
        variables = [f"{k}={v}" for k, v in {"HOME": home, "PATH": home, **variables}.items()]
        return [*wrapper, "env", "-iC", home, *variables, root / "usr/bin/attune", *arguments]

    return command


def test_analyze_sees_what_the_checkout_sees_and_stores_nothing(offline, root, home):
    clip = root / "clip.mp4"
    packaged = people_in(json_lines(output(*offline("analyze", clip))))
    assert packaged == people_in(analyze(clip))
    assert packaged[-1]["face"]["emotion"]
    assert packaged[-1]["body"]
    assert not list(home.iterdir())


def test_the_units_command_reports_ready_and_publishes_people(offline, root, home):
    config = home / "robot.toml"
    config.write_text(f'publish = "ipc://{home}/people"\n')
    line = re.search("^ExecStart=/usr/bin/attune (.*)", (root / UNIT).read_text(), re.MULTILINE)[1]
    arguments = line.replace("/etc/attune/robot.toml", str(config)).replace("%i", "local").split()
    arguments += ["--source", root / "clip.mp4", "--loop"]

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(home / "notify"))
        systemd.settimeout(PATIENCE_S)
        (home / "notify").chmod(0o666)
        host = subprocess.Popen(offline(*arguments, NOTIFY_SOCKET=home / "notify"))
        listener = Listener(f"ipc://{home}/people", b"people/")
        try:
            assert b"READY=1" in systemd.recv(100)
            assert listener.next("people/", count=5)["people"][0]["face"]
            assert "cpu" in output(*offline("status"))
        finally:
            listener.close()
            host.terminate()
        assert host.wait(PATIENCE_S) == 0


def test_a_user_can_mend_a_damaged_model_without_touching_the_package(offline, root, home):
    (model,) = (root / "usr/lib/attune").glob("*face_landmark*")
    good = shutil.copy(model, home)
    model.write_bytes(b"damaged")
    try:
        command = offline("models", "path", "face-mesh")
        assert f"{model} is corrupt" in subprocess.run(command, capture_output=True).stderr.decode()
        output(*offline("models", "fetch", "--from", home))
        assert output(*command).strip() == str(home / ".cache/attune" / model.name)
    finally:
        shutil.copy(good, model)


def test_it_declares_its_libraries_and_carries_the_licences(package, root):
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "libopencv-videoio" in depends
    assert "libzmq" in depends
    assert "python" not in depends
    licences = root / "usr/share/doc/attune/licences"
    assert "Microsoft" in (licences / "onnxruntime/LICENSE").read_text()
    assert "protobuf" in (licences / "onnxruntime/ThirdPartyNotices.txt").read_text()
    assert "Apache License" in (licences / "mediapipe/LICENSE").read_text()
    assert "Actix" in output("zcat", licences / "crates.txt.gz")


def test_it_carries_completions_for_three_shells(root):
    places = "bash-completion/completions/attune zsh/vendor-completions/_attune fish/*/attune.fish"
    for place in places.split():
        (script,) = (root / "usr/share").glob(place)
        assert "enroll" in script.read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is absent")
def test_systemd_accepts_the_unit_and_finds_it_confined(root, tmp_path):
    unit = tmp_path / "attune@head.service"
    unit.write_text((root / UNIT).read_text().replace("=/usr/bin/", f"={root}/usr/bin/"))
    output("systemd-analyze", "verify", "--recursive-errors=no", unit)
    output("systemd-analyze", "security", "--offline=yes", "--threshold=25", unit)
