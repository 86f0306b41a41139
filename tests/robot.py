"""A robot of two hosts: in network namespaces of their own where we may make them."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import time
import tomllib

import pytest

from .harness import Host, attune, eventually, free_port

PERCEIVERS = ("faces", "emotion", "bodies")
_numbers = itertools.count()


def sh(command):
    subprocess.run(command, shell=True, check=True, capture_output=True)


def three_free_ports():
    while True:
        first = free_port()
        with contextlib.suppress(OSError, OverflowError), contextlib.ExitStack() as probes:
            for port in range(first, first + 3):
                probes.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


class Loopback:
    def __init__(self):
        self.addresses = {
            name: f"127.0.0.{n}:{three_free_ports()}" for n, name in ((1, "head"), (2, "gpu"))
        }

    def wrapper(self, _name):
        return []

    def lose(self, _percent):
        pytest.skip("needs network namespaces")

    throttle = lose

    def close(self):
        pass


class Namespaces:
    """Two namespaces and one cable, with no route to anywhere else."""

    def __init__(self):
        self.addresses = {"head": "10.77.0.1:7410", "gpu": "10.77.0.2:7410"}
        self._names = {name: f"attune-{os.getpid()}-{next(_numbers)}" for name in self.addresses}
        head, gpu = self._names.values()
        sh(f"ip netns add {head} && ip netns add {gpu}")
        sh(f"ip -n {head} link add cable type veth peer name cable netns {gpu}")
        for name, namespace in self._names.items():
            sh(f"ip -n {namespace} address add {self.addresses[name].split(':')[0]}/24 dev cable")
            # Whole packets, as on a wire, so that losing one loses no more than it would there.
            sh(f"ip -n {namespace} link set cable gso_max_segs 1 up")
            sh(f"ip -n {namespace} link set lo up")

    def wrapper(self, name):
        return ["ip", "netns", "exec", self._names[name]]

    def _filter(self, rule):
        chain = f"chain in {{ type filter hook input priority 0; {rule} drop; }}"
        rules = "flush ruleset\n" + (f"table ip faults {{ {chain}; }}\n" if rule else "")
        for name in self._names:
            subprocess.run(
                [*self.wrapper(name), "nft", "-f", "-"], input=rules, text=True, check=True
            )

    def lose(self, percent):
        self._filter(
            {0: "", 100: "iif cable"}.get(percent, f"iif cable numgen random mod 100 < {percent}")
        )

    def throttle(self, mbit_s):
        self._filter(f"iif cable limit rate over {mbit_s * 125} kbytes/second burst 20 kbytes")

    def close(self):
        for namespace in self._names.values():
            sh(f"ip netns delete {namespace}")


def best_network():
    try:
        return Namespaces()
    except subprocess.CalledProcessError:
        return Loopback()


class Robot:
    """The camera and `people` are on `head`, and the perceivers on `gpu`."""

    def __init__(self, folder, network, source, fallback=False, people_on="head"):
        self.folder, self.network, self.hosts = folder, network, {}
        placement = "host = 'gpu'\n" + ("fallback = 'head'\n" if fallback else "")
        self.file = folder / "robot.toml"
        self.file.write_text(
            "supervision = { drills = true, hang_timeout_s = 1, max_restarts = 100 }\n"
            + "".join(
                f"[hosts.{name}]\naddress = '{at}'\n" for name, at in network.addresses.items()
            )
            + f"[nodes.camera]\nsource = '{source}'\n"
            + "".join(f"[nodes.{name}]\n{placement}" for name in PERCEIVERS)
            + f"[nodes.people]\nhost = '{people_on}'\n"
        )
        attune("keys", self.file)

    def start(self, name, *arguments, wrapper=()):
        # A socket in the file system, which the test reaches from outside the namespace.
        self.hosts[name] = Host(
            self.folder / name,
            *(self.file, "--host", name, *arguments),
            endpoint=f"ipc://{self.folder}/{name}.sock",
            wrapper=[*self.network.wrapper(name), *wrapper],
        )
        return self.hosts[name]

    def start_both(self):
        gpu, head = self.start("gpu"), self.start("head", "--loop")
        self.heard = head.listen("people/", "events/", "faces/")
        self.wait_for_people()
        return head, gpu

    def wait_for_people(self):
        """How many seconds it takes for a whole person to be reported from a new frame."""
        since, since_ns = time.monotonic(), time.time_ns()

        def is_news(message):
            return message["captured_ns"] > since_ns and any(
                person["face"] and person["face"]["emotion"] and person["body"]
                for person in message["people"]
            )

        eventually(lambda: any(map(is_news, self.heard.on("people/", since))))
        return time.monotonic() - since

    def link(self, name="head"):
        return self.hosts[name].call("host", "status")["ok"]["links"][0]

    def key(self, name):
        return tomllib.loads((self.folder / f"keys/{name}.key").read_text())

    def curve(self, name, port, host="head"):
        """The endpoint and the socket options with which stock ZeroMQ uses a key."""
        key = self.key(name)
        known = next(known for known in key["hosts"] if known["name"] == host)
        keys = {
            "serverkey": known["public"],
            "publickey": key["public"],
            "secretkey": key["secret"],
        }
        return known[port], {f"curve_{option}": value.encode() for option, value in keys.items()}

    def close(self):
        for host in self.hosts.values():
            host.stop(signal.SIGKILL)
        self.network.close()
