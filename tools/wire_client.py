"""Plays a minion that breaks the rules, for the cases in tests/cases/security.

    PYTHON wire_client.py STORY.py

The story is Python, and sees this module's names. PYTHON needs pyzmq, msgpack and cryptography, as the
reference Salt's has. It runs only in the sandbox, and talks only to the master on its loopback.
"""

from __future__ import annotations

import os
import runpy
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack
import zmq
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from wire_format import ALGORITHMS, OAEP, make_token, pack, raw, seal, unpack, unseal

MASTER, RELAY = "127.0.0.1", "127.0.0.2"
JOB_PORT, REQUEST_PORT = 4505, 4506
PATIENCE_SECONDS = 40
GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00NULL" + bytes(48) + b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03REQ"


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def new_socket(kind: int) -> zmq.Socket[bytes]:
    made: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    made.linger, made.rcvtimeo = 0, PATIENCE_SECONDS * 1000
    return made


def send(message: bytes) -> zmq.Socket[bytes]:
    """Sends a request on a connection of its own, and leaves the reply unread."""
    connection = new_socket(zmq.REQ)
    connection.connect(f"tcp://{MASTER}:{REQUEST_PORT}")
    connection.send(message)
    return connection


def exchange(message: bytes) -> Any:
    with send(message) as connection:
        return unpack(connection.recv())


def clear(version: int = 3, **load: Any) -> bytes:
    return pack({"enc": "clear", "load": load, "version": version})


def publish(fun: str | list[str], tgt: str, /, **fields: Any) -> Any:
    """Returns the job's id, or the name of the error. Without a `key` it uses root's."""
    key = Path("/var/cache/salt/master/.root_key").read_text()
    load = {"cmd": "publish", "fun": fun, "tgt": tgt, "tgt_type": "glob", "arg": [], "user": "root", "key": key}
    reply = exchange(clear(3, **load | fields))
    return reply["error"]["name"] if "error" in reply else reply["load"]["jid"]


def subscribe(keep_publishing: str) -> zmq.Socket[bytes]:
    """Listens on the job port. Pings the given target until the subscription is live."""
    jobs = new_socket(zmq.SUB)
    jobs.subscribe(b"")
    jobs.connect(f"tcp://{MASTER}:{JOB_PORT}")
    wait_until(lambda: publish("test.ping", keep_publishing) and jobs.poll(1000))
    while jobs.poll(200):
        jobs.recv()
    return jobs


class Minion:
    """An id with a key of its own. A refused request gives the master's bare words, `bad load`."""

    def __init__(self, name: str, version: int = 3) -> None:
        self.id, self.version, self.nonce = name, version, ""
        self.key = rsa.generate_private_key(65537, 2048)
        self.token, self.fleet_key, self.session_key = make_token(self.key), b"", b""
        spki = serialization.PublicFormat.SubjectPublicKeyInfo
        self.pub = self.key.public_key().public_bytes(serialization.Encoding.PEM, spki).decode()

    def sign_in(self, **fields: Any) -> Any:
        """Returns `accepted`, or all that the master said."""
        load = {**ALGORITHMS, "cmd": "_auth", "id": self.id, "pub": self.pub, "nonce": os.urandom(16).hex()}
        reply = exchange(clear(self.version, **load | fields))
        if not isinstance(reply, dict):
            return reply
        said = unpack(raw(reply["load"]))
        if "aes" not in said:
            return {name: value for name, value in said.items() if name != "nonce"}
        self.fleet_key, self.session_key = (self.key.decrypt(raw(said[name]), OAEP) for name in ("aes", "session"))
        return "accepted"

    def join(self) -> Minion:
        """Knocks, is accepted by the operator, and signs in."""
        self.sign_in()
        subprocess.run(["salt-key", "-y", "-a", self.id], check=True, stdout=subprocess.DEVNULL)
        assert self.sign_in() == "accepted"
        return self

    def sealing_key(self) -> bytes:
        return self.session_key if self.version >= 3 else self.fleet_key

    def request(self, cmd: str, outer_id: str | None = None, **fields: Any) -> bytes:
        """`fields` may also replace `id`, `tok` and `ts`."""
        self.nonce = os.urandom(16).hex()
        load = {"cmd": cmd, "id": self.id, "nonce": self.nonce, "ts": int(time.time()), "tok": self.token, **fields}
        envelope = {"enc": "aes", "version": self.version, "id": outer_id or self.id, **ALGORITHMS}
        return pack({**envelope, "load": seal(self.sealing_key(), load)})

    def read(self, reply: Any) -> Any:
        if reply == "bad load":
            return reply
        if not isinstance(reply, dict):
            return unseal(self.sealing_key(), reply, self.nonce)
        signed = unseal(self.key.decrypt(raw(reply["key"]), OAEP), reply["pillar"])
        return unpack(raw(signed["data"]))["pillar"]

    def ask(self, cmd: str, **fields: Any) -> Any:
        return self.read(exchange(self.request(cmd, **fields)))

    def answer(self, jid: str, value: Any, **fields: Any) -> Any:
        """Sends a return. The reply is `None` if it is stored."""
        return self.ask("_return", jid=jid, fun="test.ping", **{"return": value}, **fields)

    def open_job(self, message: bytes) -> Any:
        """`None` if it is sealed with another key."""
        with suppress(SystemExit):
            return unseal(self.fleet_key, unpack(message)["load"])
        return None


class Bus:
    """Listens to the master's events, as this process's user or as `uid`."""

    def __init__(self, uid: int = 0, name: str = "master_event_pub.ipc") -> None:
        self.stream, self.unpacker = socket.socket(socket.AF_UNIX), msgpack.Unpacker(raw=True)
        self.stream.settimeout(PATIENCE_SECONDS)
        os.seteuid(uid)
        try:
            self.stream.connect(f"/var/run/salt/master/{name}")
        finally:
            os.seteuid(0)
        exchange(clear(cmd="ping"))  # by its reply, the master has taken the connection

    def until(self, last_tag: str) -> list[tuple[str, Any]]:
        """The events before the one with this tag, or before the master hangs up."""
        events: list[tuple[str, Any]] = []
        while True:
            for frame in self.unpacker:
                tag, _, data = frame[b"body"].partition(b"\n\n")
                if tag.decode() == last_tag:
                    return events
                events.append((tag.decode(), unpack(data)))
            if not (chunk := self.stream.recv(1 << 16)):
                return events
            self.unpacker.feed(chunk)


def start_relay() -> zmq.Socket[bytes]:
    """Stands between the master and a minion that is pointed at RELAY. Requests pass; jobs are the story's to send."""
    front, jobs = new_socket(zmq.ROUTER), new_socket(zmq.XPUB)
    front.bind(f"tcp://{RELAY}:{REQUEST_PORT}")
    jobs.bind(f"tcp://{RELAY}:{JOB_PORT}")

    def forward() -> None:
        # The master takes one request at a time on a connection, so each gets its own.
        while True:
            with suppress(zmq.Again):
                *route, message = front.recv_multipart()
                with send(message) as back:
                    front.send_multipart([*route, back.recv()])

    threading.Thread(target=forward, daemon=True).start()
    return jobs


def frame_head(length: int, more: bool = False) -> bytes:
    return bytes([2 + more]) + length.to_bytes(8, "big")


def stall(*pieces: bytes) -> socket.socket:
    """Writes these bytes to the request port, or as many as the master takes, and then neither writes nor reads."""
    stream = socket.create_connection((MASTER, REQUEST_PORT), PATIENCE_SECONDS)
    with suppress(ConnectionError):
        for piece in pieces:
            stream.sendall(piece)
    return stream


def is_hung_up(stream: socket.socket) -> bool:
    """Waits for the master to close a connection."""
    with suppress(TimeoutError):
        with suppress(ConnectionError):
            while stream.recv(1 << 16):
                pass
        return True
    return False


def master_peak_mb() -> int:
    status = Path(f"/proc/{Path('/var/run/salt-master.pid').read_text()}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) // 1024


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.environ.get("ROCKSALT_SANDBOX"):
        sys.exit(__doc__)
    runpy.run_path(sys.argv[1], dict(globals()))
