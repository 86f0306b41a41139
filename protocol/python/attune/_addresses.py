"""Where a host's three sockets are: in its state folder, or in a key file."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ._errors import Error

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

DEFAULT_RESULTS = "tcp://127.0.0.1:7400"
KEY_FORMAT = 1


class Keys(NamedTuple):
    public: bytes
    secret: bytes
    host: bytes


@dataclass(frozen=True)
class Address:
    endpoint: str
    keys: Keys | None = field(default=None, repr=False)


class Addresses(NamedTuple):
    control: Address
    results: Address
    sensitive: Address


def default_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "attune")


def in_folder(state: Path) -> Addresses:
    return Addresses(
        *(Address(f"ipc://{state.absolute()}/{port}.sock") for port in Addresses._fields)
    )


def in_key_file(path: Path, via: str | None) -> Addresses:
    try:
        key = tomllib.loads(path.read_text(encoding="utf-8"))
        if key["format"] != KEY_FORMAT:
            raise Error(f"{path} is not format {KEY_FORMAT}")
        if path.stat().st_mode & 0o007:
            raise Error(f"any user can get at the secret in {path}: chmod 600 {path}")
        hosts = {host["name"]: host for host in key["hosts"]}
        host = hosts.get(via or next(iter(hosts), None))
        if host is None:
            raise Error(f"the key knows no host `{via}`, only: {', '.join(hosts)}")
        keys = Keys(key["public"].encode(), key["secret"].encode(), host["public"].encode())
        return Addresses(*(Address(host[port], keys) for port in Addresses._fields))
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Error(f"{path} is not a key file from `attune keys`") from error
