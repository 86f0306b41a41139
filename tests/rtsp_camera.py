"""An RTSP server that relays what ffmpeg sends it over RTP, as a network camera would."""

import contextlib
import socket
import socketserver
import subprocess
import threading

DESCRIPTION = (
    "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    "a=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        while request := self.rfile.readline().decode():
            lines = iter(lambda: self.rfile.readline().decode().strip(), "")
            headers = dict(line.split(": ", 1) for line in lines)
            method = request.split()[0]
            status, body = "200 OK", DESCRIPTION if method == "DESCRIBE" else ""
            if method == "SETUP" and "TCP" not in headers["Transport"]:
                status = "461 Unsupported Transport"
            self.wfile.write(
                f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\nSession: 1\r\n"
                f"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            if method == "PLAY":
                self.server.viewer = self.connection


class RtspCamera(socketserver.ThreadingTCPServer):
    """Sends while `sending` is set, and otherwise stays connected in silence."""

    daemon_threads = True

    def __init__(self, clip):
        super().__init__(("127.0.0.1", 0), Session)
        self.url = f"rtsp://me:secret@127.0.0.1:{self.server_address[1]}/live"
        self.viewer = None
        self.sending = threading.Event()
        self.sending.set()
        self._rtp = socket.socket(type=socket.SOCK_DGRAM)
        self._rtp.bind(("127.0.0.1", 0))
        port = self._rtp.getsockname()[1]
        encode = (
            "-an -c:v libx264 -preset ultrafast -tune zerolatency -g 5 -rtpflags skip_rtcp -f rtp"
        )
        play = "ffmpeg -v error -nostdin -re -stream_loop -1 -t 100 -i"
        command = [*play.split(), clip, *encode.split(), f"rtp://127.0.0.1:{port}"]
        self._encoder = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        for work in (self.serve_forever, self._relay):
            threading.Thread(target=work, daemon=True).start()

    def _relay(self):
        while packet := self._rtp.recv(65536):
            if self.viewer and self.sending.is_set():
                with contextlib.suppress(OSError):
                    self.viewer.sendall(b"$\0" + len(packet).to_bytes(2, "big") + packet)

    def handle_error(self, *_):
        pass

    def close(self):
        self._encoder.kill()
        self._encoder.wait()
        self.shutdown()
        self.server_close()
