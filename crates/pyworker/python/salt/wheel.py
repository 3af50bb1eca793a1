"""Calling wheel functions, on the master."""

from __future__ import annotations

from typing import Any

from _rocksalt.functions import Functions

from salt.runner import RunnerClient


class WheelClient(RunnerClient):
    def __init__(self, *_: Any, **__: Any) -> None:
        self.functions = Functions("wheel")


Wheel = WheelClient
