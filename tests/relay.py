"""A cable between a client and a host, which a test can pull."""

import contextlib
import select
import socket
import threading
import time


class Relay:
    def __init__(self, endpoint):
        self._target = ("127.0.0.1", int(endpoint.rpartition(":")[2]))
        self._server = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        self._other_end, self._is_open = {}, True
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    @contextlib.contextmanager
    def pulled(self):
        with self._lock:
            while self._other_end:
                self._hang_up(next(iter(self._other_end)))
            yield

    def close(self):
        self._is_open = False
        self._thread.join()
        with self.pulled():
            self._server.close()

    def _carry(self):
        while self._is_open:
            with self._lock:
                for end in select.select([self._server, *self._other_end], [], [], 0)[0][:1]:
                    self._accept() if end is self._server else self._pass_on(end)
            time.sleep(0.002)

    def _accept(self):
        client, _ = self._server.accept()
        try:
            host = socket.create_connection(self._target)
            self._other_end |= {client: host, host: client}
        except ConnectionError:
            client.close()

    def _pass_on(self, end):
        with contextlib.suppress(ConnectionError):
            if data := end.recv(1 << 16):
                self._other_end[end].sendall(data)
                return
        self._hang_up(end)

    def _hang_up(self, end):
        other = self._other_end.pop(end)
        self._other_end.pop(other).close()
        other.close()
