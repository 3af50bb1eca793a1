"""Light minions that speak Salt's real protocol (version 3), and a master for them. For swarm and soak."""

from __future__ import annotations

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import zmq
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from measuring import expect, write
from wire_format import ALGORITHMS, OAEP, pack, raw, seal, unpack, unseal

ROLES = ("web", "db", "cache", "queue")
HOST_SLS = """{% import_yaml 'sites.yaml' as sites %}
{{ sls }}:
  fqdn: {{ grains.id }}.{{ sites[grains.site].domain }}
  workers: {{ grains.num_cpus * 2 }}
"""


def write_pillar() -> dict[str, dict[str, Any]]:
    """Each minion gets 20 files: 10 common, 5 for its role, 5 of its own. Returns the fixed ones."""
    shared: dict[str, dict[str, Any]] = {}
    for name in [f"common{n}" for n in range(10)] + [f"{role}{n}" for role in ROLES for n in range(5)]:
        shared[name] = {f"item{n}": {"port": 8000 + n, "path": f"/srv/{name}/{n}"} for n in range(10)}
        items = "".join(f"  item{n}:\n    port: {8000 + n}\n    path: /srv/{name}/{n}\n" for n in range(10))
        write(f"/srv/pillar/{name}.sls", f"{name}:\n{items}")
    for n in range(5):
        write(f"/srv/pillar/host{n}.sls", HOST_SLS)
    write("/srv/pillar/sites.yaml", "".join(f"site{n}: {{domain: dc{n}.example.test}}\n" for n in range(3)))
    top = {"*": [f"common{n}" for n in range(10)] + [f"host{n}" for n in range(5)]}
    top |= {f"{role}-*": [f"{role}{n}" for n in range(5)] for role in ROLES}
    write("/srv/pillar/top.sls", json.dumps({"base": top}, indent=2))
    return shared


class Minion:
    """One id, with its own two connections. All ids share one RSA key."""

    def __init__(self, number: int, key: rsa.RSAPrivateKey, token: bytes) -> None:
        self.number, self.key, self.token, self.role = number, key, token, ROLES[number % len(ROLES)]
        self.id, self.nonce, self.aes, self.session = f"{self.role}-{number}", "", b"", b""
        spki = serialization.PublicFormat.SubjectPublicKeyInfo
        self.pub = key.public_key().public_bytes(serialization.Encoding.PEM, spki).decode()
        self.requests: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        self.jobs: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self.jobs.subscribe(b"")
        self.is_connected = False

    def sign_in(self, master: rsa.RSAPublicKey) -> None:
        self.nonce = os.urandom(16).hex()
        token = master.encrypt(self.id.encode(), OAEP)  # sent by any minion that has met its master
        load = dict(ALGORITHMS, cmd="_auth", id=self.id, nonce=self.nonce, pub=self.pub, token=token)
        if not self.is_connected:
            self.requests.connect("tcp://127.0.0.1:4506")
            self.jobs.connect("tcp://127.0.0.1:4505")
            self.is_connected = True
        self.requests.send(pack({"enc": "clear", "load": load, "version": 3}))

    def check_sign_in(self, reply: Any, master: rsa.RSAPublicKey) -> None:
        master.verify(raw(reply["sig"]), raw(reply["load"]), padding.PKCS1v15(), hashes.SHA1())
        load = unpack(raw(reply["load"]))
        expect("sign-in", (load["nonce"], load.get("ret")), (self.nonce, None))
        self.aes, self.session = (self.key.decrypt(raw(load[name]), OAEP) for name in ("aes", "session"))
        expect("token", self.key.decrypt(raw(load["token"]), OAEP), self.id.encode())

    def send(self, load: dict[str, Any]) -> None:
        self.nonce = os.urandom(16).hex()
        load = {**load, "id": self.id, "nonce": self.nonce, "ts": int(time.time()), "tok": self.token}
        envelope = {"enc": "aes", "load": seal(self.session, load), "version": 3, "id": self.id, **ALGORITHMS}
        self.requests.send(pack(envelope))

    def ask_for_pillar(self) -> None:
        grains = {"id": self.id, "os": "Debian", "site": f"site{self.number % 3}", "num_cpus": self.number + 1}
        grains |= {f"fact{n}": f"value {n} of {self.id}" for n in range(80)}  # about the usual size
        load = {"cmd": "_pillar", "ver": "2", "grains": grains, "saltenv": None, "pillarenv": None}
        self.send({**load, "pillar_override": {}, "extra_minion_data": {}})

    def check_pillar(self, reply: Any, master: rsa.RSAPublicKey, shared: dict[str, dict[str, Any]]) -> None:
        signed = unseal(self.key.decrypt(raw(reply["key"]), OAEP), reply["pillar"])
        master.verify(raw(signed["sig"]), raw(signed["data"]), padding.PKCS1v15(), hashes.SHA1())
        own = {"fqdn": f"{self.id}.dc{self.number % 3}.example.test", "workers": 2 * self.number + 2}
        pillar = {name: data for name, data in shared.items() if name.startswith(("common", self.role))}
        pillar |= {f"host{n}": own for n in range(5)}
        data = unpack(raw(signed["data"]))
        expect("pillar key and nonce", (raw(data["key"]), data["nonce"]), (raw(reply["key"]), self.nonce))
        expect(f"pillar of {self.id}", data["pillar"], pillar)

    def reply(self) -> Any:
        return unseal(self.session, unpack(self.requests.recv()), self.nonce)

    def next_job(self) -> Any:
        return unseal(self.aes, unpack(self.jobs.recv())["load"])

    def answer(self, job: Any, data: Any) -> None:
        load = {"cmd": "_return", "jid": job["jid"], "fun": job["fun"], "fun_args": [], "user": job.get("user")}
        self.send({**load, "return": data, "retcode": 0, "success": True})

    def answer_ping(self) -> None:
        while (job := self.next_job())["fun"] != "test.ping":
            pass
        self.answer(job, True)


def master_key() -> rsa.RSAPublicKey:
    key = serialization.load_pem_public_key(Path("/etc/salt/pki/master/master.pub").read_bytes())
    assert isinstance(key, rsa.RSAPublicKey)
    return key


def start_master() -> subprocess.Popen[bytes]:
    return subprocess.Popen(["salt-master"], stdout=subprocess.DEVNULL)


def await_answer(master: subprocess.Popen[bytes]) -> None:
    with zmq.Context.instance().socket(zmq.REQ) as probe:
        probe.connect("tcp://127.0.0.1:4506")
        probe.send(pack({"enc": "clear", "load": {"cmd": "ping"}, "version": 3}))
        while not probe.poll(500):
            expect("exit status of salt-master", master.poll(), None)
