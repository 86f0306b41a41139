"""Tells when events were missed, and when the host has started again."""

from __future__ import annotations

import logging
from typing import Callable, NamedTuple, Sequence

from ._messages import Event, decode

log = logging.getLogger("attune")


class Gap(NamedTuple):
    """So many events of one kind were lost. `Client.history` still has the recent ones."""

    kind: str
    missed: int


def log_gap(gap: Gap) -> None:
    log.warning("missed %d `%s` events", gap.missed, gap.kind)


def log_restart() -> None:
    log.warning("the host has started again, so all earlier visits are over")


class Tally:
    """Follows the events' numbers.

    The stream also subscribes to a history, which the host sends on each new connection. So what
    happened during an outage is reported at once, and not only with the next event of its kind.
    """

    def __init__(
        self,
        kinds: Sequence[str],
        on_gap: Callable[[Gap], object],
        on_restart: Callable[[], object],
    ) -> None:
        self._kinds, self._on_gap, self._on_restart = kinds, on_gap, on_restart
        self._run: str | None = None
        self._next_seq: dict[str, int] = {}
        #: Until then, what came before the first event that we see is none of our business.
        self._knows_all_kinds = False

    def read(self, raw: bytes) -> Event | None:
        topic, message = decode(raw)
        self._enter(message["run"])
        if topic.startswith("history/"):
            for counted, count in message["counts"].items():
                self._reach(counted, count)
            self._knows_all_kinds = True
            return None
        self._reach(topic, message["seq"])
        self._next_seq[topic] = message["seq"] + 1
        return message

    def _enter(self, run: str) -> None:
        before, self._run = self._run, run
        if before not in (None, run):
            self._next_seq, self._knows_all_kinds = {}, True
            self._on_restart()

    def _reach(self, topic: str, seq: int) -> None:
        expected = self._next_seq.get(topic, 0 if self._knows_all_kinds else seq)
        self._next_seq[topic] = seq
        family, _, kind = topic.partition("/")
        if seq > expected and family == "events" and (kind in self._kinds or not self._kinds):
            self._on_gap(Gap(kind, seq - expected))
