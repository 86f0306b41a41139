"""Who can reach the console, and how its address is given out."""

import http.client
import os
import pty
import signal
import socket
import stat
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from .browser import CONSOLE, address_in, address_of
from .harness import PROGRAM, attune, ffmpeg, refusal

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}
ANYWHERE = ("--publish", "tcp://127.0.0.1:*")


def get(address, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_it_needs_its_token_its_own_host_and_its_own_origin(run, steady):
    host = run("--source", steady, "--loop", *CONSOLE)
    address = address_of(host)
    root, port = urlsplit(address).path, urlsplit(address).port
    for name, headers, accepted in [("", {}, 200), ("main.js", {}, 200), ("socket", UPGRADE, 101)]:

        def status(start, name=name, headers=headers, **more):
            return get(address, start + name, **headers, **more).status

        assert status(root, Origin=f"http://127.0.0.1:{port}") == accepted
        assert status(root, Host="localhost:8000", Origin="http://localhost:8000") == accepted
        for start in ("/", "//", f"/{'0' * 32}/", root[:-2] + "/"):
            assert status(start) == 403
        for origin in ("http://example.org", "null", f"http://127.0.0.1:{port + 1}"):
            assert status(root, Origin=origin) == 403
        rebound = f"example.org:{port}"
        assert status(root, Host=rebound) == 403
        assert status(root, Host=rebound, Origin=f"http://{rebound}") == 403

    assert get(address, root + "../mod.rs").status == 404
    assert "default-src 'none'" in get(address, root).headers["Content-Security-Policy"]
    assert stat.S_IMODE((host.state / "console.token").stat().st_mode) == 0o600
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [own for _, own, _, state, *_ in sockets if state == "0A"]
    assert [own for own in listening if own.endswith(f":{port:04X}")] == [f"0100007F:{port:04X}"]


def test_it_is_off_unless_asked_for_and_a_taken_port_is_named(bare, steady):
    host = bare()
    assert not address_in(host.log)
    assert not (host.state / "console.token").exists()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = refusal("run", "--source", steady, *ANYWHERE, "--console", "--console-port", port)
    assert f"port {port}" in message
    assert "--console-port" in message


def test_the_demo_gives_its_address_and_on_a_terminal_plays_on(steady, tmp_path):
    clip = ffmpeg("-i", steady, "-t", 0.5, tmp_path / "short.mp4")
    assert address_in(attune("demo", "--source", clip, *ANYWHERE).stderr)

    screen, terminal = pty.openpty()
    command = [PROGRAM, "demo", "--source", clip, *ANYWHERE]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as demo:
        os.close(terminal)
        try:
            shown = ""
            # A line comes twice a second, so this is several times the clip's length.
            while shown.count(" keypoints") < 5 or "Watch it at" not in shown:
                shown += os.read(screen, 4096).decode(errors="replace")
            address = address_in(shown)
            assert get(address, urlsplit(address).path).status == 200
        finally:
            demo.send_signal(signal.SIGINT)
    os.close(screen)
    assert demo.returncode == 0
