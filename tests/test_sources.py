"""Streams, pipelines and folders, played live."""

import http.server
import shutil
import signal
import socket
import threading
import time

import pytest

from .harness import eventually, ffmpeg, free_port, ids_in, refusal
from .rtsp_camera import RtspCamera

ANYWHERE = ("--publish", "tcp://127.0.0.1:*")


@pytest.fixture
def jpeg(portrait, tmp_path):
    return ffmpeg("-i", portrait, tmp_path / "man.jpg").read_bytes()


class HttpCamera(http.server.ThreadingHTTPServer):
    """Sends motion JPEG while `sending` is set, and otherwise stays connected in silence."""

    daemon_threads = True

    def __init__(self, jpeg):
        self.sending = threading.Event()
        self.sending.set()
        self.jpeg, camera = jpeg, self

        class Stream(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=cut")
                self.end_headers()
                head = b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                while camera.sending.wait() and (jpeg := camera.jpeg):
                    self.wfile.write(head % (len(jpeg), jpeg))
                    time.sleep(1 / 20)

        super().__init__(("127.0.0.1", 0), Stream)
        self.url = f"http://me:secret@127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        pass

    def close(self):
        self.shutdown()
        self.server_close()


@pytest.mark.parametrize("protocol", ["http", "rtsp"])
def test_a_stream_that_falls_silent_is_waited_for_and_taken_up_again(run, jpeg, man, protocol):
    camera = HttpCamera(jpeg) if protocol == "http" else RtspCamera(man)
    host = run("--source", camera.url, "--set", "nodes.camera.timeout_s=2")
    heard = host.listen("people/")
    assert heard.next("people/", 10)["people"]

    camera.sending.clear()
    host.wait_for("camera", state="waiting")
    camera.sending.set()
    assert heard.next("people/", 10)["people"]
    assert all(message["people"] for message in heard.on("people/")[5:])
    assert "secret" not in host.log + str(host.nodes())
    assert host.nodes()["camera"]["restarts"] == 0
    camera.close()


def test_frames_that_waited_through_a_freeze_are_skipped(run, jpeg):
    camera = HttpCamera(jpeg)
    host = run("--source", camera.url)
    heard = host.listen("faces/")
    before = heard.next("faces/", 5)
    host.process.send_signal(signal.SIGSTOP)
    time.sleep(3)
    host.process.send_signal(signal.SIGCONT)
    after = heard.next("faces/", 10)
    # Sixty frames were waiting.
    assert after["frame"]["index"] - before["frame"]["index"] < 40
    camera.close()


def test_a_stream_that_never_answers_meets_its_deadline():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"rtsp://127.0.0.1:{mute.getsockname()[1]}/live"
        message = refusal("run", "--source", url, "--set", "nodes.camera.timeout_s=0.5", *ANYWHERE)
    assert "does not answer" in message


def test_a_missing_camera_is_an_error_unless_it_is_to_be_waited_for(run):
    assert "/dev/video97: there is no such camera" in refusal("run", "--source", 97, *ANYWHERE)
    assert 'no element "nosuchsrc"' in refusal("run", "--source", "nosuchsrc ! queue", *ANYWHERE)
    host = run("--source", f"http://127.0.0.1:{free_port()}/", "--set", "nodes.camera.wait=true")
    host.wait_for("camera", state="waiting")


def test_a_file_is_paced_and_loops(run, man):
    host = run("--source", man, "--loop")
    heard = host.listen("faces/")
    first = heard.next("faces/")
    last = eventually(lambda: [m for m in heard.on("faces/") if m["frame"]["index"] > 50])[0]
    frames = last["frame"]["index"] - first["frame"]["index"]
    assert frames / (last["captured_ns"] - first["captured_ns"]) * 1e9 == pytest.approx(15, rel=0.2)


def test_a_folder_plays_each_picture_as_a_scene_of_its_own(run, portrait, tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    for name in ("a.png", "c.PNG"):
        shutil.copy(portrait, folder / name)
    (folder / "b.png").write_text("not a picture")
    host = run("--source", folder, "--set", "nodes.camera.picture_s=0.5")
    heard = host.listen("people/")
    assert host.wait() == 0
    assert len(ids_in(heard.on("people/"))) == 2
    assert "b.png" in host.log
