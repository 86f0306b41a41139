"""Plugins for the tests."""

import functools
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from ..harness import ROOT

EXAMPLES = ROOT / "plugins/examples"


@functools.cache
def counter(**definitions):
    """The bytes of counter.c, built with these definitions."""
    with tempfile.NamedTemporaryFile(suffix=".so") as built:
        flags = [f"-D{name}={value}" for name, value in definitions.items()]
        source, headers = Path(__file__).with_name("counter.c"), ROOT / "plugins/sdk/include"
        command = ["cc", "-shared", "-fPIC", f"-I{headers}", *flags, source, "-o", built.name]
        subprocess.run(command, check=True)
        return Path(built.name).read_bytes()


def python(body, name="learner"):
    """A Python plugin with this class body, for the interpreter that runs the tests."""
    body = textwrap.indent(textwrap.dedent(body), "    ")
    start = f"#!{sys.executable}\nimport os, time\nimport attune_plugin as attune\n"
    return (
        f"{start}class P(attune.Plugin):\n    name = {name!r}\n{body}\nattune.export(P)\n".encode()
    )


def drop(host, name, content):
    """Writes the file in place, as `cp` does."""
    (host.state / "plugins").mkdir(0o700, parents=True, exist_ok=True)
    path = host.state / "plugins" / name
    path.touch(0o644)
    path.write_bytes(content)
    return path


def info(host, name):
    return host.call(name, "plugin.info").get("ok") or {}


def running_version(host, name):
    return (info(host, name).get("descriptor") or {}).get("version")


def last_error(host, name):
    return host.nodes().get(name, {}).get("last_error") or ""


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
