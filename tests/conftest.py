import os
import signal

import pytest

from .harness import Host, attune, ffmpeg, sample
from .robot import Robot, best_network, three_free_ports

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTUNE_STATE", str(tmp_path / "default-state"))


@pytest.fixture
def run(tmp_path):
    """Starts hosts, and kills whichever the test leaves running."""
    hosts = []

    def start(*arguments, name="host", **options):
        hosts.append(Host(tmp_path / name, *arguments, **options))
        return hosts[-1]

    yield start
    for host in hosts:
        host.stop(signal.SIGKILL)
        print(host.log)


@pytest.fixture(scope="session")
def man(tmp_path_factory):
    """One man at 15 frames a second, which a busy test machine can still keep up with."""
    return ffmpeg(
        "-i", sample("single-face"), "-r", 15, tmp_path_factory.mktemp("clips") / "man.mp4"
    )


@pytest.fixture(scope="session")
def portrait(tmp_path_factory):
    path = tmp_path_factory.mktemp("pictures") / "man.png"
    return ffmpeg("-sseof", -0.2, "-i", sample("single-face"), "-frames:v", 1, path)


@pytest.fixture(scope="session")
def album(tmp_path_factory):
    """One man, who is neutral and then smiles."""
    folder, clip = tmp_path_factory.mktemp("album"), sample("single-face")
    ffmpeg("-i", clip, "-frames:v", 1, folder / "man_normal.png")
    ffmpeg("-sseof", -0.2, "-i", clip, "-frames:v", 1, folder / "man_happy.png")
    return folder


@pytest.fixture
def robot(tmp_path, steady):
    robots = []

    def make(source=steady, network=None, **options):
        robots.append(Robot(tmp_path, network or best_network(), source, **options))
        return robots[-1]

    yield make
    for made in robots:
        made.close()
        print(*(host.log for host in made.hosts.values()), sep="---\n")


@pytest.fixture(scope="session")
def steady(portrait):
    """A small clip in which one man sits still."""
    options = (
        "-loop",
        1,
        "-i",
        portrait,
        "-t",
        4,
        "-r",
        10,
        "-s",
        "480x270",
        "-pix_fmt",
        "yuv420p",
    )
    return ffmpeg(*options, portrait.with_name("steady.mp4"))


@pytest.fixture
def keyed(run, tmp_path, steady):
    """One host, `head`, with an address. Its keys are in `keys/` of the test's folder."""
    file = tmp_path / "keyed.toml"
    file.write_text(f"[hosts.head]\naddress = '127.0.0.1:{three_free_ports()}'")
    attune("keys", file)
    host = run(file, "--source", steady, "--loop", name="head")
    host.wait_for("camera", state="running")
    return host


@pytest.fixture
def bare(run, tmp_path, steady):
    """Starts a host with a camera and no perception, which is all that most plugins need."""

    def start(more=""):
        file = tmp_path / "bare.toml"
        file.write_text(f"[nodes.camera]\nsource = '{steady}'\nloop = true\n{more}")
        host = run(file)
        host.wait_for("camera", state="running")
        return host

    return start
