"""Listening to a daemon's event bus, and firing events on it."""

from __future__ import annotations

import fnmatch
import hashlib
import os
import re
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from _rocksalt import data as shared
from _rocksalt.channel import channel

Event = dict[str, Any]
Matcher = Callable[[str, str], object]

MATCHERS: dict[str, Matcher] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "find": lambda tag, wanted: wanted in tag,
    "regex": lambda tag, wanted: re.match(wanted, tag),
    "fnmatch": fnmatch.fnmatch,
}
# Of the events that are kept for a subscription, the oldest go beyond this.
MAX_PENDING = 100_000
RECONNECT_SECONDS = 0.2


class SaltEvent:
    def __init__(
        self,
        node: str,
        sock_dir: str | None = None,
        opts: Mapping[str, Any] | None = None,
        listen: bool = True,
        io_loop: object = None,
        **_: Any,
    ) -> None:
        if io_loop is not None:
            raise NotImplementedError("rocksalt does not support an event bus on an `io_loop`")
        self.node, self.opts = node, opts or shared.opts
        name = "master_event"
        if node != "master":
            minion = str(self.opts.get("hash_id", self.opts["id"])).encode()
            name = "minion_event_" + hashlib.new(self.opts.get("hash_type", "sha256"), minion).hexdigest()[:10]
        self._stem = os.path.join(sock_dir or self.opts["sock_dir"], name)
        self._listener: socket.socket | None = None
        self._firer: socket.socket | None = None
        self._bytes = b""
        self._arrived: deque[Event] = deque()
        self._subscriptions: list[tuple[str, Matcher]] = []
        self._pending: deque[Event] = deque(maxlen=MAX_PENDING)
        if listen:
            self.connect_pub()

    def __enter__(self) -> SaltEvent:
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def _connect(self, end: str) -> socket.socket | None:
        connection = socket.socket(socket.AF_UNIX)
        if connection.connect_ex(f"{self._stem}_{end}.ipc") == 0:
            return connection
        connection.close()
        return None

    def connect_pub(self, timeout: object = None) -> bool:
        self._listener = self._listener or self._connect("pub")
        return bool(self._listener)

    def connect_pull(self, timeout: object = None) -> bool:
        self._firer = self._firer or self._connect("pull")
        return bool(self._firer)

    def close_pub(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener, self._bytes = None, b""

    def close_pull(self) -> None:
        if self._firer:
            self._firer.close()
        self._firer = None

    def destroy(self) -> None:
        self.close_pub()
        self.close_pull()

    def _matcher(self, match_type: str | None) -> Matcher:
        return MATCHERS[match_type or self.opts.get("event_match_type", "startswith")]

    def subscribe(self, tag: str | None = None, match_type: str | None = None) -> None:
        """Keeps such events for later, when they come while another is waited for."""
        if tag is not None:
            self._subscriptions.append((tag, self._matcher(match_type)))

    def unsubscribe(self, tag: str, match_type: str | None = None) -> None:
        if (subscription := (tag, self._matcher(match_type))) in self._subscriptions:
            self._subscriptions.remove(subscription)
        self._pending = deque(filter(self._is_subscribed, self._pending), MAX_PENDING)

    def _is_subscribed(self, event: Event) -> bool:
        return any(matches(event["tag"], tag) for tag, matches in self._subscriptions)

    def _receive(self, patience: float | None) -> None:
        """Waits for bytes, or for a daemon that is away."""
        self.connect_pub()
        listener = self._listener
        if not listener:
            time.sleep(RECONNECT_SECONDS if patience is None else min(patience, RECONNECT_SECONDS))
            return
        # Each look at a large event that is not whole yet waits for twice the bytes of the last.
        known, chunks, is_closed = len(self._bytes), bytearray(self._bytes), False
        while not is_closed and len(chunks) <= 2 * known and select.select([listener], [], [], patience)[0]:
            try:
                chunk = listener.recv(1 << 18)
            except ConnectionError:
                chunk = b""
            chunks += chunk
            is_closed, patience = not chunk, 0.01
        if len(chunks) > known:
            events, used = channel.ask("unpack_events", chunks)
            self._arrived.extend(events)
            self._bytes = bytes(chunks[used:])
        if is_closed:
            self.close_pub()

    def _next(self, wait: float | None, is_wanted: Callable[[Event], object]) -> Event | None:
        for event in filter(is_wanted, self._pending):
            self._pending.remove(event)
            return event
        deadline, is_over = time.monotonic() + (wait or 0), False
        while True:
            while self._arrived:
                event = self._arrived.popleft()
                if is_wanted(event):
                    return event
                if self._is_subscribed(event):
                    self._pending.append(event)
            if is_over:
                return None
            self._receive(None if wait is None else max(deadline - time.monotonic(), 0))
            is_over = wait is not None and time.monotonic() >= deadline

    def get_event(
        self,
        wait: float = 5,
        tag: str = "",
        full: bool = False,
        match_type: str | None = None,
        no_block: bool = False,
        auto_reconnect: bool = False,
    ) -> Any:
        """A `wait` of 0 is for ever. It always reconnects."""
        matches = self._matcher(match_type)
        event = self._next(0 if no_block else wait or None, lambda event: matches(event["tag"], tag))
        return event if event is None or full else event["data"]

    def get_event_noblock(self) -> Any:
        return self.get_event(full=True, no_block=True)

    def get_event_block(self) -> Any:
        return self.get_event(wait=0, full=True)

    def iter_events(
        self, tag: str = "", full: bool = False, match_type: str | None = None, auto_reconnect: bool = False
    ) -> Iterator[Any]:
        while True:
            yield self.get_event(0, tag, full, match_type)

    def fire_event(self, data: Mapping[Any, Any], tag: str, timeout: object = None) -> bool:
        if not str(tag):
            raise ValueError("Empty tag.")
        if not isinstance(data, Mapping):
            raise ValueError(f"Dict object expected, not '{data}'.")  # noqa: TRY004 (as Salt does)
        packed = channel.ask("pack_event", str(tag), data)
        # The first try finds out if the daemon has restarted. An extension's threads must not mix their bytes.
        with channel.turn:
            for _ in range(2):
                try:
                    if self.connect_pull() and self._firer:
                        self._firer.sendall(packed)
                        return True
                except OSError:
                    self.close_pull()
        return False

    def fire_master(self, data: Any, tag: str, timeout: object = None) -> bool:
        """On a minion's bus, has the minion send an event to its master."""
        return self.fire_event({"tag": tag, "data": data, "events": None, "pretag": None}, "fire_master")


class MasterEvent(SaltEvent):
    def __init__(self, sock_dir: str | None, *args: Any, **kwargs: Any) -> None:
        super().__init__("master", sock_dir, *args, **kwargs)


class MinionEvent(SaltEvent):
    def __init__(self, opts: Mapping[str, Any], *args: Any, **kwargs: Any) -> None:
        super().__init__("minion", None, opts, *args, **kwargs)


get_event = SaltEvent


def get_master_event(opts: Mapping[str, Any], sock_dir: str, *args: Any, **kwargs: Any) -> MasterEvent:
    return MasterEvent(sock_dir, opts, *args, **kwargs)


def tagify(suffix: str | Iterable[Any] = "", prefix: str = "", base: str = "salt") -> str:
    rest = suffix if isinstance(suffix, Iterable) and not isinstance(suffix, str) else [suffix]
    return "/".join(filter(None, map(str, [base, prefix, *rest])))
