"""Reading a daemon's settings from its files."""

from __future__ import annotations

import os
from typing import Any

from _rocksalt.channel import channel


def master_config(path: str | os.PathLike[str], *_: Any, **__: Any) -> dict[str, Any]:
    return channel.ask("config", "master", os.fspath(path))


def minion_config(path: str | os.PathLike[str], *_: Any, **__: Any) -> dict[str, Any]:
    return channel.ask("config", "minion", os.fspath(path))


client_config = master_config
