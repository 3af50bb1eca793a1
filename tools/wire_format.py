"""Salt's encoding and sealing, for swarm and wire_client. Needs msgpack and cryptography."""

from __future__ import annotations

import base64
import hmac
import os
from typing import Any

import msgpack
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from measuring import expect

OAEP = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None)
ALGORITHMS = {"enc_algo": "OAEP-SHA1", "sig_algo": "PKCS1v15-SHA1"}


def pack(value: Any) -> bytes:
    return bytes(msgpack.packb(value, use_bin_type=False))


def unpack(data: bytes) -> Any:
    """Salt sends binary data as msgpack strings: `raw` gets the bytes back."""
    return msgpack.unpackb(data, unicode_errors="surrogateescape")


def raw(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode(errors="surrogateescape")


def seal(key: bytes, value: Any) -> bytes:
    secret, iv, plain = base64.b64decode(key), os.urandom(16), b"pickle::" + pack(value)
    fill = 16 - len(plain) % 16
    cipher = Cipher(algorithms.AES(secret[:24]), modes.CBC(iv)).encryptor()
    body = iv + cipher.update(plain + bytes([fill]) * fill)
    return body + hmac.digest(secret[24:], body, "sha256")


def unseal(key: bytes, data: str | bytes, nonce: str = "") -> Any:
    secret, body, prefix = base64.b64decode(key), raw(data)[:-32], b"pickle::" + nonce.encode()
    expect("HMAC", raw(data)[-32:], hmac.digest(secret[24:], body, "sha256"))
    plain = Cipher(algorithms.AES(secret[:24]), modes.CBC(body[:16])).decryptor().update(body[16:])
    expect("nonce", plain[: len(prefix)], prefix)
    return unpack(plain[len(prefix) : -plain[-1]])


def make_token(key: rsa.RSAPrivateKey) -> bytes:
    """The word "salt", signed with ANSI X9.31 padding, which `cryptography` lacks."""
    modulus, size = key.public_key().public_numbers().n, key.key_size // 8
    padded = b"\x6b" + b"\xbasalt\xcc".rjust(size - 1, b"\xbb")
    signature = pow(int.from_bytes(padded, "big"), key.private_numbers().d, modulus)
    return min(signature, modulus - signature).to_bytes(size, "big")
